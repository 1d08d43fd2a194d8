// Trees, laid out for SHAP values.
#pragma once

#include <span>
#include <vector>

#include "runtime/sparse.hpp"
#include "simd/tables/shap.hpp"
#include "tree/prediction/tree_arrays.hpp"

namespace brisk::tree::shap {

using Split = simd::ShapSplit;

struct Source {
  TreeArrays arrays;
  const double* covers;  // how much training data reached each node
  Index width;           // values in a leaf
  Index first_output;    // the one that the first of them adds to
};

// One output of one tree, less its mean. Branches in which the output is 0 have become leaves, so
// a class costs only as much as the paths to its own leaves.
struct Plan {
  std::vector<Split> splits;
  Index output = 0;
  Index depth = 0;
  Index most_players = 0;  // on one path
  double mean = 0;
};

// Its splits number only the columns and players that are in use, and point into the sources.
class Plans {
 public:
  // `players` has an entry for each column. Leaves are multiplied by `scale`. Throws
  // std::invalid_argument if a tree is damaged.
  Plans(Job& job, std::span<const Source> sources, std::span<const Index> players, Index n_players,
        Index n_outputs, double scale);

  Index n_outputs() const { return std::ssize(by_output); }

  // Writes the columns in use of row i, `stride` apart.
  void gather(const Rows& X, Index i, double* cells, Index stride) const;

  std::vector<std::vector<Plan>> by_output;
  std::vector<double> means;  // by output
  std::vector<Index> used_columns, used_players;
  Index n_all_players;
  Index n_splits = 0;

 private:
  std::vector<std::int32_t> column_places_;  // -1 if not in use
};

// Both add to `values`, by row, player and output.

// An unknown player's splits send a row both ways, in the shares of the training rows. The base
// values are the plans' means.
void explain_along_paths(Job& job, const Plans& plans, const Rows& X, double* values);

// An unknown player takes its values from each row of the background in turn. Returns the base
// values.
std::vector<double> explain_against_rows(Job& job, const Plans& plans, const Rows& X,
                                         const Rows& background, double* values);

}  // namespace brisk::tree::shap

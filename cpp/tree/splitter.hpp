// Finds a node's best split on one column at a time. Gaps, categories and random thresholds are all
// ways of giving the rows keys, which the criterion then cuts.
#pragma once

#include "runtime/random.hpp"
#include "tree/many_categories.hpp"
#include "tree/sparse_nodes.hpp"

namespace brisk::tree {

// Up to this many categories in a node, a gap being one, every subset is tried if ordering them
// might miss the best.
constexpr Index kMostExhaustiveCategories = 10;

struct Split {
  double score = -HUGE_VAL;
  Index turn = 0;  // the column's place in the node's random order; the earliest wins a tie
  Index feature = -1;
  bool has_gaps = false;  // among the node's rows
  bool gaps_left = false;
  // A numeric split sends the ranks below `first_right` left.
  Rank first_right = 0;
  double drawn_threshold = NAN;
  // The order that the split keeps, and the value that then parts its branches.
  Trend trend = 0;
  double middle = 0;
  std::vector<Rank> left_ranks;  // a categorical split's

  bool is_found() const { return feature >= 0; }
  bool beats(const Split& other) const {
    return score > other.score || (score == other.score && turn < other.turn);
  }
};

struct SplitRequest {
  const Criterion& criterion;
  std::span<const Example> examples;
  bool has_leaf_limits;
  bool is_random;
  std::uint64_t seed;
  bool keeps_close_values = false;  // on the same side
  const Trend* trends = nullptr;    // by column
  bool frees_gaps = false;          // from the trend, in a split of the gaps from all values
  bool doubts_categories = false;   // of a column that has many
};

// Where a node's random threshold lies in a column's range.
inline double random_share(std::uint64_t seed, Index feature) {
  return Random(seed, feature).uniform();
}

// In [least, most), unless those are equal.
inline double random_threshold(double least, double most, std::uint64_t seed, Index feature) {
  const double share = random_share(seed, feature);
  const double threshold = least * (1 - share) + most * share;
  return least <= threshold && threshold < most ? threshold : least;
}

// The chances behind one of scikit-learn's random splits.
struct Dice {
  std::uint32_t place;  // of the threshold, from 0 to kLargestThrow
  bool gaps_left;
};
constexpr std::uint32_t kLargestThrow = 0x7fffffff;

inline double thrown_threshold(double least, double most, std::uint32_t place) {
  const double threshold = (most - least) * place / kLargestThrow + least;
  return threshold == most ? least : threshold;
}

// One per thread.
class alignas(64) Splitter {
 public:
  // The best so far. Columns must be tried in the order of their turns.
  Split best;
  // Counts the columns of many categories that were found to tell nothing.
  Index n_dismissed = 0;

  void try_column(const SplitRequest& request, const Column& column, Index feature, Index turn,
                  const Dice* dice = nullptr);

  // The same for a column of a sparse table, in the node that `nodes` has prepared.
  void try_entries(const SplitRequest& request, const SparseNodes& nodes, Index feature, Index turn,
                   const Dice* dice = nullptr);

  // The ranks of that node's entries in the column, and then that of zero if it has more rows.
  std::span<const Rank> list_ranks(const SparseNodes& nodes, Index feature, Index rows);

 private:
  struct Trial;

  void try_ranks(Trial& trial, const Dice* dice);
  void try_thresholds(const Trial& trial);
  void try_random_threshold(const Trial& trial);
  void try_thrown_threshold(const Trial& trial, Dice dice);
  void try_between_runs(Trial trial);
  void try_categories(const Trial& trial);
  void try_many_categories(const Trial& trial);
  Index number_categories(const Trial& trial, bool in_order);
  Cut cut(const Trial& trial, Keys&& keys, bool keeps_trend = true);
  Cut accept(const Trial& trial, Cut cut);

  // Gives the rows new keys, as a function of their present ones.
  template <class Map>
  Keys rekeyed(Index rows, Key low, Key high, Map map) {
    Key* out = mapped_.ensure(rows);
    const Key* in = keys_.data();
    for (Index i = 0; i < rows; ++i) out[i] = map(in[i]);
    return {out, low, high};
  }

  CutScratch scratch_;
  Buffer<Key> keys_, mapped_, numbers_;
  Buffer<std::uint32_t> listed_;
  Index n_listed_ = 0;
  std::vector<Rank> categories_;
  std::vector<Key> order_, places_;
  std::vector<double> means_;
  CategoryCuts category_cuts_;
};

// The columns of many categories that tell nothing about these rows.
Index count_dismissed(Job& job, std::span<const Column> columns, const Objective& objective,
                      std::span<const Example> examples);

}  // namespace brisk::tree

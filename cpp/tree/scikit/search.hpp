// How a tree's nodes find their splits. All the ways give the same tree, and so does the sorted
// grower, but for the rounding of a regression's values.
#pragma once

#include <optional>

#include "tree/grower.hpp"
#include "tree/scikit/column_draw.hpp"
#include "tree/scikit/table.hpp"

namespace brisk::tree::scikit {

// A node with more cells than this leaves the cache if it is read row by row.
constexpr Index kMostRowMajorCells = 2 * tuning::kSecondLevelCacheBytes / sizeof(float);

// What the trees of a fit share.
struct Task {
  Task(Job& job, Table& table, const Objective& objective, const Growth& growth);

  const Table& table;
  const Objective& objective;
  const Growth& growth;
  // Null unless the search that reads it applies, and pays.
  const RowMajor* row_major = nullptr;
  const ColumnsByKind* by_kind = nullptr;
  const SortedColumns* sorted = nullptr;
};

struct Parting {
  Index feature = -1;  // none if the node must stay a leaf
  double threshold = 0;
  Index n_left = 0;
  std::optional<bool> gaps_left = {};  // if the node has gaps
  Index constants = 0;                 // the columns known to be so, for the children
  Trend trend = 0;
  double middle = 0;
};

// One for each tree.
class Search {
 public:
  virtual ~Search() = default;

  // Takes a node's rows, and writes its value over zeros.
  virtual NodeSummary load(std::span<const Example> examples, double* value) = 0;

  // Splits the loaded node, and moves its left rows to the front, in order.
  virtual Parting divide(std::span<Example> examples, Index constants, Bounds bounds) = 0;

  // A branch within these sizes should be grown by a call from `with_copied_columns`.
  virtual std::pair<Index, Index> rows_worth_copying(Index /*root_rows*/) const { return {1, 0}; }
  virtual void with_copied_columns(std::span<Example>, Index /*constants*/, Callback<> grow) {
    grow();
  }
};

// For any task.
std::unique_ptr<Search> make_column_search(Job& job, const Task& task, LeafLimits limits,
                                           ColumnDraw& draw, std::span<Example> examples);

// For a task with `row_major`. It sorts the tree's rows by class.
std::unique_ptr<Search> make_row_search(Job& job, const Task& task, LeafLimits limits,
                                        ColumnDraw& draw, std::span<Example> examples);

}  // namespace brisk::tree::scikit

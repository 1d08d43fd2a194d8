// Grows one exact tree, for classification or regression.
#pragma once

#include "tree/criterion.hpp"
#include "tree/ranked_table.hpp"
#include "tree/tree.hpp"

namespace brisk::tree {

struct RowCopies;

struct Growth {
  Index max_depth;
  Index min_rows_to_split;
  Index min_leaf_rows;
  double min_leaf_share;  // of the total weight
  Index max_leaves;       // 0 for no limit; otherwise the leaf that gains most is split first
  double min_impurity_decrease;
  Index max_features;
  bool is_random;                  // one random threshold per column, in place of the best
  bool doubts_categories = false;  // see many_categories.hpp
  std::vector<Trend> trends = {};  // by column, or none; see bounds.hpp
  // Any entry d replaces `max_features` in a tree whose root dismisses d columns of many
  // categories.
  std::vector<Index> max_features_by_dismissed = {};

  const Trend* any_trends() const { return trends.empty() ? nullptr : trends.data(); }
  void check_trends(const Objective& objective, Index n_columns) const {
    const bool has_one_value = objective.width == (is_of_classes(objective.impurity) ? 2 : 1);
    require(trends.empty() || (std::ssize(trends) == n_columns && has_one_value),
            "monotonic_cst needs a value for each column, and one target or two classes");
  }
};

// The result depends on the seed and not on the number of threads. It reorders `examples`.
Tree grow_tree(Job& job, const RankedTable& table, const Objective& objective, const Growth& growth,
               std::span<Example> examples, std::uint64_t seed, const RowCopies* copies = nullptr);

}  // namespace brisk::tree

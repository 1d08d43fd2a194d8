// What a tree may do: its size, the directions of its steps, and the columns that it combines.
#pragma once

#include "runtime/random.hpp"
#include "tree/boosting/stripes.hpp"

namespace brisk::tree::boosting {

struct Limits {
  Index max_leaf_nodes, max_depth, min_samples_leaf;
  double max_features;  // the share of its columns that each node draws
  double l2;
  double lightest_event;   // rows that expect a thousandth of it, and miss none, are left alone
  bool splits_alike_rows;  // for gradients that are only signs, behind which rows may still differ
  bool doubts_categories;  // whether their gains are discounted by what chance explains
};

class Constraints {
 public:
  // `trends` has 1, -1 or 0 for each column, or is empty. The columns on a path from the root must
  // be in one of the `groups`, if there are any, and at most `most_combined`.
  Constraints(const Stripes& stripes, std::span<const std::int8_t> trends,
              const std::vector<std::vector<Index>>& groups, Index most_combined);

  bool has_trends() const { return !trends_.empty(); }
  int trend(Index slot) const { return has_trends() ? trends_[slot] : 0; }
  bool limits_paths() const { return !groups_.empty() || most_combined_ < n_slots_; }

  // Flags a random share of the slots that may follow the distinct slots of a path.
  void draw(std::span<const Index> path, double share, Random random,
            std::vector<char>& is_drawn) const;

 private:
  Index n_slots_, most_combined_;
  std::vector<std::int8_t> trends_;
  std::vector<std::vector<Index>> groups_;  // of sorted slots
};

}  // namespace brisk::tree::boosting

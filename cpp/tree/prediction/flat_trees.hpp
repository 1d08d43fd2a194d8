// Trees checked once and laid out for walking: in one table, each level by level, with siblings
// side by side. What only gaps and categories need is kept apart, so other rows never load it.
#pragma once

#include <mutex>
#include <optional>

#include "runtime/job.hpp"
#include "tree/prediction/byte_trees.hpp"
#include "tree/prediction/leaf_values.hpp"
#include "tree/prediction/steps.hpp"
#include "tree/prediction/zero_paths.hpp"

namespace brisk::tree {

class FlatTrees {
 public:
  // Throws std::invalid_argument unless the arrays describe trees over these columns.
  FlatTrees(Job& job, std::span<const TreeArrays> trees, Index n_features, Index width);

  Index n_trees() const { return std::ssize(usual_depths_); }
  Index n_features() const { return n_features_; }
  bool has_categories() const { return !subsets_.empty(); }

  // A tree ends where the next begins, so these two also take n_trees().
  Place root(Index tree) const { return roots_[tree]; }
  Leaf first_leaf(Index tree) const { return first_leaves_[tree]; }
  // The steps that are worth taking before the first look at which walks have ended.
  int usual_depth(Index tree) const { return usual_depths_[tree]; }

  const WideStep* wide_steps() const { return steps_.data(); }
  // Made at the first call. Null if a column, a jump or a leaf's number is too large.
  const NarrowStep* narrow_steps() const;
  // Made at the first call.
  const ZeroPaths& zero_paths() const;
  // Made once the shares of its cost that the calls would have repaid add up to 1. Null until then,
  // or if it is not usable.
  const ByteTrees* byte_trees(double share_repaid) const;

  // Of a split.
  bool are_gaps_left(Place place) const { return details_[place].gaps_left; }
  bool is_categorical(Place place) const { return details_[place].is_categorical; }
  // The codes that go the other way than gaps, in ascending order.
  std::vector<std::int32_t> listed_codes(Place place) const;

  const LeafValues& leaf_values() const { return leaf_values_; }
  // Its number in the TreeArrays.
  Index node_of(Leaf leaf) const { return leaf_nodes_[leaf]; }

  // Like step_on(), for a value that may be a gap or a category.
  template <class AnyStep, class T>
  std::size_t step_carefully(const AnyStep* steps, std::size_t place, T value) const {
    const AnyStep& step = steps[place];
    const Detail detail = details_[place];
    if (detail.is_categorical) {
      return place + step.jump + (is_listed(subsets_[detail.subset], value) == detail.gaps_left);
    }
    const bool is_gap = value != value;
    const bool is_above = key_of<typename AnyStep::Key>(value) > step.threshold;
    return place + step.jump + ((is_above & !is_gap) | (is_gap & !detail.gaps_left));
  }

  // The leaves at which walks in a tree have ended.
  template <class AnyStep>
  void find_leaves(const AnyStep* steps, Index tree, const Place* ends, Index count,
                   Leaf* leaves) const {
    const Leaf first = first_leaf(tree);
    for (Index i = 0; i < count; ++i) leaves[i] = first + steps[ends[i]].leaf_number();
  }

 private:
  struct Detail {
    std::uint32_t subset : 30;
    std::uint32_t is_categorical : 1;
    std::uint32_t gaps_left : 1;
  };

  // The codes that go the other way than gaps: a bit for each below 64, and the rest sorted.
  struct Subset {
    std::uint64_t small_codes;
    Index begin, end;  // in `large_codes_`
  };

  bool is_listed(const Subset& subset, double code) const {
    if (code >= 0 && code < 64) return subset.small_codes >> static_cast<int>(code) & 1;
    const std::int32_t* codes = large_codes_.data();
    return code >= 64 && std::binary_search(codes + subset.begin, codes + subset.end, code);
  }

  void add_tree(const TreeArrays& tree);
  void add_leaf(const TreeArrays& tree, Index node);
  void add_split(const TreeArrays& tree, Index node, std::uint32_t jump);
  void add_subset(const TreeArrays& tree, Index node);

  Index n_features_;
  // By tree.
  std::vector<Place> roots_{0};
  std::vector<Leaf> first_leaves_{0};
  std::vector<int> usual_depths_;
  // By place.
  std::vector<WideStep> steps_;
  std::vector<Detail> details_;
  mutable std::vector<NarrowStep> narrow_steps_;
  mutable std::once_flag has_tried_narrow_;
  mutable std::optional<ZeroPaths> zero_paths_;
  mutable std::once_flag has_zero_paths_;
  mutable std::optional<ByteTrees> byte_trees_;
  mutable std::once_flag has_byte_trees_;
  mutable std::atomic<double> share_repaid_ = 0;
  // By leaf.
  LeafValues leaf_values_;
  std::vector<std::uint32_t> leaf_nodes_;

  std::vector<Subset> subsets_;
  std::vector<std::int32_t> large_codes_;
};

}  // namespace brisk::tree

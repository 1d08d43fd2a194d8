// Walks rows down trees. One walk is a chain of dependent loads, so many are kept going at once:
// many rows in one tree, or few rows in many trees. Large batches take the top levels in vectors.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "runtime/job.hpp"

namespace brisk::tree {

// A tree as Python keeps it. Nothing in it is trusted.
struct TreeArrays {
  Index size;
  const Index* left;
  const Index* right;
  const Index* feature;
  const double* threshold;
  const std::uint8_t* gaps_left;
  // `width` for each node; or, with `share_starts`, one for each of `share_classes`.
  const double* values;
  const Index* category_starts;  // size + 1 of them, or null
  std::span<const std::int32_t> categories;
  const Index* share_starts;  // size + 1 of them, or null
  std::span<const std::int32_t> share_classes;
};

// Rows of a matrix: all of them, or those listed.
struct Rows {
  RealMatrix X;
  const Index* chosen;
  Index count;
};

class Predictor {
 public:
  // Leaves hold `width` values. Tree t adds to group t mod `groups` of the outputs.
  // Throws std::invalid_argument unless the arrays describe trees over these columns.
  Predictor(Job& job, std::span<const TreeArrays> trees, Index n_features, Index width,
            Index groups);

  Index n_trees() const { return std::ssize(usual_depths_); }
  Index n_outputs() const { return width_ * groups_; }

  // Adds each row's leaf values to its outputs, in the order of the trees.
  void add_values(Job& job, Rows rows, double* outputs) const;

  // The number of each row's leaf in each tree.
  void find_leaves(Job& job, Rows rows, Index* leaves) const;

 private:
  // A row moves on by `jump` nodes, or by one more if its value is above the threshold. Both are
  // compared as keys: unsigned integers in the order of the values. A leaf has no jump, and as its
  // threshold the key of infinity plus its number among its tree's leaves.
  template <class Key, class Whole>
  struct Step {
    Key threshold;
    Whole feature;
    Whole jump;
  };
  using WideStep = Step<std::uint64_t, std::uint32_t>;
  // For float32 rows, unless a column, a jump or a leaf's number is too large.
  using NarrowStep = Step<std::uint32_t, std::uint16_t>;

  // What a step needs for gaps and categories.
  struct Detail {
    std::uint32_t subset : 30;
    std::uint32_t is_categorical : 1;
    std::uint32_t gaps_left : 1;
  };

  // The codes that go the other way than gaps.
  struct Subset {
    std::uint64_t small_codes;
    Index begin, end;
  };

  void add_tree(const TreeArrays& tree);
  void add_leaf_values(const TreeArrays& tree, Index node);
  Index first_value(Index leaf) const { return is_sparse_ ? leaf_starts_[leaf] : leaf * width_; }
  Subset add_subset(const TreeArrays& tree, Index node);
  bool is_listed(const Subset& subset, double code) const;
  const NarrowStep* narrow_steps() const;

  template <class AnyStep>
  void number_leaves(const AnyStep* table, Index tree, std::uint32_t* nodes, Index count) const;
  template <class AnyStep>
  void prefetch(const AnyStep* table, Index tree, double from, double to) const;
  template <class AnyStep, class T, class Use>
  void walk_rows(Job& job, const AnyStep* table, std::span<const T*> rows, bool is_plain,
                 Use use) const;
  template <class AnyStep, class T, class Use>
  void walk_groups(Job& job, const AnyStep* table, std::span<const T*> rows, Use use) const;
  template <class Use>
  void visit_leaves(Job& job, Rows rows, Use use) const;

  Index n_features_, width_, groups_;
  // Where each tree's nodes and leaves start, and where the last one's end.
  std::vector<std::uint32_t> roots_{0}, first_leaves_{0};
  std::vector<int> usual_depths_;  // of each tree's leaves
  std::vector<WideStep> steps_;
  mutable std::vector<NarrowStep> narrow_steps_;
  mutable std::once_flag has_tried_narrow_;
  std::vector<Detail> details_;
  std::vector<Subset> subsets_;
  std::vector<std::int32_t> codes_;
  std::vector<double> leaf_values_;
  // If the trees list their shares: where each leaf's values start, and the class of each.
  bool is_sparse_;
  std::vector<Index> leaf_starts_{0};
  std::vector<std::int32_t> leaf_classes_;
  std::vector<std::uint32_t> leaf_numbers_;
};

}  // namespace brisk::tree

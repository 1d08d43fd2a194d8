// Grows one tree on histograms, always splitting the leaf that gains most.
#pragma once

#include "tree/boosting/split.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::boosting {

struct Limits {
  Index max_leaf_nodes, max_depth, min_samples_leaf;
  Index max_features;  // drawn anew for each node
  double l2;
  double lightest_event;   // rows that expect a thousandth of it, and miss none, are left alone
  bool splits_alike_rows;  // for gradients that are only signs, behind which rows may still differ
};

// Keeps its memory from tree to tree.
class LeafwiseGrower {
 public:
  LeafwiseGrower(const Bins& bins, const Limits& limits, int threads);

  // Each node's value is its Newton step, and its weight is left to the caller. The seed draws
  // columns for `max_features`, and the round's number varies the neutral splits.
  Tree grow(Job& job, const Gradients& gradients, std::uint64_t seed, Index round);

  // The rows of a leaf of the last tree, in ascending order.
  std::span<const RowIndex> rows_of(Index node) const {
    return {&order_[places_[node].begin], static_cast<std::size_t>(places_[node].total.count)};
  }

 private:
  struct Place {
    Index begin, depth;
    Gradients gradients;  // whose scales are those of the sums below
    Sums total;
    Split split;
    Sums* histogram;            // or null
    Index gaining_column = -1;  // of the last split above that was not neutral
  };

  Index add_node(Index begin, Index depth, const Gradients& gradients, const Sums& total);
  bool refine_scales(Index node);
  SplitRules rules_of(Index node) const;
  bool may_split(Index node) const;
  Sums* take_histogram();
  void release_histogram(Index node);
  void fill_histogram(Job& job, Index node);
  void find_splits(Job& job, std::span<const Index> nodes, bool subtracts);
  bool has_unlike_rows(Index node) const;
  Split find_neutral_split(Index node, const char* is_drawn) const;
  void record_split(Index node);
  void split(Job& job, Index node, bool is_last);

  const Bins& bins_;
  Limits limits_;
  Buffer<RowIndex> order_, spare_;
  std::vector<HistogramFiller> fillers_;
  std::vector<Buffer<Sums>> histograms_, parts_;
  std::vector<Sums*> idle_;
  std::vector<Split> candidates_;
  std::vector<char> trusts_small_categories_;  // of each column, in this tree
  Index n_parts_ = 1;                          // of the last filling, which are yet to be added up

  std::uint64_t seed_ = 0;
  Index round_ = 0;
  Tree tree_;
  std::vector<Place> places_;
};

}  // namespace brisk::tree::boosting

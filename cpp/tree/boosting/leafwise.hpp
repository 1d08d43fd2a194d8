// Grows one tree on histograms, always splitting the leaf that gains most.
#pragma once

#include "tree/boosting/split.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::boosting {

struct Limits {
  Index max_leaf_nodes, max_depth, min_samples_leaf;
  Index max_features;  // drawn anew for each node
  double l2, least_hessian;
};

// Keeps its memory from tree to tree.
class LeafwiseGrower {
 public:
  LeafwiseGrower(const Bins& bins, const Limits& limits, int threads);

  // Each node's value is its Newton step.
  Tree grow(Job& job, const Gradients& gradients, std::uint64_t seed);

  // The rows of a leaf of the last tree, in ascending order.
  std::span<const RowIndex> rows_of(Index node) const {
    return {&order_[places_[node].begin], static_cast<std::size_t>(places_[node].total.count)};
  }

 private:
  struct Place {
    Index begin, depth;
    Sums total;
    Split split;
    Sums* histogram;  // or null
  };

  Index add_node(Index begin, Index depth, const Sums& total);
  bool may_split(Index node) const;
  Sums* take_histogram();
  void release_histogram(Index node);
  void fill_histogram(Job& job, Index node);
  void find_splits(Job& job, std::span<const Index> nodes, bool subtracts);
  void divide_rows(Job& job, const Place& place);
  void record_split(Index node);
  void split(Job& job, Index node, bool is_last);

  const Bins& bins_;
  Limits limits_;
  Buffer<RowIndex> order_, spare_;
  std::vector<HistogramFiller> fillers_;
  std::vector<Buffer<Sums>> histograms_, parts_;
  std::vector<Sums*> idle_;
  std::vector<Split> candidates_;
  Index n_parts_ = 1;  // of the last filling, which are yet to be added up

  const Gradients* gradients_ = nullptr;
  SplitRules rules_{};
  std::uint64_t seed_ = 0;
  Tree tree_;
  std::vector<Place> places_;
};

}  // namespace brisk::tree::boosting

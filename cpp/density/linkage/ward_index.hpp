// Finds the cluster that is cheapest to merge with: filter, then verify.
//
// The clusters lie in slots, in the order of a k-d tree. Boxes rule out whole leaves where the data
// has few dimensions. Within a leaf a float32 product rules out most of the rest; it is taken about
// the leaf's own centre, so it is as sharp in a far group as in a near one. Merging a with b costs
// less than h if |a - b|^2 - h / size(b) < h / size(a), so 1 / size is just one more column.
#pragma once

#include <limits>
#include <span>

#include "density/linkage/ward_clusters.hpp"

namespace brisk::density {

struct Partner {
  Item cluster = kNoItem;
  double cost = 0;
  double next_cost = 0;  // right only if it is nearly as low
};

class WardIndex {
 public:
  WardIndex(Job& job, const WardClusters& clusters, std::vector<Item> members);

  // Notes a merge, after which `kept` names the union.
  void follow(Item kept, Item gone);

  // Catches up with the merges, as a search needs. Starts afresh if enough slots have fallen empty.
  void tidy(Job& job);

  // Sets partners[query] for each, and reorders them. There must be two clusters.
  void search(Job& job, std::span<Item> queries, Partner* partners) const;

 private:
  class Search;

  static constexpr Index kBranches = 4;
  // Local values whose squares are beyond this skip the filter, so that it never overflows.
  static constexpr double kMostLocalSquare = 1e30;
  static constexpr float kEndless = std::numeric_limits<float>::infinity();

  // The boxes of one height. Box i holds boxes kBranches * i and on of the level below.
  struct Level {
    std::vector<double> low, high;
    std::vector<double> inverse_sizes;  // no less than any within
  };

  void build(Job& job);
  void order_slots(Job& job);
  void split(Index begin, Index middle, Index end);
  void fill_leaf(Index leaf);
  void write_slot(Index slot);
  void widen(Level& level, Index box, const double* low, const double* high) const;

  const double* position(Item cluster) const { return &positions_[cluster * width_]; }
  Index panel_floats() const { return (cols_ + 2) * lanes_; }
  float* lane(Index slot) { return &panels_[slot / lanes_ * panel_floats() + slot % lanes_]; }

  const WardClusters& clusters_;
  const Index cols_, width_, lanes_, leaf_slots_;
  // Of the squares that go into a float32 score, its error is within this share.
  const double error_share_;
  Buffer<double> positions_;  // by cluster, padded with zeros to `width_`
  std::vector<Item> slots_;   // the cluster in each, or kNoItem
  std::vector<Item> slot_of_;
  Index n_empty_ = 0;
  std::vector<Item> moved_;      // since the last tidying; some may be gone
  std::vector<char> has_moved_;  // by cluster; false once it is gone
  std::vector<Level> levels_;    // from the leaves up
  std::vector<double> centres_, units_;
  Buffer<float> panels_;
};

}  // namespace brisk::density

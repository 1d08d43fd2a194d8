// The search for small nodes. A sorting network orders eight columns at once without a branch, and
// every cut is then scored.
#pragma once

#include "tree/lanes/node.hpp"

namespace brisk::tree {

class SortedSearch {
 public:
  // False if the node's ranks, which are below `rank_limit`, or its masses are too wide.
  bool prepare(const LaneNode& node, Rank rank_limit);

  // A column with gaps needs two lanes: one with the gaps last, and then one with them first.
  LaneSplit search(const LaneNode& node, std::span<const Lane> batch,
                   Buffer<std::int32_t>& scratch) const;

 private:
  bool prepare_classes(const LaneNode& node, int most_bits);
  void tabulate_entropy(const LaneNode& node);

  int tag_bits_ = 0, mass_bits_ = 0;
  Buffer<std::int32_t> tags_;  // of each row: its class and mass, or else its number
  Buffer<Mass> terms_;         // TaggedClasses::side_terms, and then its class_terms
};

}  // namespace brisk::tree

// The search of extra trees, which tries one random threshold in each column.
#pragma once

#include "tree/lanes/node.hpp"

namespace brisk::tree {

// One per thread.
class RandomSearch {
 public:
  // A lane that has only gaps and one value gets no threshold, and is added to `left_out`.
  LaneSplit search(const LaneNode& node, std::span<const Lane> batch, std::uint64_t seed,
                   std::vector<Lane>& left_out);

  // The same on a copy of the values. The split has a threshold, but no rank for it.
  LaneSplit search(const LaneNode& node, const ValuesByRow& table, std::span<const Lane> batch,
                   std::uint64_t seed);

 private:
  // Of some rows, by lanes.
  struct Side {
    Buffer<Mass> sums;  // of each class; or the mass and the amount
    std::int32_t rows[kColumnLanes];

    void clear(const LaneNode& node);
    double score(const LaneNode& node, int lane) const;
  };

  template <class T>
  void draw_thresholds(const LaneNode& node, std::span<const Lane> batch, std::uint64_t seed);
  void add_below(const LaneNode& node, const std::int32_t* limits, Index begin, Index end,
                 Side& side);
  void move_gaps_left(const LaneNode& node, int lane);
  LaneSplit best_of(std::span<const Lane> batch, const double* scores) const;

  Side left_, known_;  // the second has all but the gaps
  // By lanes.
  Buffer<std::int32_t> ranks_;
  std::int32_t lows_[kColumnLanes], highs_[kColumnLanes];
  std::int32_t first_rights_[kColumnLanes] = {};
  double thresholds_[kColumnLanes];
};

// For squared error, writes the random threshold and its score for the columns from `begin`, which
// starts a batch, to `end`. Side by side in each row, they need no gathering.
void try_adjacent_columns(const LaneNode& node, const ValuesByRow& table, std::uint64_t seed,
                          Index begin, Index end, double* thresholds, double* scores);

}  // namespace brisk::tree

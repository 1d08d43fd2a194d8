// A node as the searches in lanes read it. They take eight numeric columns at a time, and find the
// very split that a Splitter would find in one after another.
#pragma once

#include "simd/dispatch.hpp"
#include "simd/tables/lanes.hpp"
#include "tree/plain_sums.hpp"
#include "tree/row_copies.hpp"
#include "tree/splitter.hpp"

namespace brisk::tree {

using simd::kColumnLanes;

// A column that a node has drawn.
struct Lane {
  std::uint32_t feature, turn;
  bool has_gaps_first = false;  // in its sorted order
};

inline Index count_batches(std::span<const Lane> lanes) {
  return ceil_div(std::ssize(lanes), kColumnLanes);
}

inline std::span<const Lane> batch_of(std::span<const Lane> lanes, Index batch) {
  const Index first = batch * kColumnLanes;
  return lanes.subspan(first, std::min<Index>(kColumnLanes, std::ssize(lanes) - first));
}

struct LaneNode {
  const Objective& objective;
  std::span<const Column> columns;
  const RanksByRow* by_row = nullptr;  // if the node is to be read there
  std::span<const Example> examples = {};
  PlainSums sums = {};
  const simd::LaneKernels& kernels = *simd::kernels().lanes;

  Index size() const { return std::ssize(examples); }
  bool has_classes() const { return sums.n_classes > 0; }

  simd::LaneRanks ranks_of(std::span<const Lane> batch) const {
    simd::LaneRanks ranks;
    ranks.count = static_cast<int>(batch.size());
    ranks.has_one_stride = true;
    for (int l = 0; l < kColumnLanes; ++l) {
      const Index feature = batch[l < ranks.count ? l : 0].feature;
      const Column& column = columns[feature];
      ranks.columns[l] = by_row ? by_row->column(feature) : static_cast<const char*>(column.ranks);
      ranks.strides[l] = by_row ? by_row->stride() : column.rank_bytes;
      ranks.masks[l] = static_cast<std::int32_t>(~Rank{0} >> (32 - 8 * column.rank_bytes));
      ranks.gaps[l] = static_cast<std::int32_t>(column.n_values);
      ranks.has_one_stride &= ranks.strides[l] == ranks.strides[0];
    }
    const bool has_short_rows = by_row && by_row->stride() <= 2 * tuning::kCacheLineBytes;
    ranks.short_rows = has_short_rows ? by_row->column(0) : nullptr;
    choose_rows(ranks, 0, size());
    return ranks;
  }

  void choose_rows(simd::LaneRanks& ranks, Index begin, Index end) const {
    static_assert(sizeof(Example) == simd::kRowStep * sizeof(Example::row));
    ranks.rows = &examples[begin].row, ranks.n_rows = end - begin;
  }
};

// The best split of some lanes.
struct LaneSplit {
  double score = -HUGE_VAL;
  Lane lane = {};
  Rank first_right = 0;
  bool has_gaps = false, gaps_left = false;
  double drawn_threshold = NAN;

  bool beats(const LaneSplit& other) const {
    if (score != other.score) return score > other.score;
    return std::pair(lane.turn, lane.has_gaps_first) <
           std::pair(other.lane.turn, other.lane.has_gaps_first);
  }

  void improve(Split& best) const {
    if (score == -HUGE_VAL || score < best.score) return;
    if (score == best.score && lane.turn >= best.turn) return;
    best.score = score, best.turn = lane.turn, best.feature = lane.feature;
    best.has_gaps = has_gaps, best.gaps_left = gaps_left;
    best.first_right = first_right, best.drawn_threshold = drawn_threshold;
    best.trend = 0;
    best.left_ranks.clear();
  }
};

}  // namespace brisk::tree

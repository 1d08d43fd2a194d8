// Searches for a node's split on ranks, with a column in each lane. Plain data only; see
// simd/kernels.hpp.
#pragma once

#include <cstdint>

namespace brisk::simd {

using Index = std::int64_t;

// The same for every instruction set: a node of a forest often draws no more columns. Arrays "by
// lanes" hold this many items for each of their entries.
constexpr int kColumnLanes = 8;

// Ranks are read as four bytes and then masked, so their arrays need so many bytes after the last.
constexpr Index kRankPadding = 3;

// The row numbers of a node lie this far apart, since they are fields of larger records.
constexpr Index kRowStep = 4;

// The ranks of some rows. Lanes from `count` on repeat the first.
struct LaneRanks {
  const std::uint32_t* rows;
  Index n_rows;
  int count;
  bool has_one_stride;
  const char* columns[kColumnLanes];
  Index strides[kColumnLanes];  // in bytes
  std::int32_t masks[kColumnLanes], gaps[kColumnLanes];
  const char* short_rows;  // the table, if it lies by rows of at most two cache lines; or null
};

// The values of some rows of a table without gaps. Arrays by column are padded to whole batches.
struct LaneValues {
  const std::uint32_t* rows;
  Index n_rows;
  const void* values;
  bool is_double;
  Index stride;
  const std::uint32_t* columns;  // null for the first ones
  Index count;
};

// Each row's mass and amount, their totals, and the least that a side of a cut must hold.
struct SquaredLimits {
  const std::int64_t* pairs;
  std::int64_t mass, amount;
  Index least_rows;
  std::int64_t least_mass;
};

// The output of `sort`, and the least that a side of a cut must hold.
struct SortedLanes {
  const std::int32_t* items;
  Index n_rows;
  int count;
  int tag_bits;
  std::int64_t mass;
  Index least_rows;
  std::int64_t least_mass;
};

// For tags that hold a class above a mass.
struct TaggedClasses {
  int mass_bits;
  Index count;
  const std::int64_t* totals;
  std::int32_t* counters;  // scratch for each class, by lanes
  // For entropy, the terms of a cut by the mass on its left: of all classes, and of each in turn.
  const std::int64_t *side_terms, *class_terms;
};

// Gini's sums of squares are 32 bits wide.
constexpr std::int64_t kMostGiniMass = (1 << 15) - 1;

// The rows up to `last` in the lane's order go left. Of equal scores the first lane wins, and there
// the first cut. The score is minus infinity if there is no cut.
struct LaneCut {
  double score;
  int lane;
  std::int32_t last;
};

// Gaps and the rank zero have a bucket each. Other ranks go to the `count` buckets that follow, in
// order: to (rank - low) * scale, or the nearest that there is.
constexpr int kGapBucket = 0, kZeroBucket = 1, kFirstSharedBucket = 2;
struct LaneBuckets {
  int n_lanes;
  std::int32_t count;
  bool has_gaps;
  std::int32_t lows[kColumnLanes];
  float scales[kColumnLanes];
  std::int32_t is_fine[kColumnLanes];  // -1 if no bucket has two ranks, else 0
};

// The mass in each bucket and class, by lanes. That of the whole node is below 2^30.
struct ClassCells {
  const std::int32_t* cells;
  Index count;
  const std::int32_t* totals;
  std::int32_t mass;
  std::int32_t* scratch;  // two for each class, by lanes
};

struct LaneKernels {
  // Writes the ranks by lanes, and widens each lane's range to hold them. No gap raises it.
  void (*gather)(const LaneRanks& ranks, std::int32_t* out, std::int32_t* lows,
                 std::int32_t* highs);
  // Of the gathered rows below each lane's limit, adds the number to `n_left`. It adds each one's
  // pair of numbers to two `sums`, or its mass to the sum of its class.
  void (*add_pairs_below)(const std::int32_t* ranks, Index n_rows, const std::int32_t* limits,
                          const std::int64_t* pairs, std::int64_t* sums, std::int32_t* n_left);
  void (*add_classes_below)(const std::int32_t* ranks, Index n_rows, const std::int32_t* limits,
                            const std::uint32_t* classes, const std::int64_t* masses,
                            std::int64_t* sums, std::int32_t* n_left);
  // These turn each column's share of its range into a threshold. The first writes its score, or
  // minus infinity. The second takes one batch, and writes the sums and number of the rows up to
  // it.
  void (*try_values_by_squares)(const LaneValues& node, const SquaredLimits& sums, double* shares,
                                double* scores);
  void (*try_values_by_classes)(const LaneValues& node, Index n_classes,
                                const std::uint32_t* classes, const std::int64_t* masses,
                                double* shares, std::int64_t* sums, std::int32_t* n_left);

  // Sorts each lane's items: a key above the row's tag, in 31 bits. The key is the rank plus one,
  // or zero for the lane's rank in `firsts`. `items` has room for a power of two, and at least 8.
  void (*sort)(const LaneRanks& ranks, const std::int32_t* firsts, const std::int32_t* tags,
               int tag_bits, std::int32_t* items);
  // These give the very scores of the criteria.
  LaneCut (*cut_by_entropy)(const SortedLanes& sorted, const TaggedClasses& classes);
  LaneCut (*cut_by_gini)(const SortedLanes& sorted, const TaggedClasses& classes);
  // A tag is the number of a pair of a mass and an amount.
  LaneCut (*cut_by_squares)(const SortedLanes& sorted, const std::int64_t* pairs,
                            std::int64_t amount);

  // Adds each row's mass, shifted right, to the cell of its bucket and class.
  void (*count_classes)(const LaneRanks& ranks, const LaneBuckets& buckets, Index n_classes,
                        const std::uint32_t* classes, const std::int64_t* masses, int shift,
                        std::int32_t* cells);
  // Adds each row's pair to the first of its bucket's two cells, or if its amount is negative, the
  // second.
  void (*count_pairs)(const LaneRanks& ranks, const LaneBuckets& buckets, const std::int64_t* pairs,
                      std::int64_t* cells);
  // For each lane, rounding included, no less than any cut has: of minus its sides' mass times
  // entropy, in bits; or of the fall in mass times Gini impurity.
  void (*bound_entropy)(const LaneBuckets& buckets, const ClassCells& cells, float* bounds);
  void (*bound_gini)(const LaneBuckets& buckets, const ClassCells& cells, float* bounds);
};

}  // namespace brisk::simd

#include "simd/tables/donors.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kDonorLanes = kLanes<float>;
// Enough sums not to wait on each other, and few enough to stay in registers.
constexpr int kGroupVectors = kDonorLanes == 16 ? 4 : 8;
constexpr int kGroupRows = kGroupVectors * kDonorLanes;

// The hits among some donors of one panel.
BRISK_INLINE std::uint64_t group_hits(const Receiver& receiver, const float* group,
                                      const std::int32_t* counts, float* means) {
  Floats sums[kGroupVectors] = {};
  for (Index j = 0; j < receiver.n_present; ++j) {
    const float* column = group + receiver.columns[j] * kDonorPanelRows;
    BRISK_UNROLL
    for (int v = 0; v < kGroupVectors; ++v) {
      const Floats difference = receiver.values[j] - load(column + v * kDonorLanes);
      // A sum only grows, and NaN is never greater: so a missing value leaves it as it is.
      sums[v] = greater(multiply_add(difference, difference, sums[v]), sums[v]);
    }
  }
  Floats least = sums[0];
  BRISK_UNROLL
  for (int v = 1; v < kGroupVectors; ++v) least = lesser(least, sums[v]);
  if (!lane_bits(least < receiver.widest_limit * static_cast<float>(receiver.n_present))) return 0;

  const std::int32_t* missing = receiver.columns + receiver.n_present;
  Ints shared[kGroupVectors];
  BRISK_UNROLL
  for (int v = 0; v < kGroupVectors; ++v) shared[v] = load(counts + v * kDonorLanes);
  for (Index j = 0; j < receiver.n_missing; ++j) {
    BRISK_UNROLL
    for (int v = 0; v < kGroupVectors; ++v) {
      const Floats values = load(group + missing[j] * kDonorPanelRows + v * kDonorLanes);
      shared[v] += values == values;
    }
  }
  std::uint64_t hits = 0;
  BRISK_UNROLL
  for (int v = 0; v < kGroupVectors; ++v) {
    // NaN where no column is shared.
    const Floats mean = sums[v] / __builtin_convertvector(shared[v], Floats);
    if (!lane_bits(mean < receiver.widest_limit)) continue;
    Ints is_hit = {};
    for (Index j = 0; j < receiver.n_missing; ++j) {
      const Floats values = load(group + missing[j] * kDonorPanelRows + v * kDonorLanes);
      is_hit |= (values == values) & (mean < receiver.limits[j]);
    }
    store(means + v * kDonorLanes, mean);
    hits |= std::uint64_t{lane_bits(is_hit)} << (v * kDonorLanes);
  }
  return hits;
}

DonorHits next_hits(const Receiver& receiver, const float* panels, const std::int32_t* counts,
                    Index begin, Index end, float* means) {
  const Index cols = receiver.n_present + receiver.n_missing;
  for (Index panel = begin; panel < end; ++panel) {
    const Index top = panel * kDonorPanelRows;
    std::uint64_t hits = 0;
    for (int at = 0; at < kDonorPanelRows; at += kGroupRows) {
      hits |= group_hits(receiver, panels + top * cols + at, counts + top + at, means + at) << at;
    }
    if (hits) return {panel, hits};
  }
  return {end, 0};
}

}  // namespace

extern const DonorKernels donors_table;
constinit const DonorKernels donors_table = {next_hits};

}  // namespace brisk::simd::BRISK_LEVEL

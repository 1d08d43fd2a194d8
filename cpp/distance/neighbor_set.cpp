#include "distance/neighbor_set.hpp"

#include <bit>
#include <numeric>

#include "runtime/buffer.hpp"

namespace brisk::distance {
namespace {

// Ranking compares all pairs, which beats buckets up to about this many.
constexpr Index kMostRanked = 128;
constexpr Index kBucketRows = 16;
// Distances that crowd into one bucket this often are left to a comparison sort.
constexpr int kMostSplits = 3;

void sort_few(Neighbor* neighbors, Index count) {
  if (count < 2) return;
  std::int32_t keys[kMostRanked + simd::kPlacesPadding], places[kMostRanked + simd::kPlacesPadding];
  for (Index i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<std::uint64_t>(neighbors[i].distance);
    keys[i] = static_cast<std::int32_t>(bits << 1 >> 34);
  }
  std::fill_n(keys + count, simd::kPlacesPadding, 0);
  simd::kernels().sorted_places(keys, count, places);
  Neighbor ranked[kMostRanked];
  for (Index i = 0; i < count; ++i) ranked[places[i]] = neighbors[i];
  // The keys hold only the leading bits, so insertion finishes the order.
  for (Index i = 0; i < count; ++i) {
    Neighbor* at = neighbors + i;
    for (; at > neighbors && ranked[i] < at[-1]; --at) *at = at[-1];
    *at = ranked[i];
  }
}

// Puts at least the nearest `wanted` in order. `spare` has room for `count`.
void sort_many(Neighbor* neighbors, Index count, Index wanted, Neighbor* spare, int splits) {
  if (count <= kMostRanked) return sort_few(neighbors, count);
  double low = kInfinity, high = -kInfinity;
  for (Index i = 0; i < count; ++i) {
    low = std::min(low, neighbors[i].distance), high = std::max(high, neighbors[i].distance);
  }
  const Index last = count / kBucketRows;
  const double scale = last / (high - low);
  if (splits == kMostSplits || !(scale > 0 && scale < kInfinity)) {
    if (wanted < count) std::nth_element(neighbors, neighbors + wanted, neighbors + count);
    return std::sort(neighbors, neighbors + std::min(wanted, count));
  }
  const auto bucket_of = [=](Neighbor one) {
    return static_cast<Index>((one.distance - low) * scale);
  };
  std::vector<Index> ends(last + 1, 0);
  for (Index i = 0; i < count; ++i) ++ends[bucket_of(spare[i] = neighbors[i])];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
  for (Index i = 0; i < count; ++i) neighbors[ends[bucket_of(spare[i])]++] = spare[i];
  for (Index bucket = 0, begin = 0; begin < std::min(wanted, count); begin = ends[bucket++]) {
    sort_many(neighbors + begin, ends[bucket] - begin, wanted - begin, spare, splits + 1);
  }
}

}  // namespace

void NeighborSet::keep_nearest() {
  if (size() <= kMostRanked) {
    sort_few(found_.data(), size());
  } else {
    Buffer<Neighbor> spare(size());
    sort_many(found_.data(), size(), capacity_, spare.data(), 0);
  }
  if (size() < capacity_) return;
  found_.resize(capacity_);
  set_worst(found_.back());
  most_spare_ = usual_spare();
}

}  // namespace brisk::distance

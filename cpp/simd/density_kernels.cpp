#include "simd/norms.hpp"
#include "simd/tables/density.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kWidth = kLanes<double>, kPanelVectors = kExactPanelRows / kWidth;

template <class N, bool ToFarthest>
std::uint64_t typed_box_test(double p, const LimitedPoints& points, std::uint64_t chosen, Box box) {
  std::uint64_t passed = 0;
  for (std::uint64_t left = chosen; left != 0;) {
    const int first = __builtin_ctzll(left) & -kExactPanelRows;
    left &= ~(std::uint64_t{0xff} << first);
    const double* values = points.panels + first * points.cols;
    Doubles sums[kPanelVectors] = {};
    for (Index j = 0; j < points.cols; ++j, values += kExactPanelRows) {
      const Doubles low = broadcast(box.low[j]), high = broadcast(box.high[j]);
      BRISK_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        const Doubles x = load(values + v * kWidth);
        const Doubles gap =
            ToFarthest ? greater(x - low, high - x) : x - lesser(greater(x, low), high);
        sums[v] = N::kTakesLargest ? greater(sums[v], N::term(gap, p)) : sums[v] + N::term(gap, p);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      const int at = first + v * kWidth;
      passed |= std::uint64_t{lane_bits(Longs(sums[v] <= load(points.limits + at)))} << at;
    }
  }
  return passed & chosen;
}

template <bool ToFarthest>
std::uint64_t box_test(const Metric& metric, const LimitedPoints& points, std::uint64_t chosen,
                       Box box) {
  return Norms::visit(metric.norm, [&]<class N>(N) {
    return typed_box_test<N, ToFarthest>(metric.p, points, chosen, box);
  });
}

}  // namespace

extern const DensityKernels density_table;
constinit const DensityKernels density_table = {box_test<false>, box_test<true>};

}  // namespace brisk::simd::BRISK_LEVEL

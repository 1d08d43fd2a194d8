#include "simd/tables/linkage.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kWidth = kLanes<double>, kPanelPoints = 2 * kLanes<float>;

template <class T>
double typed_mean_gap(AnchoredMean a, AnchoredMean b, double scale, Index cols) {
  const T *x = static_cast<const T*>(a.anchor), *y = static_cast<const T*>(b.anchor);
  Doubles vectors[8 / kWidth] = {};
  Index j = 0;
  for (; j + 8 <= cols; j += 8) {
    BRISK_UNROLL
    for (int v = 0; v < 8 / kWidth; ++v) {
      const Index at = j + v * kWidth;
      const Doubles gap = (load_doubles(x + at) - load_doubles(y + at)) * scale +
                          (load(a.offset + at) - load(b.offset + at));
      vectors[v] += gap * gap;
    }
  }
  double sums[8];
  BRISK_UNROLL
  for (int s = 0; s < 8; ++s) {
    sums[s] = vectors[s / kWidth][s % kWidth];
    if (j + s >= cols) continue;
    const double gap = (double{x[j + s]} - y[j + s]) * scale + (a.offset[j + s] - b.offset[j + s]);
    sums[s] += gap * gap;
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

double mean_gap(AnchoredMean a, AnchoredMean b, bool is_double, double scale, Index cols) {
  return is_double ? typed_mean_gap<double>(a, b, scale, cols)
                   : typed_mean_gap<float>(a, b, scale, cols);
}

void box_gaps(const ListedPoints& points, const double* low, const double* high, double* out) {
  for (Index i = 0; i < points.count; ++i) {
    const double* point = points.values + points.listed[i] * points.width;
    Doubles sum = {};
    for (Index j = 0; j < points.width; j += kWidth) {
      const Doubles x = load(point + j);
      const Doubles gap = x - lesser(greater(x, load(low + j)), load(high + j));
      sum = multiply_add(gap, gap, sum);
    }
    out[i] = lane_sum(sum);
  }
}

void localize(const ListedPoints& points, const double* centre, double unit, float* out,
              Index stride, double* norms) {
  const Index width = points.width;
  for (Index i = 0; i < points.count; ++i, out += stride) {
    const double* point = points.values + points.listed[i] * width;
    Doubles sum = {};
    for (Index j = 0; j < width; j += kWidth) {
      const Doubles local = (load(point + j) - load(centre + j)) * unit;
      sum = multiply_add(local, local, sum);
      store(out + j, __builtin_convertvector(local, Vector<float, kWidth>));
    }
    norms[i] = lane_sum(sum);
  }
}

Index next_passed(const WardTile& tile, Index first, std::uint32_t* masks) {
  constexpr int kHalf = kLanes<float>;
  const float* values = tile.panels + first * (tile.cols + 1) * kPanelPoints;
  for (Index panel = first; panel < tile.n_panels; ++panel) {
    Floats low[kWardTileQueries], high[kWardTileQueries];
    BRISK_UNROLL
    for (int q = 0; q < kWardTileQueries; ++q) {
      low[q] = load(values), high[q] = load(values + kHalf);
    }
    values += kPanelPoints;
    for (Index j = 0; j < tile.cols; ++j, values += kPanelPoints) {
      const Floats left = load(values), right = load(values + kHalf);
      BRISK_UNROLL
      for (int q = 0; q < kWardTileQueries; ++q) {
        const Floats x = broadcast(tile.queries[q * tile.stride + j]);
        low[q] = multiply_add(x, left, low[q]);
        high[q] = multiply_add(x, right, high[q]);
      }
    }
    Ints any = {};
    BRISK_UNROLL
    for (int q = 0; q < kWardTileQueries; ++q) any |= lesser(low[q], high[q]) <= tile.limits[q];
    if (lane_bits(any) == 0) continue;
    BRISK_UNROLL
    for (int q = 0; q < kWardTileQueries; ++q) {
      masks[q] = lane_bits(Ints(low[q] <= tile.limits[q])) |
                 lane_bits(Ints(high[q] <= tile.limits[q])) << kHalf;
    }
    return panel;
  }
  return tile.n_panels;
}

}  // namespace

extern const LinkageKernels linkage_table;
constinit const LinkageKernels linkage_table = {kPanelPoints, mean_gap, box_gaps, localize,
                                                next_passed};

}  // namespace brisk::simd::BRISK_LEVEL

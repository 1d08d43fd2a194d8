// The table of k-means, and its passes over the rows as they are.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"  // Only its templates are used.
#include "simd/exact_kernels.hpp"
#pragma GCC diagnostic pop
#include "simd/kmeans_bounds.hpp"
#include "simd/kmeans_leads.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kStripVectors = 2, kStripRows = kStripVectors * kDoubleLanes, kStripCentres = 4;

template <class Function>
BRISK_INLINE void with_values(const RealView& rows, Function function) {
  rows.is_double ? function(static_cast<const double*>(rows.values))
                 : function(static_cast<const float*>(rows.values));
}

// One row to a lane. Lanes past the end repeat the last row.
template <class T>
BRISK_INLINE void lay_out_strip(const T* rows, Index count, Index cols, double* strip) {
  const T* lanes[kStripRows];
  BRISK_UNROLL
  for (int i = 0; i < kStripRows; ++i) lanes[i] = rows + lesser<Index>(i, count - 1) * cols;
  for (Index j = 0; j < cols; ++j) {
    // Later strips follow this one in memory.
    __builtin_prefetch(rows + kStripRows * (2 * cols + j));
    BRISK_UNROLL
    for (int v = 0; v < kStripVectors; ++v) {
      Vector<T, kDoubleLanes> column;
      BRISK_UNROLL
      for (int i = 0; i < kDoubleLanes; ++i) column[i] = lanes[v * kDoubleLanes + i][j];
      T values[kDoubleLanes];
      store(values, column);
      store(strip + j * kStripRows + v * kDoubleLanes, load_doubles(values));
    }
  }
}

// Returns each lane's offset on the grid, and adds to its squared length before and after rounding.
BRISK_INLINE Vector<int32_t, kDoubleLanes> round_to_grid(Doubles offset, Doubles& squared,
                                                         Doubles& norm) {
  constexpr double kWhole = 0x1.8p52;  // Numbers of this size have no fraction.
  const Doubles rounded =
      (lesser(greater(offset, broadcast(-3e4)), broadcast(3e4)) + kWhole) - kWhole;
  squared = multiply_add(offset, offset, squared);
  norm = multiply_add(rounded, rounded, norm);
  return __builtin_convertvector(rounded, Vector<int32_t, kDoubleLanes>);
}

void quantize_narrow(const RealView& rows, Index count, const GridMap& map, int16_t* out,
                     int32_t* norms) {
  using Few = Vector<int32_t, kDoubleLanes>;
  // Clang with OpenMP lets no lambda capture a structured binding.
  const double* centre = map.centre;
  const double scale = map.scale, radius = map.radius;
  const Index cols = rows.cols, stride = cols + cols % 2;
  alignas(64) double strip[kWidestStripRow * kStripRows];
  for (Index first = 0; first < count; first += kStripRows) {
    with_values(rows, [&](const auto* values) {
      lay_out_strip(values + first * cols, count - first, cols, strip);
    });
    for (int lane = 0; lane < kStripRows; lane += kDoubleLanes) {
      // Lanes past the end write the last row again.
      Index places[kDoubleLanes];
      for (int i = 0; i < kDoubleLanes; ++i) places[i] = lesser(first + lane + i, count - 1);
      Doubles squared = {}, norm = {};
      for (Index j = 0; j < cols; j += 2) {
        const auto column = [&](Index at) {
          return round_to_grid((load(strip + at * kStripRows + lane) - centre[at]) * scale, squared,
                               norm);
        };
        Few pairs = column(j) & 0xffff;
        if (j + 1 < cols) pairs |= column(j + 1) << 16;
        BRISK_UNROLL
        for (int i = 0; i < kDoubleLanes; ++i)
          store(out + places[i] * stride + j, int32_t{pairs[i]});
      }
      const Few found =
          __builtin_convertvector(squared <= radius * radius ? norm : broadcast(-1.0), Few);
      BRISK_UNROLL
      for (int i = 0; i < kDoubleLanes; ++i) norms[places[i]] = found[i];
    }
  }
}

void nearest_in_strip(const double* strip, Index count, Index cols, const double* centres,
                      Index n_centres, int32_t* nearest) {
  Doubles least[kStripVectors], second[kStripVectors], place[kStripVectors] = {};
  for (int v = 0; v < kStripVectors; ++v) least[v] = second[v] = broadcast(__builtin_inf());
  for (Index first = 0; first < n_centres; first += kStripCentres) {
    const double* four[kStripCentres];
    BRISK_UNROLL
    for (int i = 0; i < kStripCentres; ++i) {
      four[i] = centres + lesser(first + i, n_centres - 1) * cols;
    }
    Doubles sums[kStripCentres][kStripVectors] = {};
    for (Index j = 0; j < cols; ++j) {
      BRISK_UNROLL
      for (int i = 0; i < kStripCentres; ++i) {
        BRISK_UNROLL
        for (int v = 0; v < kStripVectors; ++v) {
          const Doubles gap = load(strip + j * kStripRows + v * kDoubleLanes) - four[i][j];
          sums[i][v] = multiply_add(gap, gap, sums[i][v]);
        }
      }
    }
    BRISK_UNROLL
    for (int i = 0; i < kStripCentres; ++i) {
      if (first + i == n_centres) break;
      BRISK_UNROLL
      for (int v = 0; v < kStripVectors; ++v) {
        place[v] = sums[i][v] < least[v] ? broadcast(static_cast<double>(first + i)) : place[v];
        second[v] = lesser(second[v], greater(least[v], sums[i][v]));
        least[v] = lesser(least[v], sums[i][v]);
      }
    }
  }
  // These sums and the direct ones are each within (cols + 3) / 2^53 of the true, if neither
  // underflow nor overflow had a part. What is to spare keeps their square roots apart.
  const double more = 1 + 0x1p-50 * static_cast<double>(cols + 8);
  int32_t labels[kStripRows];
  BRISK_UNROLL
  for (int v = 0; v < kStripVectors; ++v) {
    const auto is_clear = lesser(second[v], broadcast(0x1p1000)) > least[v] * more + 0x1p-900;
    const Doubles label = is_clear ? place[v] : broadcast(-1.0);
    store(labels + v * kDoubleLanes, __builtin_convertvector(label, Vector<int32_t, kDoubleLanes>));
  }
  if (count >= kStripRows) return void(__builtin_memcpy(nearest, labels, sizeof labels));
  for (Index i = 0; i < count; ++i) nearest[i] = labels[i];
}

void clearly_nearest(const RealView& rows, Index count, const double* centres, Index n_centres,
                     double* strip, int32_t* nearest) {
  for (Index first = 0, cols = rows.cols; first < count; first += kStripRows) {
    with_values(rows, [&](const auto* values) {
      lay_out_strip(values + first * cols, count - first, cols, strip);
    });
    nearest_in_strip(strip, count - first, cols, centres, n_centres, nearest + first);
  }
}

[[gnu::flatten]] void own_squared(const RealView& rows, Index count, const double* centres,
                                  const int32_t* labels, double* squared) {
  with_values(rows, [&, cols = rows.cols](const auto* values) {
    for (Index i = 0; i < count; ++i) {
      const double* centre = centres + (labels ? labels[i] * cols : 0);
      squared[i] = typed_pair_sum<Euclidean>(centre, values + i * cols, cols, 2);
    }
  });
}

[[gnu::flatten]] void add_transfers(const RealView& rows, const Transfer* transfers, Index count,
                                    const ClusterSums& sums, double* lengths) {
  with_values(rows, [=, cols = rows.cols](const auto* values) {
    // The start of a long row is enough, since the hardware then follows.
    const Index bytes = lesser<Index>(cols * sizeof *values, 512);
    const Index ahead = bytes > 128 ? 4 : 24;
    for (Index i = -ahead; i < count; ++i) {
      if (i + ahead < count) {
        const char* next = reinterpret_cast<const char*>(values + transfers[i + ahead].row * cols);
        for (Index at = 0; at < bytes; at += 64) __builtin_prefetch(next + at);
        __builtin_prefetch(next + bytes - 1);
      }
      if (i < 0) continue;
      const auto [row, cluster, weight] = transfers[i];
      lengths[i] = typed_add_offset(values + row * cols, sums.anchors + cluster * sums.stride,
                                    weight, cols, sums.totals + cluster * sums.stride);
    }
  });
}

}  // namespace

extern const KMeansKernels kmeans_table;
constinit const KMeansKernels kmeans_table = {
    .find_leads = find_leads,
    .wear_leads = wear_leads,
    .list_scores = list_scores,
    .wear_bounds = wear_bounds,
    .list_bounds = list_bounds,
    .listed_distances = listed_distances,
    .strip_rows = kStripRows,
    .quantize_narrow = quantize_narrow,
    .clearly_nearest = clearly_nearest,
    .own_squared = own_squared,
    .add_transfers = add_transfers,
};

}  // namespace brisk::simd::BRISK_LEVEL

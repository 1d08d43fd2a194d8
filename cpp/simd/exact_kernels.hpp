// Direct float64 distances. The order of every sum is part of the definition in kernels.hpp.
#pragma once

#include "simd/cross_sums.hpp"
#include "simd/pair_sums.hpp"
#include "simd/swept_sums.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

double pair_sum(const Metric& metric, const double* query, const void* row, bool is_double,
                Index cols) {
  return Norms::visit(metric.norm, [&]<class N>(N) {
    return is_double ? typed_pair_sum<N>(query, static_cast<const double*>(row), cols, metric.p)
                     : typed_pair_sum<N>(query, static_cast<const float*>(row), cols, metric.p);
  });
}

// One vector of a panel's rows. Cols is the number of columns if it is under five, else zero.
template <class N, int Cols>
BRISK_INLINE Doubles lane_sums(const double* query, const double* lanes, Index cols, double p) {
  const auto column = [&](Index j) {
    return N::term(load(lanes + j * kExactPanelRows) - query[j], p);
  };
  if constexpr (Cols == 1) return column(0);
  if constexpr (Cols == 2) return join<N>(column(0), column(1));
  if constexpr (Cols == 3) return join<N>(join<N>(column(0), column(1)), column(2));
  if constexpr (Cols == 4) {
    return join<N>(join<N>(column(0), column(1)), join<N>(column(2), column(3)));
  }
  Doubles partial[kPartials];
  BRISK_UNROLL
  for (int s = 0; s < kPartials; ++s) partial[s] = s < cols ? column(s) : Doubles{};
  Index j = kPartials;
  for (; j + kPartials <= cols; j += kPartials) {
    BRISK_UNROLL
    for (int s = 0; s < kPartials; ++s) partial[s] = join<N>(partial[s], column(j + s));
  }
  BRISK_UNROLL
  for (int s = 0; s < kPartials - 1; ++s) {
    if (j + s < cols) partial[s] = join<N>(partial[s], column(j + s));
  }
  return join_partials<N>(partial);
}

template <class N, int Cols>
std::uint64_t typed_panel_sums(const double* query, const double* panels, Index n_panels,
                               Index cols, double p, double limit, double* __restrict sums) {
  std::uint64_t within = 0;
  for (Index panel = 0; panel < n_panels; ++panel) {
    for (int lane = 0; lane < kExactPanelRows; lane += kDoubleLanes) {
      const double* lanes = panels + panel * cols * kExactPanelRows + lane;
      const Doubles sum = lane_sums<N, Cols>(query, lanes, cols, p);
      const Index at = panel * kExactPanelRows + lane;
      store(sums + at, sum);
      within |= std::uint64_t{lane_bits(Longs(sum <= limit))} << at;
    }
  }
  return within;
}

std::uint64_t panel_sums(const Metric& metric, const double* query, const double* panels,
                         Index n_panels, Index cols, double limit, double* sums) {
  return Norms::visit(metric.norm, [&]<class N>(N) {
    auto* kernel = typed_panel_sums<N, 0>;
    if constexpr (N::kHasNarrowKernels) {
      if (cols == 1) kernel = typed_panel_sums<N, 1>;
      if (cols == 2) kernel = typed_panel_sums<N, 2>;
      if (cols == 3) kernel = typed_panel_sums<N, 3>;
      if (cols == 4) kernel = typed_panel_sums<N, 4>;
    }
    return kernel(query, panels, n_panels, cols, metric.p, limit, sums);
  });
}

void roots(const Metric& metric, const double* sums, Index count, Index cols,
           double* __restrict out) {
  Norms::visit(metric.norm, [&, p = metric.p]<class N>(N) {
    for (Index i = 0; i < count; ++i) out[i] = N::root(sums[i], p, static_cast<double>(cols));
  });
}

template <class T>
double typed_add_offset(const T* row, const double* anchor, double weight, Index cols,
                        double* total) {
  Doubles partial[kPartialVectors] = {};
  Index j = 0;
  for (; j + kPartials <= cols; j += kPartials) {
    BRISK_UNROLL
    for (int v = 0; v < kPartialVectors; ++v) {
      const Index at = j + v * kDoubleLanes;
      const Doubles offset = load_doubles(row + at) - load(anchor + at);
      store(total + at, load(total + at) + weight * offset);
      partial[v] += magnitude(offset);
    }
  }
  double sums[kPartials];
  __builtin_memcpy(sums, partial, sizeof sums);
  double length = join_partials<Manhattan>(sums);
  for (; j < cols; ++j) {
    const double offset = row[j] - anchor[j];
    total[j] += weight * offset;
    length += __builtin_fabs(offset);
  }
  return length;
}

double add_offset(const void* row, bool is_double, const double* anchor, double weight, Index cols,
                  double* total) {
  return is_double ? typed_add_offset(static_cast<const double*>(row), anchor, weight, cols, total)
                   : typed_add_offset(static_cast<const float*>(row), anchor, weight, cols, total);
}

// Without their signs, floats order like their bits, with NaN above infinity.
template <class Real, class Bits>
double typed_largest_magnitude(const void* values, Index count, Bits unsigned_part) {
  // Several maxima, since each must wait for its last comparison.
  constexpr int kChains = 4;
  Vector<Bits> chains[kChains] = {};
  Index i = 0;
  for (; i + kChains * kLanes<Bits> <= count; i += kChains * kLanes<Bits>) {
    BRISK_UNROLL
    for (int k = 0; k < kChains; ++k) {
      const Real* next = static_cast<const Real*>(values) + i + k * kLanes<Bits>;
      chains[k] = greater(chains[k], load_as<Vector<Bits>>(next) & unsigned_part);
    }
  }
  const Vector<Bits> all = greater(greater(chains[0], chains[1]), greater(chains[2], chains[3]));
  Bits largest = 0;
  for (int lane = 0; lane < kLanes<Bits>; ++lane) largest = greater(largest, Bits{all[lane]});
  for (; i < count; ++i) {
    const Bits bits = load_as<Bits>(static_cast<const Real*>(values) + i) & unsigned_part;
    largest = greater(largest, bits);
  }
  return load_as<Real>(&largest);
}

double largest_magnitude(const void* values, bool is_double, Index count) {
  return is_double ? typed_largest_magnitude<double, std::int64_t>(values, count, INT64_MAX)
                   : typed_largest_magnitude<float, std::int32_t>(values, count, INT32_MAX);
}

constexpr ExactKernels kExactKernels = {pair_sum,   panel_sums, cross_sums,
                                        swept_sums, roots,      add_offset};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

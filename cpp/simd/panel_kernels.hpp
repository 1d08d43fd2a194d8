// Products of sparse rows with a narrow dense panel, a row of which fits in the registers.
#pragma once

#include "simd/tables/bayes.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// So many entries take about as long as a fetch from the last cache.
constexpr Index kEntriesAhead = 16;

// Each row's product with the panel is stored or, if `kScatters`, goes back along its entries.
template <Index kWidth, bool kScatters, class T>
void sweep_panel(const SparseRun& X, const T* values, const double* panel, double* out) {
  constexpr int kVectors = kWidth / kLanes<double>;
  const std::int32_t* const columns = X.columns;
  const Index last = X.starts[X.rows] - 1;
  for (Index i = 0, n_rows = X.rows; i < n_rows; ++i) {
    const Index begin = X.starts[i], end = X.starts[i + 1];
    Doubles product[kVectors] = {};
    for (Index at = begin; at < end; ++at) {
      const Index ahead = kWidth * columns[lesser(at + kEntriesAhead, last)];
      BRISK_UNROLL
      for (Index line = 0; line < kWidth; line += kPanelStep) {
        __builtin_prefetch(panel + ahead + line);
        if (kScatters) __builtin_prefetch(out + ahead + line);
      }
      const Doubles value = broadcast<double>(values[at]);
      const double* from = panel + kWidth * columns[at];
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        product[v] = multiply_add(value, load(from + v * kLanes<double>), product[v]);
      }
    }
    if constexpr (kScatters) {
      for (Index at = begin; at < end; ++at) {
        const Doubles value = broadcast<double>(values[at]);
        double* to = out + kWidth * columns[at];
        BRISK_UNROLL
        for (int v = 0; v < kVectors; ++v, to += kLanes<double>) {
          store(to, multiply_add(value, product[v], load(to)));
        }
      }
    } else {
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) store(out + i * kWidth + v * kLanes<double>, product[v]);
    }
  }
}

template <bool kScatters>
BRISK_INLINE void sweep_any_panel(const SparseRun& X, const double* panel, Index width,
                                  double* out) {
  const auto sweep = [&](const auto* values) {
    width == kPanelStep ? sweep_panel<kPanelStep, kScatters>(X, values, panel, out)
                        : sweep_panel<kWidestPanel, kScatters>(X, values, panel, out);
  };
  X.is_double ? sweep(static_cast<const double*>(X.values))
              : sweep(static_cast<const float*>(X.values));
}

void times_panel(const SparseRun& X, const double* panel, Index width, double* out) {
  sweep_any_panel<false>(X, panel, width, out);
}

void add_gram_times_panel(const SparseRun& X, const double* panel, Index width, double* sums) {
  sweep_any_panel<true>(X, panel, width, sums);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

// Products of sparse rows with a narrow dense panel, a row of which fits in the registers.
#pragma once

#include "simd/tables/bayes.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// So many entries take about as long as a fetch from memory.
constexpr Index kEntriesAhead = 24;

// Calls take(row, values, the row's product with the panel) for each row.
template <Index kWidth, Index kStride, class T, class Value, class Take>
BRISK_INLINE void sweep_values(const SparseRun& X, const Value* values, const T* panel, Take take) {
  constexpr int kVectors = kWidth / kLanes<T>;
  const std::int32_t* const columns = X.columns;
  const Index last = X.starts[X.rows] - 1;
  for (Index i = 0, n_rows = X.rows; i < n_rows; ++i) {
    Vector<T> product[kVectors] = {};
    for (Index at = X.starts[i], end = X.starts[i + 1]; at < end; ++at) {
      const T* ahead = panel + kStride * columns[lesser(at + kEntriesAhead, last)];
      BRISK_UNROLL
      for (Index line = 0; line < kStride; line += kPanelStep<T>) __builtin_prefetch(ahead + line);
      const Vector<T> value = broadcast(static_cast<T>(values[at]));
      const T* from = panel + kStride * columns[at];
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        product[v] = multiply_add(value, load(from + v * kLanes<T>), product[v]);
      }
    }
    take(i, values, product);
  }
}

template <Index kWidth, Index kStride, class T, class Take>
BRISK_INLINE void sweep(const SparseRun& X, const T* panel, Take take) {
  X.is_double ? sweep_values<kWidth, kStride>(X, static_cast<const double*>(X.values), panel, take)
              : sweep_values<kWidth, kStride>(X, static_cast<const float*>(X.values), panel, take);
}

template <Index kWidth>
void times_panel_of(const SparseRun X, const double* panel, double* out) {
  sweep<kWidth, kWidth>(X, panel, [=](Index i, const auto*, const Doubles* product) {
    BRISK_UNROLL
    for (int v = 0; v < kWidth / kLanes<double>; ++v) {
      store(out + i * kWidth + v * kLanes<double>, product[v]);
    }
  });
}

void times_panel(const SparseRun& X, const double* panel, Index width, double* out) {
  constexpr Index kStep = kPanelStep<double>;
  width == kStep ? times_panel_of<kStep>(X, panel, out) : times_panel_of<2 * kStep>(X, panel, out);
}

// A row's product goes straight back along its entries, which are then still in the cache.
template <Index kWidth, class T>
void add_gram_times_panel_of(const SparseRun X, T* pairs) {
  sweep<kWidth, 2 * kWidth, T>(
      X, pairs, [=](Index i, const auto* values, const Vector<T>* product) {
        for (Index at = X.starts[i], end = X.starts[i + 1]; at < end; ++at) {
          const Vector<T> value = broadcast(static_cast<T>(values[at]));
          T* to = pairs + 2 * kWidth * X.columns[at] + kWidth;
          BRISK_UNROLL
          for (int v = 0; v < kWidth / kLanes<T>; ++v, to += kLanes<T>) {
            store(to, multiply_add(value, product[v], load(to)));
          }
        }
      });
}

template <class T>
void add_gram_times_panel(const SparseRun& X, Index width, T* pairs) {
  width == kPanelStep<T> ? add_gram_times_panel_of<kPanelStep<T>>(X, pairs)
                         : add_gram_times_panel_of<2 * kPanelStep<T>>(X, pairs);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

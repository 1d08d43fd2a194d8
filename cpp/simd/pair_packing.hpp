// Shifting and scaling a patch of a table on its way into the layout of a tile.
#pragma once

#include "simd/tables/pairs.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class T, class Source>
BRISK_INLINE Vector<T> load_converted(const Source* from) {
  if constexpr (sizeof(T) == 8) {
    return load_doubles(from);
  } else {
    Vector<Source, kLanes<T>> values;
    __builtin_memcpy(&values, from, sizeof values);
    return __builtin_convertvector(values, Vector<T>);
  }
}

template <class T, class Source>
[[gnu::noinline]] Vector<T> load_last(const Source* from, const Source* end) {
  Vector<T> values = {};
  for (int i = 0; from + i < end; ++i) values[i] = static_cast<T>(from[i]);
  return values;
}

// Calls use(row, col, vector) for the `Rows` rows from `row` on. Lanes past the last column hold
// whatever follows it.
template <int Rows, class Source, class T, class Use>
BRISK_INLINE void read_rows(const Patch<T>& patch, Index row, Use use) {
  const Index stride = patch.stride, cols = patch.cols;
  const Source* first = static_cast<const Source*>(patch.first) + row * stride;
  const Source* end = static_cast<const Source*>(patch.end);
  const Shift<T> shift = patch.shift;
  const auto read = [&](Index col, auto load_at) __attribute__((always_inline)) {
    const Vector<T> high = load(shift.high + col), low = load(shift.low + col);
    const Vector<T> scale = load(shift.scale + col);
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vector<T> offset = load_at(first + i * stride + col) - high;
      use(row + i, col, (sizeof(T) == 4 ? offset - low : offset) * scale);
    }
  };
  const Index safe = lesser<Index>(cols, end - (first + (Rows - 1) * stride) - kLanes<T> + 1);
  Index col = 0;
  for (; col < safe; col += kLanes<T>) {
    read(col, [](const Source* at) { return load_converted<T>(at); });
  }
  if (col >= cols) return;
  read(col,
       [=](const Source* at) { return load_last<T>(at, at + lesser<Index>(end - at, kLanes<T>)); });
}

template <class Source, class T, class Use>
BRISK_INLINE void read_patch_of(const Patch<T> patch, Use use) {
  Index row = 0;
  for (; row + 4 <= patch.rows; row += 4) read_rows<4, Source>(patch, row, use);
  for (; row < patch.rows; ++row) read_rows<1, Source>(patch, row, use);
}

template <class T, class Use>
BRISK_INLINE void read_patch(const Patch<T>& patch, Use use) {
  patch.is_double ? read_patch_of<double>(patch, use) : read_patch_of<float>(patch, use);
}

template <class T>
void pack_columns(const Patch<T>& patch, const T* factors, T* panels, Index panel_stride) {
  const Index per_line = panel_stride / kLanes<T>;
  read_patch(patch, [=](Index row, Index col, Vector<T> values) {
    store(panels + col * per_line + row * kLanes<T>, factors ? values * factors[row] : values);
  });
}

template <class T>
[[gnu::noinline]] void copy_rows(const Patch<T>& patch, T* out) {
  read_patch(patch, [=](Index row, Index col, Vector<T> values) {
    store(out + row * kProjectionStride + col, values);
  });
}

template <class T>
void pack_rows(const Patch<T>& patch, T* panels, Index panel_stride) {
  constexpr Index kSide = 16 / sizeof(T);
  alignas(64) T rows[kLanes<T> * kProjectionStride];
  const Index row_bytes = patch.stride * (patch.is_double ? 8 : 4);
  for (Index first = 0; first < patch.rows; first += kLanes<T>, panels += panel_stride) {
    Patch<T> part = patch;
    part.first = static_cast<const char*>(patch.first) + first * row_bytes;
    part.rows = lesser<Index>(kLanes<T>, patch.rows - first);
    copy_rows(part, rows);
    for (Index i = part.rows; i < kLanes<T>; ++i) {
      for (Index k = 0; k < patch.cols; k += kLanes<T>) {
        store(rows + i * kProjectionStride + k, Vector<T>{});
      }
    }
    for (Index k = 0; k < patch.cols; k += kSide) {
      BRISK_UNROLL
      for (Index i = 0; i < kLanes<T>; i += kSide) {
        const auto row = [&](Index at) { return rows + (i + at) * kProjectionStride + k; };
        transpose_square(row, panels + k * kLanes<T> + i, kLanes<T>);
      }
    }
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

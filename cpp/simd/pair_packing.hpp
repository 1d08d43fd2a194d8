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
bool pack_whole(const Patch<T>& given, const T* centres, std::int32_t* panels, Index panel_stride) {
  using Bits = decltype(Vector<T>{} < Vector<T>{});
  constexpr Index kWords = kLanes<std::int32_t>;
  // Adding this leaves the nearest integer in the low bits.
  constexpr T kRounder = sizeof(T) == 4 ? 0x1.8p23 : 0x1.8p52;
  // Half a unit in the last place each for the value, the step, its inverse and their product.
  constexpr T kRounding = sizeof(T) == 4 ? 0x1.1p-22 : 0x1.1p-51;
  const Patch<T> patch = given;
  Bits is_whole = ~Bits{}, upper = {};
  const auto pack = [&](Index row, Index col, Vector<T> values,
                        bool is_second) __attribute__((always_inline)) {
    const Vector<T> nearest = (values + kRounder) - kRounder, gap = nearest - load(centres + col);
    is_whole &= (magnitude(values - nearest) <= kRounding * magnitude(nearest)) &
                (magnitude(gap) <= T(kLargestWhole));
    const Bits half = Bits(gap + kRounder) & 0xffff;
    upper = is_second ? upper | half << 16 : half;
    store(panels + (col & -kWords) / kWords * panel_stride + (row >> 1) * kWords +
              (col & (kWords - 1)),
          __builtin_convertvector(upper, Vector<std::int32_t, kLanes<T>>));
  };
  Index first = 0;
  for (; first + 4 <= patch.rows; first += 4) {
    read_rows<4, T>(patch, first,
                    [&](Index row, Index col, Vector<T> values) __attribute__((always_inline)) {
                      pack(row, col, values, (row - first) & 1);
                    });
  }
  if (first + 2 <= patch.rows) {
    read_rows<2, T>(patch, first, [&](Index row, Index col, Vector<T> values) {
      pack(row, col, values, row > first);
    });
  }
  if (patch.rows % 2) {
    read_rows<1, T>(patch, patch.rows - 1,
                    [&](Index row, Index col, Vector<T> values) { pack(row, col, values, false); });
  }
  return lane_bits(~is_whole) == 0;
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

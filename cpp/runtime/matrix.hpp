// Views of C-ordered matrices that someone else owns.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace brisk {

using Index = std::int64_t;

constexpr Index ceil_div(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

// Reaches Python as a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;

  T* row(Index i) const { return data + i * cols; }
};

// The user's data, float32 or float64. Code that passes it on need not be a template.
struct RealMatrix {
  const void* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  bool is_double = true;

  static RealMatrix of(const double* values, Index rows, Index cols) {
    return {values, rows, cols, true};
  }

  Index row_bytes() const { return cols * (is_double ? 8 : 4); }
  const void* row(Index i) const { return static_cast<const char*>(data) + i * row_bytes(); }
  RealMatrix slice(Index begin, Index end) const {
    return {row(begin), end - begin, cols, is_double};
  }

  // The start of a long row is enough, since the hardware then follows. GCC drops a call to a
  // function that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] void prefetch_row(Index i) const {
    const char* bytes = static_cast<const char*>(row(i));
    const Index length = std::min<Index>(row_bytes(), 512);
    for (Index at = 0; at < length; at += 64) __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + length - 1);
  }

  double at(Index i, Index j) const {
    return is_double ? static_cast<const double*>(data)[i * cols + j]
                     : static_cast<const float*>(data)[i * cols + j];
  }

  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    if (is_double) {
      return visitor(Matrix<const double>{static_cast<const double*>(data), rows, cols});
    }
    return visitor(Matrix<const float>{static_cast<const float*>(data), rows, cols});
  }

  template <class T>
  void copy_row(Index i, T* out) const {
    visit([&](auto matrix) { std::copy_n(matrix.row(i), cols, out); });
  }
};

}  // namespace brisk

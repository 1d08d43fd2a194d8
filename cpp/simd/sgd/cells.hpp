// Walking along a row, with one body for dense and sparse rows: `each` hands it a place and the
// row's values there, which are a vector of neighbouring cells or a single cell.
#pragma once

#include "simd/tables/sgd.hpp"
#include "simd/vector.hpp"

#define BRISK_INLINE_BODY __attribute__((always_inline))

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kDoubles = kLanes<double>;
using NarrowedDoubles = Vector<float, kDoubles>;

struct OneCell {
  Index j;

  template <class T>
  BRISK_INLINE double of(const T* array) const {
    return array[j];
  }
  template <class T>
  BRISK_INLINE void put(T* array, double value) const {
    array[j] = static_cast<T>(value);
  }
};

struct ManyCells {
  Index j;

  template <class T>
  BRISK_INLINE Doubles of(const T* array) const {
    return load_doubles(array + j);
  }
  BRISK_INLINE void put(double* array, Doubles values) const { store(array + j, values); }
  BRISK_INLINE void put(float* array, Doubles values) const {
    store(array + j, __builtin_convertvector(values, NarrowedDoubles));
  }
};

BRISK_INLINE double magnitude(double x) { return __builtin_fabs(x); }

template <class V>
BRISK_INLINE V filled(double value) {
  return value - V{};
}

template <class V>
BRISK_INLINE V clamped(V x, V low, V high) {
  return lesser(high, greater(low, x));
}

// The nearest values of type T.
template <class T>
BRISK_INLINE double rounded(double x) {
  return static_cast<T>(x);
}

template <class T>
BRISK_INLINE Doubles rounded(Doubles x) {
  if constexpr (sizeof(T) == 8) return x;
  float narrow[kDoubles];
  ManyCells{0}.put(narrow, x);
  return load_doubles(narrow);
}

// Terms go to the partial sums in turn, so that none waits for the one before.
class Sum {
 public:
  BRISK_INLINE void operator+=(double term) {
    const double sum = odd_ + term;
    odd_ = even_, even_ = sum;
  }
  BRISK_INLINE void operator+=(Doubles terms) {
    const Doubles sum = a_ + terms;
    a_ = b_, b_ = c_, c_ = d_, d_ = sum;
  }

  BRISK_INLINE double of_cells() const { return odd_ + even_; }
  BRISK_INLINE double of_all() const { return lane_sum((a_ + b_) + (c_ + d_)) + of_cells(); }

 private:
  double odd_ = 0, even_ = 0;
  Doubles a_ = {}, b_ = {}, c_ = {}, d_ = {};
};

template <class Body>
BRISK_INLINE void each_column(Index count, Body body) {
  Index j = 0;
  _Pragma("GCC unroll 4") for (const Index whole = count & -kDoubles; j < whole; j += kDoubles) {
    body(ManyCells{j});
  }
  for (; j < count; ++j) body(OneCell{j});
}

// A loop of the same length for every row costs no mispredicted branch.
BRISK_INLINE void prefetch_lines(const void* start, Index bytes, Index lines) {
  for (Index line = 0; line < lines; ++line) {
    __builtin_prefetch(static_cast<const char*>(start) + lesser(64 * line, bytes - 1));
  }
}

template <class T>
struct DenseCells {
  using Value = T;
  static constexpr bool kIsSparse = false;
  const T* values;
  Index count;

  BRISK_INLINE explicit DenseCells(const SgdVisit& visit)
      : values(static_cast<const T*>(visit.values)), count(visit.count) {}

  BRISK_INLINE Index column(Index at) const { return at; }
  BRISK_INLINE void prefetch(Index lines) const {
    prefetch_lines(values, count * sizeof(T), lines);
  }
  BRISK_INLINE static double total(const Sum& sum) { return sum.of_all(); }

  template <class Body>
  BRISK_INLINE void each(Body body) const {
    each_column(count, [&](auto at) BRISK_INLINE_BODY { body(at, at.of(values)); });
  }
};

template <class T>
struct SparseCells {
  using Value = T;
  static constexpr bool kIsSparse = true;
  const T* values;
  const std::int32_t* columns;
  Index count;

  BRISK_INLINE explicit SparseCells(const SgdVisit& visit)
      : values(static_cast<const T*>(visit.values)), columns(visit.columns), count(visit.count) {}

  BRISK_INLINE Index column(Index at) const { return columns[at]; }
  BRISK_INLINE void prefetch(Index lines) const {
    prefetch_lines(values, count * sizeof(T), lines);
    prefetch_lines(columns, count * 4, sizeof(T) == 4 ? lines : lines / 2 + 1);
  }
  BRISK_INLINE static double total(const Sum& sum) { return sum.of_cells(); }

  template <class Body>
  BRISK_INLINE void each(Body body) const {
    for (Index at = 0; at < count; ++at)
      body(OneCell{columns[at]}, static_cast<double>(values[at]));
  }
};

// The sum of term(place, values) along a row.
template <class Row, class Term>
BRISK_INLINE double sum_along(Row row, Term term) {
  Sum sum;
  row.each([&](auto at, auto x) BRISK_INLINE_BODY { sum += term(at, x); });
  return Row::total(sum);
}

template <class Row>
BRISK_INLINE double squares_of(Row row) {
  return sum_along(row, [](auto, auto x) BRISK_INLINE_BODY { return x * x; });
}

template <class Row, class W>
BRISK_INLINE double dot(Row row, const W* weights) {
  return sum_along(row, [=](auto at, auto x) BRISK_INLINE_BODY { return x * at.of(weights); });
}

// Calls body(cells), where the type of `cells` is that of the rule's rows.
template <class Body>
BRISK_INLINE void with_row_type(const SgdRule& rule, Body body) {
  const SgdVisit none = {};
  if (rule.is_sparse) {
    rule.is_double ? body(SparseCells<double>(none)) : body(SparseCells<float>(none));
  } else {
    rule.is_double ? body(DenseCells<double>(none)) : body(DenseCells<float>(none));
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

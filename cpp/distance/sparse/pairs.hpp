// The direct distance of exact.hpp, bit for bit, from two sparse rows.
//
// A column in which both rows are zero adds zero to its partial sum, so it can be left out. The
// others are taken in the same order, and each goes to the same one of the eight partial sums.
#pragma once

#include "distance/exact.hpp"
#include "runtime/sparse.hpp"

namespace brisk::distance {

using SparseRow = Entries<double>;
using SparseRows = CompressedMatrix<double>;
using TwoDoubles [[gnu::vector_size(16)]] = double;

// Filters keep to sums below the first, which cannot overflow when a few are added. The second is
// more than underflow can have taken from any sum.
constexpr double kMostFilteredSum = 1e300, kUnderflow = 0x1p-1000;

inline SparseRows float64_rows(const SparseMatrix& X) {
  require(X.values.is_double, "expected float64 entries");
  return {X.starts, X.columns, static_cast<const double*>(X.values.data), X.rows, X.cols};
}

// Calls visit(column, a - b) for each column in which either has an entry, in order.
template <class Visit>
void for_each_difference(SparseRow a, SparseRow b, Visit visit) {
  Index i = 0, j = 0;
  // Without a branch, which could not be predicted.
  while (i < a.count && j < b.count) {
    const bool in_a = a.columns[i] <= b.columns[j], in_b = b.columns[j] <= a.columns[i];
    constexpr double kFactor[] = {0, 1};
    visit(std::min(a.columns[i], b.columns[j]),
          a.values[i] * kFactor[in_a] - b.values[j] * kFactor[in_b]);
    i += in_a, j += in_b;
  }
  for (; i < a.count; ++i) visit(a.columns[i], a.values[i]);
  for (; j < b.count; ++j) visit(b.columns[j], -b.values[j]);
}

// The kernels multiply out whole powers, which a norm's term for one number does not.
template <class Norm>
double kernel_term(double difference, double p) {
  if constexpr (Norm::kHasHighPowers) return Norm::term(TwoDoubles{difference}, p)[0];
  return Norm::term(difference, p);
}

template <class Norm>
double joined(double a, double b) {
  return Norm::kTakesLargest ? std::max(a, b) : a + b;
}

template <class Norm>
double joined_partials(const double* partials, Index stride = 1) {
  const auto pair = [=](int s) {
    return joined<Norm>(partials[s * stride], partials[(s + 1) * stride]);
  };
  return joined<Norm>(joined<Norm>(pair(0), pair(2)), joined<Norm>(pair(4), pair(6)));
}

// About what one call of pair_sum() costs.
inline double merge_cycles(double entries_of_both) { return 50 + 8 * entries_of_both; }

double pair_sum(const Measure& measure, SparseRow a, SparseRow b);

// As Measure::rescaled_distance.
double rescaled_distance(const Measure& measure, SparseRow a, SparseRow b);

inline double distance_from_sum(const Measure& measure, double sum, SparseRow a, SparseRow b) {
  return measure.is_in_range(sum) ? measure.root(sum) : rescaled_distance(measure, a, b);
}

inline TwoDoubles lesser(TwoDoubles a, TwoDoubles b) { return a < b ? a : b; }

// None of the values may be NaN. Compilers do not turn this loop into vector code by themselves.
inline double least_of(const double* values, Index count) {
  TwoDoubles first = {kInfinity, kInfinity}, second = first;
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    first = lesser(first, TwoDoubles{values[i], values[i + 1]});
    second = lesser(second, TwoDoubles{values[i + 2], values[i + 3]});
  }
  first = lesser(first, second);
  double least = std::min(first[0], first[1]);
  for (; i < count; ++i) least = std::min(least, values[i]);
  return least;
}

}  // namespace brisk::distance

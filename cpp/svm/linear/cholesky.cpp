#include "svm/linear/cholesky.hpp"

#include <cmath>

#include "simd/product.hpp"
#include "simd/tables/margins.hpp"

namespace brisk::margins {
namespace {

// A smaller share of its diagonal entry is rounding.
constexpr double kLeastPivot = 1e-13;
// A task finishes so many columns, a multiple of any vector's lanes, in so many rows.
constexpr Index kPanel = 24, kRows = 48;

}  // namespace

void Cholesky::factor_in_place(Job& job) {
  const Matrix<double> L{lower_.data(), size_, size_};
  const auto multiply = simd::kernels().margins->multiply;
  std::vector<Index> rows(size_);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<double> diagonal(size_);
  for (Index j = 0; j < size_; ++j) diagonal[j] = L.row(j)[j];
  for (Index first = 0; first < size_; first += kPanel) {
    const Index last = std::min(first + kPanel, size_);
    // These two work on the panel's columns in the rows from `begin` to `end`.
    const auto subtract_earlier_panels = [&](Index begin, Index end) {
      if (first == 0) return;
      double products[kRows * kPanel];
      simd::dense_kernels<double>().dots(
          {L.row(begin), size_, end - begin, L.row(first), size_, last - first, first}, products,
          kPanel);
      for (Index i = begin; i < end; ++i) {
        for (Index j = first; j < last; ++j)
          L.row(i)[j] -= products[(i - begin) * kPanel + j - first];
      }
    };
    const auto finish = [&](Index j, Index begin, Index end) {
      double products[kRows];
      multiply({L.data + first, true, size_, j - first, nullptr, rows.data() + begin, end - begin},
               L.row(j) + first, products);
      const double inverse = 1 / L.row(j)[j];
      for (Index i = begin; i < end; ++i)
        L.row(i)[j] = (L.row(i)[j] - products[i - begin]) * inverse;
    };
    subtract_earlier_panels(first, last);
    for (Index j = first; j < last; ++j) {
      const double pivot = L.row(j)[j] - simd::dot(L.row(j) + first, L.row(j) + first, j - first);
      // A pivot far below zero shows how large the rounding is.
      L.row(j)[j] = std::sqrt(std::max(std::abs(pivot), kLeastPivot * diagonal[j]));
      finish(j, j + 1, last);
    }
    job.for_ranges(size_ - last, kRows, kPanel * last / 8.0, [&](Index begin, Index end, int) {
      subtract_earlier_panels(last + begin, last + end);
      for (Index j = first; j < last; ++j) finish(j, last + begin, last + end);
    });
  }
}

void Cholesky::solve_in_place(double* vector) const {
  const Matrix<const double> L{lower_.data(), size_, size_};
  for (Index i = 0; i < size_; ++i) {
    vector[i] = (vector[i] - simd::dot(L.row(i), vector, i)) / L.row(i)[i];
  }
  for (Index i = size_ - 1; i >= 0; --i) {
    const double value = vector[i] /= L.row(i)[i];
    for (Index j = 0; j < i; ++j) vector[j] -= value * L.row(i)[j];
  }
}

}  // namespace brisk::margins

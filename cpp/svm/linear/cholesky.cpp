#include "svm/linear/cholesky.hpp"

#include <cmath>

#include "simd/product.hpp"
#include "simd/tables/margins.hpp"

namespace brisk::margins {
namespace {

// A smaller share of its diagonal entry is rounding.
constexpr double kLeastPivot = 1e-13;
// So many columns are finished together, so that the rows beneath are read from the cache.
constexpr Index kPanel = 32;

}  // namespace

void Cholesky::factor_in_place(Job& job) {
  const Matrix<double> L{lower_.data(), size_, size_};
  const auto multiply = simd::kernels().margins->multiply;
  std::vector<Index> rows(size_);
  std::iota(rows.begin(), rows.end(), 0);
  // Finishes column j in the rows from `begin` to `end`.
  const auto finish = [&](Index j, Index begin, Index end) {
    double products[kPanel];
    multiply({L.data, true, size_, j, nullptr, rows.data() + begin, end - begin}, L.row(j),
             products);
    const double inverse = 1 / L.row(j)[j];
    for (Index i = begin; i < end; ++i) L.row(i)[j] = (L.row(i)[j] - products[i - begin]) * inverse;
  };
  for (Index first = 0; first < size_; first += kPanel) {
    const Index last = std::min(first + kPanel, size_);
    for (Index j = first; j < last; ++j) {
      double& diagonal = L.row(j)[j];
      const double pivot = diagonal - simd::dot(L.row(j), L.row(j), j);
      // A pivot far below zero shows how large the rounding is.
      diagonal = std::sqrt(std::max(std::abs(pivot), kLeastPivot * diagonal));
      finish(j, j + 1, last);
    }
    job.for_ranges(size_ - last, kPanel, kPanel * last / 8.0, [&](Index begin, Index end, int) {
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

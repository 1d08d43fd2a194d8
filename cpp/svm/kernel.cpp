#include "svm/kernel.hpp"

#include <numbers>
#include <numeric>

#include "distance/sparse/pairs.hpp"
#include "simd/dispatch.hpp"

namespace brisk::svm {
namespace {

// The same bits whether zeros are among the values or not.
double term_of(const double* values, Index count, double scale) {
  double sum = 0;
  for (Index k = 0; k < count; ++k) sum += (values[k] * scale) * (values[k] * scale);
  return -sum / 2;
}

// -|x|² / 2 for each row, after the shift.
std::vector<double> terms_of(Job& job, const Kernel& kernel, const Rows& X) {
  std::vector<double> terms(X.rows);
  const simd::RowShift shift = kernel.shift();
  const auto shift_row = simd::kernels().svm->exact.shift_row;
  const double cycles = 7 * kernel.cycles(X);
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    // Without a centre, the sources are sparse.
    const bool is_shifted = !kernel.centre.empty();
    Buffer<double> row(is_shifted || !X.is_sparse() ? X.cols : 0);
    for (Index i = begin; i < end; ++i) {
      if (is_shifted && !X.is_sparse()) {
        terms[i] = -shift_row(X.dense().row(i), X.is_double(), shift, row.data()) / 2;
      } else if (!is_shifted && X.is_sparse()) {
        const Entries<double> line = distance::float64_rows(X.sparse()).row(i);
        terms[i] = term_of(line.values, line.count, shift.scale);
      } else {
        X.copy_row(i, row.data());
        terms[i] = is_shifted ? -shift_row(row.data(), true, shift, row.data()) / 2
                              : term_of(row.data(), X.cols, shift.scale);
      }
    }
  });
  return terms;
}

}  // namespace

bool may_be_rough(const Kernel& kernel, const Rows& X, std::span<const double> terms) {
  // With gamma="scale" the terms are about -1.4.
  constexpr double kLeastMeanTerm = -16;
  if (kernel.kind != Kernel::kRadial || X.is_sparse() || terms.empty()) return false;
  return std::ranges::min(terms) >= kLeastSafeTerms &&
         std::accumulate(terms.begin(), terms.end(), 0.0) >= kLeastMeanTerm * terms.size();
}

// Let T be minus the two terms, which is at least |x||z|, and u = 2^-24. Rounding the rows changes
// their product by 2uT, and each step of its sum by uT. Rounding and adding the terms costs 4uT.
// A power up to 1 changes by ln 2 times its exponent's change; 0.75 covers the higher orders.
RoughError::RoughError(Index n_columns) {
  const Index step = depth_at_once(n_columns);
  per_term_ = 0.75 * 0x1p-24 * (step + ceil_div(n_columns, step) + 7);
}

double Kernel::scale() const {
  return kind == kRadial ? std::sqrt(gamma) * std::sqrt(2 * std::numbers::log2e) : 1;
}

double Kernel::cycles(const Rows& X) const {
  if (kind == kPrecomputed) return 4;
  const double per_row = static_cast<double>(X.entries()) / std::max<Index>(X.rows, 1);
  return per_row / (X.is_sparse() ? 3 : 7) + (kind == kLinear ? 0.5 : 2);
}

std::vector<double> exponent_terms(Job& job, const Kernel& kernel, const Rows& X) {
  return kernel.kind == Kernel::kRadial ? terms_of(job, kernel, X) : std::vector<double>(X.rows);
}

std::vector<double> kernel_sizes(Job& job, const Kernel& kernel, const Rows& X) {
  std::vector<double> sizes(X.rows, 1);
  if (kernel.kind == Kernel::kPrecomputed) {
    for (Index i = 0; i < X.rows; ++i) sizes[i] = std::sqrt(std::abs(X.at(i, i)));
  } else if (kernel.kind == Kernel::kLinear) {
    sizes = terms_of(job, kernel, X);
    for (double& size : sizes) size = std::sqrt(-2 * size);
  } else if (kernel.kind == Kernel::kPolynomial) {
    sizes = terms_of(job, kernel, X);
    // A power also multiplies the rounding of its base.
    const double half = kernel.degree / 2.0, factor = std::sqrt(half + 0.5);
    for (double& size : sizes)
      size = factor * std::pow(std::abs(kernel.coef0) - 2 * kernel.gamma * size, half);
  }
  return sizes;
}

}  // namespace brisk::svm

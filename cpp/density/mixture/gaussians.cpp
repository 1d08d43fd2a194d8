#include "density/mixture/gaussians.hpp"

#include <cmath>
#include <numbers>

namespace brisk::mixture {
namespace {

// Rows are whitened once for all components only if the means lie within this many standard
// deviations of the first. Whitened differences then lose no more than 1e-12 to cancellation.
constexpr double kMostWhitenedSpread = 4e3;

bool are_finite(const double* values, Index count) {
  return std::all_of(values, values + count, [](double x) { return std::isfinite(x); });
}

double log_determinant(const double* diagonal, Index count, Index stride) {
  double total = 0;
  for (Index j = 0; j < count; ++j) total += std::log(diagonal[j * stride]);
  require(std::isfinite(total), "precisions_cholesky_ needs a positive, finite diagonal.");
  return total;
}

}  // namespace

Gaussians::Gaussians(const double* weights, Matrix<const double> means, Factors kind,
                     const double* factors)
    : weights_(weights), means_(means), kind_(kind), factors_(factors), bases_(means.rows) {
  const Index k = count(), d = cols();
  require(k > 0 && d > 0 && are_finite(means.data, k * d), "means_ must hold finite numbers.");
  const auto [lightest, heaviest] = std::minmax_element(weights, weights + k);
  require(are_finite(weights, k) && *lightest >= 0 && *heaviest > 0,
          "weights_ must be finite, not negative, and not all zero.");
  if (kind == Factors::full) packed_.reserve(k * d * (d + 1) / 2);
  double determinant = 0;
  for (Index c = 0; c < k; ++c) {
    if (kind == Factors::diagonal) {
      determinant = log_determinant(factors + c * d, d, 1);
    } else if (kind == Factors::full || c == 0) {
      determinant = log_determinant(factors + c * d * d, d, d + 1);
      pack(factors + c * d * d);
    }
    bases_[c] = std::log(weights[c]) + determinant - 0.5 * d * std::log(2 * std::numbers::pi);
  }
  require(are_finite(packed_.data(), std::ssize(packed_)), "precisions_cholesky_ must be finite.");
  if (kind == Factors::shared && k > 1) whiten_means(factors);
  if (kind == Factors::diagonal || !whitened_means_.empty() || k == 1 || d < Stages::kFewestCols)
    return;
  std::vector<PackedGaussian> components;
  for (Index c = 0; c < k; ++c) {
    components.push_back({means.row(c), packed(c), bases_[c], std::log(weights[c])});
  }
  stages_.emplace(std::move(components), d);
}

const double* Gaussians::packed(Index component) const {
  return packed_.data() + (kind_ == Factors::full ? component * (cols() * (cols() + 1) / 2) : 0);
}

void Gaussians::pack(const double* factor) {
  const Index d = cols(), size = d * (d + 1) / 2;
  packed_.resize(packed_.size() + size);
  double* out = packed_.data() + packed_.size() - size;
  Index right = (d - 1) % simd::kFactorPanelCols + 1;
  for (Index left = 0; left < d; left = right, right += simd::kFactorPanelCols) {
    for (Index j = 0; j < right; ++j) {
      for (Index m = std::max(left, j); m < right; ++m) *out++ = factor[j * d + m];
    }
  }
}

void Gaussians::whiten_means(const double* factor) {
  const Index d = cols();
  whitened_means_.assign(count() * d, 0.0);
  for (Index c = 1; c < count(); ++c) {
    double* out = whitened_means_.data() + c * d;
    for (Index j = 0; j < d; ++j) {
      const double offset = means_.row(0)[j] - means_.row(c)[j];
      // Columns that nearly repeat each other give large terms that cancel, so each term counts.
      bool is_far = false;
      for (Index m = j; m < d; ++m) {
        const double term = offset * factor[j * d + m];
        is_far |= !(std::abs(term) <= kMostWhitenedSpread);
        out[m] += term;
      }
      if (is_far) return whitened_means_.clear();
    }
  }
}

double Gaussians::cycles() const {
  const double d = cols(), k = count(), by_factor = d * (d + 3) / 16, by_column = d / 4;
  const double each = kind_ == Factors::diagonal ? by_column
                      : whitened_means_.empty()  ? by_factor
                                                 : by_column + by_factor / k;
  return d + k * (5 + each);
}

void Gaussians::score(Job& job, Block& block, double negligible) const {
  if (stages_) return stages_->score(job, block, negligible);
  const Index d = cols();
  const bool is_slow = cycles() * block.size() > tuning::kCyclesPerCheckpoint * count();
  simd::Strips rows = block.strips();
  if (!whitened_means_.empty()) {
    kernels().whiten(rows, means_.row(0), packed_.data(), block.scratch());
    rows.values = block.scratch();
  }
  for (Index c = 0; c < count(); ++c) {
    if (is_slow) job.checkpoint();
    if (kind_ == Factors::diagonal) {
      kernels().diagonal_scores(rows, means_.row(c), factors_ + c * d, bases_[c], block.of(c));
    } else if (whitened_means_.empty()) {
      kernels().full_scores(rows, means_.row(c), packed(c), {0, d}, bases_[c], block.of(c));
    } else {
      kernels().diagonal_scores(rows, &whitened_means_[c * d], nullptr, bases_[c], block.of(c));
    }
  }
}

bool are_upper_triangular(const double* matrices, Index count, Index side) {
  bool has_lower = false;
  for (Index i = 0; i < count * side; ++i) {
    for (Index j = 0, end = i % side; j < end; ++j) has_lower |= matrices[i * side + j] != 0;
  }
  return !has_lower;
}

}  // namespace brisk::mixture

#include "linear/descent.hpp"

#include <cmath>
#include <vector>

#include "simd/product.hpp"

namespace brisk::linear {

Index descend(Job& job, const Descent& descent, Matrix<const double> columns, double* residuals) {
  constexpr Index kShortSweeps = 20;
  const Index length = columns.cols;
  std::vector<double> squares(columns.rows);
  std::vector<Index> all, active;
  for (Index j = 0; j < columns.rows; ++j) {
    squares[j] = simd::dot(columns.row(j), columns.row(j), length);
    if (squares[j] > 0) {
      all.push_back(j);
    } else {
      descent.coefficients[j] = 0;
    }
  }
  Index work = 0;
  const auto has_settled = [&](const std::vector<Index>& chosen) {
    double largest = 0;
    for (const Index j : chosen) {
      if ((work += length) > tuning::kCyclesPerCheckpoint) job.checkpoint(), work = 0;
      const double *column = columns.row(j), old = descent.coefficients[j];
      const double pull = simd::dot(column, residuals, length) + squares[j] * old;
      const double excess = (descent.is_positive ? pull : std::abs(pull)) - descent.l1[j];
      const double best =
          excess > 0 ? std::copysign(excess, pull) / (squares[j] + descent.l2[j]) : 0;
      if (best == old) continue;
      descent.coefficients[j] = best;
      for (Index i = 0; i < length; ++i) residuals[i] -= (best - old) * column[i];
      largest = std::max(largest, std::abs(best - old) * std::sqrt(squares[j]));
    }
    return largest <= descent.tolerance;
  };
  for (Index count = 1; count <= descent.most_sweeps; ++count) {
    if (has_settled(all)) return count;
    active.clear();
    std::ranges::copy_if(all, std::back_inserter(active),
                         [&](Index j) { return descent.coefficients[j] != 0; });
    for (Index extra = 0; extra < kShortSweeps && !has_settled(active);) ++extra;
  }
  return descent.most_sweeps;
}

}  // namespace brisk::linear

#include "linear/least_squares.hpp"

#include <cmath>

namespace brisk::linear {
namespace {

// A number and its two halves of 26 bits, whose products are exact (Veltkamp's split).
struct Halves {
  explicit Halves(double x) : whole(x), high(x * 134217729 - (x * 134217729 - x)), low(x - high) {}
  double whole, high, low;
};

// A sum with its rounding errors kept beside it, which doubles the precision.
struct WideSum {
  double high = 0, low = 0;

  void add(double x) {
    const double sum = high + x, taken = sum - high;
    low += (high - (sum - taken)) + (x - taken);
    high = sum;
  }

  void add_product(Halves a, Halves b) {
    const double product = a.whole * b.whole;
    add(product);
    low += ((a.high * b.high - product) + a.high * b.low + a.low * b.high) + a.low * b.low;
  }

  void add_multiple(const WideSum& other, double factor) {
    add_product(Halves(other.high), Halves(factor));
    low += other.low * factor;
  }

  WideSum normalised() const {
    WideSum sum{high, 0};
    sum.add(low);
    return sum;
  }

  double value() const { return high + low; }
};

}  // namespace

void exact_residuals(Job& job, const Design& design, const double* y, const double* coefficients,
                     double intercept, double* residuals, double* gradient) {
  const Index cols = design.X.cols;
  std::vector<Halves> negated;
  for (Index j = 0; j < cols; ++j) negated.emplace_back(-coefficients[j]);
  const Parts parts(design.X.rows, 30 + 14.0 * cols, 2 * cols);
  std::vector<std::vector<WideSum>> found(parts.count);
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    std::vector<WideSum> sums(cols + 1);
    std::vector<double> row(cols);
    for (Index i = parts.begin(part); i < parts.end(part); ++i) {
      if (i % 64 == 0) job.checkpoint();
      design.X.copy_row(i, row.data());
      WideSum residual{y[i], 0}, weighted;
      residual.add(-intercept);
      for (Index j = 0; j < cols; ++j) residual.add_product(Halves(row[j]), negated[j]);
      residuals[i] = residual.value();
      weighted.add_multiple(residual.normalised(), design.weight(i));
      const Halves high(weighted.high);
      for (Index j = 0; j < cols; ++j) {
        sums[j].add_product(Halves(row[j]), high);
        sums[j].low += row[j] * weighted.low;
      }
      sums[cols].add_multiple(weighted, 1);
    }
    found[part] = std::move(sums);
  });
  std::vector<WideSum> totals(cols + 1);
  for (const auto& sums : found) {
    for (Index j = 0; j <= cols; ++j) totals[j].add_multiple(sums[j], 1);
  }
  for (Index j = 0; j < cols; ++j) {
    totals[j].add_multiple(totals[cols].normalised(), -design.centre[j]);
    gradient[j] = totals[j].value() * design.scale[j];
  }
  gradient[cols] = totals[cols].value();
}

Index descend(Job& job, const Descent& descent, Index most_sweeps, double tolerance) {
  constexpr Index kShortSweeps = 20;
  const Matrix<const double> matrix = descent.matrix;
  std::vector<double> squares(matrix.rows);
  std::vector<Index> all, active;
  for (Index j = 0; j < matrix.rows; ++j) {
    const double* row = matrix.row(j);
    squares[j] = descent.is_gram ? row[j] : simd::dot(row, row, matrix.cols);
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
      if ((work += matrix.cols) > 1'000'000) job.checkpoint(), work = 0;
      const double *row = matrix.row(j), old = descent.coefficients[j];
      const double slope =
          descent.is_gram ? descent.state[j] : simd::dot(row, descent.state, matrix.cols);
      const double pull = slope + squares[j] * old;
      const double excess = (descent.is_positive ? pull : std::abs(pull)) - descent.l1[j];
      const double best =
          excess > 0 ? std::copysign(excess, pull) / (squares[j] + descent.l2[j]) : 0;
      if (best == old) continue;
      const double change = best - old;
      descent.coefficients[j] = best;
      for (Index i = 0; i < matrix.cols; ++i) descent.state[i] -= change * row[i];
      largest = std::max(largest, std::abs(change) * std::sqrt(squares[j]));
    }
    return largest <= tolerance;
  };
  for (Index sweep = 1; sweep <= most_sweeps; ++sweep) {
    if (has_settled(all)) return sweep;
    active.clear();
    std::ranges::copy_if(all, std::back_inserter(active),
                         [&](Index j) { return descent.coefficients[j] != 0; });
    for (Index extra = 0; extra < kShortSweeps && !has_settled(active);) ++extra;
  }
  return most_sweeps;
}

}  // namespace brisk::linear

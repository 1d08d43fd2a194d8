#include "linear/least_squares.hpp"

#include <cmath>

#include "runtime/wide_sum.hpp"

namespace brisk::linear {
namespace {

// A number and its two halves of 26 bits, whose products are exact (Veltkamp's split).
struct Halves {
  explicit Halves(double x) : whole(x), high(x * 134217729 - (x * 134217729 - x)), low(x - high) {}
  double whole, high, low;
};

// It also takes products, without rounding them.
struct ProductSum : WideSum {
  void add_product(Halves a, Halves b) {
    const double product = a.whole * b.whole;
    add(product);
    low += ((a.high * b.high - product) + a.high * b.low + a.low * b.high) + a.low * b.low;
  }

  void add_multiple(const ProductSum& other, double factor) {
    add_product(Halves(other.high), Halves(factor));
    low += other.low * factor;
  }

  ProductSum normalised() const {
    ProductSum sum{{high, 0}};
    sum.add(low);
    return sum;
  }

  double value() const { return high + low; }
};

// Calls visit(column, value) for what a row holds.
template <class Visit>
void for_values(RealMatrix X, Index i, Visit visit) {
  X.visit([&](auto matrix) {
    const auto* row = matrix.row(i);
    for (Index j = 0; j < matrix.cols; ++j) visit(j, row[j]);
  });
}

template <class Visit>
void for_values(SparseRows X, Index i, Visit visit) {
  for (Index at = X.starts[i]; at < X.starts[i + 1]; ++at) visit(X.columns[at], X.values[at]);
}

template <class AnyDesign>
void residuals_of(Job& job, const AnyDesign& design, double values_per_row, const double* y,
                  const double* coefficients, double intercept, double* residuals,
                  double* gradient) {
  const Index cols = design.X.cols;
  std::vector<Halves> negated;
  for (Index j = 0; j < cols; ++j) negated.emplace_back(-coefficients[j]);
  const Parts parts(design.X.rows, 30 + 14 * values_per_row, 2 * cols);
  std::vector<std::vector<ProductSum>> found(parts.count);
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    std::vector<ProductSum> sums(cols + 1);
    for (Index i = parts.begin(part); i < parts.end(part); ++i) {
      if (i % 64 == 0) job.checkpoint();
      ProductSum residual{{y[i], 0}}, weighted;
      residual.add(-intercept);
      for_values(design.X, i,
                 [&](Index j, double x) { residual.add_product(Halves(x), negated[j]); });
      residuals[i] = residual.value();
      weighted.add_multiple(residual.normalised(), design.weight(i));
      const Halves high(weighted.high);
      for_values(design.X, i, [high, low = weighted.low, &sums](Index j, double x) {
        sums[j].add_product(Halves(x), high);
        sums[j].low += x * low;
      });
      sums[cols].add_multiple(weighted, 1);
    }
    found[part] = std::move(sums);
  });
  std::vector<ProductSum> totals(cols + 1);
  for (const auto& sums : found) {
    for (Index j = 0; j <= cols; ++j) totals[j].add_multiple(sums[j], 1);
  }
  for (Index j = 0; j < cols; ++j) {
    totals[j].add_multiple(totals[cols].normalised(), -design.centre[j]);
    gradient[j] = totals[j].value() * design.scale[j];
  }
  gradient[cols] = totals[cols].value();
}

}  // namespace

void exact_residuals(Job& job, const Design& design, const double* y, const double* coefficients,
                     double intercept, double* residuals, double* gradient) {
  residuals_of(job, design, design.X.cols, y, coefficients, intercept, residuals, gradient);
}

void exact_residuals(Job& job, const SparseDesign& design, const double* y,
                     const double* coefficients, double intercept, double* residuals,
                     double* gradient) {
  const double per_row = static_cast<double>(design.X.starts[design.X.rows]) / design.X.rows;
  residuals_of(job, design, per_row, y, coefficients, intercept, residuals, gradient);
}

}  // namespace brisk::linear

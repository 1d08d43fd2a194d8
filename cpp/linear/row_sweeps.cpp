// Each step fits one row exactly, given the others: coordinate descent on the dual. Taken in random
// order, its pace depends on the rows' lengths beside the penalty, and not on how alike they are.
#include <cmath>

#include "linear/ridge.hpp"
#include "linear/sorted_rows.hpp"

namespace brisk::linear {
namespace {

// Rows stay together in blocks of so many, which the processor can read ahead. Orders sums.
constexpr Index kBlockRows = 32;

// What a step needs beside a row's entries.
struct Row {
  double along_offsets, inverse_bend;
};

// The coefficients are `sums_` less `total_` times the offsets, so a step touches only entries.
class Sweeps {
 public:
  Sweeps(Job& job, const SortedRows& sorted, const std::vector<Row>& rows, const double* offsets,
         double penalty, const double* y)
      : job_(job),
        sorted_(sorted),
        rows_(rows),
        offsets_(offsets),
        offset_squares_(simd::dot(offsets, offsets, sorted.rows.cols)),
        penalty_(penalty),
        sums_(sorted.rows.cols),
        targets_(rows.size()),
        blocks_(ceil_div(sorted.rows.rows, kBlockRows)) {
    for (Index i = 0; i < sorted.rows.rows; ++i)
      targets_[i] = sorted.shares[i] * y[sorted.order[i]];
    std::iota(blocks_.begin(), blocks_.end(), 0);
  }

  // Returns the squares of the residuals that it met.
  double sweep(Index number) {
    Random(0, number).shuffle(blocks_.data(), std::ssize(blocks_));
    const SparseRows X = sorted_.rows;
    double squares = 0, total = total_, along = along_offsets_;
    for (Index at = 0; at < std::ssize(blocks_); ++at) {
      if (at % 64 == 0) job_.checkpoint();
      const Index first = blocks_[at] * kBlockRows, end = std::min(first + kBlockRows, X.rows);
      for (Index i = first; i < end; ++i) {
        const double rest = residual(i, total, along), step = rest * rows_[i].inverse_bend;
        add_multiple(X.row(i), step, sums_.data());
        squares += rest * rest, targets_[i] -= penalty_ * step;
        total += step * sorted_.shares[i], along += step * rows_[i].along_offsets;
      }
    }
    total_ = total, along_offsets_ = along;
    return squares;
  }

  double residual_squares() {
    along_offsets_ = simd::dot(offsets_, sums_.data(), sorted_.rows.cols);
    double squares = 0;
    for (Index i = 0; i < sorted_.rows.rows; ++i) {
      if (i % 2048 == 0) job_.checkpoint();
      const double rest = residual(i, total_, along_offsets_);
      squares += rest * rest;
    }
    return squares;
  }

  // Returns their squared length.
  double write_coefficients(double* out) const {
    const Index cols = sorted_.rows.cols;
    for (Index j = 0; j < cols; ++j) out[j] = sums_[j] - total_ * offsets_[j];
    return simd::dot(out, out, cols);
  }

 private:
  double residual(Index i, double total, double along) const {
    const double shift =
        total * rows_[i].along_offsets + sorted_.shares[i] * (along - total * offset_squares_);
    return (targets_[i] + shift) - dot(sorted_.rows.row(i), sums_.data());
  }

  Job& job_;
  const SortedRows& sorted_;
  const std::vector<Row>& rows_;
  const double* offsets_;
  double offset_squares_, penalty_, total_ = 0, along_offsets_ = 0;
  std::vector<double> sums_;
  std::vector<double> targets_;  // less the penalty times each row's dual variable
  std::vector<Index> blocks_;
};

}  // namespace

void sweep_rows(Job& job, const SparseDesign& design, const RowSweeps& plan,
                Matrix<const double> targets, Matrix<double> coefficients, Index* sweeps,
                bool* has_converged) {
  const SortedRows sorted(job, design, nullptr);
  const SparseRows X = sorted.rows;
  const std::vector<double> zeros(design.offsets ? 0 : X.cols);
  const double* offsets = design.offsets ? design.offsets : zeros.data();
  const double offset_squares = simd::dot(offsets, offsets, X.cols), cycles = cycles_per_row(X, 1);
  std::vector<Row> rows(X.rows);
  job.for_ranges(X.rows, items_per_task(4 * cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      const Entries<double> row = X.row(i);
      double along = 0, squares = 0;
      for (Index at = 0; at < row.count; ++at) {
        along += row.values[at] * offsets[row.columns[at]];
        squares += row.values[at] * row.values[at];
      }
      squares += sorted.shares[i] * (sorted.shares[i] * offset_squares - 2 * along);
      rows[i] = {along, 1 / (squares + plan.penalty)};
    }
  });
  job.for_each(targets.rows, 20 * cycles * X.rows * targets.rows, [&](Index target, int) {
    Sweeps search(job, sorted, rows, offsets, plan.penalty, targets.row(target));
    has_converged[target] = false;
    for (sweeps[target] = 0; sweeps[target] < plan.most_sweeps && !has_converged[target];) {
      const double met = search.sweep(sweeps[target]++);
      // The coefficients' error is no longer than the residuals over twice the penalty's root.
      const double length = search.write_coefficients(coefficients.row(target));
      const double allowed = 4 * plan.penalty * plan.tolerance * plan.tolerance * length;
      has_converged[target] = met <= 2 * allowed && search.residual_squares() <= allowed;
    }
  });
}

}  // namespace brisk::linear

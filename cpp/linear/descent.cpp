#include "linear/descent.hpp"

#include <cmath>

namespace brisk::linear {
namespace {

struct DenseState {
  Matrix<const double> matrix;
  bool is_gram;
  double* state;

  Index cycles(Index) const { return matrix.cols; }

  double slope(Index j) const {
    return is_gram ? state[j] : simd::dot(matrix.row(j), state, matrix.cols);
  }

  void move(Index j, double change) {
    const double* row = matrix.row(j);
    for (Index i = 0; i < matrix.cols; ++i) state[i] -= change * row[i];
  }
};

template <class State>
Index sweep(Job& job, const Descent& descent, const std::vector<double>& squares, State& state) {
  constexpr Index kShortSweeps = 20;
  std::vector<Index> all, active;
  for (Index j = 0; j < std::ssize(squares); ++j) {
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
      if ((work += state.cycles(j)) > tuning::kCyclesPerCheckpoint) job.checkpoint(), work = 0;
      const double old = descent.coefficients[j], pull = state.slope(j) + squares[j] * old;
      const double excess = (descent.is_positive ? pull : std::abs(pull)) - descent.l1[j];
      const double best =
          excess > 0 ? std::copysign(excess, pull) / (squares[j] + descent.l2[j]) : 0;
      if (best == old) continue;
      descent.coefficients[j] = best;
      state.move(j, best - old);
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

}  // namespace

Index descend(Job& job, const Descent& descent, Matrix<const double> matrix, bool is_gram,
              double* state) {
  std::vector<double> squares(matrix.rows);
  for (Index j = 0; j < matrix.rows; ++j) {
    squares[j] = is_gram ? matrix.row(j)[j] : simd::dot(matrix.row(j), matrix.row(j), matrix.cols);
  }
  DenseState dense{matrix, is_gram, state};
  return sweep(job, descent, squares, dense);
}

// What the offsets add to every row's residual is kept as one number.
class DesignColumns::Residuals {
 public:
  Residuals(const DesignColumns& owner, const double* y)
      : owner_(owner), columns_(as_rows(owner.columns_.view())), values_(y, y + owner.rows()) {
    for (Index i = 0; i < owner.rows(); ++i) sum_ += owner.design_.weight(i) * y[i];
  }

  Index cycles(Index j) const { return 20 + 3 * columns_.row(j).count; }

  double slope(Index j) const {
    Entries<double> column = columns_.row(j);
    column.values = owner_.weighted_.data() + columns_.starts[j];
    return dot(column, values_.data()) + shift_ * owner_.sums_[j] -
           owner_.design_.offset(j) * (sum_ + shift_ * owner_.total_);
  }

  void move(Index j, double change) {
    add_multiple(columns_.row(j), -change, values_.data());
    sum_ -= change * owner_.sums_[j];
    shift_ += change * owner_.design_.offset(j);
  }

 private:
  const DesignColumns& owner_;
  SparseRows columns_;
  std::vector<double> values_;
  double sum_ = 0, shift_ = 0;
};

DesignColumns::DesignColumns(Job& job, const SparseDesign& design)
    : design_(design),
      columns_(job, as_matrix(design.scaled)),
      weighted_(columns_.view().entries()),
      sums_(cols()),
      squares_(cols()) {
  for (Index i = 0; i < rows(); ++i) total_ += design.weight(i);
  const SparseRows columns = as_rows(columns_.view());
  for (Index j = 0; j < cols(); ++j) {
    if (j % 1024 == 0) job.checkpoint();
    const double offset = design.offset(j);
    double of_zeros = total_;
    for (Index at = columns.starts[j]; at < columns.starts[j + 1]; ++at) {
      const double weight = design.weight(columns.columns[at]), gap = columns.values[at] - offset;
      sums_[j] += weighted_[at] = weight * columns.values[at];
      squares_[j] += weight * gap * gap, of_zeros -= weight;
    }
    squares_[j] += of_zeros * offset * offset;
  }
}

Index DesignColumns::descend(Job& job, const Descent& descent, const double* y) const {
  Residuals residuals(*this, y);
  for (Index j = 0; j < cols(); ++j) {
    if (descent.coefficients[j] != 0) residuals.move(j, descent.coefficients[j]);
  }
  return sweep(job, descent, squares_, residuals);
}

}  // namespace brisk::linear

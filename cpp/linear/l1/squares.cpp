#include "linear/l1/squares.hpp"

namespace brisk::linear::l1 {
namespace {

class FromProducts : public Squares {
 public:
  FromProducts(Matrix<const double> gram, const double* pulls, double total)
      : gram_(gram), first_pulls_(pulls), total_(total), pulls_(gram.cols), scratch_(gram.cols) {}

  Index rows() const final { return gram_.rows; }
  void load(Job&, Picks) override {}
  double pull(Index j) override { return pulls_[j]; }
  double square(Index j) const override { return gram_.row(j)[j]; }
  double cycles(Index) const override { return 50 + 0.4 * gram_.cols; }
  double column_cycles(Index count, double) const override { return 2.0 * count; }

  void move(Index j, double change) override {
    add_scaled(-change, gram_.row(j), gram_.cols, pulls_.data());
  }

  void times(Job&, Picks from, const double* values, Picks to, double* out) override {
    if (from.size() == 1) {
      for (const Index j : to) *out++ = *values * gram_.row(from[0])[j];
      return;
    }
    std::ranges::fill(scratch_, 0);
    combine_picked(gram_, from, values, scratch_.data());
    for (const Index j : to) *out++ = scratch_[j];
  }

  double survey(Job&, Picks support, const double* values, double* pulls) override {
    std::ranges::fill(scratch_, 0);
    combine_picked(gram_, support, values, scratch_.data());
    for (Index j = 0; j < gram_.cols; ++j) pulls[j] = pulls_[j] = first_pulls_[j] - scratch_[j];
    double explained = 0;
    for (const Index j : support) explained += *values++ * (first_pulls_[j] + pulls_[j]);
    return std::max(total_ - explained, 0.0);
  }

 private:
  Matrix<const double> gram_;
  const double* first_pulls_;
  double total_;
  std::vector<double> pulls_, scratch_;
};

// Columns and residuals are held times the roots of the weights.
class FromDenseRows : public Squares {
 public:
  FromDenseRows(const Design& design, const double* y)
      : y_(y),
        roots_(design.X.rows),
        residuals_(design.X.rows),
        scratch_(design.X.rows),
        squares_(design.X.cols, -1),
        columns_(design, roots_.data()) {
    for (Index i = 0; i < rows(); ++i) roots_[i] = std::sqrt(design.weight(i));
  }

  Index rows() const final { return columns_.rows(); }

  void load(Job& job, Picks coefficients) override {
    columns_.load(job, coefficients);
    job.for_ranges(std::ssize(coefficients), 64, 0.1 * rows(), [&](Index begin, Index end, int) {
      for (const Index j : coefficients.subspan(begin, end - begin)) {
        if (squares_[j] < 0) squares_[j] = columns_.dot(j, columns_.column(j));
      }
    });
  }

  double pull(Index j) override { return columns_.dot(j, residuals_.data()); }
  double square(Index j) const override { return squares_[j]; }
  double cycles(Index j) const override { return columns_.cycles(j); }
  double column_cycles(Index, double of_sweep) const override { return of_sweep / 2; }

  void move(Index j, double change) override {
    add_scaled(-change, columns_.column(j), rows(), residuals_.data());
  }

  void times(Job& job, Picks from, const double* values, Picks to, double* out) override {
    fit(job, from, values);
    columns_.multiply(job, to, scratch_.data(), out);
  }

  double survey(Job& job, Picks support, const double* values, double* pulls) override {
    fit(job, support, values);
    for (Index i = 0; i < rows(); ++i) residuals_[i] = roots_[i] * y_[i] - scratch_[i];
    columns_.multiply_all(job, residuals_.data(), pulls);
    return inner(residuals_.data(), residuals_.data(), rows());
  }

 private:
  void fit(Job& job, Picks support, const double* values) {
    std::fill_n(scratch_.data(), rows(), 0);
    columns_.combine(job, support, values, scratch_.data());
  }

  const double* y_;
  Buffer<double> roots_, residuals_, scratch_, squares_;
  GatheredColumns columns_;
};

// Residuals are held times the weights, but for what the offsets add to all, which is one number.
class FromSparseRows : public Squares {
 public:
  FromSparseRows(const CompressedColumns& columns, const double* y)
      : columns_(columns),
        y_(y),
        weights_(rows()),
        residuals_(rows()),
        scratch_(rows()),
        sums_(columns.cols()),
        squares_(columns.cols(), -1) {
    for (Index i = 0; i < rows(); ++i) total_ += weights_[i] = columns.design().weight(i);
    is_even_ = std::ranges::count(weights_, weights_[0]) == rows();
  }

  Index rows() const final { return columns_.rows(); }

  void load(Job& job, Picks coefficients) override {
    job.for_ranges(std::ssize(coefficients), 64, 200, [&](Index begin, Index end, int) {
      for (const Index j : coefficients.subspan(begin, end - begin)) {
        if (squares_[j] >= 0) continue;
        const double offset = columns_.offset(j);
        double sum = 0, square = 0, of_zeros = total_;
        columns_.visit(j, [&](Index i, double value) {
          sum += weights_[i] * value, of_zeros -= weights_[i];
          square += weights_[i] * (value - offset) * (value - offset);
        });
        sums_[j] = sum, squares_[j] = square + std::max(of_zeros, 0.0) * offset * offset;
      }
    });
  }

  double pull(Index j) override {
    return columns_.dot(j, residuals_.data()) + shift_ * sums_[j] -
           columns_.offset(j) * (sum_ + shift_ * total_);
  }
  double square(Index j) const override { return squares_[j]; }
  double cycles(Index j) const override { return columns_.cycles(j); }
  double column_cycles(Index, double of_sweep) const override { return of_sweep / 2 + 2 * rows(); }

  void move(Index j, double change) override {
    if (is_even_) {
      add_multiple(columns_.column(j), -change * weights_[0], residuals_.data());
    } else {
      columns_.visit(j, [&](Index i, double z) { residuals_[i] -= change * weights_[i] * z; });
    }
    sum_ -= change * sums_[j], shift_ += change * columns_.offset(j);
  }

  void times(Job& job, Picks from, const double* values, Picks to, double* out) override {
    fit(job, from, values);
    for (Index i = 0; i < rows(); ++i) scratch_[i] *= weights_[i];
    const double sum = sum_of(scratch_);
    columns_.multiply(job, to, scratch_.data(), out);
    for (const Index j : to) *out++ -= columns_.offset(j) * sum;
  }

  double survey(Job& job, Picks support, const double* values, double* pulls) override {
    fit(job, support, values);
    for (Index i = 0; i < rows(); ++i) {
      scratch_[i] = y_[i] - scratch_[i], residuals_[i] = weights_[i] * scratch_[i];
    }
    sum_ = sum_of(residuals_), shift_ = 0;
    columns_.multiply_all(job, residuals_.data(), pulls);
    for (Index j = 0; j < columns_.cols(); ++j) pulls[j] -= columns_.offset(j) * sum_;
    return inner(residuals_.data(), scratch_.data(), rows());
  }

 private:
  double sum_of(const std::vector<double>& values) const {
    return inner(values.data(), columns_.column(columns_.cols()).values, rows());
  }

  void fit(Job& job, Picks support, const double* values) {
    double shift = 0;
    for (Index at = 0; at < std::ssize(support); ++at) {
      shift += values[at] * columns_.offset(support[at]);
    }
    std::ranges::fill(scratch_, -shift);
    columns_.combine(job, support, values, scratch_.data());
  }

  const CompressedColumns& columns_;
  const double* y_;
  std::vector<double> weights_, residuals_, scratch_;
  std::vector<double> sums_, squares_;  // of each column, under the weights
  double total_ = 0, sum_ = 0, shift_ = 0;
  bool is_even_;
};

}  // namespace

std::unique_ptr<Squares> squares_of(Matrix<const double> gram, const double* pulls, double total) {
  return std::make_unique<FromProducts>(gram, pulls, total);
}

std::unique_ptr<Squares> squares_of(const Design& design, const double* y) {
  return std::make_unique<FromDenseRows>(design, y);
}

std::unique_ptr<Squares> squares_of(const CompressedColumns& columns, const double* y) {
  return std::make_unique<FromSparseRows>(columns, y);
}

}  // namespace brisk::linear::l1

#include "linear/logistic.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "linear/scores.hpp"

namespace brisk::linear {
namespace {

// With `is_identity`, Z is X, which is then read in place.
template <class T>
double dense_loss(Job& job, const Design& design, bool is_identity, const std::int32_t* labels,
                  Matrix<const double> parameters, Matrix<double> gradient) {
  // Sums of more rows than this pass from the type of the products into float64.
  constexpr Index kRowsPerSum = 1024;
  const auto& kernels = simd::dense_kernels<T>();
  const Index n_scores = parameters.rows, cols = design.X.cols, stride = simd::padded<T>(cols);
  Buffer<T> coefficients(n_scores * stride, 0);
  for (Index k = 0; k < n_scores; ++k) {
    std::copy_n(parameters.row(k), cols, &coefficients[k * stride]);
  }
  const Standardizer<T> standardizer(design);
  const Index block_rows =
      std::min(loss::kBlockRows, rows_per_block(stride * sizeof(T) / (1 + is_identity)));
  const Parts parts(design.X.rows, cols / 4.0 + n_scores * (15 + cols / 8.0), n_scores * cols);

  return add_up(job, parts, gradient, [&](Index part, Matrix<double> sums) {
    Buffer<T> block, recent(n_scores * stride);
    Buffer<T> intercept_sums(n_scores * block_rows, 0);
    Scores<T> scores(n_scores, block_rows);
    double loss = 0;
    const Index end = parts.end(part);
    for (Index row = parts.begin(part), pending = 0; row < end; row += block_rows) {
      const Index count = std::min(block_rows, end - row);
      // Kernels read past the end of a row, where the coefficients are zero.
      const bool is_in_place = is_identity && (design.X.rows - row - count) * cols >= kernels.lanes;
      if (!is_in_place && block.size() == 0) block = Buffer<T>(block_rows * stride, 0);
      if (!is_in_place) standardizer.write_rows(row, {block.data(), count, stride});
      const Matrix<const T> Z{is_in_place ? static_cast<const T*>(design.X.row(row)) : block.data(),
                              count, is_in_place ? cols : stride};
      simd::Lookahead next = standardizer.lookahead(row + count, block_rows);
      kernels.dots({coefficients.data(), stride, n_scores, Z.data, Z.cols, count, cols, &next},
                   scores.row(0), block_rows);
      for (Index k = 0; k < n_scores; ++k) {
        const T intercept = static_cast<T>(parameters.row(k)[cols]);
        for (Index i = 0; i < count; ++i) scores.row(k)[i] += intercept;
      }
      const double* weights = design.weights ? design.weights + row : nullptr;
      loss += scores.differentiate(count, labels + row, weights);
      for (Index k = 0; k < n_scores; ++k) {
        T* recent_sums = &intercept_sums[k * block_rows];
        for (Index i = 0; i < count; ++i) recent_sums[i] += scores.row(k)[i];
      }
      simd::multiply<T>({scores.row(0), block_rows, 1}, Z, {recent.data(), n_scores, stride},
                        pending > 0, &next);
      pending += count;
      if (pending < kRowsPerSum && row + count < end) continue;
      for (Index k = 0; k < n_scores; ++k) {
        for (Index j = 0; j < cols; ++j) sums.row(k)[j] += recent[k * stride + j];
        for (Index i = 0; i < block_rows; ++i) {
          sums.row(k)[cols] += std::exchange(intercept_sums[k * block_rows + i], 0);
        }
      }
      pending = 0;
      job.checkpoint();
    }
    return loss;
  });
}

// Where no column lies far from zero for its spread, centring and scaling can move from the rows
// to the parameters at the cost of two bits, which spares copying the rows.
template <class T>
double folded_or_dense_loss(Job& job, const Design& design, const std::int32_t* labels,
                            Matrix<const double> parameters, Matrix<double> gradient) {
  const Index cols = design.X.cols;
  bool folds = design.X.is_double == (sizeof(T) == 8);
  for (Index j = 0; j < cols; ++j) {
    folds &= std::abs(design.centre[j]) * std::max(design.scale[j], 1e-20) <= 4;
  }
  if (!folds) return dense_loss<T>(job, design, false, labels, parameters, gradient);

  std::vector<double> folded(parameters.data, parameters.row(parameters.rows));
  for (Index k = 0; k < parameters.rows; ++k) {
    double* own = &folded[k * parameters.cols];
    for (Index j = 0; j < cols; ++j) own[cols] -= design.centre[j] * (own[j] *= design.scale[j]);
  }
  const std::vector<double> zeros(cols, 0), ones(cols, 1);
  const double loss =
      dense_loss<T>(job, {design.X, zeros.data(), ones.data(), design.weights, true}, true, labels,
                    {folded.data(), parameters.rows, parameters.cols}, gradient);
  for (Index k = 0; k < parameters.rows; ++k) {
    double* own = gradient.row(k);
    for (Index j = 0; j < cols; ++j)
      own[j] = (own[j] - design.centre[j] * own[cols]) * design.scale[j];
  }
  return loss;
}

}  // namespace

void check_labels(const std::int32_t* labels, Index rows, Index n_scores) {
  require(n_scores > 0, "there are no classes");
  std::uint32_t largest = 0;
  for (Index i = 0; i < rows; ++i) largest = std::max<std::uint32_t>(largest, labels[i]);
  require(largest < std::max<Index>(n_scores, 2), "a label is out of range");
}

double logistic_loss(Job& job, const Design& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient) {
  check_labels(labels, design.X.rows, parameters.rows);
  return design.with_precision([&]<class T>(T) {
    return folded_or_dense_loss<T>(job, design, labels, parameters, gradient);
  });
}

}  // namespace brisk::linear

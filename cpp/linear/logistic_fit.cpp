#include <numeric>

#include "linear/logistic.hpp"

namespace brisk::linear {
namespace {

// Turns a sum of losses and its gradient into the objective's.
double penalize(Job& job, const LogisticFit& fit, Matrix<const double> parameters, double loss,
                double* gradient) {
  constexpr Index kPiece = 8192;  // orders sums
  const Index size = (parameters.rows - 1) * parameters.cols;
  const double share = 1 / fit.total_weight, l2 = fit.l2, *point = parameters.data;
  std::vector<double> squares(ceil_div(size, kPiece));
  job.for_ranges(size, kPiece, 2, [=, &squares](Index begin, Index end, int) {
#pragma omp simd
    for (Index at = begin; at < end; ++at) gradient[at] = share * gradient[at] + l2 * point[at];
    squares[begin / kPiece] = simd::dot(point + begin, point + begin, end - begin);
  });
  for (Index k = 0; k < parameters.cols; ++k) gradient[size + k] *= fit.has_intercept * share;
  return share * loss + l2 / 2 * std::accumulate(squares.begin(), squares.end(), 0.0);
}

}  // namespace

Minimum fit_logistic(Job& job, const Design& design, const LogisticFit& fit,
                     Matrix<double> parameters) {
  const Index rows = parameters.rows, n_scores = parameters.cols;
  const auto transpose = simd::dense_kernels<double>().transpose;
  Buffer<double> by_class(rows * n_scores), sums(rows * n_scores);
  const auto objective = [&](const double* point, double* gradient) {
    transpose(point, n_scores, rows, n_scores, by_class.data(), rows);
    const double loss = logistic_loss(job, design, fit.labels, {by_class.data(), n_scores, rows},
                                      {sums.data(), n_scores, rows});
    transpose(sums.data(), rows, n_scores, rows, gradient, n_scores);
    return penalize(job, fit, {point, rows, n_scores}, loss, gradient);
  };
  return minimize(job, objective, fit.stopping, parameters.data, rows * n_scores);
}

Minimum fit_logistic(Job& job, const SparseDesign& design, const LogisticFit& fit,
                     Matrix<double> parameters) {
  const Index rows = parameters.rows, n_scores = parameters.cols;
  check_labels(fit.labels, design.rows, n_scores);
  const auto objective = [&](const double* point, double* gradient) {
    const double loss = logistic_loss_by_column(job, design, fit.labels, {point, rows, n_scores},
                                                {gradient, rows, n_scores});
    return penalize(job, fit, {point, rows, n_scores}, loss, gradient);
  };
  return minimize(job, objective, fit.stopping, parameters.data, rows * n_scores);
}

}  // namespace brisk::linear

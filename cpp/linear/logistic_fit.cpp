#include <numeric>

#include "linear/logistic.hpp"

namespace brisk::linear {
namespace {

// Parameters in a task. Orders sums.
constexpr Index kPiece = 2048;

// Multiplies by a square matrix from the left.
class Mixer {
 public:
  Mixer(const double* matrix, bool is_transposed, Index side, Index n_scores)
      : side_(side),
        stride_(simd::padded<double>(side)),
        n_scores_(n_scores),
        transpose_(side * stride_, 0),
        product_(n_scores * stride_) {
    for (Index i = 0; i < side; ++i) {
      for (Index j = 0; j < side; ++j) {
        transpose_[i * stride_ + j] = matrix[is_transposed ? i * side + j : j * side + i];
      }
    }
  }

  // `out` may be `values`.
  void apply(const double* values, double* out) {
    simd::multiply<double>({values, 1, n_scores_}, {transpose_.data(), side_, stride_},
                           {product_.data(), n_scores_, stride_});
    simd::dense_kernels<double>().transpose(product_.data(), stride_, n_scores_, side_, out,
                                            n_scores_);
  }

 private:
  Index side_, stride_, n_scores_;
  Buffer<double> transpose_, product_;
};

// Turns a sum of losses and its gradient into the objective's, by the unstretched parameters.
double penalize(Job& job, const LogisticFit& fit, Matrix<const double> parameters, double loss,
                double* gradient) {
  const Index cols = parameters.rows - 1, count = parameters.cols, step = ceil_div(kPiece, count);
  const double share = 1 / fit.total_weight, *point = parameters.data;
  std::vector<double> penalties(ceil_div(cols, step));
  job.for_ranges(cols, step, 3.0 * count, [&, share](Index begin, Index end, int) {
    double penalty = 0;
    for (Index j = begin; j < end; ++j) {
      const double l2 = fit.l2[j], *own = point + j * count;
      double* slopes = gradient + j * count;
      for (Index k = 0; k < count; ++k) slopes[k] = share * slopes[k] + l2 * own[k];
      penalty += l2 * (count == 1 ? own[0] * own[0] : simd::dot(own, own, count));
    }
    if (fit.stretch) {
      for (Index at = begin * count; at < end * count; ++at) gradient[at] *= fit.stretch[at];
    }
    penalties[begin / step] = penalty;
  });
  for (Index at = cols * count; at < (cols + 1) * count; ++at) {
    gradient[at] *= fit.has_intercept * share * (fit.stretch ? fit.stretch[at] : 1);
  }
  return share * loss + std::accumulate(penalties.begin(), penalties.end(), 0.0) / 2;
}

Minimum fit_with(Job& job, const Objective& loss, const LogisticFit& fit,
                 Matrix<double> variables) {
  const Index rows = variables.rows, n_scores = variables.cols, size = rows * n_scores;
  Buffer<double> own(fit.mixing || fit.stretch ? size + simd::kSparsePadding : 0, 0);
  std::optional<Mixer> forward, back;
  if (fit.mixing) {
    forward.emplace(fit.mixing, false, rows, n_scores);
    back.emplace(fit.mixing, true, rows, n_scores);
  }
  const auto objective = [&](const double* point, double* gradient) {
    if (forward) forward->apply(point, own.data()), point = own.data();
    if (fit.stretch) {
      job.for_ranges(size, kPiece, 1, [&](Index begin, Index end, int) {
        for (Index at = begin; at < end; ++at) own[at] = point[at] * fit.stretch[at];
      });
      point = own.data();
    }
    const double total = loss(point, gradient);
    const double value = penalize(job, fit, {point, rows, n_scores}, total, gradient);
    if (back) back->apply(gradient, gradient);
    return value;
  };
  return minimize(job, objective, fit.stopping, variables.data, size);
}

}  // namespace

Minimum fit_logistic(Job& job, const Design& design, const LogisticFit& fit,
                     Matrix<double> variables) {
  return fit_with(job, dense_loss(job, design, fit.labels, variables.cols), fit, variables);
}

Minimum fit_logistic(Job& job, const SparseDesign& design, const LogisticFit& fit,
                     Matrix<double> variables) {
  job.expect_short_loops();
  SparseLoss loss(job, design, fit.labels, variables.cols);
  return fit_with(job, std::ref(loss), fit, variables);
}

}  // namespace brisk::linear

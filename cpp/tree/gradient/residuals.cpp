#include "tree/gradient/residuals.hpp"

#include <cfloat>
#include <cmath>

#include "loss/losses.hpp"

namespace brisk::tree::gradient {
namespace {

using loss::kBlockRows;

struct Weighed {
  double value, weight;
  bool operator<(const Weighed& other) const { return value < other.value; }
};

// The least value up to which lies this share of the weight. It reorders the items.
double quantile_of(std::vector<Weighed>& items, double share) {
  double total = 0;
  bool are_ones = true;
  for (const Weighed& item : items) total += item.weight, are_ones &= item.weight == 1;
  // By way of a percentage, so that a share that ends on a row falls as in scikit-learn.
  double wanted = 100 * share / 100 * total;
  auto low = items.begin(), high = items.end();
  if (are_ones) {
    const auto at = low + static_cast<Index>(std::clamp(std::ceil(wanted), 1.0, total)) - 1;
    std::nth_element(low, at, high);
    return at->value;
  }
  while (high - low > 1) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high);
    double below = 0;
    for (auto item = low; item < middle; ++item) below += item->weight;
    if (below >= wanted) {
      high = middle;
    } else {
      low = middle, wanted -= below;
    }
  }
  return low->value;
}

}  // namespace

Residuals::Residuals(const Problem& problem)
    : problem_(problem), residuals_(problem.n_rows * problem.n_scores), losses_(problem.n_rows) {
  require(problem.n_scores == 1 || (problem.n_scores > 1 && problem.loss == Loss::log_loss),
          "this loss has one score");
  for (Index i = 0; problem.n_scores > 1 && i < problem.n_rows; ++i) {
    require(problem.targets[i] >= 0 && problem.targets[i] < problem.n_scores,
            "a label is out of range");
  }
  if (!problem.weights) return;
  const double heaviest = *std::max_element(problem.weights, problem.weights + problem.n_rows);
  per_weight_ = std::ldexp(1.0, -std::clamp(std::ilogb(heaviest), -1000, 1000));
}

void Residuals::measure_block(Index begin, Index count, std::vector<double>& scratch) {
  const double *y = problem_.targets + begin, *f = problem_.scores + begin;
  double *residuals = &residuals_[begin], *losses = &losses_[begin];
  const auto each_error = [&](auto write) {
    for (Index i = 0; i < count; ++i) write(y[i] - f[i], residuals[i], losses[i]);
  };
  const auto pinball = [&](double above, double below) {
    const double at_zero = problem_.spares_exact_rows ? 0 : above;
    each_error([=](double error, double& residual, double& loss) {
      residual = error > 0 ? above : error < 0 ? below : at_zero, loss = residual * error;
    });
  };
  switch (problem_.loss) {
    case Loss::squared_error:
      return each_error([](double error, double& residual, double& loss) {
        residual = error, loss = error * error;
      });
    case Loss::absolute_error:
      return pinball(1, -1);
    case Loss::quantile:
      return pinball(problem_.quantile, problem_.quantile - 1);
    case Loss::huber:
      return each_error([this](double error, double& residual, double& loss) {
        const double squared = std::min(std::abs(error), huber_threshold);
        residual = error, loss = squared * (std::abs(error) - squared / 2);
      });
    case Loss::exponential:
      for (Index i = 0; i < count; ++i) {
        const double sign = 2 * y[i] - 1;
        residuals[i] = sign * (losses[i] = std::exp(-sign * f[i]));
      }
      return;
    case Loss::log_loss:
      break;
  }
  const Index n_scores = problem_.n_scores;
  if (n_scores == 1) {
    loss::differentiate(loss::Loss::sigmoid_entropy, f, y, count, {losses, residuals});
    for (Index i = 0; i < count; ++i) residuals[i] = -residuals[i], losses[i] *= 2;
    return;
  }
  std::int32_t labels[kBlockRows] = {};
  for (Index i = 0; i < count; ++i) labels[i] = static_cast<std::int32_t>(y[i]);
  scratch.resize(loss::with_padding(n_scores * count));
  loss::softmax_entropy<double>({f, n_scores, count, problem_.n_rows}, labels,
                                {losses, scratch.data()}, count);
  for (Index k = 0; k < n_scores; ++k) {
    for (Index i = 0; i < count; ++i) residuals[k * problem_.n_rows + i] = -scratch[k * count + i];
  }
}

bool Residuals::measure(Job& job) {
  std::atomic<bool> is_finite = true;
  const Index n_rows = problem_.n_rows, n_scores = problem_.n_scores;
  job.for_ranges(n_rows, 16 * kBlockRows, 6.0 * n_scores, [&](Index first, Index end, int) {
    std::vector<double> scratch;
    for (Index begin = first; begin < end; begin += kBlockRows) {
      measure_block(begin, std::min(kBlockRows, end - begin), scratch);
    }
    bool all = true;
    for (Index at = 0; at < n_scores * n_rows; at += n_rows) {
      for (Index i = at + first; i < at + end; ++i) {
        all &= std::abs(residuals_[i]) + std::abs(problem_.scores[i]) <= DBL_MAX;
      }
    }
    if (!all) is_finite = false;
  });
  return is_finite;
}

void Residuals::clip(const std::uint8_t* roles) {
  if (problem_.loss != Loss::huber) return;
  std::vector<Weighed> errors;
  errors.reserve(problem_.n_rows);
  for (Index i = 0; i < problem_.n_rows; ++i) {
    const double weight = problem_.weights ? problem_.weights[i] : 1;
    if (roles[i] != kHeldOut && weight > 0) errors.push_back({std::abs(residuals_[i]), weight});
  }
  require(!errors.empty(), "boosting needs a row of positive weight");
  const double limit = huber_threshold = quantile_of(errors, problem_.quantile);
  for (double& residual : residuals_) residual = std::clamp(residual, -limit, limit);
}

double Residuals::newton_step(Index k, std::span<const std::uint32_t> rows,
                              const double* weights) const {
  const double* residuals = of_score(k);
  const double of_square = problem_.loss == Loss::log_loss ? 1 : 0;
  double total = 0, slope = 0, curvature = 0;
  for (const Index row : rows) {
    const double weight = weights ? weights[row] * per_weight_ : 1, size = std::abs(residuals[row]);
    total += weight;
    slope += weight * residuals[row];
    curvature += weight * size * (1 - of_square * size);
  }
  if (!(curvature > 1e-150 * total)) return 0;
  const double n_scores = problem_.n_scores;
  return slope / curvature * (n_scores > 1 ? (n_scores - 1) / n_scores : 1);
}

double Residuals::leaf_value(Index k, std::span<const std::uint32_t> rows,
                             const double* weights) const {
  const Loss loss = problem_.loss;
  if (loss == Loss::log_loss || loss == Loss::exponential) return newton_step(k, rows, weights);
  std::vector<Weighed> errors;
  errors.reserve(rows.size());
  for (const Index row : rows) {
    const double weight = weights ? weights[row] : 1;
    if (weight > 0) errors.push_back({problem_.targets[row] - problem_.scores[row], weight});
  }
  if (errors.empty()) return 0;
  const double middle = quantile_of(errors, loss == Loss::quantile ? problem_.quantile : 0.5);
  if (loss != Loss::huber) return middle;
  double total = 0, sum = 0;
  for (const auto [error, weight] : errors) {
    total += weight * per_weight_;
    sum += weight * per_weight_ * std::clamp(error - middle, -huber_threshold, huber_threshold);
  }
  return total > 0 ? middle + sum / total : middle;
}

std::array<double, kRoles> Residuals::mean_losses(const std::uint8_t* roles) const {
  // Neighbouring rows add to different sums, so that they do not wait for each other.
  constexpr Index kLanes = 8;
  double sums[kRoles][kLanes] = {}, totals[kRoles][kLanes] = {};
  for (Index i = 0; i < problem_.n_rows; ++i) {
    const double weight = problem_.weights ? problem_.weights[i] * per_weight_ : 1;
    if (weight == 0) continue;
    sums[roles[i]][i % kLanes] += weight * losses_[i];
    totals[roles[i]][i % kLanes] += weight;
  }
  std::array<double, kRoles> means;
  for (int role = 0; role < kRoles; ++role) {
    double sum = 0, total = 0;
    for (Index lane = 0; lane < kLanes; ++lane)
      sum += sums[role][lane], total += totals[role][lane];
    means[role] = sum / total;
  }
  return means;
}

}  // namespace brisk::tree::gradient

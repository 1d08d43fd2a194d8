#include "tree/gradient/residuals.hpp"

#include <cfloat>
#include <cmath>

#include "loss/losses.hpp"
#include "table/ordering.hpp"

namespace brisk::tree::gradient {
namespace {

using loss::kBlockRows;

// Orders the sums of the losses.
constexpr Index kRowsPerTask = 8 * kBlockRows;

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
    table::select_nth(low, middle, high);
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
  job.for_ranges(n_rows, kRowsPerTask, 10.0 * n_scores, [&](Index first, Index end, int) {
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

void Residuals::set_leaf_values(Job& job, Index k, Tree& tree, const NodeRows& rows,
                                const double* weights) const {
  if (problem_.loss == Loss::squared_error) return;
  if (problem_.loss == Loss::log_loss || problem_.loss == Loss::exponential) {
    return take_newton_steps(job, k, tree, rows, weights);
  }
  job.for_each(tree.size(), 20.0 * problem_.n_rows, [&](Index node, int) {
    if (tree.nodes[node].left < 0) *tree.value(node) = robust_step(rows, node, weights);
  });
}

void Residuals::take_newton_steps(Job& job, Index k, Tree& tree, const NodeRows& rows,
                                  const double* weights) const {
  struct Sums {
    double total = 0, slope = 0, curvature = 0;
  };
  const double* residuals = of_score(k);
  const double of_square = problem_.loss == Loss::log_loss ? 1 : 0, n_scores = problem_.n_scores;
  std::vector<Sums> by_block(rows.n_blocks() * tree.size());
  job.for_each(rows.n_blocks(), 4.0 * problem_.n_rows, [&](Index block, int) {
    for (Index node = 0; node < tree.size(); ++node) {
      if (tree.nodes[node].left >= 0) continue;
      double total = 0, slope = 0, curvature = 0;
      for (const Index row : rows.of(node, block)) {
        const double weight = weights ? weights[row] * per_weight_ : 1,
                     size = std::abs(residuals[row]);
        total += weight;
        slope += weight * residuals[row];
        curvature += weight * size * (1 - of_square * size);
      }
      by_block[block * tree.size() + node] = {total, slope, curvature};
    }
  });
  for (Index node = 0; node < tree.size(); ++node) {
    if (tree.nodes[node].left >= 0) continue;
    Sums all;
    for (Index at = node; at < std::ssize(by_block); at += tree.size()) {
      const Sums& own = by_block[at];
      all.total += own.total, all.slope += own.slope, all.curvature += own.curvature;
    }
    const double step = all.curvature > 1e-150 * all.total ? all.slope / all.curvature : 0;
    *tree.value(node) = step * (n_scores > 1 ? (n_scores - 1) / n_scores : 1);
  }
}

double Residuals::robust_step(const NodeRows& rows, Index leaf, const double* weights) const {
  const Loss loss = problem_.loss;
  std::vector<Weighed> errors;
  errors.reserve(rows.count(leaf));
  rows.for_each(leaf, [&](Index row) {
    const double weight = weights ? weights[row] : 1;
    if (weight > 0) errors.push_back({problem_.targets[row] - problem_.scores[row], weight});
  });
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

std::array<double, kRoles> Residuals::mean_losses(Job& job, const std::uint8_t* roles) const {
  struct Sums {
    double loss = 0, weight = 0;
  };
  std::vector<std::array<Sums, kRoles>> by_task(ceil_div(problem_.n_rows, kRowsPerTask));
  job.for_ranges(problem_.n_rows, kRowsPerTask, 4, [&](Index begin, Index end, int) {
    // Neighbouring rows add to different sums, so that they do not wait for each other.
    constexpr std::size_t kLanes = 8;
    Sums lanes[kRoles][kLanes];
    for (Index i = begin; i < end; ++i) {
      const double weight = problem_.weights ? problem_.weights[i] * per_weight_ : 1;
      if (weight == 0) continue;
      Sums& lane = lanes[roles[i]][i % kLanes];
      lane.loss += weight * losses_[i], lane.weight += weight;
    }
    for (int role = 0; role < kRoles; ++role) {
      Sums& own = by_task[begin / kRowsPerTask][role];
      for (const Sums& lane : lanes[role]) own.loss += lane.loss, own.weight += lane.weight;
    }
  });
  std::array<double, kRoles> means;
  for (int role = 0; role < kRoles; ++role) {
    double sum = 0, total = 0;
    for (const auto& task : by_task) sum += task[role].loss, total += task[role].weight;
    means[role] = sum / total;
  }
  return means;
}

}  // namespace brisk::tree::gradient

#include "tree/boosting/objective.hpp"

#include <cmath>
#include <numeric>

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"

namespace brisk::tree::boosting {
namespace {

using loss::kBlockRows;

constexpr Index kRowsPerTask = 16 * kBlockRows;

// One thread's unweighted terms for a block of rows.
class BlockTerms {
 public:
  void compute(const Objective& objective, const double* scores, Index begin, Index count,
               bool wants_loss) {
    const Index n_scores = objective.n_scores, room = loss::with_padding(n_scores * count);
    if (gradients_.size() < room) gradients_ = Buffer<double>(room, 0);
    const loss::Terms<double> out{losses_, gradients_.data(), hessians_.ensure(room)};
    const double* targets = objective.targets + begin;
    count_ = count;
    if (objective.loss == Loss::sigmoid_entropy) {
      return simd::kernels().bins.sigmoid_terms(scores + begin, targets, count,
                                                wants_loss ? losses_ : nullptr, out.gradients,
                                                out.hessians);
    }
    if (n_scores == 1) {
      loss::differentiate(objective.loss, scores + begin, targets, count, out, objective.quantile);
      return;
    }
    std::int32_t labels[kBlockRows] = {};
    for (Index i = 0; i < count; ++i) labels[i] = static_cast<std::int32_t>(targets[i]);
    loss::softmax_entropy<double>({scores + begin, n_scores, count, objective.n_rows}, labels, out,
                                  count);
  }

  // Four running sums do not wait on each other.
  void add_losses(const double* weights, double (&sums)[4]) {
    for (Index i = 0; i < count_; ++i) losses_[i] *= weights[i];
    std::fill(losses_ + count_, losses_ + kBlockRows, 0);
    for (Index i = 0; i < kBlockRows; i += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += losses_[i + lane];
    }
  }

  void write_derivatives(Index score, const double* weights, Derivatives* out, Masses& sum) const {
    double masses[2];
    simd::kernels().bins.weigh_derivatives(&gradients_[score * count_], &hessians_[score * count_],
                                           weights, count_, &out->gradient, masses);
    sum.gradient += masses[0], sum.hessian += masses[1];
  }

 private:
  Index count_ = 0;
  alignas(64) double losses_[kBlockRows];
  Buffer<double> gradients_, hessians_;  // a line for each score
};

}  // namespace

double Objective::loss_of(Crew& crew, const double* scores) const {
  return differentiate(crew, scores, nullptr, nullptr, true);
}

double Objective::differentiate(Crew& crew, const double* scores, Derivatives* derivatives,
                                Masses* masses, bool wants_loss) const {
  static const std::vector<double> ones(kBlockRows, 1);
  const Index n_tasks = ceil_div(n_rows, kRowsPerTask);
  std::vector<double> sums(n_tasks);
  std::vector<Masses> by_task(n_tasks * n_scores);
  std::vector<BlockTerms> blocks(crew.threads());
  crew.for_ranges(n_rows, kRowsPerTask, 8.0 * n_scores, [&](Index first, Index stop, int worker) {
    const Index task = first / kRowsPerTask;
    BlockTerms& block = blocks[worker];
    double lanes[4] = {};
    for (Index begin = first; begin < stop; begin += kBlockRows) {
      const double* factors = weights ? weights + begin : ones.data();
      block.compute(*this, scores, begin, std::min(kBlockRows, stop - begin), wants_loss);
      if (wants_loss) block.add_losses(factors, lanes);
      for (Index k = 0; derivatives && k < n_scores; ++k) {
        block.write_derivatives(k, factors, derivatives + k * n_rows + begin,
                                by_task[task * n_scores + k]);
      }
    }
    sums[task] = std::accumulate(lanes, lanes + 4, 0.0);
  });
  for (Index k = 0; derivatives && k < n_scores; ++k) {
    masses[k] = {};
    for (Index at = k; at < std::ssize(by_task); at += n_scores) {
      masses[k].gradient += by_task[at].gradient, masses[k].hessian += by_task[at].hessian;
    }
    require(std::isfinite(masses[k].gradient) && std::isfinite(masses[k].hessian),
            "Boosting diverged. Lower learning_rate, or raise l2_regularization.");
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double Objective::residual_quantile(std::span<const RowIndex> rows, const double* scores) const {
  if (!weights) {
    std::vector<double> residuals(rows.size());
    std::ranges::transform(rows, residuals.begin(),
                           [&](Index i) { return targets[i] - scores[i]; });
    const auto at = residuals.begin() + static_cast<Index>(std::ceil(quantile * rows.size())) - 1;
    std::nth_element(residuals.begin(), at, residuals.end());
    return *at;
  }
  std::vector<std::pair<double, double>> items;
  items.reserve(rows.size());
  double wanted = 0;
  for (const Index i : rows)
    wanted += items.emplace_back(targets[i] - scores[i], weights[i]).second;
  wanted *= quantile;
  auto low = items.begin(), high = items.end();
  while (high - low > 1) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high);
    double below = 0;
    for (auto item = low; item < middle; ++item) below += item->second;
    if (below >= wanted) {
      high = middle;
    } else {
      low = middle, wanted -= below;
    }
  }
  return low->first;
}

}  // namespace brisk::tree::boosting

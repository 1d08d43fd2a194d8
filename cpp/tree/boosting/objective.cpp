#include "tree/boosting/objective.hpp"

#include <cmath>
#include <numeric>

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"
#include "table/ordering.hpp"

namespace brisk::tree::boosting {
namespace {

using loss::kBlockRows;

constexpr Index kRowsPerTask = 16 * kBlockRows;

// How firmly the sum of the common classes' odds is held in place. At 1 they would be fitted as
// Poisson counts, which separate at half the pace; near 0 the rare classes' shares drift.
constexpr double kAnchor = 0.02;
constexpr double kFarthestScore = 40;  // so that odds stay well within float32

// A rare class's rows are misfits in every common class's trees too, which would memorise them. Its
// share also moves with the sum of the others' odds, which their trees raise wherever they are
// sure. So the rare classes are fitted against a fixed sum, and the common ones among themselves,
// with a pull towards that sum. Writes one row's derivatives, `stride` apart.
void set_rare_apart(const Objective& objective, const double* scores, Index label,
                    double* gradients, double* hessians, Index stride) {
  double common = 0, rare = 0;
  for (Index k = 0; k < objective.n_scores; ++k) {
    const double score = scores[k * objective.n_rows] - objective.common_score;
    hessians[k * stride] = std::exp(std::clamp(score, -2 * kFarthestScore, kFarthestScore));
    (objective.is_rare[k] ? rare : common) += hessians[k * stride];
  }
  for (Index k = 0; k < objective.n_scores; ++k) {
    double &gradient = gradients[k * stride], &hessian = hessians[k * stride];
    const double odds = hessian, share = odds / (objective.is_rare[k] ? 1 + rare : common);
    gradient = share - (k == label), hessian = share * (1 - share);
    if (objective.is_rare[k]) continue;
    if (objective.is_rare[label]) gradient = 0;
    gradient += kAnchor * (odds - share), hessian += kAnchor * (odds - hessian);
  }
}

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
    for (Index i = 0; !objective.is_rare.empty() && i < count; ++i) {
      set_rare_apart(objective, scores + begin + i, labels[i], out.gradients + i, out.hessians + i,
                     count);
    }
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

std::vector<double> Objective::class_weights() const {
  std::vector<double> sums(std::max<Index>(2, n_scores));
  for (Index i = 0; i < n_rows; ++i) {
    sums[n_scores > 1 ? static_cast<Index>(targets[i]) : targets[i] > 0] +=
        weights ? weights[i] : 1;
  }
  return sums;
}

double Objective::loss_of(Job& job, const double* scores) const {
  return differentiate(job, scores, nullptr, nullptr, true);
}

double Objective::differentiate(Job& job, const double* scores, Derivatives* derivatives,
                                Masses* masses, bool wants_loss) const {
  static const std::vector<double> ones(kBlockRows, 1);
  const Index n_tasks = ceil_div(n_rows, kRowsPerTask);
  std::vector<double> sums(n_tasks);
  std::vector<Masses> by_task(n_tasks * n_scores);
  std::vector<BlockTerms> blocks(job.threads());
  job.for_ranges(n_rows, kRowsPerTask, 8.0 * n_scores, [&](Index first, Index stop, int worker) {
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
    table::select_nth(low, middle, high);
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

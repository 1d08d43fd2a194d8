#include "tree/boosting/objective.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "runtime/buffer.hpp"

namespace brisk::tree::boosting {
namespace {

using loss::kBlockRows;

constexpr Index kRowsPerTask = 16 * kBlockRows;

// One thread's unweighted terms for a block of rows.
class BlockTerms {
 public:
  void compute(const Objective& objective, const double* scores, Index begin, Index count) {
    const Index n_scores = objective.n_scores, room = loss::with_padding(n_scores * count);
    if (gradients_.size() < room) gradients_ = Buffer<double>(room, 0);
    const loss::Terms<double> out{losses_, gradients_.data(), hessians_.ensure(room)};
    const double* targets = objective.targets + begin;
    count_ = count;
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

  void write_derivatives(Index score, const double* weights, Derivatives* out) const {
    const double *gradients = &gradients_[score * count_], *hessians = &hessians_[score * count_];
    for (Index i = 0; i < count_; ++i) {
      out[i] = {static_cast<float>(weights[i] * gradients[i]),
                static_cast<float>(weights[i] * hessians[i])};
    }
  }

 private:
  Index count_ = 0;
  alignas(64) double losses_[kBlockRows];
  Buffer<double> gradients_, hessians_;  // a line for each score
};

// The bits of magnitudes are in their order, with NaN last, and compare in vectors.
struct Magnitudes {
  std::int32_t gradient = 0, hessian = 0;

  void include(const Derivatives* rows, Index count) {
    std::int32_t g = gradient, h = hessian;
    for (Index i = 0; i < count; ++i) {
      g = std::max(g, std::bit_cast<std::int32_t>(rows[i].gradient) & 0x7fffffff);
      h = std::max(h, std::bit_cast<std::int32_t>(rows[i].hessian) & 0x7fffffff);
    }
    gradient = g, hessian = h;
  }
};

}  // namespace

double Objective::evaluate(Job& job, const double* scores, Derivatives* derivatives,
                           Derivatives* largest) const {
  std::vector<double> sums(ceil_div(n_rows, kRowsPerTask));
  std::vector<Magnitudes> seen(job.threads() * n_scores);
  std::vector<BlockTerms> blocks(job.threads());
  const std::vector<double> ones(kBlockRows, 1);
  job.for_ranges(n_rows, kRowsPerTask, 12.0 * n_scores, [&](Index first, Index stop, int worker) {
    BlockTerms& block = blocks[worker];
    double lanes[4] = {};
    for (Index begin = first; begin < stop; begin += kBlockRows) {
      const Index count = std::min(kBlockRows, stop - begin);
      const double* factors = weights ? weights + begin : ones.data();
      block.compute(*this, scores, begin, count);
      block.add_losses(factors, lanes);
      for (Index k = 0; derivatives && k < n_scores; ++k) {
        Derivatives* out = derivatives + k * n_rows + begin;
        block.write_derivatives(k, factors, out);
        seen[worker * n_scores + k].include(out, count);
      }
    }
    sums[first / kRowsPerTask] = std::accumulate(lanes, lanes + 4, 0.0);
  });
  for (Index k = 0; derivatives && k < n_scores; ++k) {
    Magnitudes top;
    for (int worker = 0; worker < job.threads(); ++worker) {
      const auto own = std::bit_cast<Derivatives>(seen[worker * n_scores + k]);
      top.include(&own, 1);
    }
    largest[k] = std::bit_cast<Derivatives>(top);
    require(std::isfinite(largest[k].gradient) && std::isfinite(largest[k].hessian),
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

#include "tree/boosting/objective.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "simd/dispatch.hpp"

namespace brisk::tree::boosting {
namespace {

constexpr Index kBlock = 256, kBlocksPerTask = 16;

// A run of rows. The losses write each row's unweighted terms.
struct Block {
  const double *scores, *targets;
  Index count;
  alignas(64) double losses[kBlock], gradients[kBlock], hessians[kBlock];
};

void exponentiate(double* values, Index count) {
  simd::dense_kernels<double>().exponentiate(values, count);
}

void take_logarithms(double* values, Index count) {
  simd::dense_kernels<double>().take_logarithms(values, count);
}

void logistic(Block& block) {
  alignas(64) double odds[kBlock] = {};
  for (Index i = 0; i < block.count; ++i) odds[i] = -std::abs(block.scores[i]);
  exponentiate(odds, block.count);
  for (Index i = 0; i < block.count; ++i) {
    const double likelier = 1 / (1 + odds[i]), rarer = odds[i] * likelier;
    const double side = std::copysign(0.5, block.scores[i]);
    block.gradients[i] = (0.5 + side - block.targets[i]) - 2 * side * rarer;
    block.hessians[i] = likelier * rarer;
    odds[i] += 1;
  }
  take_logarithms(odds, block.count);
  for (Index i = 0; i < block.count; ++i) {
    const double score = block.scores[i];
    block.losses[i] = odds[i] + ((score + std::abs(score)) / 2 - block.targets[i] * score);
  }
}

// Leaves the logarithm of each row's summed exponentials in `normalisers`.
void softmax_losses(Block& block, Index n_scores, Index stride, double* normalisers) {
  alignas(64) double terms[kBlock] = {}, totals[kBlock] = {};
  std::copy_n(block.scores, block.count, normalisers);
  for (Index k = 1; k < n_scores; ++k) {
    const double* scores = block.scores + k * stride;
    for (Index i = 0; i < block.count; ++i) normalisers[i] = std::max(normalisers[i], scores[i]);
  }
  for (Index k = 0; k < n_scores; ++k) {
    for (Index i = 0; i < block.count; ++i)
      terms[i] = block.scores[k * stride + i] - normalisers[i];
    exponentiate(terms, block.count);
    for (Index i = 0; i < block.count; ++i) totals[i] += terms[i];
  }
  take_logarithms(totals, block.count);
  for (Index i = 0; i < block.count; ++i) {
    normalisers[i] += totals[i];
    const auto label = static_cast<Index>(block.targets[i]);
    block.losses[i] = normalisers[i] - block.scores[label * stride + i];
  }
}

void softmax_derivatives(Block& block, Index k, Index stride, const double* normalisers) {
  alignas(64) double shares[kBlock] = {};
  for (Index i = 0; i < block.count; ++i) shares[i] = block.scores[k * stride + i] - normalisers[i];
  exponentiate(shares, block.count);
  for (Index i = 0; i < block.count; ++i) {
    block.gradients[i] = shares[i] - (block.targets[i] == static_cast<double>(k) ? 1.0 : 0.0);
    block.hessians[i] = shares[i] * (1 - shares[i]);
  }
}

void regression(Block& block, Loss loss, double quantile) {
  const auto each = [&](auto terms) {
    for (Index i = 0; i < block.count; ++i) {
      const auto [value, gradient, hessian] = terms(block.scores[i], block.targets[i]);
      block.losses[i] = value, block.gradients[i] = gradient, block.hessians[i] = hessian;
    }
  };
  struct Terms {
    double loss, gradient, hessian;
  };
  if (loss == Loss::squared_error) {
    each([](double f, double y) { return Terms{(f - y) * (f - y) / 2, f - y, 1}; });
  } else if (loss == Loss::poisson) {
    each([](double f, double y) {
      const double mean = std::exp(f);
      return Terms{mean - y + (y > 0 ? y * (std::log(y) - f) : 0), mean - y, mean};
    });
  } else if (loss == Loss::gamma) {
    each([](double f, double y) {
      const double ratio = y * std::exp(-f);
      return Terms{ratio - 1 - std::log(ratio), 1 - ratio, ratio};
    });
  } else {
    const double factor = loss == Loss::absolute_error ? 2 : 1;
    each([=](double f, double y) {
      const double slope = factor * ((f > y ? 1 - quantile : 0) - (f < y ? quantile : 0));
      return Terms{slope * (f - y), slope, 1};
    });
  }
}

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
  const Index step = kBlock * kBlocksPerTask;
  std::vector<double> sums(ceil_div(n_rows, step));
  std::vector<Magnitudes> seen(job.threads() * n_scores);
  job.for_ranges(n_rows, step, 12.0 * n_scores, [&](Index first, Index stop, int worker) {
    Block block;
    alignas(64) double normalisers[kBlock], ones[kBlock];
    std::fill_n(ones, kBlock, 1);
    double lanes[4] = {};
    for (Index begin = first; begin < stop; begin += kBlock) {
      block.scores = scores + begin, block.targets = targets + begin;
      const Index count = block.count = std::min(kBlock, stop - begin);
      const double* factors = weights ? weights + begin : ones;
      if (n_scores > 1) {
        softmax_losses(block, n_scores, n_rows, normalisers);
      } else if (loss == Loss::log_loss) {
        logistic(block);
      } else {
        regression(block, loss, quantile);
      }
      for (Index i = 0; i < count; ++i) block.losses[i] *= factors[i];
      std::fill(block.losses + count, block.losses + kBlock, 0);
      for (Index i = 0; i < kBlock; i += 4) {
        for (int lane = 0; lane < 4; ++lane) lanes[lane] += block.losses[i + lane];
      }
      for (Index k = 0; derivatives && k < n_scores; ++k) {
        if (n_scores > 1) softmax_derivatives(block, k, n_rows, normalisers);
        Derivatives* out = derivatives + k * n_rows + begin;
        for (Index i = 0; i < count; ++i) {
          out[i] = {static_cast<float>(factors[i] * block.gradients[i]),
                    static_cast<float>(factors[i] * block.hessians[i])};
        }
        seen[worker * n_scores + k].include(out, count);
      }
    }
    sums[first / step] = std::accumulate(lanes, lanes + 4, 0.0);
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

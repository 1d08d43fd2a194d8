#include "tree/boosting/sklearn/derivatives.hpp"

#include "simd/dispatch.hpp"

namespace brisk::tree::boosting::sklearn {
namespace {

constexpr Index kRows = 128;
// Below this score, the probability is the odds to the last bit.
constexpr double kRemote = -37;

// All start at the block's first row.
struct Block {
  Index count, stride;
  const double *scores, *targets, *weights;
  float *gradients, *hessians;
};

void of_two_classes(const Block b) {
  const auto quickly = simd::kernels().bins.sigmoid_derivatives;
  if (b.count == kRows && quickly(b.scores, b.targets, b.weights, kRows, b.gradients, b.hessians)) {
    return;
  }
  double odds[kRows];  // against
  for (Index i = 0; i < b.count; ++i) odds[i] = std::exp(-b.scores[i]);
  for (Index i = 0; i < b.count; ++i) {
    const double y = b.targets[i], total = 1 + odds[i];
    b.gradients[i] = b.weights[i] * ((1 - y - y * odds[i]) / total);
    b.hessians[i] = b.weights[i] * (odds[i] / (total * total));
  }
  for (Index i = 0; i < b.count; ++i) {
    if (b.scores[i] > kRemote) continue;
    const double share = std::exp(b.scores[i]);
    b.gradients[i] = b.weights[i] * (share - b.targets[i]), b.hessians[i] = b.weights[i] * share;
  }
}

void of_many_classes(const Block b, Index n_classes, double* powers) {
  double top[kRows], total[kRows] = {};
  std::copy_n(b.scores, b.count, top);
  for (Index k = 1; k < n_classes; ++k) {
    for (Index i = 0; i < b.count; ++i) top[i] = std::max(top[i], b.scores[k * b.stride + i]);
  }
  for (Index k = 0; k < n_classes; ++k) {
    for (Index i = 0; i < b.count; ++i) {
      total[i] += powers[k * kRows + i] = std::exp(b.scores[k * b.stride + i] - top[i]);
    }
  }
  for (Index k = 0; k < n_classes; ++k) {
    const auto label = static_cast<double>(k);
    double is_own[kRows];
    for (Index i = 0; i < b.count; ++i) is_own[i] = b.targets[i] == label ? 1 : 0;
    for (Index i = 0; i < b.count; ++i) {
      const double share = powers[k * kRows + i] / total[i];
      b.gradients[k * b.stride + i] = (share - is_own[i]) * b.weights[i];
      b.hessians[k * b.stride + i] = share * (1 - share) * b.weights[i];
    }
  }
}

}  // namespace

void entropy_derivatives(Job& job, const Objective& objective, const double* scores,
                         float* gradients, float* hessians) {
  const Index n_rows = objective.n_rows, n_scores = objective.n_scores;
  const std::vector<double> ones(kRows, 1);
  std::vector<Buffer<double>> powers(job.threads());
  job.for_ranges(n_rows, 16 * kRows, (n_scores == 1 ? 6.0 : 25.0 * n_scores),
                 [&](Index first, Index stop, int worker) {
                   for (Index i = first; i < stop; i += kRows) {
                     const double* weights =
                         objective.weights ? objective.weights + i : ones.data();
                     const Block block{std::min(kRows, stop - i),
                                       n_rows,
                                       scores + i,
                                       objective.targets + i,
                                       weights,
                                       gradients + i,
                                       hessians + i};
                     if (n_scores == 1) {
                       of_two_classes(block);
                     } else {
                       of_many_classes(block, n_scores, powers[worker].ensure(n_scores * kRows));
                     }
                   }
                 });
}

}  // namespace brisk::tree::boosting::sklearn

#include "manifold/affinities.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"

namespace brisk::manifold {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Far below what float32 keeps, so that rounding in the distances seldom reaches the result.
constexpr double kEntropyTolerance = 1e-10;
constexpr int kMostSteps = 200;
// A weight below exp(-this) of the largest counts as 0.
constexpr double kLargestExponent = 50;

// Writes exp(-precision * gap) for the precision that gives this entropy, by Newton's method on its
// logarithm within a bracket. The least gap is 0, and a typical one is 1.
void weigh(const double* gaps, Index count, double entropy, double* weights) {
  double level = 1, low = -kInfinity, high = kInfinity;
  for (int step = 0; step < kMostSteps; ++step) {
    const double precision = std::exp(level);
    for (Index j = 0; j < count; ++j) weights[j] = -precision * gaps[j];
    simd::kernels().dense64.exponentiate(weights, count);
    double total = 0, first = 0, second = 0;
    for (Index j = 0; j < count; ++j) {
      const double exponent = precision * gaps[j];
      if (!(exponent < kLargestExponent)) {
        weights[j] = 0;
        continue;
      }
      total += weights[j];
      first += weights[j] * exponent;
      second += weights[j] * exponent * exponent;
    }
    const double mean = first / total, excess = std::log(total) + mean - entropy;
    if (std::abs(excess) <= kEntropyTolerance) return;
    (excess > 0 ? low : high) = level;
    const double slope = std::max(second / total - mean * mean, 1e-300);
    level += std::clamp(excess / slope, -3.0, 3.0);
    if (!(low < level && level < high)) level = (low + high) / 2;
  }
}

// `gaps` and `weights` are scratch space.
void fill_row(const double* distances, Index count, double perplexity, double* gaps,
              double* weights, float* out) {
  const Index n_finite =
      std::copy_if(distances, distances + count, gaps, [](double d) { return d < kInfinity; }) -
      gaps;
  if (n_finite == 0) return void(std::fill_n(out, count, 0.0f));
  const double least = *std::min_element(gaps, gaps + n_finite);
  const Index n_least = std::count(gaps, gaps + n_finite, least);
  if (n_least >= perplexity || n_finite <= perplexity) {
    const bool takes_all = n_finite <= perplexity;
    for (Index j = 0; j < count; ++j) {
      const bool is_taken = takes_all ? distances[j] < kInfinity : distances[j] == least;
      out[j] = is_taken ? 1.0f / (takes_all ? n_finite : n_least) : 0;
    }
    return;
  }
  // In units of a distance that matters, no scale of the data overflows or underflows.
  double* typical = gaps + static_cast<Index>(perplexity);
  std::nth_element(gaps, typical, gaps + n_finite);
  const double unit = *typical, inner = least / unit;
  for (Index j = 0; j < count; ++j) {
    gaps[j] =
        (distances[j] - least) / (unit - least) * ((distances[j] / unit + inner) / (1 + inner));
  }
  weigh(gaps, count, std::log(perplexity), weights);
  double total = 0;
  for (Index j = 0; j < count; ++j) total += weights[j];
  for (Index j = 0; j < count; ++j) out[j] = static_cast<float>(weights[j] / total);
}

}  // namespace

void conditional_probabilities(Job& job, Matrix<const double> distances, double perplexity,
                               float* out) {
  require(perplexity > 0, "the perplexity must be positive");
  const Index count = distances.cols, room = round_up(count + 1, simd::kernels().dense64.lanes);
  std::vector<Buffer<double>> scratch(job.threads());
  const double cycles = 100.0 + 80.0 * count;
  job.for_ranges(distances.rows, items_per_task(cycles), cycles,
                 [&](Index begin, Index end, int worker) {
                   double* gaps = scratch[worker].ensure(2 * room);
                   std::fill_n(gaps, 2 * room, 0.0);
                   for (Index i = begin; i < end; ++i) {
                     const double* row = distances.row(i);
                     require(std::all_of(row, row + count, [](double d) { return d >= 0; }),
                             "distances must not be negative or missing");
                     fill_row(row, count, perplexity, gaps, gaps + room, out + i * count);
                   }
                 });
}

}  // namespace brisk::manifold

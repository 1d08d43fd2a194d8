#include "svm/probabilities.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "simd/product.hpp"

namespace brisk::svm {

double Sigmoid::operator()(double decision) const {
  return 1 / (1 + std::exp(slope * decision + offset));
}

Sigmoid fit_sigmoid(const std::vector<double>& decisions, const std::vector<double>& labels) {
  const double firsts = std::ranges::count(labels, 1.0), seconds = labels.size() - firsts;
  const double shares[] = {1 / (seconds + 2), (firsts + 1) / (firsts + 2)};
  const auto loss_of = [&](Sigmoid curve) {
    double loss = 0;
    for (Index i = 0; i < std::ssize(labels); ++i) {
      const double z = curve.slope * decisions[i] + curve.offset;
      loss += (shares[labels[i] > 0] - (z < 0)) * z + std::log1p(std::exp(-std::abs(z)));
    }
    return loss;
  };
  // Newton's method, from the classes' shares. The ridge covers decisions that are all alike.
  constexpr double kRidge = 1e-12, kFlat = 1e-5;
  Sigmoid best{0, std::log((seconds + 1) / (firsts + 1))};
  double least = loss_of(best);
  for (int iteration = 0; iteration < 100; ++iteration) {
    double by_slope = 0, by_offset = 0, moments[] = {kRidge, 0, kRidge};
    for (Index i = 0; i < std::ssize(labels); ++i) {
      const double x = decisions[i], p = best(x), error = shares[labels[i] > 0] - p;
      const double weight = p * (1 - p);
      by_slope += error * x, by_offset += error;
      moments[0] += weight, moments[1] += weight * x, moments[2] += weight * x * x;
    }
    if (std::max(std::abs(by_slope), std::abs(by_offset)) < kFlat) break;
    const double determinant = moments[0] * moments[2] - moments[1] * moments[1];
    const Sigmoid step{(moments[1] * by_offset - moments[0] * by_slope) / determinant,
                       (moments[1] * by_slope - moments[2] * by_offset) / determinant};
    const double promise = by_slope * step.slope + by_offset * step.offset;
    for (double length = 1;; length /= 2) {
      if (length < 1e-10) return best;
      const Sigmoid trial{best.slope + length * step.slope, best.offset + length * step.offset};
      if (const double loss = loss_of(trial); loss < least + 1e-4 * length * promise) {
        best = trial, least = loss;
        break;
      }
    }
  }
  return best;
}

std::vector<Index> shuffled_as_in_scikit_learn(Index count, std::uint32_t seed) {
  std::mt19937 stream(seed);
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = 0; i < count; ++i) {
    // Lemire's unbiased draw from a range.
    const std::uint64_t range = count - i, unfair = (std::uint64_t{1} << 32) % range;
    std::uint64_t product = stream() * range;
    while ((product & 0xffffffff) < unfair) product = stream() * range;
    std::swap(order[i], order[i + (product >> 32)]);
  }
  return order;
}

// It minimises p·Qp over the p that sum to 1, one class at a time. It stops where scikit-learn
// does, so that converted models agree.
void couple(const double* wins, Index n_classes, std::vector<double>& scratch, double* out) {
  constexpr double kLeastChance = 1e-7, kTolerance = 0.005;
  const Index k = n_classes;
  scratch.assign(k * k + k, 0);
  const Matrix<double> Q{scratch.data(), k, k};
  double* slopes = Q.row(k);
  for (Index i = 0; i < k; ++i) {
    for (Index j = i + 1; j < k; ++j) {
      const double win = std::clamp(*wins++, kLeastChance, 1 - kLeastChance), loss = 1 - win;
      Q.row(i)[i] += loss * loss, Q.row(j)[j] += win * win;
      Q.row(i)[j] = Q.row(j)[i] = -win * loss;
    }
  }
  std::fill_n(out, k, 1.0 / k);
  for (Index sweep = 0; sweep < std::max<Index>(100, k); ++sweep) {
    for (Index i = 0; i < k; ++i) slopes[i] = simd::dot(Q.row(i), out, k);
    double form = simd::dot(slopes, out, k);
    const auto is_level = [&](double slope) { return std::abs(slope - form) < kTolerance / k; };
    if (std::all_of(slopes, slopes + k, is_level)) break;
    // Within a sweep, p is `out` divided by its total.
    double total = 1;
    for (Index i = 0; i < k; ++i) {
      const double change = (form / total - slopes[i]) / Q.row(i)[i];
      form += change * (2 * slopes[i] + change * Q.row(i)[i]);
      out[i] += change, total += change;
      for (Index j = i + 1; j < k; ++j) slopes[j] += change * Q.row(i)[j];
    }
    for (Index i = 0; i < k; ++i) out[i] /= total;
  }
}

}  // namespace brisk::svm

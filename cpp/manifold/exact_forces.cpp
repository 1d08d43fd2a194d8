// The forces between all pairs, on a map of any number of axes.
#include <cmath>
#include <numeric>
#include <vector>

#include "manifold/forces.hpp"
#include "runtime/denormals.hpp"
#include "simd/dispatch.hpp"

namespace brisk::manifold {
namespace {

// Divides weights by their total, and returns the sum of p log p.
double normalize(std::span<float> weights, double total) {
  double sum = 0;
  for (float& p : weights) {
    p = p > 0 ? static_cast<float>(p / total) : 0;
    if (p > 0) sum += double{p} * std::log(p);
  }
  return sum;
}

class ExactForces final : public Forces {
 public:
  ExactForces(Job& job, const RealMatrix& affinities, ForceLaw law)
      : n_points_(affinities.rows),
        n_axes_(law.n_axes),
        is_steep_(law.is_steep),
        width_(round_up(n_points_, simd::kLeafPoints)),
        weights_(n_points_ * width_),
        axes_(n_axes_ * width_, 0.0f) {
    affinities.visit([&](auto given) { join(job, given); });
  }

  Index stride() const override { return n_axes_; }
  double negative_entropy() const override { return negative_entropy_; }

  simd::MapSums evaluate(Job& job, const float* points, bool wants_strain, float* pull,
                         float* push) override {
    for (Index i = 0; i < n_points_; ++i) {
      for (Index a = 0; a < n_axes_; ++a) axes_[a * width_ + i] = points[i * n_axes_ + a];
    }
    const simd::MapAxes map{axes_.data(), n_axes_, n_points_, width_, is_steep_};
    const double cycles = 0.5 * (n_axes_ + 1) * width_;
    std::vector<simd::MapSums> sums(n_points_);
    std::vector<Buffer<float>> scratch(job.threads());
    job.for_ranges(
        n_points_, items_per_task(4 * cycles), cycles, [&](Index begin, Index end, int worker) {
          const FlushDenormals flush;
          for (Index i = begin; i < end; ++i) {
            sums[i] = simd::kernels().manifold->all_pairs(
                map, &weights_[i * width_], i, wants_strain, scratch[worker].ensure(2 * width_),
                pull + i * n_axes_, push + i * n_axes_);
          }
        });
    return total_of(sums);
  }

 private:
  template <class T>
  void join(Job& job, Matrix<const T> given) {
    // So many rows of the result read one cache line from each row of the transpose.
    constexpr Index kRows = 16;
    std::vector<double> sums(n_points_);
    job.for_ranges(n_points_, kRows, 4.0 * n_points_, [&](Index begin, Index end, int) {
      std::fill(&weights_[begin * width_], weights_.data() + end * width_, 0.0f);
      for (Index j = 0; j < n_points_; ++j) {
        for (Index i = begin; i < end; ++i) {
          if (i == j) continue;
          sums[i] += weights_[i * width_ + j] = given.row(i)[j] + given.row(j)[i];
        }
      }
    });
    const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
    job.for_ranges(n_points_, kRows, 20.0 * n_points_, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        sums[i] = normalize({&weights_[i * width_], std::size_t(n_points_)}, total);
      }
    });
    negative_entropy_ = std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  Index n_points_, n_axes_;
  bool is_steep_;
  Index width_;
  Buffer<float> weights_, axes_;
  double negative_entropy_ = 0;
};

}  // namespace

std::unique_ptr<Forces> exact_forces(Job& job, const RealMatrix& affinities, ForceLaw law) {
  return std::make_unique<ExactForces>(job, affinities, law);
}

}  // namespace brisk::manifold

#include "manifold/descent.hpp"

#include <numeric>

#include "runtime/denormals.hpp"
#include "simd/dispatch.hpp"

namespace brisk::manifold {
namespace {

// Coordinates that one task moves. Orders sums.
constexpr Index kTaskCoordinates = 8192;
// In so many steps a map cannot shrink by more than float32 resolves.
constexpr Index kStepsPerCentring = 10;
// An axis this narrow feels forces in proportion to its width, so stretching it changes no shape.
constexpr double kNarrowestAxis = 1e-12;

template <class T>
void reorder(std::vector<T>& values, std::span<const std::int32_t> former, Index stride) {
  const std::vector<T> old = values;
  for (Index i = 0; i < std::ssize(former); ++i) {
    for (Index a = 0; a < stride; ++a) values[i * stride + a] = old[former[i] * stride + a];
  }
}

void require_on_the_map(std::span<const float> coordinates) {
  int n_lost = 0;
  for (const float value : coordinates) n_lost |= !(std::abs(value) < kFarthestCoordinate);
  require(n_lost == 0,
          "The map has grown beyond all bounds. Lower learning_rate or early_exaggeration, or "
          "scale init down.");
}

}  // namespace

Descent::Descent(std::unique_ptr<Forces> forces, Matrix<const double> start)
    : forces_(std::move(forces)),
      n_axes_(start.cols),
      stride_(forces_->stride()),
      size_(round_up(start.rows, simd::kLeafPoints) * stride_),
      rows_(start.rows),
      points_(size_),
      pull_(size_),
      push_(size_) {
  std::iota(rows_.begin(), rows_.end(), 0);
  for (Index a = 0; a < start.cols; ++a) {
    double mean = 0;
    for (Index i = 0; i < start.rows; ++i) mean += start.row(i)[a];
    mean /= start.rows;
    for (Index i = 0; i < start.rows; ++i) points_[i * stride_ + a] = start.row(i)[a] - mean;
  }
  require_on_the_map(points_);
  rest();
}

void Descent::rest() {
  velocity_.assign(size_, 0);
  gains_.assign(size_, 1);
}

// Exaggeration can shrink a map without end. In float32 its points would then merge, for good,
// unless it is kept about 0 and above underflow.
void Descent::keep_precision() {
  const Index end = n_points() * stride_;
  for (Index a = 0; a < n_axes(); ++a) {
    double sum = 0;
    float extent = 0;
    for (Index i = a; i < end; i += stride_) {
      sum += points_[i];
      extent = std::max({extent, std::abs(points_[i]), std::abs(velocity_[i])});
    }
    const float mean = sum / n_points();
    const float stretch = extent > 0 ? std::max(1.0, kNarrowestAxis / extent) : 1;
    for (Index i = a; i < end; i += stride_) {
      points_[i] = (points_[i] - mean) * stretch;
      velocity_[i] *= stretch;
    }
  }
}

Descent::Factors Descent::evaluate(Job& job, double exaggeration, bool wants_divergence) {
  if (const auto former = forces_->rearrange(job, points_.data()); !former.empty()) {
    for (auto* values : {&points_, &velocity_, &gains_}) reorder(*values, former, stride_);
    reorder(rows_, former, 1);
  }
  const simd::MapSums sums =
      forces_->evaluate(job, points_.data(), wants_divergence, pull_.data(), push_.data());
  const double freedom = degrees_of_freedom(n_axes()), factor = 2 * (freedom + 1) / freedom;
  const double similarity = std::max(sums.similarity, 1e-30);
  // Without a pair that has a probability, there is nothing to diverge from.
  const double divergence = forces_->negative_entropy() == 0
                                ? 0
                                : forces_->negative_entropy() + (freedom + 1) / 2 * sums.strain +
                                      std::log(similarity * exaggeration);
  return {factor * exaggeration, factor / similarity, exaggeration * std::max(divergence, 0.0)};
}

Standing Descent::advance(Job& job, Index n_steps, const Pace& pace) {
  Standing standing;
  std::vector<double> squares(ceil_div(size_, kTaskCoordinates));
  require_on_the_map(points_);
  for (Index left = n_steps; left > 0; --left) {
    job.checkpoint();
    if (++n_steps_ % kStepsPerCentring == 0) keep_precision();
    const Factors factors = evaluate(job, pace.exaggeration, left == 1);
    const simd::MapStep step{
        .pull = pull_.data(),
        .push = push_.data(),
        .pull_factor = static_cast<float>(factors.pull),
        .push_factor = static_cast<float>(factors.push),
        .momentum = static_cast<float>(pace.momentum),
        .rate = static_cast<float>(pace.rate),
        .points = points_.data(),
        .velocity = velocity_.data(),
        .gains = gains_.data(),
    };
    job.for_ranges(size_, kTaskCoordinates, 1.5, [&](Index begin, Index end, int) {
      const FlushDenormals flush;
      squares[begin / kTaskCoordinates] = simd::kernels().manifold->step(step, begin, end);
      require_on_the_map({points_.data() + begin, points_.data() + end});
    });
    standing = {factors.divergence,
                std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0))};
    job.advance(1);
  }
  return standing;
}

double Descent::measure(Job& job, double* gradient) {
  require_on_the_map(points_);
  const Factors factors = evaluate(job, 1, true);
  for (Index i = 0; i < n_points(); ++i) {
    for (Index a = 0, at = i * stride_; a < n_axes(); ++a, ++at) {
      gradient[rows_[i] * n_axes() + a] = factors.pull * pull_[at] - factors.push * push_[at];
    }
  }
  return factors.divergence;
}

void Descent::write_places(float* out) const {
  for (Index i = 0; i < n_points(); ++i) {
    for (Index a = 0; a < n_axes(); ++a) out[rows_[i] * n_axes() + a] = points_[i * stride_ + a];
  }
}

}  // namespace brisk::manifold

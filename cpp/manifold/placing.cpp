#include "manifold/placing.hpp"

#include <limits>

namespace brisk::manifold {
namespace {

// One point's sums are cheap, so they are more accurate than those of a fit.
constexpr double kAngle = 0.35;
constexpr int kMostSteps = 30;
// Points of a map lie about 1 apart.
constexpr double kLastStep = 0.01, kShortestTrial = 1e-4;
// The cells are listed for a box that reaches this far, and again when the point leaves it.
constexpr float kBoxRadius = 1;

}  // namespace

// One thread's search for one row's place at a time.
class Placer::Walker {
 public:
  explicit Walker(const Placer& placer)
      : placer_(placer),
        n_axes_(placer.n_axes_),
        freedom_(degrees_of_freedom(n_axes_)),
        at_(n_axes_),
        trial_(n_axes_),
        move_(n_axes_),
        trial_move_(n_axes_),
        push_(n_axes_) {}

  void place(std::span<const Index> neighbors, const float* probabilities, float* out) {
    neighbors_ = neighbors;
    probabilities_ = probabilities;
    cells_ = {};
    start_at_best_neighbor();
    double cost = assess(at_, move_), length = 1;
    for (int step = 0; step < kMostSteps; ++step) {
      double squared = 0;
      for (Index a = 0; a < n_axes_; ++a) {
        trial_[a] = at_[a] + length * move_[a];
        squared += (trial_[a] - at_[a]) * (trial_[a] - at_[a]);
      }
      if (!(squared > kShortestTrial * kShortestTrial && squared < kFarthestCoordinate)) break;
      if (const double trial_cost = assess(trial_, trial_move_); trial_cost < cost) {
        cost = trial_cost;
        at_.swap(trial_);
        move_.swap(trial_move_);
        if (squared < kLastStep * kLastStep) break;
        length *= 1.5;
      } else {
        length /= 3;
      }
    }
    std::copy(at_.begin(), at_.end(), out);
  }

 private:
  using Point = std::vector<double>;

  const float* point(Index i) const { return &placer_.map_[i * n_axes_]; }

  double closeness(const Point& at, const float* other, Index step = 1) const {
    double squared = 0;
    for (Index a = 0; a < n_axes_; ++a) {
      squared += (at[a] - other[a * step]) * (at[a] - other[a * step]);
    }
    return freedom_ / (freedom_ + squared);
  }

  // The neighbours may lie in several clusters, and their mean in none.
  void start_at_best_neighbor() {
    double best = -std::numeric_limits<double>::infinity();
    for (const Index candidate : neighbors_) {
      trial_.assign(point(candidate), point(candidate) + n_axes_);
      double score = 0;
      for (std::size_t j = 0; j < neighbors_.size(); ++j) {
        score += probabilities_[j] * std::log(closeness(trial_, point(neighbors_[j])));
      }
      if (score > best || candidate == neighbors_[0]) best = score, at_ = trial_;
    }
  }

  void list_cells_around(const Point& at) {
    bool is_inside = !cells_.empty();
    for (Index a = 0; a < n_axes_; ++a) is_inside &= box_.low[a] <= at[a] && at[a] <= box_.high[a];
    if (is_inside) return;
    for (Index a = 0; a < n_axes_; ++a) {
      box_.low[a] = at[a] - kBoxRadius;
      box_.high[a] = at[a] + kBoxRadius;
    }
    cells_ = placer_.tree_->cells_around(box_, scratch_);
  }

  // Returns the total similarity to the map's points, and leaves their push in `push_`.
  double add_up_map(const Point& at) {
    std::fill(push_.begin(), push_.end(), 0.0);
    double total = 0;
    const auto add = [&](const float* other, Index step, double mass) {
      const double t = closeness(at, other, step);
      const double w = mass * t * (freedom_ == 1 ? 1 : std::pow(std::sqrt(t), freedom_ - 1));
      total += w;
      for (Index a = 0; a < n_axes_; ++a) push_[a] += w * t * (at[a] - other[a * step]);
    };
    if (!placer_.tree_) {
      for (Index i = 0; i < placer_.n_points_; ++i) add(point(i), 1, 1);
      return total;
    }
    list_cells_around(at);
    for (const std::int32_t cell : cells_) {
      const float* centre = reinterpret_cast<const float*>(placer_.tree_->quads()) + cell;
      add(centre, 4, centre[simd::kMassOffset]);
    }
    return total;
  }

  // Returns the divergence up to a constant. `move` is the net force over the pull's stiffness.
  double assess(const Point& at, Point& move) {
    const double total = add_up_map(at);
    double cost = std::log(total), stiffness = 0;
    for (Index a = 0; a < n_axes_; ++a) move[a] = push_[a] / total;
    for (std::size_t j = 0; j < neighbors_.size(); ++j) {
      const float* other = point(neighbors_[j]);
      const double t = closeness(at, other), p = probabilities_[j];
      cost -= p * (freedom_ + 1) / 2 * std::log(t);
      stiffness += p * t;
      for (Index a = 0; a < n_axes_; ++a) move[a] += p * t * (other[a] - at[a]);
    }
    for (double& part : move) part /= stiffness;
    return cost;
  }

  const Placer& placer_;
  Index n_axes_;
  double freedom_;
  Point at_, trial_, move_, trial_move_, push_;
  std::span<const Index> neighbors_;
  const float* probabilities_ = nullptr;
  simd::MapBox box_ = {};
  std::span<const std::int32_t> cells_;
  MapTree::Scratch scratch_;
};

Placer::Placer(Job& job, Matrix<const float> map)
    : n_points_(map.rows), n_axes_(map.cols), map_(map.data, map.row(map.rows)) {
  require(n_points_ >= 1 && n_points_ <= kMostPoints && n_axes_ >= 1, "the map has a wrong shape");
  require(std::ranges::all_of(map_, [](float x) { return std::abs(x) < kFarthestCoordinate; }),
          "the map holds missing or huge values");
  if (n_axes_ > 3) return;
  const Index stride = tree_stride(n_axes_);
  std::vector<float> points(n_points_ * stride);
  for (Index i = 0; i < n_points_; ++i) std::copy_n(map.row(i), n_axes_, &points[i * stride]);
  const std::vector<std::int32_t> order = compact_order(job, points.data(), n_points_, n_axes_);
  for (Index i = 0; i < n_points_; ++i)
    std::copy_n(map.row(order[i]), n_axes_, &points[i * stride]);
  tree_.emplace(n_points_, n_axes_, kAngle).fit(job, points.data());
}

void Placer::place(Job& job, Matrix<const Index> neighbors, const float* probabilities,
                   float* out) const {
  const Index k = neighbors.cols;
  require(k >= 1 && std::all_of(neighbors.data, neighbors.row(neighbors.rows),
                                [&](Index i) { return 0 <= i && i < n_points_; }),
          "a neighbour is not on the map");
  const double cycles = 30.0 * k * k + (tree_ ? 4e4 : 500.0 * n_points_);
  job.for_ranges(neighbors.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    Walker walker(*this);
    for (Index i = begin; i < end; ++i) {
      walker.place({neighbors.row(i), std::size_t(k)}, probabilities + i * k, out + i * n_axes_);
    }
  });
}

}  // namespace brisk::manifold

// The two-loop recursion runs on inner products, so that an iteration reads the history twice and
// in parallel. With many classes and words, that is most of the time of a fit.
#include "linear/lbfgs.hpp"

#include <limits>
#include <optional>
#include <vector>

#include "linear/line_search.hpp"
#include "runtime/buffer.hpp"
#include "simd/product.hpp"

namespace brisk::linear {
namespace {

constexpr Index kMostPairs = 10, kMostRows = 1 + 2 * kMostPairs;
// A task's share of each vector; several such pieces stay in the cache together. Orders sums.
constexpr Index kPiece = 1024;

class Minimizer {
 public:
  Minimizer(Job& job, const Objective& objective, const double* start, Index size, Index most_pairs)
      : job_(job),
        most_pairs_(most_pairs),
        objective_(objective),
        length_(round_up(size + simd::kSparsePadding, simd::kSparsePadding)),
        point_(length_, 0),
        trial_(length_, 0),
        trial_gradient_(length_, 0),
        direction_(length_),
        history_((1 + 2 * most_pairs) * length_),
        found_(ceil_div(length_, kPiece)) {
    std::copy_n(start, size, trial_.data());
    trial_value_ = objective_(trial_.data(), trial_gradient_.data());
    move_to_trial(std::nullopt);
  }

  const double* point() const { return point_.data(); }

  Minimum run(const Stopping& stopping) {
    Index iterations = 0;
    const auto end = [&](Ending ending) {
      return Minimum{value_, steepest_slope(), iterations, ending};
    };
    if (is_flat(stopping)) return end(Ending::flat);
    while (true) {
      const Probe start{0, value_, choose_direction()};
      const double first_step =
          iterations ? 1 : std::min(1 / std::sqrt(-start.slope), LineSearch::kLongestStep);
      const std::optional<Probe> last = search(start, first_step, stopping.most_probes);
      if (!last) {
        if (n_pairs_ == 0) return end(Ending::failed_search);
        n_pairs_ = 0;
        continue;
      }
      const double curvature = (last->slope - start.slope) * last->step;
      const bool is_curved =
          curvature > std::numeric_limits<double>::epsilon() * -start.slope * last->step;
      move_to_trial(is_curved ? std::optional(Pair{last->step, curvature}) : std::nullopt);
      job_.advance(1);
      if (++iterations >= stopping.most_iterations) return end(Ending::out_of_iterations);
      if (evaluations_ > stopping.most_evaluations) return end(Ending::out_of_evaluations);
      if (is_flat(stopping)) return end(Ending::flat);
      const double unit = std::max({std::abs(start.value), std::abs(value_), 1.0});
      if (start.value - value_ <= stopping.value_tolerance * unit) return end(Ending::no_gain);
    }
  }

 private:
  struct Pair {
    double step, curvature;
  };

  // Inner products of the gradient, and of its latest change, with the rows of the history.
  struct Products {
    double gradient[kMostRows], change[kMostRows];
  };

  // The history's first row is the gradient; then come pairs of a step and the gradient's change.
  Index step_row(Index pair) const { return 1 + 2 * (pair % most_pairs_); }
  Index change_row(Index pair) const { return step_row(pair) + 1; }
  Index n_rows() const { return 1 + 2 * std::min(n_pairs_, most_pairs_); }
  double* row(Index i) { return &history_[i * length_]; }

  template <class Body>
  void for_pieces(Index vectors, Body body) {
    job_.for_ranges(length_, kPiece, vectors, [&](Index begin, Index end, int) {
      body(begin, end - begin, found_[begin / kPiece]);
    });
  }

  // Sums one number from each piece.
  template <class Body>
  double sum_of_pieces(Index vectors, Body body) {
    for_pieces(vectors,
               [&](Index at, Index count, Products& own) { own.gradient[0] = body(at, count); });
    double total = 0;
    for (const Products& own : found_) total += own.gradient[0];
    return total;
  }

  bool is_flat(const Stopping& stopping) {
    return std::all_of(row(0), row(1),
                       [&](double x) { return std::abs(x) <= stopping.gradient_tolerance; });
  }

  double steepest_slope() {
    const double largest = simd::kernels().largest_magnitude(row(0), true, length_);
    return std::isnan(largest) ? std::numeric_limits<double>::infinity() : largest;
  }

  void move_to_trial(std::optional<Pair> pair) {
    std::swap(point_, trial_);
    value_ = trial_value_;
    const Index newest = pair ? change_row(n_pairs_++) : 0;
    const auto dots = simd::dense_kernels<double>().dots;
    for_pieces(n_rows() + 4, [&](Index at, Index count, Products& own) {
      double* gradient = row(0) + at;
      const double *next = &trial_gradient_[at], *direction = &direction_[at];
      if (pair) {
        double *step = row(newest - 1) + at, *change = row(newest) + at;
        const double length = pair->step;
        for (Index i = 0; i < count; ++i) step[i] = length * direction[i];
        for (Index i = 0; i < count; ++i) change[i] = next[i] - gradient[i];
      }
      std::copy_n(next, count, gradient);
      double both[2 * kMostRows] = {};
      dots({gradient, newest * length_, 2, gradient, length_, n_rows(), count}, both, kMostRows);
      std::copy_n(both, kMostRows, own.gradient);
      std::copy_n(both + kMostRows, kMostRows, own.change);
    });
    for (Index i = 0; i < n_rows(); ++i) {
      double with_gradient = 0, with_change = 0;
      for (const Products& own : found_) {
        with_gradient += own.gradient[i], with_change += own.change[i];
      }
      products_[0][i] = with_gradient;
      if (pair) products_[newest][i] = products_[i][newest] = with_change;
    }
    if (!pair) return;
    products_[0][newest] = products_[newest][0];
    products_[newest][newest - 1] = products_[newest - 1][newest] = pair->curvature;
  }

  // Returns the slope along the new direction.
  double choose_direction() {
    double shares[kMostRows] = {-1};  // of each row of the history in the direction
    const auto along = [&](Index i) {
      double total = shares[0] * products_[0][i];
      for (Index j = 1; j < n_rows(); ++j) {
        if (shares[j] != 0) total += shares[j] * products_[i][j];
      }
      return total;
    };
    const auto curvature = [&](Index pair) { return products_[step_row(pair)][change_row(pair)]; };
    const Index oldest = std::max<Index>(n_pairs_ - most_pairs_, 0);
    double taken[kMostRows];
    for (Index pair = n_pairs_ - 1; pair >= oldest; --pair) {
      taken[step_row(pair)] = along(step_row(pair)) / curvature(pair);
      shares[change_row(pair)] = -taken[step_row(pair)];
    }
    if (n_pairs_ > 0) {
      const Index newest = change_row(n_pairs_ - 1);
      for (double& share : shares) share *= curvature(n_pairs_ - 1) / products_[newest][newest];
    }
    for (Index pair = oldest; pair < n_pairs_; ++pair) {
      shares[step_row(pair)] = taken[step_row(pair)] - along(change_row(pair)) / curvature(pair);
    }
    return sum_of_pieces(n_rows(), [&](Index at, Index count) {
      const auto& kernels = simd::dense_kernels<double>();
      kernels.multiply({shares, 0, 1, row(0) + at, length_, kernels.panel_cols, 1, count, n_rows()},
                       false, &direction_[at], 0);
      return simd::dot(&direction_[at], row(0) + at, count);
    });
  }

  // Leaves the accepted point in `trial_`.
  std::optional<Probe> search(Probe start, double first_step, Index most_probes) {
    if (!(start.slope < 0)) return std::nullopt;
    LineSearch line(start, first_step);
    for (Index probes = 0; probes < most_probes; ++probes, job_.checkpoint()) {
      const double step = line.step();
      for_pieces(3, [&, step](Index at, Index count, Products&) {
        for (Index i = at; i < at + count; ++i) trial_[i] = point_[i] + step * direction_[i];
      });
      trial_value_ = objective_(trial_.data(), trial_gradient_.data());
      ++evaluations_;
      const Probe probe{step, trial_value_, sum_of_pieces(2, [&](Index at, Index count) {
                          return simd::dot(&direction_[at], &trial_gradient_[at], count);
                        })};
      if (!std::isfinite(probe.value + probe.slope)) break;
      if (line.accepts(probe)) return probe;
    }
    return std::nullopt;
  }

  Job& job_;
  Index most_pairs_;
  const Objective& objective_;
  Index length_;
  Buffer<double> point_, trial_, trial_gradient_, direction_, history_;
  std::vector<Products> found_;
  double products_[kMostRows][kMostRows] = {};
  double value_ = 0, trial_value_ = 0;
  Index n_pairs_ = 0, evaluations_ = 1;
};

}  // namespace

Minimum minimize(Job& job, const Objective& objective, const Stopping& stopping, double* point,
                 Index size) {
  Minimizer minimizer(job, objective, point, size,
                      std::clamp<Index>(stopping.most_pairs, 1, kMostPairs));
  const Minimum minimum = minimizer.run(stopping);
  std::copy_n(minimizer.point(), size, point);
  return minimum;
}

}  // namespace brisk::linear

#include "linear/l1/path.hpp"

#include <limits>

#include "linear/l1/minimiser.hpp"
#include "linear/l1/working_set.hpp"

namespace brisk::linear::l1 {
namespace {

// A round shrinks the violation by the first factor while violators are left out of its working
// set. Otherwise it aims at a gap of the second share of what is allowed, but for the last factor.
constexpr double kRoughGain = 0.05, kMargin = 0.3, kMostGain = 3e-3;
// Up to about a millisecond, zeros and digits beyond the tolerance are worth having.
constexpr double kCyclesForExactness = 3e6;

class Path {
 public:
  Path(Job& job, Squares& squares, const PathPlan& plan)
      : job_(job),
        squares_(squares),
        plan_(plan),
        cols_(std::ssize(plan.scale)),
        w_(plan.start, plan.start + cols_),
        pulls_(cols_),
        l1_(cols_),
        l2_(cols_),
        penalty_{l1_.data(), l2_.data(), plan.is_positive},
        minimiser_(job, squares, penalty_, w_.data(), kCyclesForExactness) {
    std::vector<Index> used;
    for (Index j = 0; j < cols_; ++j) {
      l2_[j] = plan.l2 * plan.scale[j] * plan.scale[j];
      if (w_[j] != 0) used.push_back(j);
    }
    squares.load(job, used);
    survey(used);
  }

  const Solution& solve(double l1) {
    for (Index j = 0; j < cols_; ++j) l1_[j] = l1 * plan_.scale[j];
    measure_gap();
    double goal = INFINITY;
    for (found_.rounds = 1;; ++found_.rounds) {
      const WorkingSet set(penalty_, pulls_, w_.data(), squares_.rows(),
                           plan_.most_rounds - found_.rounds + 1);
      if (set.violation == 0) {
        found_.is_proven = is_proven(), found_.is_stuck = true;
        return found_;
      }
      double floor = plan_.size;
      for (const double value : found_.values) floor += std::abs(value);
      floor *= 10 * std::numeric_limits<double>::epsilon();
      const double needed = kMargin * plan_.tolerance * found_.objective / found_.gap;
      const bool is_growing = set.n_left_out > 0 && set.violation > floor;
      const double least = is_growing ? kRoughGain : set.n_violators > 0 ? kMostGain : 0;
      const double gain = needed < kMargin ? std::max(needed, least) : kMargin;
      goal = std::min(gain * set.violation, is_growing ? INFINITY : kMargin * goal);

      const double previous = found_.objective;
      squares_.load(job_, set.members);
      const bool is_settled = minimiser_.run(set.members, std::max(goal, floor));
      survey(set.members), measure_gap();
      found_.is_proven = is_proven();
      found_.is_stuck = is_settled && goal <= floor && found_.objective >= previous * (1 - 1e-12);
      if (found_.is_proven || found_.is_stuck || found_.rounds >= plan_.most_rounds) return found_;
    }
  }

 private:
  bool is_proven() const { return found_.gap <= plan_.tolerance * found_.objective; }

  void survey(Picks working) {
    found_.support.clear(), found_.values.clear();
    for (const Index j : working) {
      if (w_[j] != 0) found_.support.push_back(j), found_.values.push_back(w_[j]);
    }
    fit_ = squares_.survey(job_, found_.support, found_.values.data(), pulls_.data());
  }

  void measure_gap() {
    double l1_cost = 0, l2_cost = 0, along = 0;
    for (const Index j : found_.support) {
      l1_cost += l1_[j] * std::abs(w_[j]), l2_cost += l2_[j] * w_[j] * w_[j];
      along += w_[j] * pulls_[j];
    }
    // One dual point is the residuals, shrunk until no column's pull exceeds its penalty.
    double shrink = 1;
    for (Index j = 0; j < cols_; ++j) {
      const double pull = pulls_[j] - l2_[j] * w_[j];
      if (penalty_.excess(j, pull) > 0) shrink = std::min(shrink, l1_[j] / std::abs(pull));
    }
    double gap =
        (1 - shrink) * (1 - shrink) * (fit_ + l2_cost) / 2 + l1_cost - shrink * (along - l2_cost);
    // With an L2 penalty the residuals themselves are another, which serves even if l1 is 0.
    if (plan_.l2 > 0) {
      double conjugate = 0;
      for (Index j = 0; j < cols_; ++j) {
        const double excess = penalty_.excess(j, pulls_[j]);
        if (excess > 0) conjugate += excess * excess / l2_[j];
      }
      gap = std::min(gap, l1_cost + (l2_cost + conjugate) / 2 - along);
    }
    found_.gap = std::max(gap, 0.0), found_.objective = (fit_ + l2_cost) / 2 + l1_cost;
  }

  Job& job_;
  Squares& squares_;
  const PathPlan& plan_;
  Index cols_;
  std::vector<double> w_, pulls_, l1_, l2_;
  Penalty penalty_;
  Minimiser minimiser_;
  double fit_ = 0;  // the sum of squared errors
  Solution found_{};
};

}  // namespace

std::vector<Solution> follow_path(Job& job, Squares& squares, const PathPlan& plan) {
  Path path(job, squares, plan);
  std::vector<Solution> solutions;
  for (const double l1 : plan.l1s) {
    solutions.push_back(path.solve(l1));
    job.advance(1), job.checkpoint();
  }
  return solutions;
}

}  // namespace brisk::linear::l1

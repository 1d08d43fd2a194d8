// Moré and Thuente, "Line search algorithms with guaranteed sufficient decrease" (1994), with the
// constants of L-BFGS-B.
#pragma once

#include <algorithm>
#include <cmath>

namespace brisk::linear {

// The objective and its derivative at some distance along a line.
struct Probe {
  double step, value, slope;

  Probe tilted(double by) const { return {step, value - step * by, slope - by}; }
};

class LineSearch {
 public:
  static constexpr double kLongestStep = 1e10;

  LineSearch(Probe start, double first_step)
      : start_(start), best_(start), other_(start), step_(first_step), high_(5 * first_step) {}

  // Where to probe next.
  double step() const { return step_; }

  // Whether to stop at this probe, since it is good or no better one can be found.
  bool accepts(Probe trial) {
    const double least_slope = kDecrease * start_.slope;
    const bool has_decreased = trial.value <= start_.value + trial.step * least_slope;
    if (has_decreased && std::abs(trial.slope) <= -kFlatness * start_.slope) return true;
    const bool wants_more = has_decreased && trial.slope <= least_slope;
    if (trial.step == kLongestStep && wants_more) return true;
    if ((trial.step == 0 && !wants_more) || is_stuck(trial.step)) return true;

    has_turned_ |= has_decreased && trial.slope >= 0;
    const bool must_tilt = !has_turned_ && !has_decreased && trial.value <= best_.value;
    const double tilt = must_tilt ? least_slope : 0;
    const Probe best = best_.tilted(tilt), last = trial.tilted(tilt);
    const bool is_worse = last.value > best.value;
    const bool has_crossed = last.slope * std::copysign(1, best.slope) < 0;
    step_ = interpolate(best, other_.tilted(tilt), last, is_worse, has_crossed);
    is_bracketed_ |= is_worse || has_crossed;
    if (is_worse) {
      other_ = trial;
    } else {
      if (has_crossed) other_ = best_;
      best_ = trial;
    }
    safeguard();
    return false;
  }

 private:
  static constexpr double kDecrease = 1e-3, kFlatness = 0.9, kNarrowest = 0.1, kShrink = 0.66;

  struct Cubic {
    double share;  // of the way from the first probe to the second, at which its minimum lies
    bool has_minimum;
  };

  static Cubic cubic(Probe a, Probe b) {
    const double bend = 3 * (a.value - b.value) / (b.step - a.step) + a.slope + b.slope;
    const double unit = std::max({std::abs(bend), std::abs(a.slope), std::abs(b.slope)});
    const double square = (bend / unit) * (bend / unit) - (a.slope / unit) * (b.slope / unit);
    const double root = std::copysign(unit * std::sqrt(std::max(0.0, square)), b.step - a.step);
    return {(root - a.slope + bend) / (root - a.slope + root + b.slope), root != 0};
  }

  static double between(Probe a, Probe b, double share) {
    return a.step + share * (b.step - a.step);
  }

  // The paper's four cases.
  double interpolate(Probe best, Probe other, Probe last, bool is_worse, bool has_crossed) const {
    if (is_worse) {
      const double chord = (last.value - best.value) / (last.step - best.step);
      const double third = cubic(best, last).share, second = best.slope / (best.slope - chord) / 2;
      return between(best, last, std::abs(third) < std::abs(second) ? third : (third + second) / 2);
    }
    const Cubic fit = cubic(last, best);
    const double secant = between(last, best, last.slope / (last.slope - best.slope));
    const auto reach = [&](double step) { return std::abs(step - last.step); };
    double third = between(last, best, fit.share);
    if (has_crossed) return reach(third) > reach(secant) ? third : secant;
    const bool goes_on = last.step > best.step;
    const double limit = goes_on ? high_ : low_;
    if (!(std::abs(last.slope) < std::abs(best.slope))) {
      return is_bracketed_ ? between(last, other, cubic(last, other).share) : limit;
    }
    if (!(fit.share < 0 && fit.has_minimum)) third = limit;
    if (!is_bracketed_) {
      return std::max(low_, std::min(high_, reach(third) > reach(secant) ? third : secant));
    }
    const double nearer = reach(third) < reach(secant) ? third : secant;
    const double farthest = between(last, other, kShrink);
    return goes_on ? std::min(farthest, nearer) : std::max(farthest, nearer);
  }

  void safeguard() {
    if (is_bracketed_) {
      const double width = std::abs(other_.step - best_.step);
      if (width >= kShrink * earlier_width_) step_ = between(best_, other_, 0.5);
      earlier_width_ = width_, width_ = width;
      low_ = std::min(best_.step, other_.step), high_ = std::max(best_.step, other_.step);
    } else {
      low_ = step_ + 1.1 * (step_ - best_.step), high_ = step_ + 4 * (step_ - best_.step);
    }
    step_ = std::min(kLongestStep, std::max(0.0, step_));
    if (is_stuck(step_)) step_ = best_.step;
  }

  bool is_stuck(double step) const {
    return is_bracketed_ && (step <= low_ || step >= high_ || high_ - low_ <= kNarrowest * high_);
  }

  Probe start_, best_, other_;
  double step_, low_ = 0, high_;
  double width_ = kLongestStep, earlier_width_ = 2 * kLongestStep;
  bool is_bracketed_ = false, has_turned_ = false;
};

}  // namespace brisk::linear

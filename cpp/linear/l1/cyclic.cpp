#include "linear/l1/cyclic.hpp"

#include <numeric>
#include <vector>

#include "linear/l1/vectors.hpp"

namespace brisk::linear::l1 {
namespace {

// The squared distance is taken to be larger by this share of y's, which covers its rounding.
constexpr double kRounding = 1e-13;

class Cyclic {
 public:
  Cyclic(Job& job, const CyclicPlan& plan, double* coefficients)
      : job_(job),
        plan_(plan),
        w_(coefficients),
        rows_(plan.columns.cols),
        all_(plan.columns.rows),
        residuals_(plan.y, plan.y + rows_),
        lengths_(all_.size()),
        old_pulls_(all_.size()),
        total_(inner(plan.y, plan.y, rows_)) {
    std::iota(all_.begin(), all_.end(), 0);
    for (const Index j : all_) {
      lengths_[j] = std::sqrt(plan.squares[j]);
      if (w_[j] != 0) subtract(j, w_[j]);
    }
    renew();
  }

  CyclicEnd run() {
    const double allowed = plan_.tolerance * total_;
    if (measure_gap(); gap_ <= allowed) return {gap_, allowed, 0};
    for (const Index j : all_) {
      if (plan_.squares[j] > 0) {
        active_.push_back(j);
      } else {
        w_[j] = 0;
      }
    }
    screen();
    Index count = 0;
    while (count < plan_.most_sweeps) {
      const bool is_calm = sweep();
      if (++count < plan_.most_sweeps && !is_calm) continue;
      if (measure_gap(); gap_ <= allowed) break;
      screen();
    }
    return {gap_, allowed, count};
  }

 private:
  simd::PickedRows picked(Index first, Index count) const {
    return {
        plan_.columns.data, plan_.columns.is_double, rows_, rows_, nullptr, &all_[first], count};
  }

  double pull(Index j) {
    if ((unchecked_ += rows_) > tuning::kCyclesPerCheckpoint) job_.checkpoint(), unchecked_ = 0;
    double product;
    kernels_.multiply(picked(j, 1), residuals_.data(), &product);
    n_idle_ += w_[j] == 0;
    return product;
  }

  void subtract(Index j, double factor) {
    factor = -factor;
    kernels_.combine(picked(j, 1), &factor, residuals_.data());
  }

  void set(Index j, double value, double pull_before) {
    const double change = value - w_[j];
    subtract(j, change), w_[j] = value;
    set_distance(squared_distance_ +
                 change * (change * plan_.squares[j] - 2 * (pull_before - old_pulls_[j])));
  }

  void set_distance(double square) {
    squared_distance_ = square, distance_ = std::sqrt(std::abs(square) + kRounding * total_);
  }

  double drift(Index j) const { return lengths_[j] * distance_; }
  double size_of(double pull) const { return plan_.is_positive ? pull : std::abs(pull); }
  bool stays_zero(Index j) const {
    return w_[j] == 0 && size_of(old_pulls_[j]) + drift(j) < plan_.l1;
  }

  void renew() {
    const double cycles = 0.5 * rows_;
    const Index step = round_up(items_per_task(2 * cycles), 4);
    job_.for_ranges(std::ssize(all_), step, cycles, [&](Index begin, Index end, int) {
      kernels_.multiply(picked(begin, end - begin), residuals_.data(), &old_pulls_[begin]);
    });
    old_residuals_ = residuals_, n_idle_ = 0;
    set_distance(0);
  }

  // Whether no coefficient moved by much beside the largest.
  bool sweep() {
    // The bounds are renewed once reading zeros has cost as much as that, and less and less often
    // while it does not help.
    const bool renews = n_idle_ > patience_ * std::ssize(all_);
    if (renews) renew();
    double square = 0, largest = 0, largest_change = 0;
    for (Index i = 0; i < rows_; ++i) {
      square += (residuals_[i] - old_residuals_[i]) * (residuals_[i] - old_residuals_[i]);
    }
    set_distance(square);
    for (const Index j : active_) {
      if (stays_zero(j)) continue;
      const double found = pull(j), whole = found + w_[j] * plan_.squares[j];
      const double excess = size_of(whole) - plan_.l1;
      const double best =
          excess > 0 ? std::copysign(excess, whole) / (plan_.squares[j] + plan_.l2) : 0;
      largest = std::max(largest, std::abs(best));
      largest_change = std::max(largest_change, std::abs(best - w_[j]));
      if (best != w_[j]) set(j, best, found);
    }
    if (renews) patience_ = 2 * n_idle_ > std::ssize(active_) ? std::min(2 * patience_, 16.0) : 1;
    return largest == 0 || largest_change / largest <= plan_.tolerance;
  }

  void measure_gap() {
    double sizes = 0, squares = 0;
    steepest_ = plan_.l1;
    known_.assign(all_.size(), NAN);
    for (const Index j : all_) {
      if (stays_zero(j)) continue;
      sizes += std::abs(w_[j]), squares += w_[j] * w_[j];
      known_[j] = pull(j) - plan_.l2 * w_[j];
      steepest_ = std::max(steepest_, size_of(known_[j]));
    }
    const double fit = inner(residuals_.data(), residuals_.data(), rows_) + plan_.l2 * squares;
    const double shrink = plan_.l1 / steepest_;
    gap_ = (1 + shrink * shrink) * fit / 2 + plan_.l1 * sizes -
           shrink * inner(residuals_.data(), plan_.y, rows_);
  }

  // Drops the columns that the gap proves to be zero at the optimum.
  void screen() {
    const double radius = std::sqrt(2 * gap_) / plan_.l1;
    std::vector<Index> dropped;
    std::erase_if(active_, [&](Index j) {
      const double least = steepest_ * (1 - radius * std::sqrt(plan_.squares[j] + plan_.l2));
      double found = known_[j];
      if (std::isnan(found)) {
        found = std::abs(std::abs(old_pulls_[j]) - least) > drift(j) ? old_pulls_[j] : pull(j);
      }
      if (std::abs(found) >= least) return false;
      if (w_[j] != 0) dropped.push_back(j);
      return true;
    });
    for (const Index j : dropped) set(j, 0, pull(j));
  }

  Job& job_;
  const simd::MarginKernels& kernels_ = *simd::kernels().margins;
  const CyclicPlan& plan_;
  double* w_;
  Index rows_;
  std::vector<Index> all_, active_;
  std::vector<double> residuals_, old_residuals_, lengths_, old_pulls_;
  std::vector<double> known_;  // the pulls that the gap needed, less the L2 penalty's; else NaN
  double total_, squared_distance_ = 0, distance_ = 0, gap_ = 0, steepest_ = 0, patience_ = 1;
  Index n_idle_ = 0, unchecked_ = 0;
};

}  // namespace

CyclicEnd descend_cyclically(Job& job, const CyclicPlan& plan, double* coefficients) {
  return Cyclic(job, plan, coefficients).run();
}

}  // namespace brisk::linear::l1

#include "svm/solver.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace brisk::svm {
namespace {

// With this many rows for each member, the working set's square is a small part of a round's work.
constexpr Index kRowsPerMember = 16;
// Dear values need larger sets, since each round lays out all their long rows.
constexpr Index kSmallestSet = 112, kSmallestDearSet = 208;
constexpr Index kLargestFirstSet = 448, kLargestSet = 1792;
// The set doubles whenever the rows in use have each moved this many more times.
constexpr Index kMovesBeforeGrowing = 4;
// So few rows are one working set.
constexpr Index kFewRows = 200;
// Setting fewer rows aside does not pay for the bookkeeping.
constexpr double kLeastShrinkage = 0.2;
// With fewer rows, most values would be computed again to verify the rough ones.
constexpr Index kRowsWorthRoughValues = 500;
// A sample of this size is enough for a progress bar.
constexpr Index kRowsForProgress = 2000;

}  // namespace

Solver::Solver(Job& job, const TrainingRows& rows, const Limits& limits, int rivals)
    : job_(job),
      rows_(rows),
      limits_(limits),
      is_dear_(rows.kernel.is_dear(rows.X)),
      cache_bytes_(is_dear_ ? limits.cache_bytes / rivals : 0),
      matrix_(job, rows),
      cache_(job, matrix_),
      set_(job),
      survey_(job),
      error_(rows.X.cols) {
  job.expect_short_loops();
}

void Solver::start(const Problem& problem) {
  problem_ = &problem;
  const Index count = std::ssize(problem.ids);
  all_.epsilon = problem.epsilon;
  all_.reset(count);
  all_.lows = problem.lows, all_.highs = problem.highs;
  for (Index i = 0; i < count; ++i) all_.set(i, problem.start.empty() ? 0 : problem.start[i]);
  aside_.clear(), members_.clear();
  has_moved_.assign(count, false);
  moves_ = movers_ = moves_at_this_size_ = progress_ = 0;
  first_gap_ = peak_term_ = 0;
  set_size_ = std::clamp(count / kRowsPerMember, is_dear_ ? kSmallestDearSet : kSmallestSet,
                         kLargestFirstSet);
  if (count <= kFewRows) set_size_ = count;
  least_size_ = kInfinity;
  for (const Index id : problem.ids) least_size_ = std::min(least_size_, rows_.sizes[id]);
  set_.start(), survey_.start(count);
  restore();
  matrix_.set_rough(rows_.allows_rough && count >= kRowsWorthRoughValues &&
                    std::max(std::ranges::max(all_.highs), -std::ranges::min(all_.lows)) <
                        kLargestRoughWeight);
  is_rough_.assign(count, matrix_.is_rough());
  error_ = RoughError(rows_.X.cols), squared_changes_ = 0;
  for (Index i = 0; i < count; ++i) error_.add_source(all_.values[i], rows_.terms[problem.ids[i]]);
  // The residuals of a start that is not zero are half of the work, and so of the progress.
  const Index parts =
      problem.start.empty() ? 1 : std::clamp<Index>(count / 2000, 1, kProgressPerProblem / 2);
  for (Index part = 0; part < parts; ++part) {
    const Index begin = count * part / parts, end = count * (part + 1) / parts;
    recompute_residuals(Places(active_).subspan(begin, end - begin));
    job_.advance(1), ++progress_;
  }
}

void Solver::recompute_residuals(Places places) {
  for (const Index i : places)
    all_.residuals[i] = problem_->targets[i], is_rough_[i] = matrix_.is_rough();
  std::vector<Index> support;
  std::vector<double> weights;
  for (Index i = 0; i < all_.size(); ++i) {
    if (all_.values[i] != 0) support.push_back(i), weights.push_back(all_.values[i]);
  }
  subtract(support, weights, places);
}

// Ends the use of rough values. Returns whether no residual was in doubt.
bool Solver::verify() {
  const bool was_rough = matrix_.is_rough();
  matrix_.set_rough(false);
  if (was_rough) cache_.start(problem_->ids, cache_bytes_);
  const auto [low, high] = std::minmax(top_, bottom_);
  std::vector<Index> doubtful;
  for (Index i = 0; i < all_.size(); ++i) {
    if (!is_rough_[i]) continue;
    const double error = error_.for_target(rows_.terms[problem_->ids[i]]);
    if (all_.rise(i) + error >= low || all_.fall(i) - error <= high) doubtful.push_back(i);
  }
  if (!doubtful.empty()) recompute_residuals(doubtful);
  return doubtful.empty() && !was_rough;
}

void Solver::subtract(Places sources, const std::vector<double>& weights, Places targets) {
  const auto ids_of = [&](Places places) {
    std::vector<Index> ids;
    for (const Index place : places) ids.push_back(problem_->ids[place]);
    return ids;
  };
  sums_.assign(targets.size() + simd::kSlopePadding, 0);
  matrix_.add(ids_of(sources), weights.data(), ids_of(targets), sums_.data());
  for (Index i = 0; i < std::ssize(targets); ++i) all_.residuals[targets[i]] -= sums_[i];
}

void Solver::survey() {
  survey_.take(all_, active_, set_size_);
  top_ = survey_.top(), bottom_ = survey_.bottom();
}

void Solver::shrink() {
  const Index count = std::ssize(active_);
  if (!limits_.may_shrink || count <= set_size_) return;
  // While all rows in use fit the cache, they are cheap to apply and dear to catch up with.
  const bool is_all_cached = 2.0 * sizeof(double) * movers_ * count < limits_.cache_bytes;
  if (is_dear_ && aside_.empty() && is_all_cached && moves_ < rows_.cycles * movers_ / 2) return;
  if (survey_.count_idle() < kLeastShrinkage * count) return;
  Aside& aside = aside_.emplace_back();
  for (Index at = 0; at < count; ++at) {
    (survey_.is_idle(at) ? aside.places : aside.watched).push_back(active_[at]);
  }
  for (const Index i : aside.watched) aside.values.push_back(all_.values[i]);
  active_ = aside.watched;
  cache_.narrow(active_);
  survey();
}

void Solver::restore() {
  for (const Aside& aside : aside_) {
    std::vector<Index> moved;
    std::vector<double> changes;
    for (Index k = 0; k < std::ssize(aside.watched); ++k) {
      const double change = all_.values[aside.watched[k]] - aside.values[k];
      if (change != 0) moved.push_back(aside.watched[k]), changes.push_back(change);
    }
    subtract(moved, changes, aside.places);
  }
  aside_.clear();
  active_.resize(all_.size());
  std::iota(active_.begin(), active_.end(), 0);
  cache_.start(problem_->ids, cache_bytes_);
  values_since_restoring_ = 0;
}

// Precision is wasted on the active rows if others have come to matter. So those are looked at
// whenever that costs little beside the work since the last time.
bool Solver::is_time_to_look_back() const {
  const double count = active_.size(), total = all_.size();
  return values_since_restoring_ > 20 * (count * (total - count) + total * set_size_);
}

// One round, of which the residuals learn in the next survey. Returns its steps, or 0 if nothing
// moved.
Index Solver::improve(double tolerance, Index most_steps) {
  // Later rounds undo part of this one's work, so it leaves more of the gap, the more rows its
  // changes must be passed on to.
  const double share = std::min(0.15 + 0.01 * active_.size() / members_.size(), 0.5);
  const bool has_all = members_.size() == active_.size();
  const double aim = has_all ? tolerance : std::max(tolerance / 2, share * (top_ - bottom_));
  const Index steps = set_.solve(aim, most_steps);
  std::vector<Index> moved;
  std::vector<double> changes;
  moved.reserve(members_.size()), changes.reserve(members_.size());
  // The branches below would make these misses of the cache wait for each other.
  for (const Index i : members_) {
    const Index id = problem_->ids[i];
    for (const double* cell : {&all_.values[i], &all_.lows[i], &all_.highs[i]})
      __builtin_prefetch(cell);
    __builtin_prefetch(&rows_.sizes[id]), __builtin_prefetch(&rows_.terms[id]);
  }
  for (Index k = 0; k < std::ssize(members_); ++k) {
    const Index i = members_[k];
    if (set_.value(k) == all_.values[i]) continue;
    moved.push_back(i), changes.push_back(set_.value(k) - all_.values[i]);
    peak_term_ = std::max(peak_term_, term_of(i));
    all_.set(i, set_.value(k));
    if (matrix_.is_rough()) {
      error_.add_source(changes.back(), rows_.terms[problem_->ids[i]]);
      squared_changes_ += changes.back() * changes.back();
    }
    movers_ += !std::exchange(has_moved_[i], true);
  }
  const Index count = std::ssize(active_);
  cache_.add(moved, changes.data(), survey_.pending());
  moves_ += std::ssize(moved), moves_at_this_size_ += std::ssize(moved);
  values_since_restoring_ += 1.0 * count * (moved.size() + members_.size() / 4);

  // If the same rows move again and again, more of them must be solved for together.
  const double larger_bytes = 4.0 * sizeof(double) * set_size_ * set_size_;
  const bool has_room =
      set_size_ < kLargestSet && larger_bytes <= std::max(limits_.cache_bytes / 4, 4e6);
  if (has_room && moves_at_this_size_ > kMovesBeforeGrowing * movers_) {
    set_size_ = std::min(2 * set_size_, kLargestSet), moves_at_this_size_ = 0;
  }
  return moved.empty() ? 0 : steps;
}

// Most time goes by before the gap narrows, while the rows' distances from the middle dwindle.
void Solver::report_progress() {
  const double middle = (top_ + bottom_) / 2, gap = top_ - bottom_;
  double distance = 0;
  const Index count = std::ssize(active_), step = ceil_div(count, kRowsForProgress);
  for (Index at = 0; at < count; at += step)
    distance += step * std::max({survey_.rise(at) - middle, middle - survey_.fall(at), 0.0});
  if (first_gap_ == 0) first_gap_ = gap, first_distance_ = distance;
  const double narrowed = std::log(first_gap_ / gap) / std::log(first_gap_ / limits_.tolerance);
  const double share = 0.8 * (1 - distance / first_distance_) + 0.2 * narrowed;
  if (!(share > 0 && share < 1)) return;
  const Index progress = std::max(progress_, static_cast<Index>(share * kProgressPerProblem));
  job_.advance(progress - std::exchange(progress_, progress));
}

double Solver::intercept() const {
  double sum = 0;
  Index count = 0;
  for (Index i = 0; i < all_.size(); ++i) {
    if (all_.is_free(i)) sum += all_.rise(i), ++count;
  }
  if (count > 0) return sum / count;
  return std::isinf(top_) ? bottom_ : std::isinf(bottom_) ? top_ : (top_ + bottom_) / 2;
}

// The gap to reach. Rough values aim a little lower, so that the exact ones need no further round.
double Solver::goal(double aim, double noise, double slack) const {
  if (!matrix_.is_rough()) return std::max(aim, slack * noise);
  return std::max({0.9 * aim, 1e-4, slack * 1e-6 * std::sqrt(squared_changes_)});
}

// The most that a coefficient adds to the residual of a row of size 1.
double Solver::term_of(Index i) const {
  return all_.values[i] != 0 ? std::abs(all_.values[i]) * rows_.sizes[problem_->ids[i]] : 0;
}

// About the most that rounding changes the residual of a row of size 1, whose sum once held a term
// of this size. Coefficients at their bounds count too: they may be huge, and cancel.
double Solver::rounding(double former_term) const {
  double total = former_term, largest = former_term;
  for (Index i = 0; i < all_.size(); ++i) {
    total += term_of(i), largest = std::max(largest, term_of(i));
  }
  // Errors of either sign add up more slowly than the terms do.
  return kRounding * (total / 8 + 2 * std::sqrt(total) * std::sqrt(largest));
}

double Solver::gap_with(double rounding) const {
  double top = -kInfinity, bottom = kInfinity;
  for (Index i = 0; i < all_.size(); ++i) {
    const double error = rounding * rows_.sizes[problem_->ids[i]];
    top = std::max(top, all_.rise(i) + error), bottom = std::min(bottom, all_.fall(i) - error);
  }
  return top - bottom;
}

Solution Solver::solve(const Problem& problem) {
  start(problem);
  Solution result;
  // Rounding may keep the gap above its resolution, so rounds without a record loosen the goal.
  double resolution = 0, blur = 0, slack = 1, best_gap = kInfinity, aim = limits_.tolerance;
  const double unit = std::ranges::any_of(problem.targets, [](double y) { return y != 0; });
  bool is_stuck = false;
  Index recomputations = 0, moves_when_recomputed = 0;
  for (Index round = 0;; ++round) {
    job_.checkpoint();
    survey();
    const double gap = top_ - bottom_;
    if (std::isnan(gap) || (round > 0 && !set_.is_finite())) {
      result.status = Status::kOverflow;
      break;
    }
    const double noise =
        resolution + 4 * kRounding * (unit + std::min(std::abs(top_), std::abs(bottom_)));
    slack = gap < best_gap ? 1 : std::min(slack * (1 + 0.1 * set_size_ / active_.size()), 1e3);
    best_gap = std::min(best_gap, gap);
    const double tolerance = goal(aim, noise, slack);
    const bool is_out_of_steps = result.steps >= limits_.most_steps;
    const bool is_done = gap < tolerance || is_stuck || is_out_of_steps ||
                         (matrix_.is_rough() && set_.is_badly_conditioned());
    if (is_done || (!aside_.empty() && is_time_to_look_back())) {
      is_stuck = false, best_gap = kInfinity;
      if (!aside_.empty()) {
        restore();
        continue;
      }
      if (!verify()) continue;
      // Each update has left its rounding in the residuals.
      const double drift = std::max(noise * std::sqrt(moves_),
                                    gap_with(std::sqrt(moves_) * rounding(peak_term_)) - gap);
      const bool has_drifted = drift > limits_.tolerance / 100;
      if (has_drifted && moves_ > moves_when_recomputed && recomputations++ < 3) {
        recompute_residuals(active_);
        moves_when_recomputed = moves_, peak_term_ = 0;
        continue;
      }
      result.gap = gap_with(rounding(peak_term_));
      if (result.gap >= limits_.tolerance) {
        // A narrower gap may leave room for the rounding.
        const double room = limits_.tolerance - (result.gap - gap);
        if (gap < aim && room > 0 && aim == limits_.tolerance && !is_out_of_steps) {
          aim = room / 2;
          continue;
        }
        result.status = is_out_of_steps ? Status::kOutOfSteps : Status::kRounded;
      }
      break;
    }
    if (round % 4 == 0) report_progress();
    shrink();
    selection_.renew(job_, members_, set_size_, all_, active_, survey_);
    set_.load(all_, members_, cache_);
    if (!set_.is_finite()) continue;
    const Index steps = improve(tolerance, limits_.most_steps - result.steps);
    result.steps += steps, is_stuck = steps == 0;
    // Steps finer than the residuals' rounding only wander. Finding it takes a pass over all rows.
    if (round % 64 == 63 || steps > all_.size()) blur = least_size_ * rounding(0);
    resolution = std::max(set_.resolution(), blur);
  }
  job_.advance(kProgressPerProblem - progress_);
  result.intercept = intercept();
  result.coefficients = all_.values;
  return result;
}

}  // namespace brisk::svm

#include "svm/working_set.hpp"

#include <cmath>

#include "simd/dispatch.hpp"
#include "svm/pivoting.hpp"

namespace brisk::svm {
namespace {

// A well conditioned set takes two or three steps for each member.
constexpr Index kPatientStepsPerMember = 8, kFewestPatientSteps = 500;
// Each method gets twice the time at each turn. After these, other rows may matter more.
constexpr int kTurns = 5;
constexpr double kCyclesPerStepAndMember = 2.5;

}  // namespace

void WorkingSet::load(const Coefficients& all, Places places, RowCache& cache) {
  count_ = std::ssize(places);
  const Index padded = round_up(count_, simd::kSlopePadding);
  own_.epsilon = all.epsilon;
  own_.reset(padded);
  diagonal_.assign(padded, 0);
  double* kernel = kernel_.ensure(count_ * padded);
  cache.fill_square(places, kernel, padded);
  largest_ = 0;
  for (Index i = 0; i < count_; ++i) {
    const Index place = places[i];
    own_.lows[i] = all.lows[place], own_.highs[i] = all.highs[place];
    own_.residuals[i] = all.residuals[place];
    own_.values[i] = all.values[place];
    diagonal_[i] = row(i)[i];
  }
  // Apart from the loop above, whose misses of the cache then overlap.
  for (Index i = 0; i < count_; ++i) {
    own_.set(i, own_.values[i]);
    std::fill(kernel + i * padded + count_, kernel + (i + 1) * padded, 0);
    largest_ = std::isfinite(diagonal_[i]) ? std::max(largest_, std::abs(diagonal_[i])) : kInfinity;
  }
}

double WorkingSet::resolution() const {
  double reach = 0;
  for (Index i = 0; i < count_; ++i) {
    if (!own_.is_free(i)) continue;
    reach = std::max(reach, std::abs(own_.values[i]) * std::sqrt(std::abs(diagonal_[i])));
  }
  return 4 * kRounding * reach * std::sqrt(largest_);
}

bool WorkingSet::step_in_pairs(double tolerance, Index until) {
  const simd::SvmKernels& loops = *simd::kernels().svm;
  const simd::Slopes slopes{own_.residuals.data(), own_.rises.data(), own_.falls.data(),
                            diagonal_.data(), own_.size()};
  simd::Choice riser = loops.take_step(slopes, 0, row(0), row(0));
  for (; steps_ < until; ++steps_) {
    if (!std::isfinite(riser.value)) return true;
    const Index i = riser.place;
    // Along a flat or concave line, the step goes as far as it can. The floor is the pair's own:
    // an outlier's would shorten the steps of all the others.
    const double least_curvature = std::max(kRounding * std::abs(diagonal_[i]) / 16, 1e-290);
    const auto [least, j] = loops.choose_faller(slopes, riser, row(i), least_curvature);
    const double slope = riser.value - own_.fall(j);
    if (!(riser.value - least >= tolerance && slope > 0)) return true;
    const double curvature = std::max(diagonal_[i] + diagonal_[j] - 2 * row(i)[j], least_curvature);
    const double up = own_.values[i], down = own_.values[j];
    const double ceiling = own_.ceiling(i), floor = own_.floor(j);
    const double step = std::min({slope / curvature, ceiling - up, down - floor});
    own_.set(i, step == ceiling - up ? ceiling : std::min(up + step, ceiling));
    own_.set(j, step == down - floor ? floor : std::max(down - step, floor));
    if (own_.values[i] == up && own_.values[j] == down) return true;
    riser = loops.take_step(slopes, step, row(i), row(j));
    if (steps_ % 4096 == 4095) job_.checkpoint();
  }
  return false;
}

Index WorkingSet::solve(double tolerance, Index most_steps) {
  steps_ = 0;
  Index patience = std::max(kPatientStepsPerMember * count_, kFewestPatientSteps);
  for (int turn = 0; turn < kTurns && steps_ < most_steps; ++turn, patience *= 2) {
    const Index steps = prefers_pivots_ && turn == 0 ? count_ : patience;
    if (step_in_pairs(tolerance, std::min(steps_ + steps, most_steps))) break;
    const double cycles = kCyclesPerStepAndMember * patience * (count_ + 100);
    const Pivots pivots = pivot(job_, own_, {kernel_.data(), count_, own_.size()}, tolerance,
                                prefers_pivots_ ? 8 * cycles : cycles, most_steps - steps_);
    steps_ += pivots.steps;
    prefers_pivots_ = pivots.has_finished;
    tolerance = std::max(tolerance, resolution());
  }
  return steps_;
}

}  // namespace brisk::svm

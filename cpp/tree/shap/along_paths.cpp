// Shares the rows and outputs among threads. The method is in simd/shap_kernels.cpp.
#include <cmath>
#include <numbers>
#include <utility>

#include "simd/dispatch.hpp"
#include "tree/shap/plans.hpp"

namespace brisk::tree::shap {
namespace {

// For one split, point and row.
constexpr double kCyclesPerStep = 0.6;
// Beyond this many doubles a wide block's scratch space leaves the caches.
constexpr Index kMostWideScratch = 1 << 19;

// A path of n players gives a polynomial of degree n - 1, for which n / 2 points are exact. Its
// factors are probabilities, so q points are off by exp(-2 q^2 / n) at most, which on very long
// paths is below rounding sooner.
Index points_for(const Plan& plan) {
  const auto enough = static_cast<Index>(std::sqrt(21.0 * static_cast<double>(plan.most_players)));
  return std::min(ceil_div(plan.most_players, 2), enough + 1);
}

Index scratch_for(const Plan& plan, Index rows) {
  const Index points = points_for(plan);
  return (plan.depth + 1) * ((2 * points + 3) * rows + 2 * round_up(points, simd::kShapPadding));
}

// Gauss and Legendre's rule, by Newton's method on the roots.
class Rule {
 public:
  Rule() = default;
  explicit Rule(Index count)
      : points_(round_up(count, simd::kShapPadding), 0.5), weights_(points_.size()), count_(count) {
    const auto n = static_cast<double>(count);
    for (Index i = 0; i < count; ++i) {
      double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5));
      double slope = 1;
      for (int step = 0; step < kNewtonSteps; ++step) {
        double value = x, before = 1;
        for (double k = 2; k <= n; ++k) {
          before = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * before) / k);
        }
        slope = n * (before - x * value) / ((1 - x) * (1 + x));
        x -= value / slope;
      }
      points_[i] = (1 - x) / 2;
      weights_[i] = 1 / ((1 - x) * (1 + x) * slope * slope);
    }
  }

  simd::Quadrature view() const { return {points_.data(), weights_.data(), count_}; }

 private:
  static constexpr int kNewtonSteps = 6;

  std::vector<double> points_, weights_;
  Index count_ = 0;
};

struct Workspace {
  Buffer<double> columns, credits, scratch;
  Buffer<simd::ShapFrame> frames;
  Index gathered = -1;  // the block in `columns`
};

}  // namespace

void explain_along_paths(Job& job, const Plans& plans, const Rows& X, double* values) {
  if (plans.n_splits == 0) return;
  const simd::ShapKernels& kernels = *simd::kernels().shap;
  std::vector<Rule> rules;
  Index depth = 0, wide_scratch = 0, narrow_scratch = 0;
  double steps = 0;
  for (const auto& of_output : plans.by_output) {
    for (const Plan& plan : of_output) {
      const Index points = points_for(plan);
      if (points >= std::ssize(rules)) rules.resize(points + 1);
      if (rules[points].view().count == 0) job.checkpoint(), rules[points] = Rule(points);
      depth = std::max(depth, plan.depth);
      wide_scratch = std::max(wide_scratch, scratch_for(plan, kernels.wide.rows));
      narrow_scratch = std::max(narrow_scratch, scratch_for(plan, kernels.narrow.rows));
      steps += static_cast<double>(std::ssize(plan.splits) * (points + 2));
    }
  }
  const bool is_wide = X.rows > 2 * kernels.narrow.rows && wide_scratch <= kMostWideScratch;
  const simd::ShapKernel kernel = is_wide ? kernels.wide : kernels.narrow;
  const Index rows = kernel.rows, n_outputs = plans.n_outputs();
  const Index n_players = std::ssize(plans.used_players), n_blocks = ceil_div(X.rows, rows);

  std::vector<Workspace> workspaces(job.threads());
  const double cycles = steps * kCyclesPerStep * static_cast<double>(n_blocks * rows);
  job.for_each(n_blocks * n_outputs, cycles, [&](Index task, int worker) {
    const Index block = task / n_outputs, output = task % n_outputs;
    const Index first = block * rows, count = std::min(rows, X.rows - first);
    Workspace& own = workspaces[worker];
    double* columns = own.columns.ensure(std::ssize(plans.used_columns) * rows);
    if (std::exchange(own.gathered, block) != block) {
      for (Index i = 0; i < rows; ++i) {
        plans.gather(X, first + std::min(i, count - 1), columns + i, rows);
      }
    }
    const simd::ShapBlock view{columns, own.credits.ensure(n_players * rows),
                               own.frames.ensure(depth),
                               own.scratch.ensure(is_wide ? wide_scratch : narrow_scratch)};
    std::fill_n(view.credits, n_players * rows, 0);
    Index unchecked = 0;
    for (const Plan& plan : plans.by_output[output]) {
      const simd::Quadrature rule = rules[points_for(plan)].view();
      kernel.add_credits(plan.splits.data(), plan.depth, rule, view);
      unchecked += std::ssize(plan.splits) * rule.count * rows;
      if (unchecked > tuning::kCyclesPerCheckpoint) unchecked = 0, job.checkpoint();
    }
    for (Index i = 0; i < count; ++i) {
      double* row = values + (first + i) * plans.n_all_players * n_outputs + output;
      for (Index p = 0; p < n_players; ++p) {
        row[plans.used_players[p] * n_outputs] += view.credits[p * rows + i];
      }
    }
    if (output == 0) job.advance(count);
  });
}

}  // namespace brisk::tree::shap

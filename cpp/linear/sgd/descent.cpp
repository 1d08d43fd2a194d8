#include "linear/sgd/descent.hpp"

#include <cmath>
#include <optional>
#include <span>

#include "linear/sgd/cheaper_form.hpp"
#include "linear/sgd/order.hpp"
#include "runtime/denormals.hpp"
#include "simd/dispatch.hpp"

namespace brisk::sgd {
namespace {

using simd::SgdSchedule;
using simd::SgdVisit;

// Beyond this many dense columns, vectors along a row beat vectors of classes. It orders sums.
constexpr Index kWidestDenseTogether = 64;
// More classes than this gain little by sharing the fetching of a row.
constexpr Index kMostSharingRows = 8;
// An adaptive rate is divided by the first of these until it is below the second.
constexpr double kRateDivisor = 5, kLeastRate = 1e-6;

const simd::SgdKernels& kernels() { return *simd::kernels().sgd; }

// What all boundaries share.
struct Course {
  Job& job;
  const Examples& examples;
  const Plan& plan;
  RowList held_out;
  bool is_together;  // whether classes take their steps in the lanes of vectors
};

// Accuracy or R², on the rows that validate.
double validation_score(const Course& course, simd::SgdBoundary state) {
  const simd::SgdRule& rule = course.plan.rule;
  if (rule.steadies_intercept) state.intercept = state.steady_intercept;
  const Examples& examples = course.examples;
  // scikit-learn calls the negative class 0 for this loss, but predicts -1.
  const bool counts_negatives = !(rule.mimics && rule.loss == simd::SgdLoss::log_loss);
  double total = 0, hits = 0, errors = 0, mean = 0, spread = 0;
  visit_in_stretches(course.job, examples, course.held_out, [&](const SgdVisit* visits, Index n) {
    double scores[kLongestStretch];
    kernels().score(rule, visits, n, state, scores);
    for (Index i = 0; i < n; ++i) {
      const double y = visits[i].target, weight = visits[i].weight;
      if (weight == 0) continue;
      total += weight;
      if (examples.labels) {
        hits += weight * (y == state.label ? scores[i] > 0 : counts_negatives && scores[i] <= 0);
      } else {
        const double surprise = y - mean;
        mean += surprise * (weight / total);
        spread += weight * surprise * (y - mean);
        errors += weight * (scores[i] - y) * (scores[i] - y);
      }
    }
  });
  if (examples.labels) return hits / total;
  return spread != 0 ? 1 - errors / spread : errors == 0;
}

// One boundary during its training.
class Learner {
 public:
  Learner(const Course& course, Boundary& boundary)
      : course_(course), rule_(course.plan.rule), boundary_(boundary), state_(boundary.state) {
    // Copied this late, a wide model's weights pass through memory once in a short call.
    if (boundary.start)
      std::copy_n(boundary.start, rule_.cols, static_cast<double*>(state_.weights));
    state_.t = course.plan.first_step, state_.rate = rule_.eta0;
    state_.sums.scale = state_.divisor = 1;
    if (rule_.l1_share > 0 && rule_.l1_keeps_account) {
      taken_ = Buffer<double>(rule_.cols, 0);
      state_.taken = taken_.data();
    }
    if (rule_.l1_share > 0 && rule_.is_sparse && !rule_.mimics) {
      // A full history is settled, which is then a small part of the work.
      state_.history_capacity = 2 + std::min(course.examples.X.rows, 1024 + rule_.cols / 4);
      history_ = Buffer<simd::SgdSums>(state_.history_capacity);
      state_.history = history_.data();
      state_.history[state_.history_size++] = state_.sums;
    }
    if (course.plan.most_epochs > 1) note(kernels().measure(rule_, state_));
  }

  simd::SgdBoundary& state() { return state_; }

  // Returns whether to go on.
  bool end_epoch(Index n_steps) {
    ++boundary_.epochs;
    if (!rule_.mimics) kernels().settle(rule_, state_);
    const simd::SgdNorms norms = kernels().measure(rule_, state_);
    if (!rule_.mimics) note(norms);
    boundary_.has_overflowed = !norms.is_finite || !std::isfinite(state_.intercept) ||
                               (!rule_.mimics && state_.spoiled != 0);
    const bool goes_on = !boundary_.has_overflowed && boundary_.epochs < course_.plan.most_epochs &&
                         (std::isnan(course_.plan.tolerance) || !has_stalled(cost(n_steps)));
    state_.loss = state_.penalty = 0;
    if (goes_on) return true;
    if (rule_.mimics && !boundary_.has_overflowed) kernels().settle(rule_, state_);
    if (!rule_.steadies_intercept) state_.steady_intercept = state_.intercept;
    return false;
  }

 private:
  void note(simd::SgdNorms norms) { state_.squares = norms.squares, state_.sizes = norms.sizes; }

  // What the stopping rule wants to see fall.
  double cost(Index n_steps) const {
    if (!course_.held_out.empty()) return -validation_score(course_, state_);
    const double loss = state_.loss / n_steps;
    if (!course_.plan.watches_penalty || rule_.l1_share + rule_.l2_share == 0) return loss;
    if (rule_.mimics || rule_.l1_share == 0) return loss + rule_.alpha * state_.penalty / n_steps;
    return loss +
           rule_.alpha * (0.5 * rule_.l2_share * state_.squares + rule_.l1_share * state_.sizes);
  }

  bool has_stalled(double cost) {
    // A cost that has overflowed is no progress.
    const double bar = least_cost_ - course_.plan.tolerance;
    const bool is_better = rule_.mimics ? !(cost > bar) : cost <= bar && std::isfinite(cost);
    idle_epochs_ = is_better ? 0 : idle_epochs_ + 1;
    least_cost_ = std::min(least_cost_, cost);
    if (idle_epochs_ < course_.plan.patience) return false;
    if (rule_.schedule != SgdSchedule::adaptive || state_.rate <= kLeastRate) return true;
    state_.rate /= kRateDivisor, idle_epochs_ = 0;
    return false;
  }

  const Course& course_;
  const simd::SgdRule& rule_;
  Boundary& boundary_;
  simd::SgdBoundary& state_;
  Buffer<double> taken_;
  Buffer<simd::SgdSums> history_;
  double least_cost_ = INFINITY;
  Index idle_epochs_ = 0;
};

using States = std::vector<simd::SgdBoundary*>;

void run_epoch(const Course& course, const RowList& rows, const States& states,
               Buffer<double>& packed) {
  const simd::SgdRule& rule = course.plan.rule;
  const Index count = states.size(), width = round_up(count, kernels().lanes);
  const auto weights = [&](Index k) { return static_cast<double*>(states[k]->weights); };
  if (course.is_together) {
    packed.ensure(rule.cols * width);
    for (Index j = 0; j < rule.cols; ++j) {
      for (Index k = 0; k < width; ++k) packed[j * width + k] = k < count ? weights(k)[j] : 0;
    }
  }
  visit_in_stretches(course.job, course.examples, rows, [&](const SgdVisit* visits, Index n) {
    // The logistic slope of a row far on the right side is too small for the normal range.
    std::optional<FlushDenormals> flushing;
    if (rule.loss == simd::SgdLoss::log_loss && !rule.mimics) flushing.emplace();
    if (course.is_together) {
      kernels().take_steps_together(rule, visits, n, states.data(), count, packed.data());
    } else {
      for (simd::SgdBoundary* state : states) kernels().take_steps(rule, visits, n, *state);
    }
  });
  if (!course.is_together) return;
  for (Index j = 0; j < rule.cols; ++j) {
    for (Index k = 0; k < count; ++k) weights(k)[j] = packed[j * width + k];
  }
}

// Boundaries that visit the rows in the same order. Each leaves when its own training ends.
void train_group(const Course& course, std::span<Boundary> group) {
  Order order(course.job, course.examples, course.plan, group[0].seed);
  std::vector<std::optional<Learner>> learners(group.size());
  for (std::size_t k = 0; k < group.size(); ++k) learners[k].emplace(course, group[k]);
  Buffer<double> packed;
  for (States states;; states.clear()) {
    for (auto& learner : learners) {
      if (learner) states.push_back(&learner->state());
    }
    if (states.empty()) return;
    const RowList& rows = order.next();
    run_epoch(course, rows, states, packed);
    for (auto& learner : learners) {
      if (learner && !learner->end_epoch(rows.size())) learner.reset();
    }
    course.job.advance(states.size());
  }
}

// It must not depend on the number of threads, since the two kernels round differently.
bool suits_lanes(const simd::SgdRule& rule, const Rows& X, Index n_boundaries) {
  const bool shares_rates =
      rule.schedule != SgdSchedule::adaptive && rule.schedule < SgdSchedule::pa1;
  // Each epoch packs the weights and unpacks them.
  const bool pays = X.is_sparse() ? X.entries() >= 2 * X.cols : X.cols <= kWidestDenseTogether;
  return n_boundaries > 1 && !rule.mimics && rule.l1_share == 0 && std::isinf(rule.average_from) &&
         shares_rates && pays;
}

Index count_groups(const Course& course, Index n_boundaries, int threads) {
  const simd::SgdRule& rule = course.plan.rule;
  if (rule.mimics) return n_boundaries;
  const Index least = course.is_together ? kernels().lanes : 1;
  const Index most =
      course.is_together
          ? simd::kMostClassVectors * least
          : std::clamp<Index>(tuning::cache_percent(50) / (8 * rule.cols), 1, kMostSharingRows);
  return std::min(round_up(ceil_div(n_boundaries, most), threads), ceil_div(n_boundaries, least));
}

void describe_table(const Rows& X, simd::SgdRule& rule) {
  rule.cols = X.cols, rule.is_sparse = X.is_sparse(), rule.is_double = X.is_double();
  // Sparse rows differ in length. Past the start of a long row, the hardware follows by itself.
  const double bytes = (X.is_double() ? 8.0 : 4.0) * X.entries() / X.rows;
  rule.lines_ahead = std::min(2 + (X.is_sparse() ? 2 : 1) * bytes / tuning::kCacheLineBytes, 12.0);
  // In a thin table each weight takes few of the steps, while the intercept takes them all.
  rule.steadies_intercept &= X.is_sparse();
}

}  // namespace

void descend(Job& job, Examples examples, Plan plan, std::vector<Boundary>& boundaries) {
  require(0 < examples.X.rows && examples.X.rows < Index{1} << 32 && examples.X.cols > 0,
          "X must have from 1 to 2**32 - 1 rows. Pass more in parts, with partial_fit.");
  std::optional<CheaperForm> form;
  if (!plan.rule.mimics) examples.X = form.emplace(job, examples.X).rows();
  const Rows& X = examples.X;
  describe_table(X, plan.rule);

  const Index count = boundaries.size();
  const Course course{job, examples, plan, rows_with(Role::validate, examples),
                      suits_lanes(plan.rule, X, count)};
  const double cycles = std::min<double>(plan.most_epochs, 5) * count *
                        ((X.is_sparse() ? 2 : 0.5) * X.entries() + 30.0 * X.rows + X.cols) /
                        (course.is_together ? 4 : 1);
  const Index n_groups = count_groups(course, count, job.threads_for(cycles));
  job.for_each(n_groups, cycles, [&](Index group, int) {
    const Index begin = count * group / n_groups, end = count * (group + 1) / n_groups;
    train_group(course, std::span(boundaries).subspan(begin, end - begin));
  });
}

}  // namespace brisk::sgd

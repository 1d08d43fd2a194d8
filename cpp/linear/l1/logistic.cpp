#include "linear/l1/logistic.hpp"

#include "linear/l1/cross_entropy.hpp"
#include "linear/l1/minimiser.hpp"
#include "linear/l1/working_set.hpp"

namespace brisk::linear::l1 {
namespace {

// The model is minimised until its violation has shrunk by this factor, and no further than to this
// share of the goal.
constexpr double kGain = 0.1, kMargin = 0.3;
// A step must bring this share of what its slope promises, unless that is lost in the rounding of
// the objective.
constexpr double kLeastShare = 0.01, kRounding = 1e-14;
// Where the loss is flat, small slopes leave much to gain. So the last step must also have promised
// no more than this multiple of the goal, as a share of the objective.
constexpr double kCalmGain = 30;
constexpr int kMostHalvings = 50;
// An exact step is worth little more than a rough one, since the model is not exact.
constexpr double kCyclesForExactness = 1e5;

template <class Columns>
class Newton {
 public:
  Newton(Job& job, Columns& columns, const LogisticPlan& plan, Matrix<double> parameters)
      : job_(job),
        columns_(columns),
        plan_(plan),
        parameters_(parameters),
        w_(parameters.data),
        penalty_{plan.l1, plan.l2, false},
        model_(columns, plan.labels, plan.shares, parameters.rows),
        pulls_(parameters.rows * parameters.cols),
        scores_(parameters.rows * columns.rows()),
        changes_(scores_.size()),
        tried_(scores_.size()) {}

  LogisticEnd run() {
    shift_intercepts(-1);
    start();
    for (double previous = INFINITY; true; job_.advance(1), ++end_.iterations) {
      survey();
      const bool is_calm = promised_ <= kCalmGain * plan_.goal * end_.objective;
      if (end_.steepest_slope <= plan_.goal && is_calm) break;
      if (end_.iterations >= plan_.most_iterations) break;
      if (is_rounding_ && end_.steepest_slope > previous / 2) break;
      previous = end_.steepest_slope;
      if (!step()) break;
    }
    shift_intercepts(1);
    return end_;
  }

 private:
  // Sparse columns are used without their offsets, which the intercepts make up for.
  void shift_intercepts(double side) {
    for (Index k = 0; k < parameters_.rows; ++k) {
      double *row = parameters_.row(k), shift = 0;
      for (Index j = 0; j < columns_.cols(); ++j) shift += row[j] * columns_.offset(j);
      row[columns_.cols()] += side * shift;
    }
  }

  void start() {
    std::vector<Index> used;
    std::vector<double> values;
    for (Index at = 0; at < std::ssize(pulls_); ++at) {
      if (w_[at] == 0) continue;
      used.push_back(at), values.push_back(w_[at]), end_.objective += penalty_.cost(at, w_[at]);
    }
    model_.load_columns(job_, used);
    model_.write_scores(job_, used, values.data(), scores_.data());
    end_.objective += model_.expand(job_, scores_.data());
  }

  void survey() {
    model_.survey(job_, pulls_.data());
    const Index cols = columns_.cols();
    double steepest = 0;
    for (Index first = 0; first < std::ssize(pulls_); first += cols + 1) {
      const double of_intercept = pulls_[first + cols] *= plan_.has_intercept;
      for (Index j = 0, at = first; j <= cols; ++j, ++at) {
        const double pull = pulls_[at] - columns_.offset(j) * of_intercept;
        steepest = std::max(steepest, penalty_.violation(at, pull, w_[at]) * plan_.emphasis[at]);
      }
    }
    end_.steepest_slope = steepest;
  }

  // False if no lower point was found.
  bool step() {
    const WorkingSet set(penalty_, pulls_, w_, std::ssize(scores_) / parameters_.rows,
                         plan_.most_iterations - end_.iterations);
    const Picks members = set.members;
    const Index count = std::ssize(members);
    std::vector<double> before(count), moves(count);
    for (Index at = 0; at < count; ++at) before[at] = w_[members[at]];
    model_.load(job_, members);
    const double gain = std::max(kGain, kMargin * std::min(plan_.goal / end_.steepest_slope, 1.0));
    Minimiser(job_, model_, penalty_, w_, kCyclesForExactness).run(members, gain * set.violation);

    promised_ = 0;
    for (Index at = 0; at < count; ++at) {
      const Index j = members[at];
      moves[at] = w_[j] - before[at];
      promised_ += pulls_[j] * moves[at] + penalty_.cost(j, before[at]) - penalty_.cost(j, w_[j]);
    }
    is_rounding_ = promised_ <= kRounding * end_.objective;
    model_.write_scores(job_, members, moves.data(), changes_.data());
    double length = 1;
    for (int halvings = 0; halvings < kMostHalvings; ++halvings, length /= 2) {
      tried_ = scores_;
      add_scaled(length, changes_.data(), std::ssize(tried_), tried_.data());
      double objective = model_.expand(job_, tried_.data());
      for (Index at = 0; at < count; ++at) {
        const Index j = members[at];
        objective += penalty_.cost(j, w_[j] = before[at] + length * moves[at]);
      }
      const double needed =
          is_rounding_ ? -kRounding * end_.objective : kLeastShare * length * promised_;
      if (end_.objective - objective >= needed) {
        end_.objective = objective, scores_.swap(tried_);
        return true;
      }
    }
    for (Index at = 0; at < count; ++at) w_[members[at]] = before[at];
    return false;
  }

  Job& job_;
  Columns& columns_;
  const LogisticPlan& plan_;
  Matrix<double> parameters_;
  double* w_;
  Penalty penalty_;
  CrossEntropy<Columns> model_;
  std::vector<double> pulls_, scores_, changes_, tried_;
  double promised_ = 0;       // by the last step
  bool is_rounding_ = false;  // whether that is too little to be seen
  LogisticEnd end_;
};

}  // namespace

LogisticEnd fit_logistic(Job& job, const Design& design, const LogisticPlan& plan,
                         Matrix<double> parameters) {
  GatheredColumns columns(design, nullptr);
  return Newton(job, columns, plan, parameters).run();
}

LogisticEnd fit_logistic(Job& job, const SparseDesign& design, const LogisticPlan& plan,
                         Matrix<double> parameters) {
  CompressedColumns columns(job, design);
  return Newton(job, columns, plan, parameters).run();
}

}  // namespace brisk::linear::l1

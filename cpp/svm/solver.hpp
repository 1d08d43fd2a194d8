// Solves the problem of coefficients.hpp by decomposition.
//
// Each round takes the rows that break the conditions most, solves for them alone, and brings the
// residuals up to date with one block of kernel rows. Rows that are far from breaking them are set
// aside; they learn of all changes at once, before the result is accepted.
//
// Where it can, it starts on rough kernel values. Each residual that could then matter, within the
// bound on its error, is computed anew in float64, and any further rounds are in float64.
#pragma once

#include "svm/selection.hpp"
#include "svm/working_set.hpp"

namespace brisk::svm {

struct Problem {
  std::vector<Index> ids;
  std::vector<double> targets, lows, highs;  // the targets are of the order of 1, or all zero
  std::vector<double> start;                 // empty for zeros
  double epsilon = 0;
};

struct Limits {
  double tolerance;
  Index most_steps;
  double cache_bytes;  // for the whole fit
  bool may_shrink;
};

// From better to worse. kRounded says that float64 cannot resolve the tolerance.
enum class Status { kSolved, kRounded, kOutOfSteps, kOverflow };

struct Solution {
  std::vector<double> coefficients;
  double intercept = 0;
  double gap = 0;  // with what rounding may hide
  Index steps = 0;
  Status status = Status::kSolved;
};

// How far each problem advances its job.
constexpr Index kProgressPerProblem = 100;

class Solver {
 public:
  // `rivals` solvers, this one included, share the cache's memory.
  Solver(Job& job, const TrainingRows& rows, const Limits& limits, int rivals);

  Solution solve(const Problem& problem);

  KernelMatrix& matrix() { return matrix_; }

 private:
  // Rows set aside together, and the values that the remaining rows had then.
  struct Aside {
    std::vector<Index> places, watched;
    std::vector<double> values;
  };

  void start(const Problem& problem);
  void recompute_residuals(Places places);
  bool verify();
  void subtract(Places sources, const std::vector<double>& weights, Places targets);
  void survey();
  void shrink();
  void restore();
  bool is_time_to_look_back() const;
  Index improve(double tolerance, Index most_steps);
  double goal(double aim, double noise, double slack) const;
  double term_of(Index i) const;
  double rounding(double former_term) const;
  double gap_with(double rounding) const;
  void report_progress();
  double intercept() const;

  Job& job_;
  const TrainingRows& rows_;
  Limits limits_;
  bool is_dear_;  // whether values cost more to compute than to keep
  double cache_bytes_;
  KernelMatrix matrix_;
  RowCache cache_;
  WorkingSet set_;
  Survey survey_;

  const Problem* problem_ = nullptr;
  Coefficients all_;
  std::vector<Index> active_, members_;
  Selection selection_;
  std::vector<Aside> aside_;
  std::vector<char> has_moved_;
  std::vector<char> is_rough_;  // whether a residual holds rough values
  RoughError error_;
  double squared_changes_ = 0;  // of those made on rough values
  double least_size_ = 0;
  double peak_term_ = 0;  // since the residuals were last computed afresh
  std::vector<double> sums_;
  double top_ = 0, bottom_ = 0;  // the steepest rise and the gentlest fall
  Index set_size_ = 0;
  Index moves_ = 0, movers_ = 0, moves_at_this_size_ = 0;
  double values_since_restoring_ = 0;
  double first_gap_ = 0, first_distance_ = 0;
  Index progress_ = 0;
};

}  // namespace brisk::svm

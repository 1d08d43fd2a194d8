// Minimising a quadratic and its penalty over a working set of coefficients.
//
// Coordinate descent soon finds which coefficients are zero, but crawls where columns are
// correlated. So between sweeps the others, the support, are solved for: by a factor that follows
// the support as it changes, or where that would cost more by conjugate gradients.
#pragma once

#include "linear/l1/factor.hpp"
#include "linear/l1/quadratic.hpp"
#include "runtime/random.hpp"

namespace brisk::linear::l1 {

class Minimiser {
 public:
  // `credit` is the number of cycles that an exact solution is worth beyond one within the goal.
  // The quadratic's Hessian and the L2 penalty must stay as they are.
  Minimiser(Job& job, Quadratic& quadratic, Penalty penalty, double* coefficients, double credit)
      : job_(job), quadratic_(quadratic), penalty_(penalty), w_(coefficients), credit_(credit) {}

  // Whether, within a bounded effort, a sweep met no pull that was unbalanced by more than `goal`.
  bool run(Picks working, double goal);

 private:
  struct Sweep {
    double violation = 0;
    Index new_signs = 0;
  };

  Sweep sweep(std::vector<Index>& order);
  void find_support(Picks working);
  double curvature(Index j) const { return quadratic_.square(j) + penalty_.l2[j]; }
  void set(Index j, double value);
  void spend(double cycles);

  bool afford_factor(bool is_needed);
  void update_factor();
  void step_by_factor();
  void step_by_gradients(double goal);

  Job& job_;
  Quadratic& quadratic_;
  Penalty penalty_;
  double* w_;
  double credit_, unchecked_ = 0, support_cycles_ = 0;
  Random random_{0, 0};
  std::vector<Index> support_;
  Factor factor_;
  std::vector<Index> members_, entering_;  // the factor's variables, and the rest of the support
};

}  // namespace brisk::linear::l1

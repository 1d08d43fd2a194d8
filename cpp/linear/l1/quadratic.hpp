// What the solvers for L1 penalties ask of a convex quadratic, and of its penalty.
#pragma once

#include <cmath>
#include <span>

#include "runtime/job.hpp"

namespace brisk::linear::l1 {

using Picks = std::span<const Index>;

// A function of many coefficients, with a current point. Only those that have been loaded may be
// asked about.
class Quadratic {
 public:
  virtual ~Quadratic() = default;

  virtual void load(Job& job, Picks coefficients) = 0;

  // How fast the function falls as coefficient j grows, and its second derivative.
  virtual double pull(Index j) = 0;
  virtual double square(Index j) const = 0;

  virtual void move(Index j, double change) = 0;

  // out = Hessian[to, from] values
  virtual void times(Job& job, Picks from, const double* values, Picks to, double* out) = 0;

  // Of a pull and a move.
  virtual double cycles(Index j) const = 0;
  // Of `times` from one coefficient to `count` others, whose `cycles` add up to `of_sweep`.
  virtual double column_cycles(Index count, double of_sweep) const = 0;
};

// sum(l1 |w|) + sum(l2 w^2) / 2
struct Penalty {
  const double* l1;
  const double* l2;
  bool is_positive;

  // By how much a pull exceeds what the penalty bears at zero.
  double excess(Index j, double pull) const {
    return (is_positive ? pull : std::abs(pull)) - l1[j];
  }

  // The pull that is left on a coefficient that is not zero.
  double net_pull(Index j, double pull, double value) const {
    return pull - l2[j] * value - std::copysign(l1[j], value);
  }

  double violation(Index j, double pull, double value) const {
    return value == 0 ? excess(j, pull) : std::abs(net_pull(j, pull, value));
  }

  bool has_kink(Index j) const { return is_positive || l1[j] > 0; }

  double cost(Index j, double value) const {
    return l1[j] * std::abs(value) + l2[j] * value * value / 2;
  }
};

}  // namespace brisk::linear::l1

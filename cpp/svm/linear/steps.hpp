// Newton's steps, each of which minimises a penalty plus the quadratic model of the losses.
#pragma once

#include <memory>

#include "svm/linear/curvature.hpp"

namespace brisk::margins {

// A point has the coefficients, the score at the centre, and the intercept: under an L2 penalty,
// over Plan::constant.
using Point = std::vector<double>;

// An iterative search for a step reduces its error by the first factor, or near the end the second.
constexpr double kPrecision = 0.1, kLastPrecision = 0.03;

struct Step {
  enum Accuracy { kUnfinished, kApproximate, kExact };

  Point direction;
  // At t times the direction, the penalty has risen by at most slope * t + bend * t² / 2.
  double slope, bend;
  double reach;  // the largest t for which that holds, or is worth trying
  Accuracy accuracy;
};

class Stepper {
 public:
  virtual ~Stepper() = default;

  // `pulls` is the negated gradient of the losses.
  virtual Step step(const Point& point, const double* pulls, bool may_be_last) = 0;
};

std::unique_ptr<Stepper> l2_stepper(Job& job, const Samples& samples, Curvature& curvature,
                                    const Plan& plan);
std::unique_ptr<Stepper> l1_stepper(Job& job, const Samples& samples, Curvature& curvature,
                                    const Plan& plan);

}  // namespace brisk::margins

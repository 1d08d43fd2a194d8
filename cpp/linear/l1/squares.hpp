// Half the weighted sum of squared errors, |y - Z w|^2 / 2, in three forms.
#pragma once

#include <memory>

#include "linear/l1/columns.hpp"

namespace brisk::linear::l1 {

class Squares : public Quadratic {
 public:
  // Or a bound on the rank, where the rows are not known.
  virtual Index rows() const = 0;

  // Moves to these coefficients, free of the rounding that earlier moves have left. Writes the
  // pulls on all, and returns the sum of squares. Those that are not zero must be loaded.
  virtual double survey(Job& job, Picks support, const double* values, double* pulls) = 0;
};

// From Z'Z, Z'y and y'y.
std::unique_ptr<Squares> squares_of(Matrix<const double> gram, const double* pulls, double total);

// From y, under the design's weights.
std::unique_ptr<Squares> squares_of(const Design& design, const double* y);
std::unique_ptr<Squares> squares_of(const CompressedColumns& columns, const double* y);

}  // namespace brisk::linear::l1

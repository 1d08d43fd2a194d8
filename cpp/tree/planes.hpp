// The hyperplanes that the nodes of an oblique tree may test.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::tree {

// A view of two vectors with an entry for each column.
struct Plane {
  const double* center;
  const double* direction;

  // How far a row lies along the direction, as a finite number. A gap counts as the centre.
  double score(RealMatrix X, Index row) const;
};

// Those of one tree, in which a feature of n_columns + p stands for plane p.
class Planes {
 public:
  explicit Planes(Index n_columns) : n_columns_(n_columns) {}

  Index n_columns() const { return n_columns_; }
  Index size() const { return std::ssize(centers_) / n_columns_; }
  const std::vector<double>& centers() const { return centers_; }
  const std::vector<double>& directions() const { return directions_; }

  // Copies a plane, and returns the feature that stands for it.
  Index add(Plane plane);

  // A row's value in a column, or its score along a plane.
  double value(RealMatrix X, Index row, Index feature) const;

 private:
  Index n_columns_;
  std::vector<double> centers_, directions_;  // n_columns for each plane
};

}  // namespace brisk::tree

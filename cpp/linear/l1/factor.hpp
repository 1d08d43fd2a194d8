// Cholesky's factor R of a matrix R'R that gains and loses one variable at a time.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"

namespace brisk::linear::l1 {

class Factor {
 public:
  Index size() const { return size_; }
  void clear() { size_ = 0; }

  // Adds a variable with these products with the others, which are overwritten. It is refused if
  // what it adds to them is no more than `least` of its square.
  bool append(double* products, double square, double least);

  void remove(Index place);

  // values = (R'R)^-1 values
  void solve(double* values) const;

 private:
  double* row(Index i) { return values_.data() + i * stride_; }
  const double* row(Index i) const { return values_.data() + i * stride_; }
  void solve_transposed(double* values) const;

  Buffer<double> values_;
  std::vector<double> loose_;
  Index size_ = 0, stride_ = 0;
};

}  // namespace brisk::linear::l1

#pragma once

#include <vector>

#include "runtime/job.hpp"

namespace brisk::margins {

// Unlike LAPACK's, this factorisation runs on a worker thread, can be interrupted, and does not
// fail: a pivot that rounding has eaten is raised, which only shortens a Newton step.
class Cholesky {
 public:
  // Of the matrix with entry(i, j) for j <= i.
  template <class Entry>
  void factor(Job& job, Index size, Entry entry) {
    size_ = size;
    lower_.resize(size * size);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) lower_[i * size + j] = entry(i, j);
    }
    factor_in_place(job);
  }

  void solve_in_place(double* vector) const;

  static double cycles(double size) { return size * size * (size / 20 + 5); }

 private:
  void factor_in_place(Job& job);

  Index size_ = 0;
  std::vector<double> lower_;
};

}  // namespace brisk::margins

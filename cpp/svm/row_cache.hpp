// Rows of the kernel against the active rows, for kernels that cost more to compute than to read.
// What it holds changes no result, since a value has the same bits however it is come by.
#pragma once

#include "svm/kernel_matrix.hpp"

namespace brisk::svm {

// Positions among the rows of one problem.
using Places = std::span<const Index>;

class RowCache {
 public:
  RowCache(Job& job, KernelMatrix& matrix) : job_(job), matrix_(matrix) {}

  // Forgets all rows. `ids` names each place of a problem, and all are active.
  void start(Ids ids, double bytes);

  // Keeps only these of the active places, which are in ascending order.
  void narrow(Places active);

  // The kernel among some active places, in rows that are `stride` apart.
  void fill_square(Places places, double* out, Index stride);

  // sums[i] += weights[source] * kernel(source, the i-th active place)
  void add(Places sources, const double* weights, double* sums);

 private:
  void set_capacity();
  void fetch(Places sources);
  double* row(Index slot) { return values_.data() + slot * stride_; }

  Job& job_;
  KernelMatrix& matrix_;
  Ids ids_;
  std::vector<Index> active_ids_;
  std::vector<Index> column_of_, slot_of_;  // by place; a slot is negative if there is none
  std::vector<Index> owners_, last_uses_;   // by slot
  Buffer<double> values_;
  Index room_ = 0, stride_ = 0, capacity_ = 0, clock_ = 0;
};

}  // namespace brisk::svm

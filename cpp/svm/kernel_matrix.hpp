// The kernel among the training rows, in parts of any size and on all threads.
#pragma once

#include "svm/blocks.hpp"

namespace brisk::svm {

// What all the problems of a fit share.
struct TrainingRows {
  TrainingRows(Job& job, Kernel given, const Rows& rows)
      : kernel(std::move(given)),
        X(rows),
        terms(exponent_terms(job, kernel, X)),
        sizes(kernel_sizes(job, kernel, X)),
        cycles(kernel.cycles(X)),
        allows_rough(may_be_rough(kernel, X, terms)) {}

  Kernel kernel;
  Rows X;
  std::vector<double> terms, sizes;
  double cycles;  // of one value
  bool allows_rough;
};

// It holds scratch space, so each solver has its own.
class KernelMatrix {
 public:
  KernelMatrix(Job& job, const TrainingRows& rows)
      : job_(job), rows_(rows), targets_(job.threads()) {}

  // Whether values are rough; see kernel.hpp.
  bool is_rough() const { return is_rough_; }
  void set_rough(bool is_rough) { is_rough_ = is_rough; }

  // out[source][target] = the value. Rows are written up to the next multiple of the lanes.
  void fill(Ids sources, Ids targets, double* const* out);

  // sums[target] += weights[source] * the value. For a dear kernel, the bits are those of adding
  // filled rows in order. The sums are padded as those rows are.
  void add(Ids sources, const double* weights, Ids targets, double* sums);

 private:
  // Calls use(first target, targets from there on) for the loaded sources.
  void for_blocks(Ids targets, Callback<Index, Targets&> use);
  Index sources_at_once() const;

  Job& job_;
  const TrainingRows& rows_;
  bool is_rough_ = false;
  Sources sources_;
  std::vector<Targets> targets_;
};

}  // namespace brisk::svm

// The scores of logistic regression's sparse pass.
#pragma once

#include <numeric>

#include "loss/losses.hpp"
#include "runtime/buffer.hpp"

namespace brisk::linear {

// The scores of a block of rows, class by class; for two classes, only the second's.
template <class T>
class Scores {
 public:
  Scores(Index n_scores, Index block_rows)
      : n_scores_(n_scores), stride_(block_rows), values_(n_scores * block_rows, 0) {}

  T* row(Index score) { return &values_[score * stride_]; }

  // Turns the scores into the weighted loss's derivatives by them, and returns that loss.
  double differentiate(Index count, const std::int32_t* labels, const double* weights) {
    T losses[loss::kBlockRows];
    const loss::Terms<T> out{losses, row(0)};
    if (n_scores_ == 1) {
      T targets[loss::kBlockRows];
      std::copy_n(labels, count, targets);
      loss::differentiate<T>(loss::Loss::sigmoid_entropy, row(0), targets, count, out);
    } else {
      loss::softmax_entropy<T>({row(0), n_scores_, count, stride_}, labels, out, stride_);
    }
    if (!weights) return std::accumulate(losses, losses + count, 0.0);
    for (Index k = 0; k < n_scores_; ++k) {
      for (Index i = 0; i < count; ++i) row(k)[i] *= static_cast<T>(weights[i]);
    }
    return std::inner_product(losses, losses + count, weights, 0.0);
  }

 private:
  Index n_scores_, stride_;
  Buffer<T> values_;
};

}  // namespace brisk::linear

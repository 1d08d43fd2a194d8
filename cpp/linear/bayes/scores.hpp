// From rows to naive Bayes's answers, a block at a time. A row's answer depends on no other row.
#pragma once

#include "runtime/sparse.hpp"

namespace brisk::bayes {

// A class's score is its bias plus the sum of x * factor or, given centres, of
// -((x - centre) * factor)^2 / 2. Both have a row for each column of X, a value in it for each
// class, and `simd::kSparsePadding` further items.
struct Model {
  const double* factors;
  const double* centres;  // or null
  const double* biases;
  Index n_classes;
  double threshold;  // unless this is NaN, x is whether the value exceeds it
};

enum class Answer { joint, log_probability, probability };

// Both return the first row whose best score is not finite, or the number of rows.
Index answer(Job& job, const Rows& X, const Model& model, Answer kind, Matrix<double> out);
Index best_classes(Job& job, const Rows& X, const Model& model, Index* out);

}  // namespace brisk::bayes

// What naive Bayes learns of each class, in one pass over dense or sparse rows.
#pragma once

#include "runtime/sparse.hpp"

namespace brisk::bayes {

struct Labelled {
  Rows X;
  const std::int32_t* codes;  // each below `n_classes`
  const double* weights;      // of rows, or null
  Index n_classes;

  double weight(Index row) const { return weights ? weights[row] : 1; }
};

// The weighted sums of each class's values or, unless `threshold` is NaN, of their exceeding it.
// Returns whether a value that was summed is negative.
bool count_features(Job& job, const Labelled& data, double threshold, Matrix<double> counts);

enum Statistic { kMean, kVariance, kLowest, kSecondLowest, kHighest, kStatistics };

// Writes, for each Statistic, a row for each class. Rows without weight are left out, and a column
// that is constant in a class has a variance of exactly 0.
void describe_classes(Job& job, const Labelled& data, double* out);

// out = log((counts + alphas) / totals), with an alpha for each column and a total for each row.
void log_shares(Job& job, Matrix<const double> counts, const double* alphas, const double* totals,
                Matrix<double> out);

}  // namespace brisk::bayes

// The kernels of naive Bayes and of sparse panels. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// What one class has shown so far, with a value for each column.
struct ClassTally {
  const double* anchor;
  double* sums;     // of weight * (x - anchor)
  double* squares;  // of weight * (x - anchor)^2
  double* lowest;
  double* second;  // the least value above the lowest, or infinity
  double* highest;
};

// Normal densities, with a row for each column of X and a value in it for each class. Both arrays
// are read up to `kSparsePadding` items past their end.
struct Bells {
  const double* centres;
  const double* scales;
  Index cols;
  Index n_classes;
};

// Consecutive rows of a CSR matrix.
struct SparseRun {
  const Index* starts;
  Index rows;
  const std::int32_t* columns;
  const void* values;
  bool is_double;
};

// A panel is a matrix with a row for each column of X. It is one or two cache lines wide.
template <class T>
constexpr Index kPanelStep = 64 / sizeof(T);

struct BayesKernels {
  // sums += weight * x, or weight * (x > threshold) unless that is NaN. Returns whether an x < 0.
  bool (*add_counts)(const void* row, bool is_double, Index cols, double weight, double threshold,
                     double* sums);
  void (*add_to_tally)(const void* row, bool is_double, Index cols, double weight,
                       const ClassTally& tally);
  // out = x, or x > threshold unless that is NaN.
  void (*read_values)(const void* values, bool is_double, Index count, double threshold,
                      double* out);
  // For each row and class, -1/2 of the sum of ((x - centre) * scale)^2, written in whole vectors.
  void (*log_bells)(const double* rows, Index n_rows, const Bells& bells, double* out,
                    Index stride);
  // Adds the biases, and returns the first of the highest scores; -1 if that is not finite, or if
  // any is NaN.
  Index (*add_and_choose)(double* scores, const double* biases, Index count);
  // out = X pairs, for a matrix of two columns. X's columns and float64 values begin at its first
  // row.
  void (*times_pairs)(const SparseRun& X, const double* pairs, double* out, Index stride);
  // out = X panel
  void (*times_panel)(const SparseRun& X, const double* panel, Index width, double* out);
  // sums += X'X panel, where a row of `pairs` holds that of the panel and then that of the sums.
  // Each column of the result is summed alone, in the order of the entries.
  void (*add_gram_times_panel32)(const SparseRun& X, Index width, float* pairs);
  void (*add_gram_times_panel64)(const SparseRun& X, Index width, double* pairs);
};

}  // namespace brisk::simd

// The kernels of linear models' passes over dense rows. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// Some rows of a matrix. Each is read up to the next multiple of the lanes.
template <class T>
struct Block {
  const T* values;
  Index stride;
  Index rows;
  Index cols;
};

// Rows as the user gave them.
struct GivenBlock {
  const void* values;
  bool is_double;
  Index stride;
  Index rows;
  Index cols;
};

// The memory of the next block. It is fetched evenly over the products with the present one, so
// that neither the memory nor the multipliers stand idle.
struct NextBlock {
  std::uintptr_t address;
  Index n_products;
};

// A block's scores, in a line for each class but one, whose score is 0. Lines, labels and weights
// have room for whole vectors, and the weights there are 0.
template <class T>
struct ClassScores {
  T* lines;
  Index stride;
  Index n_lines;
  Index rows;
  const T* intercepts;
  const T* labels;  // the line of each row's class, or -1
  const T* weights;
};

template <class T>
struct BlockKernels {
  // out[k * stride + i] = directions[k] . rows[i], written up to the next multiple of four rows.
  // Both are read as whole vectors, and the directions must end in zeros.
  void (*score)(const Block<T>& rows, const Block<T>& directions, NextBlock* next, T* out,
                Index stride);
  // sums[k] += the sum of factors[k][i] * rows[i], written up to the next multiple of the lanes.
  void (*combine)(const Block<T>& rows, const Block<T>& factors, NextBlock* next, T* sums,
                  Index stride);
  // Turns scores into the weighted cross-entropy's derivatives by them, adds those to a vector of
  // `totals` for each line, and returns the weighted sum of the cross-entropies.
  double (*cross_entropy)(const ClassScores<T>& scores, T* totals);
  // Reads and writes no padding. float64 rows need T to be float64.
  void (*standardize)(const GivenBlock& rows, const Shift<T>& shift, T* out, Index stride);
};

struct LinearKernels {
  BlockKernels<float> blocks32;
  BlockKernels<double> blocks64;
  // `Kernels::add_moments` for each row that has weight, up to the next multiple of eight columns
  // at most. `weights` may be null.
  void (*add_moments)(const GivenBlock& rows, const double* anchor, const double* weights,
                      double* sums, double* squares);
};

}  // namespace brisk::simd

// The kernels of floating-point products. Plain data only; see simd/kernels.hpp.
#pragma once

#include <cstdint>

namespace brisk::simd {

using Index = std::int64_t;

enum class Activation { identity, logistic, tanh, relu };

// Memory that will be needed next. A kernel fetches some of it while it multiplies, and moves on.
struct Lookahead {
  const char* next;
  const char* end;
};

// The values of a row or a column that are not zero, in the order of their places.
template <class T>
struct SparseLine {
  const std::int32_t* places;
  const T* values;
  Index count;
};

// A (rows x depth) times B (depth x cols). B is read in panels of `panel_cols` columns, and up to
// the next multiple of `lanes` columns; results are written as far. Each result is summed in the
// order of depth, however the work is cut.
template <class T>
struct Product {
  const T* a;
  Index a_row_stride;
  Index a_depth_stride;
  const T* b;
  Index b_depth_stride;
  Index b_panel_stride;
  Index rows;
  Index cols;
  Index depth;
  Lookahead* lookahead = nullptr;
  const SparseLine<T>* sparse_a = nullptr;  // A's rows, to be read in place of `a`
};

// Each row of A dotted with each row of B. Rows are read up to the next multiple of `lanes`.
template <class T>
struct Dots {
  const T* a;
  Index a_stride;
  Index a_rows;
  const T* b;
  Index b_stride;
  Index b_rows;
  Index depth;
  Lookahead* lookahead = nullptr;
};

// Maps x to (x - high - low) * scale. Two parts let a float32 centre be as good as a float64 one.
template <class T>
struct Shift {
  const T* high;
  const T* low;
  const T* scale;
};

// A layer's outputs, and optionally their dropout mask of 0 and 1 / keep, laid out alike.
template <class T>
struct Units {
  T* values;
  const T* mask;
  Index stride;
  Activation activation;
  T keep;
};

enum class Solver { gradient, momentum, nesterov, adam };

template <class T>
struct Step {
  Solver solver;
  T rate;
  T momentum;  // Adam's first decay
  T second_decay;
  T epsilon;
  T l2;
  T l1;
};

// One panel of weights and the optimiser's state, each with rows `panel_cols` apart.
template <class T>
struct Parameters {
  T* weights;
  T* velocity;  // Solver::gradient adds the gradient here and changes nothing else
  T* second_moment;
  T* carry;  // null, or a gradient from earlier rows, which is used up and cleared
};

template <class T>
struct DenseKernels {
  Index lanes;
  Index panel_cols;
  void (*multiply)(const Product<T>& product, bool accumulate, T* out, Index stride);
  // units = activation(product + bias)
  void (*forward)(const Product<T>& product, const T* bias, const Units<T>& units);
  // deltas = product * slope of the activation at the units
  void (*backward)(const Product<T>& product, const Units<T>& units, T* deltas);
  // Takes a step along the gradient that `product` gives for one panel. Returns the penalty of
  // the weights before the step.
  double (*update)(const Product<T>& product, const Step<T>& step, const Parameters<T>& panel);
  void (*transpose)(const T* in, Index in_stride, Index rows, Index cols, T* out, Index out_stride);
  void (*dots)(const Dots<T>& dots, T* out, Index stride);
  // out = factor * the shifted row. A float64 row needs T to be float64.
  void (*standardize)(const void* row, bool is_double, const Shift<T>& shift, T factor, Index cols,
                      T* out);
  // These two work in place, up to the next multiple of `lanes`.
  void (*exponentiate)(T* values, Index count);
  void (*take_logarithms)(T* values, Index count);
};

}  // namespace brisk::simd

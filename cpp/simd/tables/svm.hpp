// The loops of kernel machines. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// Maps x to (x - centre) * scale.
struct RowShift {
  const double* centre;
  double scale;
  Index cols;
};

// Dot products that are to become kernel values. `cols` is a multiple of the lanes.
struct DotBlock {
  double* values;
  Index rows;
  Index cols;
};

// The slopes of a working set, padded to a multiple of `kSlopePadding`. A coefficient gains
// residual + rise by going up and loses residual + fall by going down; an infinity bars the way.
struct Slopes {
  double* residuals;
  const double* rises;
  const double* falls;
  const double* diagonal;
  Index count;
};

constexpr Index kSlopePadding = 16;

struct Choice {
  double value;
  Index place;  // the last of equals
};

// Rows are shifted in float64, and then rounded to T.
template <class T>
struct RowLayout {
  // Returns the squared length before the rounding.
  double (*shift_row)(const void* row, bool is_double, const RowShift& shift, T* out);
  // Writes the rows as the columns of one panel of a product.
  void (*pack_panel)(const void* const* rows, bool is_double, const RowShift& shift, T* panel);
};

// Sources in rows of `depth`, and targets in panels, with their terms of the RBF's exponent.
struct RoughSum {
  const float* sources;
  const float* row_terms;
  const float* weights;
  Index rows;
  const float* panels;
  const float* col_terms;
  Index cols;  // a multiple of the lanes
  Index depth;
};

// More than the error of a power of two up to 1 in float32 (3e-7), with that of weighting it and
// adding it to five others (7 * 2^-24).
constexpr double kRoughPowerError = 8e-7;

struct SvmKernels {
  RowLayout<double> exact;
  RowLayout<float> rough;
  // value = 2^(value + (row_terms[i] + col_terms[j]))
  void (*raise_two)(const DotBlock& block, const double* row_terms, const double* col_terms);
  // The same in float32, from products that are laid out as the block is.
  void (*raise_two_roughly)(const float* dots, const DotBlock& block, const double* row_terms,
                            const float* col_terms);
  // sums[j] += weights[i] * that power, straight from the registers of the product.
  void (*add_rough_values)(const RoughSum& sum, double* sums);
  // value = (factor * value + constant)^degree
  void (*polynomial)(const DotBlock& block, double factor, double constant, Index degree);
  // value = tanh(factor * value + constant)
  void (*sigmoid)(const DotBlock& block, double factor, double constant);
  // sums[j] += weights[i] * rows[i][first + j], for one i after the other, up to the next multiple
  // of the lanes.
  void (*add_rows)(const double* const* rows, const double* weights, Index count, Index first,
                   Index cols, double* sums);
  // residuals -= step * (up - down). Returns the steepest rise after that.
  Choice (*take_step)(const Slopes& slopes, double step, const double* up, const double* down);
  // The coefficient whose fall gains most beside the rise of `riser`, which has this row of the
  // kernel. The value is the least slope of any fall.
  Choice (*choose_faller)(const Slopes& slopes, Choice riser, const double* row,
                          double least_curvature);
};

}  // namespace brisk::simd

// The kernels of Gaussian mixtures. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// The rows that a pass takes at once: whole strips at every level. Enough to pay for adding up a
// sum's lanes, and few enough for a block of narrow rows to stay in the first-level cache.
constexpr Index kMixtureBlockRows = 144;

// A triangular factor is packed in panels of this many columns, but the first takes the remainder.
// Each holds its rows, down to the diagonal, one after the other.
constexpr Index kFactorPanelCols = 4;

// Up to a block of rows. Each strip holds `strip_rows` of them, column by column.
struct Strips {
  const double* values;
  Index count;
  Index cols;
};

// Whole panels of a factor.
struct FactorColumns {
  Index left;
  Index right;
};

// The rows' shares in one component. They are kept as square roots, so that one scaled copy of the
// rows serves as both sides of their products.
struct Shares {
  const double* roots;
  const double* anchor;  // moments are taken about this point
};

struct Membership {
  double total;  // of the shares
  Index count;   // of the rows that have any
};

// An array with a value for each row is read and written in whole strips.
struct MixtureKernels {
  Index strip_rows;
  // out = base - |(row - mean) * factor|^2 / 2, and never minus infinity unless `base` is. For
  // later columns than the first, `out` itself stands for `base`.
  void (*full_scores)(const Strips& rows, const double* mean, const double* factor,
                      FactorColumns columns, double base, double* out);
  // The same for a diagonal factor, or with null for the identity.
  void (*diagonal_scores)(const Strips& rows, const double* mean, const double* factor, double base,
                          double* out);
  // Writes the strips of (mean - row) * factor.
  void (*whiten)(const Strips& rows, const double* mean, const double* factor, double* out);
  // Each component has a block of scores. Writes each row's log density, and leaves numbers that
  // times the row's scale are the roots of its shares.
  void (*exponentiate)(double* scores, Index components, Index strips, double* log_densities,
                       double* scales);
  // Applies the scales to one component's roots, and makes zero of those below `least`.
  Membership (*settle)(double* roots, const double* scales, double least, Index strips);
  // Adds the weighted first powers of each column and, unless `squares` is null, the second.
  void (*add_powers)(const Strips& rows, const Shares& shares, double* sums, double* squares);
  // Adds the first powers, and the products on and above the diagonal. `scratch` holds a block.
  void (*add_products)(const Strips& rows, const Shares& shares, double* scratch, double* sums,
                       double* products, Index stride);
  // out = root * (row - anchor), and sums += root * out.
  void (*weigh_row)(const double* row, const double* anchor, double root, Index cols, double* out,
                    double* sums);
};

}  // namespace brisk::simd

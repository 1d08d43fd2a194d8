// Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// The first `cols` values of some rows of a dense matrix, less a centre unless that is null.
struct PickedRows {
  const void* values;
  bool is_double;
  Index stride;
  Index cols;
  const double* centre;
  const Index* picks;
  Index count;
};

struct MarginKernels {
  // out[at] = row(at) . vector
  void (*multiply)(const PickedRows& rows, const double* vector, double* out);
  // sums += factors[at] * row(at)
  void (*combine)(const PickedRows& rows, const double* factors, double* sums);
  // Writes factors[at] * row(at) into panels of `depth` rows and `width` columns, a multiple of
  // the lanes.
  void (*pack)(const PickedRows& rows, const double* factors, Index width, Index depth,
               double* panels);
};

}  // namespace brisk::simd

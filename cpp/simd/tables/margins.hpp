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

// Some rows of a matrix in CSR form.
struct PickedEntries {
  const Index* starts;
  const std::int32_t* columns;
  const void* values;
  bool is_double;
  const Index* picks;
  Index count;
  Index next;  // a row that will be wanted after these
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
  // The first two again. A row's columns must differ.
  void (*multiply_entries)(const PickedEntries& rows, const double* vector, double* out);
  void (*combine_entries)(const PickedEntries& rows, const double* factors, double* sums);
};

}  // namespace brisk::simd

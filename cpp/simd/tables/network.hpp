// The kernels that only networks use. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/tables/products.hpp"

namespace brisk::simd {

// The depth of a Product that has been summed already, into B. The dense kernels only finish it.
constexpr Index kSummed = -1;

// With fewer rows or less depth, skipping zeros never pays.
constexpr Index kLeastToSkipZeros = 16;

// If A has so many zeros that it is faster to skip them, writes the product's sums to `out`. For a
// finite B they equal those of the dense kernels. One of A's strides must be 1.
template <class T>
using TrySkippingZeros = bool (*)(const Product<T>& product, T* out, Index stride);

struct NetworkKernels {
  TrySkippingZeros<float> try_skipping32;
  TrySkippingZeros<double> try_skipping64;
};

}  // namespace brisk::simd

// Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

struct ShapKernels {};

}  // namespace brisk::simd

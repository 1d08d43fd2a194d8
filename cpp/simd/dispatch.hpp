// Chooses among the builds of the kernels.
#pragma once

#include <string>
#include <vector>

#include "simd/kernels.hpp"

namespace brisk::simd {

// The levels that this CPU can run, slowest first.
std::vector<std::string> available_levels();

// Throws std::invalid_argument for a level that is unknown or that this CPU lacks. Not to be
// called while kernels run.
void select_level(const std::string& name);

// The selected level; the fastest available unless another was chosen.
const Kernels& kernels();

template <class T>
const DenseKernels<T>& dense_kernels() {
  if constexpr (sizeof(T) == 4) {
    return kernels().dense32;
  } else {
    return kernels().dense64;
  }
}

template <class T>
const CrownKernel<T>& crown_kernel() {
  if constexpr (sizeof(T) == 4) {
    return kernels().crown32;
  } else {
    return kernels().crown64;
  }
}

}  // namespace brisk::simd

// Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// Up to 64 points in exact panels, each with a limit on its sum.
struct LimitedPoints {
  const double* panels;
  const double* limits;
  Index cols;
};

struct Box {
  const double* low;
  const double* high;
};

// Those of the chosen points whose sum is within their limit. Sums are added in plain order.
using BoxTest = std::uint64_t (*)(const Metric& metric, const LimitedPoints& points,
                                  std::uint64_t chosen, Box box);

struct DensityKernels {
  BoxTest touch_box;  // by the sum to the nearest place in the box
  BoxTest cover_box;  // by the sum to its farthest corner
};

}  // namespace brisk::simd

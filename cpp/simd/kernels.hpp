#pragma once
#include <cstdint>
namespace brisk::simd {
struct Kernels {
  const char* name;
  double (*largest_magnitude)(const void* values, bool is_double, std::int64_t count);
};
}

#include "simd/tables/margins.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const MarginKernels margins_table;
constinit const MarginKernels margins_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

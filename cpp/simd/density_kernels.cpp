#include "simd/tables/density.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const DensityKernels density_table;
constinit const DensityKernels density_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

#include "simd/tables/linkage.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const LinkageKernels linkage_table;
constinit const LinkageKernels linkage_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

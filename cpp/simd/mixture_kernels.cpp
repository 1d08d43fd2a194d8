#include "simd/tables/mixture.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const MixtureKernels mixture_table;
constinit const MixtureKernels mixture_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

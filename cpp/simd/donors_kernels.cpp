#include "simd/tables/donors.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const DonorKernels donors_table;
constinit const DonorKernels donors_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

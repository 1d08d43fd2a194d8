#include "simd/tables/sgd.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const SgdKernels sgd_table;
constinit const SgdKernels sgd_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

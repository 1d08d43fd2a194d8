#include "simd/tables/svm.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const SvmKernels svm_table;
constinit const SvmKernels svm_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

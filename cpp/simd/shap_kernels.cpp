#include "simd/tables/shap.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const ShapKernels shap_table;
constinit const ShapKernels shap_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

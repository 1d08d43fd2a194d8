#include "simd/tables/manifold.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const ManifoldKernels manifold_table;
constinit const ManifoldKernels manifold_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

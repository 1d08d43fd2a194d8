#include "simd/tables/bayes.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const BayesKernels bayes_table;
constinit const BayesKernels bayes_table = {};

}  // namespace brisk::simd::BRISK_LEVEL

#include "simd/kernels.hpp"
#define STR2(x) #x
#define STR(x) STR2(x)
namespace brisk::simd::BRISK_LEVEL {
static double largest(const void* v, bool d, std::int64_t n) {
  double m = 0;
  for (std::int64_t i = 0; i < n; ++i) {
    double x = __builtin_fabs(d ? ((const double*)v)[i] : ((const float*)v)[i]);
    if (x != x) return x;
    if (x > m) m = x;
  }
  return m;
}
extern const Kernels table = {STR(BRISK_LEVEL), largest};
}

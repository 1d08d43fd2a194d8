// Finds the linear models' kernels of the selected level.
#include "simd/dispatch.hpp"
#include "simd/tables/linear.hpp"

namespace brisk::simd {

namespace baseline {
extern const LinearKernels linear_table;
}
namespace avx2 {
extern const LinearKernels linear_table;
}
namespace avx512 {
extern const LinearKernels linear_table;
}

const LinearKernels& linear_kernels() {
#if defined(__x86_64__)
  if (dense_kernels<float>().lanes == 16) return avx512::linear_table;
  if (dense_kernels<float>().lanes == 8) return avx2::linear_table;
#endif
  return baseline::linear_table;
}

}  // namespace brisk::simd

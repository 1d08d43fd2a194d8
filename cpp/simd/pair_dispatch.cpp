#include <string_view>

#include "simd/dispatch.hpp"
#include "simd/tables/pairs.hpp"

namespace brisk::simd {

namespace baseline {
extern const PairKernels pair_table;
}
namespace avx2 {
extern const PairKernels pair_table;
}
namespace avx512 {
extern const PairKernels pair_table;
}

const PairKernels& pair_kernels() {
#if defined(__x86_64__)
  const std::string_view level = kernels().name;
  if (level != "baseline") return level == "avx2" ? avx2::pair_table : avx512::pair_table;
#endif
  return baseline::pair_table;
}

}  // namespace brisk::simd

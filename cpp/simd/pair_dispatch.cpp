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
namespace avx512_vnni {
extern const PairKernels pair_table;
}

const PairKernels& pair_kernels() {
#if defined(__x86_64__)
  const std::string_view level = kernels().name;
  if (level == "avx2") return avx2::pair_table;
  if (level == "avx512") return avx512::pair_table;
#ifndef BRISK_EMULATE_AVX512
  if (level == "avx512_vnni") return avx512_vnni::pair_table;
#endif
#endif
  return baseline::pair_table;
}

}  // namespace brisk::simd

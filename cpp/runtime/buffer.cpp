#include "runtime/buffer.hpp"

#include <sys/mman.h>

#include <new>

#include "runtime/tuning.hpp"

namespace brisk {

void* allocate_aligned(Index count, std::size_t item_bytes) {
  constexpr std::size_t kCacheLine = tuning::kCacheLineBytes, kHugePage = tuning::kHugePageBytes;
  std::size_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes)) throw std::bad_alloc();
  const bool huge = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, std::max(bytes, kCacheLine)) != 0) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  // Faulting in small pages costs more than most passes over the data do.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace brisk

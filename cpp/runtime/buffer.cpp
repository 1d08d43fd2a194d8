#include "runtime/buffer.hpp"

#include <new>

#include "runtime/tuning.hpp"

namespace brisk {

void* allocate_aligned(Index count, std::size_t item_bytes) {
  constexpr std::size_t kCacheLine = tuning::kCacheLineBytes, kHugePage = tuning::kHugePageBytes;
  std::size_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes)) throw std::bad_alloc();
  const bool huge = bytes >= 2 * kHugePage;
  void* memory = system::allocate(std::max(bytes, kCacheLine), huge ? kHugePage : kCacheLine);
  if (!memory) throw std::bad_alloc();
  if (huge) system::prefer_huge_pages(memory, bytes);
  return memory;
}

}  // namespace brisk

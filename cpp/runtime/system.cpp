#include "runtime/system.hpp"

#include <cstdlib>

#if defined(_WIN32)
#include <malloc.h>
// It is in ntdll, and Microsoft documents it, but in no header.
extern "C" __declspec(dllimport) unsigned char __stdcall RtlDllShutdownInProgress();
#else
#include <pthread.h>
#include <sys/mman.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace brisk::system {

#if defined(_WIN32)

void* allocate(std::size_t bytes, std::size_t alignment) {
  return _aligned_malloc(bytes, alignment);
}

void release(void* memory) { _aligned_free(memory); }

void before_fork(void (*)()) {}

bool has_killed_other_threads() { return RtlDllShutdownInProgress(); }

#else

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}

void release(void* memory) { std::free(memory); }

void before_fork(void (*step)()) { pthread_atfork(step, nullptr, nullptr); }

bool has_killed_other_threads() { return false; }

#endif

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

// __builtin_cpu_supports would need a part of the compiler's runtime that not all toolchains link.
VectorUnits vector_units() {
  VectorUnits units;
#if defined(__x86_64__)
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return units;
  // XCR0 says which registers the system saves when it switches threads.
  constexpr unsigned kYmmState = 0x06, kZmmState = 0xe0;
  unsigned saved;
  asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return units;
  units.avx2 = has(saved, kYmmState) && has(b, bit_AVX2);
  units.avx512 = units.avx2 && has(saved, kZmmState) &&
                 has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  units.avx512_vnni = units.avx512 && has(c, bit_AVX512VNNI);
#endif
  return units;
}

}  // namespace brisk::system

// All that differs between Linux, macOS and Windows, and the questions put to the CPU.
#pragma once

#include <cstddef>

namespace brisk::system {

// Null if there is not that much. The alignment is a power of two, and at least a pointer's.
void* allocate(std::size_t bytes, std::size_t alignment);
void release(void* memory);

// Where the system has them. Faulting in small pages costs more than most passes over data do.
void prefer_huge_pages(void* memory, std::size_t bytes);

// Has each thread that forks run this first.
void before_fork(void (*step)());

// When a process exits, Windows kills its other threads wherever they are, and only then runs the
// exiting thread's destructors. These must not wait for another thread, or for a lock.
bool has_killed_other_threads();

// What both the CPU and the system support. Each implies those before it.
struct VectorUnits {
  bool avx2 = false;    // with FMA
  bool avx512 = false;  // F, BW, DQ and VL
  bool avx512_vnni = false;
};
VectorUnits vector_units();

}  // namespace brisk::system

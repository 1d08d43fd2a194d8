#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "runtime/matrix.hpp"
#include "runtime/system.hpp"

namespace brisk {

// Memory aligned to a cache line, to be freed by system::release. Throws std::bad_alloc.
void* allocate_aligned(Index count, std::size_t item_bytes);

// An aligned array that, unlike std::vector, is not filled unless asked: the threads that use a
// large array should be the first to touch it.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index size)
      : items_(static_cast<T*>(allocate_aligned(size, sizeof(T)))), size_(size) {}
  Buffer(Index size, T value) : Buffer(size) { std::fill_n(data(), size, value); }

  // Makes room for at least `size` items. The old ones may be lost.
  T* ensure(Index size) {
    if (size > size_) *this = Buffer(size);
    return data();
  }

  T* data() { return items_.get(); }
  const T* data() const { return items_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  Index size() const { return size_; }

 private:
  struct Free {
    void operator()(T* items) const { system::release(items); }
  };
  std::unique_ptr<T, Free> items_;
  Index size_ = 0;
};

}  // namespace brisk

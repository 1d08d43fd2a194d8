// What the passes over text share: bytes as integers, scratch memory, checkpoints and a sort.
#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"

namespace brisk::text {

static_assert(std::endian::native == std::endian::little);

// Short texts are read and copied in whole words, so this many bytes follow every text.
constexpr Index kPadding = 16;

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

inline void copy_padded(const char* from, Index size, char* to) {
  size <= kPadding ? std::memcpy(to, from, kPadding) : std::memcpy(to, from, size);
}

inline int bits_of(Index largest) { return std::bit_width(static_cast<std::uint64_t>(largest)); }

// One document may be a whole library, so loops within it report their steps here.
class Pacer {
 public:
  explicit Pacer(Job& job) : job_(job) {}

  void step(Index items = 1) {
    if ((unchecked_ += items) < kItemsPerCheckpoint) return;
    unchecked_ = 0;
    job_.checkpoint();
  }

 private:
  static constexpr Index kItemsPerCheckpoint = 100'000;
  Job& job_;
  Index unchecked_ = 0;
};

// A list that is written through a pointer, so that a loop can store first and count afterwards.
template <class T>
class Pile {
 public:
  // Where the next `count` items go.
  T* room(Index count) {
    if (size + count > items_.size()) {
      Buffer<T> larger(std::max(size + count, 2 * items_.size()));
      std::copy_n(data(), size, larger.data());
      items_ = std::move(larger);
    }
    return data() + size;
  }

  void push(const T& item) { *room(1) = item, ++size; }
  T* data() { return items_.data(); }
  const T* data() const { return items_.data(); }
  std::span<T> items() { return {data(), static_cast<std::size_t>(size)}; }

  Index size = 0;

 private:
  Buffer<T> items_;
};

// One thread's results. They lie in few large buffers, which the system backs with huge pages.
class Arena {
 public:
  template <class T>
  std::span<T> take(Index count) {
    const Index bytes = round_up(count * sizeof(T), 8);
    if (chunks_.empty() || used_ + bytes > chunks_.back().size()) {
      const Index usual = chunks_.empty() ? 0 : std::min(8 * chunks_.back().size(), kLargestChunk);
      chunks_.emplace_back(std::max(bytes, usual));
      used_ = 0;
    }
    used_ += bytes;
    return {reinterpret_cast<T*>(chunks_.back().data() + used_ - bytes),
            static_cast<std::size_t>(count)};
  }

  template <class T>
  std::span<T> keep(std::span<T> items) {
    const std::span<T> kept = take<T>(std::ssize(items));
    std::copy(items.begin(), items.end(), kept.begin());
    return kept;
  }

 private:
  static constexpr Index kLargestChunk = 4 * tuning::kHugePageBytes;
  std::vector<Buffer<char>> chunks_;
  Index used_ = 0;
};

// A stable sort by a key of `bits` bits.
template <class T, class Key>
void sort_by(std::span<T> items, int bits, const Key& key, Buffer<T>& scratch, Pacer& pacer) {
  // Insertion wins below the first. The counts of a wider digit would leave the fastest cache.
  constexpr Index kFewItems = 20, kWidestDigit = 11, kStretch = 1 << 16;
  const Index count = std::ssize(items);
  T* from = items.data();
  if (count <= kFewItems) {
    for (Index i = 1, j; i < count; ++i) {
      const T item = from[i];
      for (j = i; j > 0 && key(from[j - 1]) > key(item); --j) from[j] = from[j - 1];
      from[j] = item;
    }
    return;
  }
  if (bits == 0) return;
  const Index passes = ceil_div(bits, std::min<Index>(bits_of(count) + 1, kWidestDigit));
  const Index width = ceil_div(bits, passes), mask = (Index{1} << width) - 1;
  T* to = scratch.ensure(count);
  Index places[1 << kWidestDigit];
  for (Index shift = 0; shift < bits; shift += width) {
    std::fill_n(places, mask + 1, 0);
    for (Index i = 0; i < count; ++i) ++places[key(from[i]) >> shift & mask];
    for (Index digit = 0, sum = 0; digit <= mask; ++digit) {
      const Index here = std::exchange(places[digit], sum);
      sum += here;
    }
    for (Index begin = 0; begin < count; begin += kStretch) {
      const Index end = std::min(count, begin + kStretch);
      for (Index i = begin; i < end; ++i) to[places[key(from[i]) >> shift & mask]++] = from[i];
      pacer.step(end - begin);
    }
    std::swap(from, to);
  }
  if (from != items.data()) std::copy_n(from, count, items.data());
}

}  // namespace brisk::text

// Numbering the texts of a column in sorted order.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::table {

// Narrow, since a fresh page of codes costs about as much as hashing the texts for it.
using Code = std::int32_t;
constexpr Code kGap = -1;

// It keeps views, so the first of each distinct text must outlive it.
class TextNumbers {
 public:
  // Numbers texts as they first appear. A view without an address is a gap.
  void add(std::span<const std::string_view> texts, Code* codes);

  Index count() const { return std::ssize(texts_); }
  std::string_view text(Index code) const { return texts_[code]; }

  // Turns the codes into ranks, and returns the code that each rank had. The order is that of the
  // bytes, which in UTF-8 is that of the code points, and so Python's.
  std::vector<Index> rank(std::span<Code> codes) const;

 private:
  // All of a short text; of a longer one, a digest.
  struct Key {
    std::uint64_t head, tail, size;
    bool operator==(const Key&) const = default;
  };

  static Key key_of(std::string_view text);
  Code& slot_of(const Key& key, std::string_view text);
  Code insert(const Key& key, std::string_view text);

  std::vector<std::string_view> texts_;
  std::vector<Key> keys_;
  std::vector<Code> slots_ = std::vector<Code>(256, -1);
  int shift_ = 64 - 8;
};

}  // namespace brisk::table

#include "table/texts.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace brisk::table {
namespace {

constexpr std::uint64_t kSpread = 0x9E3779B97F4A7C15;  // 2^64 over the golden ratio
constexpr std::size_t kBytesInKey = 16;
// A table this empty seldom needs a second probe, whose branch cannot be predicted.
constexpr std::size_t kSlotsPerKey = 8;

template <class Word>
std::uint64_t load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// The fold lets the high bytes, where numbered names differ, reach every bit of the product.
std::uint64_t mix(std::uint64_t word) { return (word ^ (word >> 32)) * kSpread; }

}  // namespace

inline TextNumbers::Key TextNumbers::key_of(std::string_view text) {
  const char* bytes = text.data();
  const std::size_t n = text.size();
  if (n >= 8) {
    std::uint64_t head = load<std::uint64_t>(bytes);
    for (std::size_t at = 8; at + 8 < n; at += 8) {
      head = mix(head) ^ load<std::uint64_t>(bytes + at);
    }
    return {head, load<std::uint64_t>(bytes + n - 8), n};
  }
  if (n >= 4) return {load<std::uint32_t>(bytes), load<std::uint32_t>(bytes + n - 4), n};
  if (n == 0) return {0, 0, 0};
  return {load<std::uint8_t>(bytes) << 8 | load<std::uint8_t>(bytes + n / 2),
          load<std::uint8_t>(bytes + n - 1), n};
}

inline Code& TextNumbers::slot_of(const Key& key, std::string_view text) {
  const std::size_t last = slots_.size() - 1;
  for (auto at = mix((mix(key.head) + key.size) ^ key.tail) >> shift_;; at = (at + 1) & last) {
    const Code code = slots_[at];
    if (code < 0 || (keys_[code] == key && (key.size <= kBytesInKey || texts_[code] == text))) {
      return slots_[at];
    }
  }
}

Code TextNumbers::insert(const Key& key, std::string_view text) {
  if (count() == INT32_MAX) throw std::length_error("a column has over 2**31 distinct texts");
  slot_of(key, text) = static_cast<Code>(count());
  texts_.push_back(text);
  keys_.push_back(key);
  if (keys_.size() * kSlotsPerKey > slots_.size()) {
    slots_.assign(slots_.size() * 4, -1);
    shift_ -= 2;
    for (Code code = 0; code < count(); ++code) slot_of(keys_[code], texts_[code]) = code;
  }
  return static_cast<Code>(count() - 1);
}

void TextNumbers::add(std::span<const std::string_view> texts, Code* codes) {
  for (const std::string_view text : texts) {
    Code code = kGap;
    if (text.data()) {
      const Key key = key_of(text);
      code = slot_of(key, text);
      if (code < 0) code = insert(key, text);
    }
    *codes++ = code;
  }
}

std::vector<Index> TextNumbers::rank(std::span<Code> codes) const {
  std::vector<Index> order(count());
  std::vector<Code> ranks(count() + 1, kGap);
  std::iota(order.begin(), order.end(), Index{0});
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return texts_[a] < texts_[b]; });
  for (Code place = 0; place < count(); ++place) ranks[order[place] + 1] = place;
  for (Code& code : codes) code = ranks[code + 1];
  return order;
}

}  // namespace brisk::table

#include "table/numbering.hpp"

#include <bit>
#include <cstring>

namespace brisk::table {
namespace {

using Key = std::uint64_t;

constexpr Key kSpread = 0x9E3779B97F4A7C15;  // 2^64 over the golden ratio
// A table this empty seldom needs a second probe, whose branch cannot be predicted.
constexpr std::size_t kSlotsPerKey = 8;

template <class Word>
Key load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

Key digest(const char* bytes, Index width) {
  Key key = 0;
  Index at = 0;
  const auto mix = [&](Key word) { key = (std::rotl(key, 29) ^ word) * kSpread; };
  for (; at + 8 <= width; at += 8) mix(load<std::uint64_t>(bytes + at));
  for (; at + 4 <= width; at += 4) mix(load<std::uint32_t>(bytes + at));
  for (; at < width; ++at) mix(load<std::uint8_t>(bytes + at));
  return key;
}

template <class KeyOf, class Same>
std::vector<Index> number(Cells cells, Index most, Index* codes, KeyOf key_of, Same same) {
  std::vector<Index> firsts;
  std::vector<Key> keys;
  std::vector<std::int32_t> slots(256, -1);
  int shift = 64 - std::countr_zero(slots.size());
  const auto slot_of = [&](Key key, const char* cell) -> std::int32_t& {
    // The fold lets floats, which differ in their high bits alone, reach every slot.
    for (Key at = ((key ^ (key >> 32)) * kSpread) >> shift;; at = (at + 1) & (slots.size() - 1)) {
      const std::int32_t code = slots[at];
      if (code < 0 || (keys[code] == key && same(cell, cells.at(firsts[code])))) return slots[at];
    }
  };
  for (Index i = 0; i < cells.count; ++i) {
    const Key key = key_of(cells.at(i));
    std::int32_t& slot = slot_of(key, cells.at(i));
    if (slot >= 0) {
      codes[i] = slot;
      continue;
    }
    if (std::ssize(firsts) >= std::min<Index>(most, INT32_MAX)) return {};
    codes[i] = slot = static_cast<std::int32_t>(firsts.size());
    firsts.push_back(i);
    keys.push_back(key);
    if (keys.size() * kSlotsPerKey <= slots.size()) continue;
    slots.assign(slots.size() * 4, -1);
    shift -= 2;
    for (std::int32_t code = 0; code < std::ssize(keys); ++code) {
      slot_of(keys[code], cells.at(firsts[code])) = code;
    }
  }
  return firsts;
}

template <class Word>
std::vector<Index> number_words(Cells cells, Index most, Index* codes) {
  return number(
      cells, most, codes, [](const char* cell) { return load<Word>(cell); },
      [](const char*, const char*) { return true; });
}

}  // namespace

std::vector<Index> number_cells(Cells cells, Index most, Index* codes) {
  if (cells.width == 1) return number_words<std::uint8_t>(cells, most, codes);
  if (cells.width == 2) return number_words<std::uint16_t>(cells, most, codes);
  if (cells.width == 4) return number_words<std::uint32_t>(cells, most, codes);
  if (cells.width == 8) return number_words<std::uint64_t>(cells, most, codes);
  return number(
      cells, most, codes, [&](const char* cell) { return digest(cell, cells.width); },
      [&](const char* a, const char* b) { return std::memcmp(a, b, cells.width) == 0; });
}

}  // namespace brisk::table

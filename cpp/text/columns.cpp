#include "text/columns.hpp"

namespace brisk::text {
namespace {

// Austin Appleby's MurmurHash3_x86_32, with seed 0.
std::uint32_t murmur_hash(std::string_view text) {
  const auto scrambled = [](std::uint32_t k) { return std::rotl(k * 0xCC9E2D51, 15) * 0x1B873593; };
  std::uint32_t hash = 0;
  std::size_t at = 0;
  for (; at + 4 <= text.size(); at += 4) {
    hash = std::rotl(hash ^ scrambled(load<std::uint32_t>(text.data() + at)), 13) * 5 + 0xE6546B64;
  }
  hash ^= scrambled(load<std::uint32_t>(text.data() + at) & ((1u << 8 * (text.size() - at)) - 1));
  hash ^= static_cast<std::uint32_t>(text.size());
  hash = (hash ^ hash >> 16) * 0x85EBCA6B;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35;
  return hash ^ hash >> 16;
}

}  // namespace

Lexicon::Lexicon(Job& job, const TextList& terms, std::span<const Index> columns)
    : Columns(terms.size()), columns_(columns.begin(), columns.end()) {
  Pacer pacer(job);
  table_ = TermTable(terms, pacer);
  require(table_.texts().size() == size, "the vocabulary is damaged: it repeats a term");
  const auto is_valid = [&](Index column) { return column >= 0 && column < size; };
  require(columns.empty() || std::ssize(columns) == size, "expected a column for each term");
  require(std::all_of(columns.begin(), columns.end(), is_valid), "a term's column is out of range");
}

void Lexicon::find(Texts texts, Code* codes) const {
  std::int32_t numbers[kBatch];
  table_.find(texts, numbers);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::int32_t known = std::max(numbers[i], 0);
    const Code column = columns_.empty() ? known : columns_[known];
    codes[i] = numbers[i] == TermTable::kAbsent ? kNone : 2 * column;
  }
}

void Hasher::find(Texts texts, Code* codes) const {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::uint32_t hash = murmur_hash(texts[i]), is_negative = hash >> 31;
    const std::uint32_t magnitude = (hash ^ -is_negative) + is_negative;
    codes[i] = 2 * (magnitude % static_cast<std::uint32_t>(size)) + (is_negative & has_signs_);
  }
}

}  // namespace brisk::text

#include "text/term_table.hpp"

namespace brisk::text {
namespace {

constexpr std::size_t kLongestInline = 11;
constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15, kOtherOdd = 0xD6E8FEB86659FD93;

std::uint64_t mixed(std::uint64_t value) {
  const auto product = static_cast<unsigned __int128>(value) * kOdd;
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

// Masks for the first bytes of a text, read from the middle of this.
constexpr char kOnesThenZeros[32] =
    "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";

}  // namespace

TextList::TextList(std::span<const char> bytes, std::span<const Index> ends) : TextList() {
  const bool ascend = std::is_sorted(ends.begin(), ends.end());
  require(ascend && (ends.empty() || (ends.front() >= 0 && ends.back() <= std::ssize(bytes))),
          "the vocabulary is damaged: its terms do not lie within its text");
  std::copy(bytes.begin(), bytes.end(), bytes_.room(std::ssize(bytes) + kPadding));
  std::copy(ends.begin(), ends.end(), bounds_.room(std::ssize(ends)));
  bytes_.size = ends.empty() ? 0 : ends.back();
  bounds_.size += std::ssize(ends);
}

TermTable::TermTable(const TextList& texts, Pacer& pacer) : TermTable(texts.size() + kBatch) {
  std::string_view batch[kBatch];
  std::int32_t numbers[kBatch];
  for (Index first = 0; first < texts.size(); first += kBatch) {
    const Index count = std::min(kBatch, texts.size() - first);
    for (Index i = 0; i < count; ++i) batch[i] = texts[first + i];
    add(Texts(batch, count), numbers);
    pacer.step(count);
  }
}

inline TermTable::Slot TermTable::key_of(std::string_view text) {
  const char* bytes = text.data();
  const std::size_t size = text.size();
  if (size <= kLongestInline) {
    const char* mask = kOnesThenZeros + 16 - size;
    const std::uint32_t rest = load<std::uint32_t>(bytes + 8) & load<std::uint32_t>(mask + 8);
    return {load<std::uint64_t>(bytes) & load<std::uint64_t>(mask),
            rest | static_cast<std::uint32_t>(size) << 24, kAbsent};
  }
  std::uint64_t digest = size * kOtherOdd;
  for (std::size_t at = 0; at + 8 < size; at += 8) {
    digest = mixed(digest ^ load<std::uint64_t>(bytes + at));
  }
  return {digest ^ load<std::uint64_t>(bytes + size - 8), ~std::uint32_t{0}, kAbsent};
}

inline Index TermTable::home_of(const Slot& key) const {
  return static_cast<Index>((mixed(key.head) + key.tail) * kOtherOdd >> shift_);
}

inline Index TermTable::place_of(const Slot& key, std::string_view text) const {
  for (Index place = home_of(key);; place = (place + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[place];
    if (slot.number == kAbsent) return place;
    if (((slot.head ^ key.head) | (slot.tail ^ key.tail)) != 0) continue;
    if (text.size() <= kLongestInline || texts_[slot.number] == text) return place;
  }
}

inline void TermTable::prepare(Texts texts, Slot* keys) const {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    keys[i] = key_of(texts[i]);
    __builtin_prefetch(&slots_[home_of(keys[i])]);
  }
}

void TermTable::make_room(Index count) {
  require(count <= INT32_MAX, "there are more than 2**31 distinct terms");
  // Each probe after the first is a mispredicted branch, so a small table is kept emptier.
  const int bits = std::max(bits_of(count * (count < 50'000 ? 4 : 2)), 4);
  if (Index{1} << bits <= slots_.size()) return;
  const Buffer<Slot> old = std::exchange(slots_, Buffer(Index{1} << bits, Slot{0, 0, kAbsent}));
  shift_ = 64 - bits;
  for (Index i = 0; i < old.size(); ++i) {
    if (old[i].number == kAbsent) continue;
    Index place = home_of(old[i]);
    while (slots_[place].number != kAbsent) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = old[i];
  }
}

void TermTable::add(Texts texts, std::int32_t* numbers) {
  make_room(texts_.size() + std::ssize(texts));
  Slot keys[kBatch];
  prepare(texts, keys);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    Slot& slot = slots_[place_of(keys[i], texts[i])];
    if (slot.number == kAbsent) {
      slot = {keys[i].head, keys[i].tail, static_cast<std::int32_t>(texts_.size())};
      texts_.push(texts[i]);
    }
    numbers[i] = slot.number;
  }
}

void TermTable::find(Texts texts, std::int32_t* numbers) const {
  Slot keys[kBatch];
  prepare(texts, keys);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    numbers[i] = slots_[place_of(keys[i], texts[i])].number;
  }
}

bool TermTable::contains(std::string_view text) const {
  return slots_[place_of(key_of(text), text)].number != kAbsent;
}

}  // namespace brisk::text

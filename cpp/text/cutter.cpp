#include "text/cutter.hpp"

namespace brisk::text {
namespace {

// The n-grams of a block are sorted together, which should happen within the second-level cache.
constexpr Index kGramsPerBlock = 16'000;
constexpr Index kCharactersPerWord = 6;

constexpr std::uint64_t kOnes = 0x0101010101010101;

// The top bit of each of eight ASCII bytes that lies in [low, high].
constexpr std::uint64_t within(std::uint64_t bytes, int low, int high) {
  return (bytes + (0x80 - low) * kOnes) & ~(bytes + (0x7F - high) * kOnes) & 0x80 * kOnes;
}

// A bit for each of 64 ASCII bytes that belongs in a word. It also lowers their case, if asked.
std::uint64_t word_bits(char* text, bool lowers) {
  std::uint64_t bits = 0;
  for (int at = 0; at < 64; at += 8) {
    const auto bytes = load<std::uint64_t>(text + at);
    const std::uint64_t letters = within(bytes | 0x20 * kOnes, 'a', 'z');
    const std::uint64_t tops = letters | within(bytes, '0', '9') | within(bytes, '_', '_');
    const std::uint64_t lowered = bytes | (lowers ? letters >> 2 : 0);
    std::memcpy(text + at, &lowered, 8);
    bits |= (tops * 0x0002040810204081 >> 56) << at;
  }
  return bits;
}

}  // namespace

Library::Library(const Rules& given, std::span<const Document> all) : rules(given), documents(all) {
  require(std::ssize(all) <= INT32_MAX, "there are more than 2**31 documents");
  const Index lengths = std::min<Index>(rules.longest - rules.shortest + 1, 8);
  const Index most = kGramsPerBlock * (rules.gap() ? kCharactersPerWord : 1) / lengths;
  Index before = 0;
  for (Index i = 0; i < std::ssize(all); ++i) {
    characters += all[i].size + 1;
    if (characters - before < most && i + 1 < std::ssize(all)) continue;
    bounds.push_back(i + 1);
    before = characters;
  }
}

void Cutter::make_room(Index units, Index bytes) {
  starts_.ensure(units + 2)[0] = 0;
  bytes_.ensure(bytes + 2 * kPadding);
  n_units_ = n_bytes_ = 0;
}

// The word has been written after the last unit.
inline void Cutter::end_word(Index size, bool is_long_enough) {
  const std::string_view word(bytes_.data() + n_bytes_, size);
  const bool is_kept =
      rules_.stop_words ? is_long_enough && !rules_.stop_words->contains(word) : is_long_enough;
  bytes_[n_bytes_ + size] = ' ';
  const Index count = n_units_ + is_kept, end = n_bytes_ + (size + 1) * is_kept;
  starts_[count] = end;
  n_units_ = count, n_bytes_ = end;
}

inline void Cutter::add_character(Letter letter) {
  const Index end = put_utf8(letter & kCodePoint, bytes_.data() + n_bytes_) - bytes_.data();
  starts_[++n_units_] = n_bytes_ = end;
}

void Cutter::cut_tokens(const Document& document) {
  make_room(document.size / 4, document.size);
  for (Index at = 0; at < document.size; pacer_.step()) {
    const Index size = load<std::uint32_t>(document.data + at);
    copy_padded(document.data + at + 4, size, bytes_.data() + n_bytes_);
    end_word(size, true);
    at += 4 + size;
  }
}

// Finds the words' edges from a mask of bits, since a branch at each would be mispredicted.
void Cutter::cut_ascii_words(const Document& document) {
  constexpr Index kStretch = 4096;
  const Index size = document.size;
  make_room(size / 2 + 1, size + 1);
  char* text = lowered_.ensure(size + 64 + kPadding);
  std::copy_n(document.data, size, text);
  std::fill_n(text + size, 64, 0);
  Index* edges = edges_.ensure(std::min(size, kStretch) + 2);
  const bool lowers = rules_.alphabet->lowers();
  const Index shortest_word = rules_.shortest_word;
  std::uint64_t was_in_word = 0;
  for (Index begin = 0, count = 0; begin <= size; begin += kStretch) {
    for (Index at = begin; at <= size && at < begin + kStretch; at += 64) {
      const std::uint64_t bits = word_bits(text + at, lowers);
      for (auto changes = bits ^ (bits << 1 | was_in_word); changes; changes &= changes - 1) {
        edges[count++] = at + std::countr_zero(changes);
      }
      was_in_word = bits >> 63;
    }
    for (Index i = 0; i + 1 < count; i += 2) {
      const Index length = edges[i + 1] - edges[i];
      copy_padded(text + edges[i], length, bytes_.data() + n_bytes_);
      end_word(length, length >= shortest_word);
    }
    if (count % 2) edges[0] = edges[count - 1];
    pacer_.step(count);
    count %= 2;
  }
}

void Cutter::cut_words(std::span<const Letter> letters) {
  const Index size = std::ssize(letters);
  make_room(size / 2 + 1, 4 * size + 1);
  for (Index i = 0; i < size; ++i) {
    if (!(letters[i] & kInWord)) continue;
    const Index first = i;
    char* const word = bytes_.data() + n_bytes_;
    char* out = word;
    for (; i < size && letters[i] & (kInWord | kContinuesWord); ++i) {
      out = put_utf8(letters[i] & kCodePoint, out);
    }
    end_word(out - word, i - first >= rules_.shortest_word);
    pacer_.step(i - first);
  }
}

// Several white spaces in a row become one plain space, but a single one stays what it is.
void Cutter::cut_characters(std::span<const Letter> letters) {
  const Index size = std::ssize(letters);
  make_room(size, 4 * size);
  for (Index i = 0; i < size; ++i, pacer_.step()) {
    const Index first = i;
    while (i + 1 < size && letters[i] & letters[i + 1] & kSpace) ++i;
    add_character(i == first ? letters[i] : ' ');
  }
}

void Cutter::cut_characters_in_words(std::span<const Letter> letters) {
  const Index size = std::ssize(letters);
  make_room(2 * size + 2, 4 * size + 2);
  for (Index i = 0; i < size; ++i) {
    if (letters[i] & kSpace) continue;
    add_character(' ');
    for (; i < size && !(letters[i] & kSpace); ++i, pacer_.step()) add_character(letters[i]);
    add_character(' ');
    run_bounds_.push_back(n_units_);
  }
}

void Cutter::cut(const Document& document) {
  run_bounds_.assign(1, 0);
  if (document.form == Document::kTokens) {
    cut_tokens(document);
  } else if (document.form == Document::kAscii && rules_.unit == Unit::kWord) {
    cut_ascii_words(document);
  } else {
    rules_.alphabet->spell(document, letters_, pacer_);
    if (rules_.unit == Unit::kCharacterInWord) return cut_characters_in_words(letters_.items());
    rules_.unit == Unit::kWord ? cut_words(letters_.items()) : cut_characters(letters_.items());
  }
  run_bounds_.push_back(n_units_);
}

}  // namespace brisk::text

// Documents as Python holds them, and what becomes of each of their characters.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>

#include "text/tools.hpp"

namespace brisk::text {

struct Document {
  // Code points of one, two or four bytes; or tokens in UTF-8, each after its size in four bytes.
  enum Form { kAscii, kNarrow, kWide, kWidest, kTokens };

  const char* data;
  Index size;
  Form form;

  template <class Visitor>
  void visit(const Visitor& visitor) const {
    const auto count = static_cast<std::size_t>(size);
    if (form == kWidest) {
      visitor(std::span(reinterpret_cast<const std::uint32_t*>(data), count));
    } else if (form == kWide) {
      visitor(std::span(reinterpret_cast<const std::uint16_t*>(data), count));
    } else {
      visitor(std::span(reinterpret_cast<const std::uint8_t*>(data), count));
    }
  }
};

// A code point, with its classes in the bits above it.
using Letter = std::uint32_t;
constexpr Letter kCodePoint = (1 << 21) - 1;
constexpr Letter kInWord = 1 << 21, kSpace = 1 << 22, kContinuesWord = 1 << 23;

// Surrogates are encoded like their neighbours, so the order of bytes is that of Python's strings.
inline char* put_utf8(std::uint32_t code, char* out) {
  if (code < 0x80) {
    *out = static_cast<char>(code);
    return out + 1;
  }
  const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xFF80 >> more | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) *out++ = static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
  return out;
}

void append_utf8(const Document& text, Pile<char>& bytes);

// The letters that each character turns into. It knows no Unicode itself, and is told a page at a
// time. A page never changes, so threads may read while another page is being added.
class Alphabet {
 public:
  static constexpr std::uint32_t kPageSize = 128;
  using Spellings = std::vector<std::vector<Letter>>;
  using Describe = std::function<Spellings(std::uint32_t first, std::uint32_t end)>;

  struct Findings {
    bool has_capital_sigma = false;  // the one character whose lower case depends on its neighbours
    bool has_surrogate = false;
  };

  Alphabet(Describe describe, bool lowers);
  ~Alphabet();

  bool lowers() const { return lowers_; }

  // Adds the pages that a text needs.
  Findings meet(const Document& text);

  // The letters of a text that it has met.
  void spell(const Document& text, Pile<Letter>& letters, Pacer& pacer) const;

 private:
  static constexpr Letter kNotOne = ~Letter{0};
  struct Page {
    std::array<Letter, kPageSize> only;
    Spellings all;
  };

  void add_page(std::uint32_t number);

  Describe describe_;
  bool lowers_;
  std::array<std::atomic<const Page*>, 0x110000 / kPageSize> pages_{};
};

}  // namespace brisk::text

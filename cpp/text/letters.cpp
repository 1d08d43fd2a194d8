#include "text/letters.hpp"

namespace brisk::text {

void append_utf8(const Document& text, Pile<char>& bytes) {
  if (text.form == Document::kAscii) {
    std::copy_n(text.data, text.size, bytes.room(text.size));
    bytes.size += text.size;
    return;
  }
  char* out = bytes.room(4 * text.size);
  text.visit([&](auto codes) {
    for (const std::uint32_t code : codes) out = put_utf8(code, out);
  });
  bytes.size = out - bytes.data();
}

Alphabet::Alphabet(Describe describe, bool lowers)
    : describe_(std::move(describe)), lowers_(lowers) {
  add_page(0);
}

Alphabet::~Alphabet() {
  for (const auto& page : pages_) delete page.load();
}

void Alphabet::add_page(std::uint32_t number) {
  auto page = std::make_unique<Page>();
  page->all = describe_(number * kPageSize, (number + 1) * kPageSize);
  require(page->all.size() == kPageSize, "expected a spelling for each character");
  for (std::uint32_t i = 0; i < kPageSize; ++i) {
    page->only[i] = page->all[i].size() == 1 ? page->all[i][0] : kNotOne;
  }
  const Page* absent = nullptr;
  if (pages_[number].compare_exchange_strong(absent, page.get())) page.release();
}

Alphabet::Findings Alphabet::meet(const Document& text) {
  bool has_sigma = false, has_surrogate = false;
  text.visit([&](auto codes) {
    for (const std::uint32_t code : codes) {
      require(code < 0x110000, "a text holds a character beyond Unicode");
      if (!pages_[code / kPageSize].load(std::memory_order_acquire)) add_page(code / kPageSize);
      has_sigma |= code == 0x3A3;
      has_surrogate |= code >> 11 == 0xD800 >> 11;
    }
  });
  return {has_sigma, has_surrogate};
}

void Alphabet::spell(const Document& text, Pile<Letter>& letters, Pacer& pacer) const {
  letters.size = 0;
  Letter* out = letters.room(text.size);
  text.visit([&](auto codes) {
    for (Index i = 0; i < text.size; ++i) {
      const Page& page = *pages_[codes[i] / kPageSize].load(std::memory_order_acquire);
      const Letter only = page.only[codes[i] % kPageSize];
      if (only != kNotOne) {
        *out++ = only;
      } else {
        const std::vector<Letter>& all = page.all[codes[i] % kPageSize];
        letters.size = out - letters.data();
        out = std::copy(all.begin(), all.end(), letters.room(std::ssize(all) + text.size - i));
      }
      if (i % 4096 == 4095) pacer.step(4096);
    }
  });
  letters.size = out - letters.data();
}

}  // namespace brisk::text

// Documents as sequences of numbers, which order their units as Python orders strings.
#pragma once

#include "text/cutter.hpp"

namespace brisk::text {

// The rank of a unit, from 1. Zero follows each run.
using Symbol = std::uint32_t;

class Corpus {
 public:
  // Up to this many symbols after a document's last may be read.
  static constexpr Index kSlack = 32;

  // With `grams_are_units`, each n-gram is one symbol. That is slower, but right for any tokens.
  Corpus(Job& job, const Library& library, bool grams_are_units);

  std::span<const Symbol> document(Index i) const { return documents_[i]; }
  Index documents() const { return documents_.size(); }
  Index size() const { return size_; }

  // Zero counts among the symbols, but has no unit. Each unit is padded.
  Index n_symbols() const { return units_.size(); }
  std::string_view unit(Symbol symbol) const { return units_[symbol]; }
  bool has_grams() const { return has_grams_; }

 private:
  std::vector<Buffer<Symbol>> rank(Job& job, std::span<const TextList* const> lists);

  std::vector<Arena> arenas_;
  Buffer<std::span<Symbol>> documents_;
  Buffer<std::string_view> units_;
  Index size_ = 0;
  bool has_grams_ = false;
};

}  // namespace brisk::text

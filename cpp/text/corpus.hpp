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
  Index documents() const { return std::ssize(documents_); }
  Index size() const { return size_; }

  // The units by symbol; the first is a placeholder.
  const TextList& units() const { return units_; }
  bool has_grams() const { return has_grams_; }

 private:
  std::vector<std::vector<Symbol>> rank(Job& job, std::span<const TextList* const> lists);

  std::vector<Arena> arenas_;
  std::vector<std::span<Symbol>> documents_;
  TextList units_;
  Index size_ = 0;
  bool has_grams_ = false;
};

}  // namespace brisk::text

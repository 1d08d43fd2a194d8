// The ways in which an n-gram gets its column, once the columns are fixed.
#pragma once

#include "text/term_table.hpp"

namespace brisk::text {

class Columns {
 public:
  // A column, doubled, plus one if the n-gram counts as -1.
  using Code = std::uint32_t;
  static constexpr Code kNone = ~Code{0};

  explicit Columns(Index count) : size(count) {
    require(count >= 0 && count <= INT32_MAX, "expected fewer than 2**31 columns");
  }
  virtual ~Columns() = default;

  // For up to kBatch padded texts.
  virtual void find(Texts texts, Code* codes) const = 0;
  virtual bool takes_threads() const { return true; }

  const Index size;
};

class Lexicon : public Columns {
 public:
  // Each term's column is its place, unless `columns` are given.
  Lexicon(Job& job, const TextList& terms, std::span<const Index> columns);
  void find(Texts texts, Code* codes) const override;

 private:
  TermTable table_;
  std::vector<std::int32_t> columns_;
};

// The column and sign that scikit-learn takes from the 32-bit MurmurHash3 of a text.
class Hasher : public Columns {
 public:
  Hasher(Index count, bool has_signs) : Columns(count), has_signs_(has_signs) {
    require(count > 0, "expected at least one column");
  }
  void find(Texts texts, Code* codes) const override;

 private:
  bool has_signs_;
};

}  // namespace brisk::text

// Finding a corpus's n-grams in sorted order, with the documents that hold each.
//
// No n-gram is ever hashed or compared as text. The places of the corpus are sorted by their first
// symbol, each group by its second, and so on. Each group is then one n-gram, the groups come in
// the order of the vocabulary, and a group in too few documents is dropped with all longer n-grams
// that start with it. The sorts are stable, so each group lists its documents in order: it is a
// column of the matrix, and turning columns into rows leaves those sorted too.
#pragma once

#include "text/corpus.hpp"
#include "text/output.hpp"

namespace brisk::text {

struct Wishes {
  Index least_documents, most_documents;
  bool matrix;
  // The order in which terms first appear, which is also to be the order within each row.
  bool appearance;
  // Tokens may hold a space or what sorts before one, so that words do not order their n-grams.
  bool has_odd_tokens;
};

struct Term {
  std::uint32_t document, offset, length;  // where it first appears, in symbols
  std::uint32_t documents;
  Index total;
  Index end;  // of its text, among its shelf's
};

struct Posting {
  std::uint32_t document, term, count;
};

// The terms that start with a range of symbols.
struct Shelf {
  std::span<Term> terms;
  std::span<char> bytes;
  std::span<Posting> postings;  // by band of documents, and then by term
  std::span<Index> band_ends;
  Index first_term = 0;

  std::string_view text(Index term) const {
    return {bytes.data() + (term ? terms[term - 1].end : 0), bytes.data() + terms[term].end};
  }

  std::span<const Posting> band(Index number) const {
    return {postings.data() + (number ? band_ends[number - 1] : 0),
            postings.data() + band_ends[number]};
  }
};

class LearnedTerms {
 public:
  LearnedTerms(Job& job, const Library& library, const Wishes& wishes);

  Index size() const { return size_; }
  Index documents() const { return documents_; }
  bool has_grams() const { return has_grams_; }
  const Wishes& wishes() const { return wishes_; }
  const std::vector<Shelf>& shelves() const { return shelves_; }

  // Each term's rank by first appearance, if that was wished for.
  const std::vector<std::int32_t>& appearance() const { return appearance_; }

  // Writes the counts of the terms whose column is not negative.
  void write(Job& job, const std::int32_t* columns, const Output& output) const;

 private:
  void rank_by_appearance(Job& job, const Corpus& corpus);

  Wishes wishes_;
  Index size_ = 0, documents_, bands_;
  int band_bits_;
  bool has_grams_;
  std::vector<Arena> arenas_;
  std::vector<Shelf> shelves_;
  std::vector<std::int32_t> appearance_;
};

}  // namespace brisk::text

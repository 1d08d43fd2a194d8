// Turning the columns that learning found into rows, and ordering terms by first appearance.
#include <numeric>

#include "text/learning.hpp"

namespace brisk::text {

// A document's n-grams come run by run, and within a run the shorter first.
void LearnedTerms::rank_by_appearance(Job& job, const Corpus& corpus) {
  struct Debut {
    std::uint32_t document, run, length, offset, term;
  };
  Pile<Debut> pile;
  pile.room(size_);
  for (const Shelf& shelf : shelves_) {
    for (const Term& term : shelf.terms) {
      pile.push(
          {term.document, 0, term.length, term.offset, static_cast<std::uint32_t>(pile.size)});
    }
  }
  const std::span<Debut> debuts = pile.items();
  Buffer<Debut> scratch;
  Pacer pacer(job);
  sort_by(debuts, bits_of(documents_), [](const Debut& d) { return d.document; }, scratch, pacer);
  std::vector<Index> bounds;
  for (Index i = 0; i <= size_; ++i) {
    if (i == 0 || i == size_ || debuts[i].document != debuts[i - 1].document) bounds.push_back(i);
  }
  appearance_.resize(size_);
  job.for_ranges(std::ssize(bounds) - 1, 256, 500, [&](Index begin, Index end, int) {
    Buffer<Debut> own_scratch;
    Pacer own_pacer(job);
    for (Index i = begin; i < end; ++i) {
      const std::span<Debut> group = debuts.subspan(bounds[i], bounds[i + 1] - bounds[i]);
      const std::span<const Symbol> symbols = corpus.document(group[0].document);
      const int bits = bits_of(std::ssize(symbols));
      sort_by(group, bits, [](const Debut& d) { return d.offset; }, own_scratch, own_pacer);
      std::uint32_t at = 0, run = 0;
      for (Debut& debut : group) {
        while (at < debut.offset) run += symbols[at++] == 0;
        debut.run = run;
      }
      const auto key = [=](const Debut& d) { return std::uint64_t{d.run} << bits | d.length; };
      sort_by(group, bits + bits_of(run), key, own_scratch, own_pacer);
      auto rank = static_cast<std::int32_t>(bounds[i]);
      for (const Debut& debut : group) appearance_[debut.term] = rank++;
    }
  });
}

void LearnedTerms::write(Job& job, const std::int32_t* columns, const Output& output) const {
  double cycles = 0;
  for (const Shelf& shelf : shelves_) cycles += 5.0 * shelf.postings.size();
  // Calls visit(posting), with the number of its term among all, for a band's kept postings.
  const auto each_posting = [&](Index band, const auto& visit) {
    Pacer pacer(job);
    for (const Shelf& shelf : shelves_) {
      for (Posting posting : shelf.band(band)) {
        posting.term += shelf.first_term;
        if (columns[posting.term] >= 0) visit(posting);
      }
      pacer.step(std::ssize(shelf.band(band)));
    }
  };
  // Each row's end starts at its start, and moves along as the row is filled.
  Index* ends = output.starts + 1;
  std::fill_n(output.starts, documents_ + 1, 0);
  job.for_each(bands_, cycles, [&](Index band, int) {
    each_posting(band, [&](const Posting& posting) { ++ends[posting.document]; });
  });
  std::exclusive_scan(ends, ends + documents_, ends, Index{0});

  struct Ranked {
    Posting posting;
    std::int32_t rank;
  };
  struct alignas(64) Scratch {
    Pile<Ranked> ranked;
    Buffer<Ranked> spare;
  };
  std::vector<Scratch> scratch(job.threads());
  const auto write_values = [&]<class T>(T* values) {
    const auto put = [=, out = output.columns, is_binary = output.is_binary](const Posting& p) {
      const Index to = ends[p.document]++;
      out[to] = columns[p.term];
      values[to] = static_cast<T>(is_binary ? 1 : p.count);
    };
    job.for_each(bands_, cycles, [&](Index band, int worker) {
      if (!wishes_.appearance) return each_posting(band, put);
      Pile<Ranked>& ranked = scratch[worker].ranked;
      Buffer<Ranked>& spare = scratch[worker].spare;
      ranked.size = 0;
      each_posting(band, [&](const Posting& p) { ranked.push({p, appearance_[p.term]}); });
      Pacer pacer(job);
      sort_by(ranked.items(), bits_of(size_), [](const Ranked& r) { return r.rank; }, spare, pacer);
      for (const Ranked& each : ranked.items()) put(each.posting);
    });
  };
  std::visit(write_values, output.values);
}

}  // namespace brisk::text

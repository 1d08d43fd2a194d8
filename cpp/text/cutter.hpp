// Cutting a document into units, which are words or characters, and those into n-grams.
#pragma once

#include "text/letters.hpp"
#include "text/term_table.hpp"

namespace brisk::text {

enum class Unit { kWord, kCharacter, kCharacterInWord };

struct Rules {
  std::shared_ptr<Alphabet> alphabet;
  Unit unit;
  Index shortest_word;                    // in characters
  std::shared_ptr<TermTable> stop_words;  // or null
  Index shortest, longest;                // n-grams, in units

  // The bytes between two units of an n-gram: a space, or nothing.
  int gap() const { return unit == Unit::kWord; }
};

// Documents, in blocks that each make a task.
struct Library {
  const Rules& rules;
  std::span<const Document> documents;
  std::vector<Index> bounds{0};
  Index characters = 0;

  Library(const Rules& rules, std::span<const Document> documents);
  Index blocks() const { return std::ssize(bounds) - 1; }
};

// One thread's cutter. It lays a document's units end to end, so each n-gram is a stretch of bytes.
class Cutter {
 public:
  Cutter(const Rules& rules, Job& job) : rules_(rules), pacer_(job) {}

  void cut(const Document& document);

  // A run is the units that an n-gram may span: the document, or a word between two spaces.
  Index runs() const { return std::ssize(run_bounds_) - 1; }
  Index units(Index run) const { return run_bounds_[run + 1] - run_bounds_[run]; }

  // The least n of a run's n-grams. A word that is shorter than all of them counts whole.
  Index shortest(Index run) const {
    const bool counts_whole = rules_.unit == Unit::kCharacterInWord;
    return counts_whole ? std::min(rules_.shortest, units(run)) : rules_.shortest;
  }

  // Calls take(Texts) with batches of the units, or of the n-grams in scikit-learn's order.
  template <class Take>
  void each_unit(const Take& take) {
    Index held = 0;
    gather(0, run_bounds_.back(), 1, held, take);
    if (held) take(Texts(batch_, held));
  }

  template <class Take>
  void each_gram(const Take& take) {
    Index held = 0;
    for (Index run = 0; run < runs(); ++run) {
      for (Index n = shortest(run); n <= std::min(rules_.longest, units(run)); ++n) {
        gather(run_bounds_[run], run_bounds_[run + 1], n, held, take);
      }
    }
    if (held) take(Texts(batch_, held));
  }

  Pacer& pacer() { return pacer_; }

 private:
  template <class Take>
  void gather(Index first, Index end, Index n, Index& held, const Take& take) {
    const Index* starts = starts_.data();
    const char* bytes = bytes_.data();
    const int gap = rules_.gap();
    for (Index i = first; i + n <= end; ++i) {
      batch_[held] = {bytes + starts[i], static_cast<std::size_t>(starts[i + n] - starts[i] - gap)};
      if (++held < kBatch) continue;
      take(Texts(batch_, std::exchange(held, 0)));
      pacer_.step(kBatch * n);
    }
  }

  void make_room(Index units, Index bytes);
  void end_word(Index size, bool is_long_enough);
  void add_character(Letter letter);
  void cut_tokens(const Document& document);
  void cut_ascii_words(const Document& document);
  void cut_words(std::span<const Letter> letters);
  void cut_characters(std::span<const Letter> letters);
  void cut_characters_in_words(std::span<const Letter> letters);

  const Rules& rules_;
  Pacer pacer_;
  Pile<Letter> letters_;
  Buffer<char> lowered_, bytes_;
  Buffer<Index> edges_, starts_;
  Index n_units_ = 0, n_bytes_ = 0;
  std::vector<Index> run_bounds_;
  std::string_view batch_[kBatch];
};

}  // namespace brisk::text

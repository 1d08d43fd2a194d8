// The columns that can be split, laid out row by row for filling histograms.
#pragma once

#include <span>

#include "tree/boosting/bins.hpp"

namespace brisk::tree::boosting {

constexpr Index kStripeCols = 32;

// A column's place in the layout.
struct Slot {
  Index column;
  Index first_cell;  // in its stripe's histogram
  Index n_bins;
  bool is_categorical;
  Bin common_bin;
};

// Neighbouring slots, whose bins lie side by side in each row. Categories come first, and then
// quantities by rising number of bins.
struct Stripe {
  Index first_slot, n_slots;
  Index first_cell, n_cells;  // in a histogram of all stripes
  // Either each row's bins, padded to whole words,
  std::uint64_t* words = nullptr;
  // or the cells of each row's uncommon bins.
  std::vector<Index> starts = {};
  std::vector<std::uint32_t> cells = {};

  Index n_words() const { return ceil_div(n_slots, 8); }
};

// The slots of some of a stripe's words, or all of a listed stripe: what one task fills or
// searches.
struct Band {
  const Stripe& stripe;
  Index first_word;
  Index first_slot;
  std::span<const Slot> slots;  // may be empty
  Index first_cell, n_cells;    // in the stripe's histogram
};

class Stripes {
 public:
  // Leaves out the columns that cannot have `least_rows` on both sides of a cut.
  Stripes(Job& job, const Bins& bins, Index least_rows);

  const Bins& bins() const { return bins_; }
  Index size() const { return std::ssize(stripes_); }
  const Stripe& operator[](Index s) const { return stripes_[s]; }

  Index n_slots() const { return std::ssize(slots_); }
  const Slot& slot(Index at) const { return slots_[at]; }
  const BinnedColumn& column(Index at) const { return bins_[slots_[at].column]; }
  std::span<const Slot> slots_of(const Stripe& stripe) const {
    return std::span(slots_).subspan(stripe.first_slot, stripe.n_slots);
  }

  // Band `at` of all, if each stripe is cut into `per_stripe`.
  Band band(Index at, Index per_stripe) const;

  Index n_cells() const { return n_cells_; }
  // To add one row to a histogram.
  double row_cycles() const { return row_cycles_; }

 private:
  void add_stripe(std::span<Index> columns);
  void write_words(Job& job, Index n_stripes);
  void write_lists(Stripe& stripe) const;

  const Bins& bins_;
  std::vector<Slot> slots_;
  std::vector<Stripe> stripes_;
  Buffer<std::uint64_t> words_;
  Index n_cells_ = 0;
  double row_cycles_ = 0;
};

}  // namespace brisk::tree::boosting

#include "tree/boosting/stripes.hpp"

#include <numeric>

namespace brisk::tree::boosting {
namespace {

// Adding a row to a column's histogram; for a listed stripe, starting on a row and adding an entry.
constexpr double kCellCycles = 1.4, kListCycles = 20, kEntryCycles = 2;
// A listed stripe ends once its histogram fills the second-level cache, and its rows are long
// enough to repay their starts.
constexpr Index kListedCells = 16'384, kListedEntriesPerRow = 8;

}  // namespace

Stripes::Stripes(Job& job, const Bins& bins, Index least_rows) : bins_(bins) {
  const Index n_rows = bins.n_rows();
  std::vector<Index> plain, listed;
  double listed_cycles = kListCycles;
  for (Index j = 0; j < bins.n_cols(); ++j) {
    if (bins[j].n_uncommon < least_rows) continue;
    (bins[j].is_listed ? listed : plain).push_back(j);
    if (bins[j].is_listed) listed_cycles += kEntryCycles * bins[j].n_uncommon / n_rows;
  }
  if (listed_cycles >= kCellCycles * listed.size()) {
    plain.insert(plain.end(), listed.begin(), listed.end());
    listed.clear(), listed_cycles = 0;
  }
  row_cycles_ = kCellCycles * plain.size() + listed_cycles;
  for (Index first = 0; first < std::ssize(plain); first += kStripeCols) {
    add_stripe(
        std::span(plain).subspan(first, std::min<Index>(kStripeCols, std::ssize(plain) - first)));
  }
  const Index n_plain = size();
  for (Index first = 0, end = 0; first < std::ssize(listed); first = end) {
    Index cells = 0, entries = 0;
    const auto is_full = [&] {
      return (cells >= kListedCells && entries >= kListedEntriesPerRow * n_rows) || cells > 1 << 30;
    };
    for (; end < std::ssize(listed) && !is_full(); ++end) {
      cells += bins[listed[end]].n_bins(), entries += bins[listed[end]].n_uncommon;
    }
    add_stripe(std::span(listed).subspan(first, end - first));
  }
  write_words(job, n_plain);
  job.for_each(size() - n_plain, 4 * listed_cycles * n_rows,
               [&](Index s, int) { write_lists(stripes_[n_plain + s]); });
}

void Stripes::add_stripe(std::span<Index> columns) {
  std::ranges::stable_sort(
      columns, {}, [&](Index j) { return bins_[j].is_categorical ? 0 : bins_[j].n_bins(); });
  Index cells = 0;
  for (const Index& j : columns) {
    // A band may start here.
    if ((&j - columns.data()) % 8 == 0) cells = round_up(cells, 4);
    const Index n_bins = bins_[j].n_bins();
    slots_.push_back({j, cells, n_bins, bins_[j].is_categorical, bins_[j].common_bin});
    // Full columns would all start in the same set of the cache.
    cells += n_bins + (n_bins == kMostBins ? 4 : 0);
  }
  cells = round_up(cells, 4);
  stripes_.push_back({n_slots() - std::ssize(columns), std::ssize(columns), n_cells_, cells});
  n_cells_ += cells;
}

Band Stripes::band(Index at, Index per_stripe) const {
  const Stripe& stripe = stripes_[at / per_stripe];
  const auto slots = slots_of(stripe);
  const auto slot_at = [&](Index cut) {
    if (!stripe.words) return cut == 0 ? 0 : stripe.n_slots;
    return std::min(stripe.n_slots, 8 * ceil_div(stripe.n_words() * cut, per_stripe));
  };
  const auto cell_at = [&](Index slot) {
    return slot < stripe.n_slots ? slots[slot].first_cell : stripe.n_cells;
  };
  const Index begin = slot_at(at % per_stripe), end = slot_at(at % per_stripe + 1);
  return {stripe,
          begin / 8,
          stripe.first_slot + begin,
          slots.subspan(begin, end - begin),
          cell_at(begin),
          cell_at(end) - cell_at(begin)};
}

void Stripes::write_words(Job& job, Index n_stripes) {
  const Index n_rows = bins_.n_rows();
  const auto plain = std::span(stripes_).first(n_stripes);
  Index n_words = 0;
  for (const Stripe& stripe : plain) n_words += stripe.n_words();
  std::uint64_t* next = words_.ensure(n_words * n_rows);
  for (Stripe& stripe : plain) stripe.words = next, next += stripe.n_words() * n_rows;
  job.for_ranges(n_rows, 512, 8.0 * n_words, [&](Index begin, Index end, int) {
    for (const Stripe& stripe : plain) {
      const Index width = 8 * stripe.n_words();
      Bin* out = reinterpret_cast<Bin*>(stripe.words);
      std::fill(out + begin * width, out + end * width, 0);
      for (const Slot& slot : slots_of(stripe)) {
        const BinnedColumn& column = bins_[slot.column];
        const Bin* bins = column.bins.data();
        if (column.is_listed) {
          const auto& rows = column.listed_rows;
          for (Index i = begin; i < end; ++i) out[i * width] = column.common_bin;
          Index at = std::ranges::lower_bound(rows, begin) - rows.begin();
          for (; at < std::ssize(rows) && rows[at] < end; ++at) out[rows[at] * width] = bins[at];
        } else {
          for (Index i = begin; i < end; ++i) out[i * width] = bins[i];
        }
        ++out;
      }
    }
  });
}

void Stripes::write_lists(Stripe& stripe) const {
  std::vector<Index>& starts = stripe.starts;
  starts.resize(bins_.n_rows() + 2);
  for (const Slot& slot : slots_of(stripe)) {
    for (const RowIndex row : bins_[slot.column].listed_rows) ++starts[row + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  stripe.cells.resize(starts.back());
  for (const Slot& slot : slots_of(stripe)) {
    const Bin* bin = bins_[slot.column].bins.data();
    for (const RowIndex row : bins_[slot.column].listed_rows) {
      stripe.cells[starts[row + 1]++] = static_cast<std::uint32_t>(slot.first_cell + *bin++);
    }
  }
}

}  // namespace brisk::tree::boosting

#include "tree/boosting/search.hpp"

#include <cstring>
#include <utility>

#include "runtime/tuning.hpp"
#include "simd/dispatch.hpp"
#include "tree/boosting/ceilings.hpp"
#include "tree/boosting/rare_events.hpp"

namespace brisk::tree::boosting {
namespace {

// For each cell of a histogram: to add or subtract another, and to bound its cuts.
constexpr double kCombineCycles = 0.6, kBoundCycles = 1;

void combine(Cell* cells, const Cell* others, Index count, bool subtracts) {
  simd::kernels().bins.combine_cells(cells, others, count, subtracts);
}

}  // namespace

SplitSearch::SplitSearch(const Stripes& stripes, const Constraints& constraints, int threads)
    : stripes_(stripes),
      constraints_(constraints),
      workers_(threads),
      parts_(threads),
      trusts_small_categories_(stripes.n_slots()) {
  const double room =
      std::max<double>(tuning::kHistogramBytes, stripes.bins().n_rows() * stripes.row_cycles());
  most_histograms_ = static_cast<Index>(room / (sizeof(Cell) * (stripes.n_cells() + 1)));
}

void SplitSearch::start_tree(const Cell* terms, RowList rows, const Scales& scales) {
  terms_ = terms;
  idle_.clear();
  for (Buffer<Cell>& histogram : histograms_) idle_.push_back(histogram.data());
  for (Index at = 0; at < stripes_.n_slots(); ++at) {
    if (!stripes_.slot(at).is_categorical) continue;
    trusts_small_categories_[at] =
        small_categories_matter(stripes_.column(at), terms, rows, scales);
  }
}

// Null if there is no room. A node without one is searched a stripe at a time.
Cell* SplitSearch::take_histogram() {
  if (idle_.empty()) {
    if (std::ssize(histograms_) >= most_histograms_) return nullptr;
    return histograms_.emplace_back(stripes_.n_cells()).data();
  }
  Cell* histogram = idle_.back();
  idle_.pop_back();
  return histogram;
}

void SplitSearch::release(Cell*& histogram) {
  if (histogram) idle_.push_back(std::exchange(histogram, nullptr));
}

// Where there are too few stripes for the threads, they also share out the rows.
Index SplitSearch::count_parts(const Job& job, Index n_rows) const {
  if (stripes_.size() >= 4 * job.threads()) return 1;
  const double by_cost = n_rows * stripes_.row_cycles() / (4 * stripes_.n_cells());
  const Index parts = std::min(static_cast<Index>(by_cost), n_rows / tuning::kRowsWorthAHistogram);
  return std::clamp<Index>(parts, 1, job.threads());
}

void SplitSearch::fill(Job& job, Worker& worker, const Stripe& stripe, RowList rows,
                       Cell* cells) const {
  std::memset(cells, 0, stripe.n_cells * sizeof(Cell));
  worker.filler.add(job, stripes_, stripe, terms_, rows, false, cells);
}

void SplitSearch::fill_in_parts(Job& job, RowList rows, Index n_parts, Cell* histogram) {
  const Index count = std::ssize(rows);
  for (Index part = 1; part < n_parts; ++part) parts_[part].ensure(stripes_.n_cells());
  job.for_each(stripes_.size() * n_parts, count * stripes_.row_cycles(), [&](Index task, int at) {
    const Stripe& stripe = stripes_[task / n_parts];
    const Index part = task % n_parts, begin = count * part / n_parts;
    fill(job, workers_[at], stripe, rows.subspan(begin, count * (part + 1) / n_parts - begin),
         (part == 0 ? histogram : parts_[part].data()) + stripe.first_cell);
  });
}

void SplitSearch::find(Job& job, const Query& node, const Query* larger) {
  const Index n_cells = stripes_.n_cells(), n_parts = count_parts(job, std::ssize(node.rows));
  const double row_cycles = node.rows.size() * stripes_.row_cycles();
  // A few rows are taken from the parent's histogram sooner than all of their own.
  const bool subtracts_rows = row_cycles < kCombineCycles * n_cells;
  const bool is_filled = node.wants_split || !subtracts_rows;
  // A small node's children are soon filled afresh, in memory that is already in the cache.
  if (node.wants_split && row_cycles > n_cells) node.histogram = take_histogram();
  Cell* whole = node.histogram;
  if (n_parts > 1) {
    if (!whole) whole = parts_[0].ensure(n_cells);
    fill_in_parts(job, node.rows, n_parts, whole);
  }
  for (Worker& worker : workers_) worker.leaders[0].gain = worker.leaders[1].gain = 0;
  const double cycles = (n_parts > 1 ? 0 : row_cycles) + 3 * kBoundCycles * n_cells;
  job.for_each(stripes_.size(), cycles, [&](Index s, int at) {
    const Stripe& stripe = stripes_[s];
    Worker& worker = workers_[at];
    Cell* cells = whole ? whole + stripe.first_cell : worker.cells.ensure(stripe.n_cells);
    if (is_filled && n_parts == 1) fill(job, worker, stripe, node.rows, cells);
    for (Index part = 1; part < n_parts; ++part) {
      combine(cells, &parts_[part][stripe.first_cell], stripe.n_cells, false);
    }
    if (node.wants_split) search(node, stripe, cells, worker, worker.leaders[0]);
    if (!larger) return;
    Cell* others = larger->histogram + stripe.first_cell;
    if (subtracts_rows) {
      worker.filler.add(job, stripes_, stripe, terms_, node.rows, true, others);
    } else {
      combine(others, cells, stripe.n_cells, true);
    }
    search(*larger, stripe, others, worker, worker.leaders[1]);
  });
  for (const Worker& worker : workers_) {
    if (beats(worker.leaders[0], node.best)) node.best = worker.leaders[0];
    if (larger && beats(worker.leaders[1], larger->best)) larger->best = worker.leaders[1];
  }
}

// Of equal gains the first column wins, whichever thread comes to it when.
bool SplitSearch::beats(const Split& split, const Split& other) const {
  if (split.gain != other.gain || split.gain == 0) return split.gain > other.gain;
  return stripes_.slot(split.slot).column < stripes_.slot(other.slot).column;
}

void SplitSearch::search(const Query& node, const Stripe& stripe, Cell* cells, Worker& worker,
                         Split& leader) {
  complete_common_bins(stripes_, stripe, node.rules.scales.pack(node.rules.total), cells);
  const auto slots = stripes_.slots_of(stripe);
  char* is_drawn = &node.is_drawn[stripe.first_slot];
  double* ceilings = worker.ceilings.ensure(stripe.n_slots);
  find_ceilings(slots, is_drawn, cells, node.rules, constraints_.has_trends(), ceilings);
  const auto consider = [&](Index at) {
    if (!node.rules.has_unlike_rows || ceilings[at] <= 0 || ceilings[at] < leader.gain) return;
    try_slot(node, stripe.first_slot + at, cells + slots[at].first_cell, ceilings[at], leader);
  };
  // The ceilings of quantities are close, so that the highest mostly rules out all other columns.
  Index top = stripe.n_slots - 1;
  for (Index at = 0; at < stripe.n_slots; ++at) {
    is_drawn[at] = ceilings[at] >= 0;
    if (!slots[at].is_categorical && ceilings[at] > ceilings[top]) top = at;
  }
  consider(top);
  for (Index at = 0; at < stripe.n_slots; ++at) {
    if (at != top) consider(at);
  }
}

void SplitSearch::try_slot(const Query& node, Index slot, const Cell* cells, double ceiling,
                           Split& leader) {
  const ColumnCells column = column_cells(slot, cells);
  // Aiming near the ceiling spares the search its false starts.
  const double hope = column.column.is_categorical || column.trend != 0 ? 0 : 0.9 * ceiling;
  Split split;
  if (hope > leader.gain) split = best_split(column, node.rules, hope);
  if (split.gain == 0) split = best_split(column, node.rules, leader.gain);
  split.slot = slot;
  if (!beats(split, leader)) return;
  if (split.gain >= node.sure_gain ||
      deviance_of(split, column.column, node.events, node.rules.total.count) >= node.evidence) {
    leader = split;
  }
}

ColumnCells SplitSearch::column_cells(Index slot, const Cell* cells) const {
  return {stripes_.column(slot), cells, constraints_.trend(slot),
          trusts_small_categories_[slot] != 0};
}

Split SplitSearch::find_neutral(Index slot, const SplitRules& rules, RowList rows) const {
  Cell cells[kMostBins] = {};
  const BinnedColumn& column = stripes_.column(slot);
  for (const RowIndex row : rows) cells[column.bin_of(row)] += terms_[row];
  Split split = neutral_split(column_cells(slot, cells), rules);
  split.slot = slot;
  return split;
}

}  // namespace brisk::tree::boosting

#include "tree/boosting/search.hpp"

#include <bit>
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
// Up to so many parts of a histogram are added up by the tasks that search it, which saves a loop.
constexpr Index kMostPartsAddedInSearch = 4;
// Nothing is fetched ahead for a task's first rows, so it should have several times as many.
constexpr Index kRowsPerRun = 4096, kMostRunsPerThread = 8;

// The most bands to a stripe that each get a thread, for each of `n_tasks` tasks on whole stripes.
Index count_bands(const Job& job, Index n_tasks) {
  const Index most = std::clamp<Index>(job.threads() / n_tasks, 1, kStripeCols / 8);
  return std::bit_floor<std::uint64_t>(most);
}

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

// Where there are too few stripes for the threads, they also share out the rows. Each band gathers
// its rows anew, so stripes are cut only where the rows too are few.
SplitSearch::Shares SplitSearch::share_out(const Job& job, Index n_rows) const {
  const Index threads = job.threads(), n_stripes = stripes_.size();
  if (n_stripes >= 4 * threads) return {1, 1};
  const double by_cost = n_rows * stripes_.row_cycles() / (4 * stripes_.n_cells());
  // Parts may be shorter where all threads add them up.
  const bool are_many =
      std::min(threads, 2 * n_rows / tuning::kRowsWorthAHistogram) > kMostPartsAddedInSearch;
  const Index least_rows = tuning::kRowsWorthAHistogram / (are_many ? 2 : 1);
  const Index most = std::min(static_cast<Index>(by_cost), n_rows / least_rows);
  const Index n_parts = std::clamp<Index>(most, 1, threads);
  return {n_parts, count_bands(job, n_stripes * n_parts)};
}

void SplitSearch::fill(Job& job, Worker& worker, const Band& band, RowList rows,
                       Cell* cells) const {
  std::memset(cells + band.first_cell, 0, band.n_cells * sizeof(Cell));
  worker.filler.add(job, band, terms_, rows, false, cells);
}

// With one task each, all threads would wait for the slowest. So each adds to its part of the only
// stripe as many runs of rows as it comes to.
void SplitSearch::fill_by_workers(Job& job, RowList rows, Cell* histogram) {
  const Index count = std::ssize(rows), threads = job.threads();
  const Index n_runs =
      threads * std::clamp<Index>(count / (threads * kRowsPerRun), 1, kMostRunsPerThread);
  const Band band = stripes_.band(0, 1);
  std::vector<char> is_cleared(threads);
  const auto part_of = [&](Index worker) {
    Cell* cells = worker == 0 ? histogram : parts_[worker].data();
    if (!std::exchange(is_cleared[worker], true))
      std::memset(cells, 0, band.n_cells * sizeof(Cell));
    return cells;
  };
  job.for_each(n_runs, count * stripes_.row_cycles(), [&](Index run, int at) {
    const Index begin = count * run / n_runs, end = count * (run + 1) / n_runs;
    workers_[at].filler.add(job, band, terms_, rows.subspan(begin, end - begin), false,
                            part_of(at));
  });
  for (Index worker = 0; worker < threads; ++worker) part_of(worker);  // Some may not have come.
}

void SplitSearch::fill_in_parts(Job& job, RowList rows, Shares shares, Cell* histogram) {
  const Index count = std::ssize(rows), n_parts = shares.n_parts, n_cells = stripes_.n_cells();
  for (Index part = 1; part < n_parts; ++part) parts_[part].ensure(n_cells);
  const Index n_tasks = stripes_.size() * shares.n_bands * n_parts;
  if (n_tasks == n_parts && n_parts == job.threads()) return fill_by_workers(job, rows, histogram);
  job.for_each(n_tasks, count * stripes_.row_cycles(), [&](Index task, int at) {
    const Band band = stripes_.band(task / n_parts, shares.n_bands);
    if (band.slots.empty()) return;
    const Index part = task % n_parts, begin = count * part / n_parts;
    fill(job, workers_[at], band, rows.subspan(begin, count * (part + 1) / n_parts - begin),
         (part == 0 ? histogram : parts_[part].data()) + band.stripe.first_cell);
  });
}

// Adds up the node's parts on all threads, and then searches it and its sibling side by side.
void SplitSearch::search_many_parts(Job& job, const Query& node, const Query* larger, Index n_parts,
                                    Cell* histogram) {
  const Index n_cells = stripes_.n_cells(), step = round_up(ceil_div(n_cells, job.threads()), 4);
  // The parts lie in other threads' caches, which makes them several times dearer to read.
  job.for_ranges(n_cells, step, 3 * kCombineCycles * n_parts, [&](Index begin, Index end, int) {
    add_parts(n_parts, begin, end - begin, histogram);
    if (larger) combine(larger->histogram + begin, histogram + begin, end - begin, true);
  });
  const Index n_sides = larger ? 2 : 1, n_bands = count_bands(job, n_sides * stripes_.size());
  job.for_each(n_sides * stripes_.size() * n_bands, 6 * kBoundCycles * n_sides * n_cells,
               [&](Index task, int at) {
                 const Band band = stripes_.band(task / n_sides, n_bands);
                 const Index side = task % n_sides;
                 if (band.slots.empty() || (side == 0 && !node.wants_split)) return;
                 Cell* cells = (side == 0 ? histogram : larger->histogram) + band.stripe.first_cell;
                 search(side == 0 ? node : *larger, band, cells, workers_[at],
                        workers_[at].leaders[side]);
               });
}

void SplitSearch::add_parts(Index n_parts, Index begin, Index count, Cell* histogram) const {
  for (Index part = 1; part < n_parts; ++part) {
    combine(histogram + begin, &parts_[part][begin], count, false);
  }
}

void SplitSearch::find(Job& job, const Query& node, const Query* larger) {
  const Shares shares = share_out(job, std::ssize(node.rows));
  const Index n_cells = stripes_.n_cells(), n_parts = shares.n_parts;
  const double row_cycles = node.rows.size() * stripes_.row_cycles();
  // A few rows are taken from the parent's histogram sooner than all of their own.
  const bool subtracts_rows = row_cycles < kCombineCycles * n_cells;
  const bool is_filled = node.wants_split || !subtracts_rows;
  // A small node's children are soon filled afresh, in memory that is already in the cache.
  if (node.wants_split && row_cycles > n_cells) node.histogram = take_histogram();
  Cell* whole = node.histogram;
  if (n_parts > 1) {
    if (!whole) whole = parts_[0].ensure(n_cells);
    fill_in_parts(job, node.rows, shares, whole);
  }
  for (Worker& worker : workers_) worker.leaders[0].gain = worker.leaders[1].gain = 0;
  if (n_parts > kMostPartsAddedInSearch) {
    search_many_parts(job, node, larger, n_parts, whole);
    return take_leaders(node, larger);
  }
  const double cycles = (n_parts > 1 ? 0 : row_cycles) + 6 * kBoundCycles * n_cells;
  const Index n_bands = job.threads_for(cycles) > 1 ? count_bands(job, stripes_.size()) : 1;
  job.for_each(stripes_.size() * n_bands, cycles, [&](Index task, int at) {
    const Band band = stripes_.band(task, n_bands);
    if (band.slots.empty()) return;
    const Stripe& stripe = band.stripe;
    Worker& worker = workers_[at];
    Cell* cells = whole ? whole + stripe.first_cell : worker.cells.ensure(stripe.n_cells);
    if (is_filled && n_parts == 1) fill(job, worker, band, node.rows, cells);
    add_parts(n_parts, stripe.first_cell + band.first_cell, band.n_cells, whole);
    if (node.wants_split) search(node, band, cells, worker, worker.leaders[0]);
    if (!larger) return;
    Cell* others = larger->histogram + stripe.first_cell;
    if (subtracts_rows) {
      worker.filler.add(job, band, terms_, node.rows, true, others);
    } else {
      combine(others + band.first_cell, cells + band.first_cell, band.n_cells, true);
    }
    search(*larger, band, others, worker, worker.leaders[1]);
  });
  take_leaders(node, larger);
}

void SplitSearch::take_leaders(const Query& node, const Query* larger) const {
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

void SplitSearch::search(const Query& node, const Band& band, Cell* cells, Worker& worker,
                         Split& leader) {
  complete_common_bins(band, node.rules.scales.pack(node.rules.total), cells);
  const auto slots = band.slots;
  const Index n_slots = std::ssize(slots);
  char* is_drawn = &node.is_drawn[band.first_slot];
  double* ceilings = worker.ceilings.ensure(n_slots);
  find_ceilings(slots, is_drawn, cells, node.rules, constraints_.has_trends(), ceilings);
  const auto consider = [&](Index at) {
    if (!node.rules.has_unlike_rows || ceilings[at] <= 0 || ceilings[at] < leader.gain) return;
    try_slot(node, band.first_slot + at, cells + slots[at].first_cell, ceilings[at], leader);
  };
  // The ceilings of quantities are close, so that the highest mostly rules out all other columns.
  Index top = n_slots - 1;
  for (Index at = 0; at < n_slots; ++at) {
    is_drawn[at] = ceilings[at] >= 0;
    if (!slots[at].is_categorical && ceilings[at] > ceilings[top]) top = at;
  }
  consider(top);
  for (Index at = 0; at < n_slots; ++at) {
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

#include "tree/boosting/sklearn/histogram.hpp"

#include <utility>

namespace brisk::tree::boosting::sklearn {
namespace {

// A pass over a block of rows fills several columns. Rows that follow each other into one bin wait
// for each other, which a wide pass hides; but its cells should stay in the first-level cache.
constexpr Index kBlockRows = 4096, kWidestPass = 16, kCellsPerPass = 2048;

template <int Cols, bool Counts>
void add_rows(const Bin* by_row, Index stride, std::span<const RowIndex> rows,
              const Derivatives* derivatives, Histogram* histograms) {
  using Singles = float __attribute__((vector_size(8)));
  for (const RowIndex& row : rows) {
    const Index coming = (&row)[kRowsAhead];
    __builtin_prefetch(by_row + coming * stride);
    __builtin_prefetch(derivatives + coming);
    const Bin* bins = by_row + row * stride;
    Singles own;
    __builtin_memcpy(&own, derivatives + row, sizeof own);
    const Cell term = __builtin_convertvector(own, Cell);
#pragma GCC unroll 16
    for (int j = 0; j < Cols; ++j) {
      const Index bin = bins[j];
      histograms[j].cells[bin] += term;
      if (Counts) ++histograms[j].counts[bin];
    }
  }
}

template <bool Counts>
constexpr auto kAddRows = []<int... Cols>(std::integer_sequence<int, Cols...>) {
  return std::array{add_rows<Cols + 1, Counts>...};
}(std::make_integer_sequence<int, kWidestPass>());

}  // namespace

TrainingRows::TrainingRows(Job& job, const Bin* by_column, Index n_rows, Binning binning,
                           bool has_unit_hessians)
    : by_column_(by_column),
      n_rows_(n_rows),
      binning_(std::move(binning)),
      has_unit_hessians_(has_unit_hessians),
      by_row_(n_rows * n_cols()),
      all_counts_(n_cols()) {
  const Index cols = n_cols();
  for (Index j = 0; j < cols; ++j) n_cells_ += (*this)[j].n_bins();
  job.for_ranges(n_rows, 512, cols, [&](Index begin, Index end, int) {
    for (Index j = 0; j < cols; ++j) {
      Bin* out = &by_row_[begin * cols + j];
      for (const Bin bin : std::span(column(j) + begin, column(j) + end)) *out = bin, out += cols;
    }
  });
  job.for_each(cols, 2.0 * n_rows * cols, [&](Index j, int) {
    for (const Bin bin : std::span(column(j), n_rows)) ++all_counts_[j][bin];
  });
}

// The columns that fit, evened out so that the last pass is not left with a few.
Index TrainingRows::pass_width(Index begin, Index end) const {
  Index width = 0;
  for (Index cells = 0; width < std::min(kWidestPass, end - begin); ++width) {
    if ((cells += (*this)[begin + width].n_bins()) > kCellsPerPass) break;
  }
  return ceil_div(end - begin, ceil_div(end - begin, width));
}

void TrainingRows::fill(Job& job, Index begin, Index end, std::span<const RowIndex> rows,
                        const Derivatives* derivatives, Histogram* histograms) const {
  const bool is_root = std::ssize(rows) == n_rows_, counts = !has_unit_hessians_ && !is_root;
  for (Index j = begin; j < end; ++j) {
    Histogram& histogram = histograms[j];
    std::fill_n(histogram.cells, (*this)[j].n_bins(), Cell{});
    histogram.cells[gap_bin()] = Cell{}, histogram.counts[gap_bin()] = 0;
    if (counts) std::fill_n(histogram.counts, (*this)[j].n_bins(), 0);
    if (is_root) std::ranges::copy(all_counts_[j], histogram.counts);
  }
  const auto& passes = counts ? kAddRows<true> : kAddRows<false>;
  for (Index first = 0; first < std::ssize(rows); first += kBlockRows) {
    if (first > 0) job.checkpoint();
    const auto block = rows.subspan(first, std::min(kBlockRows, std::ssize(rows) - first));
    for (Index j = begin, width; j < end; j += width) {
      width = pass_width(j, end);
      passes[width - 1](&by_row_[j], n_cols(), block, derivatives, histograms + j);
    }
  }
}

void TrainingRows::subtract(Index j, const Histogram& part, Histogram& whole) const {
  const Index n_bins = (*this)[j].n_bins();
#pragma GCC unroll 4
  for (Index bin = 0; bin < n_bins; ++bin) whole.cells[bin] -= part.cells[bin];
  whole.cells[gap_bin()] -= part.cells[gap_bin()];
  if (has_unit_hessians_) return;
  for (Index bin = 0; bin < n_bins; ++bin) whole.counts[bin] -= part.counts[bin];
  whole.counts[gap_bin()] -= part.counts[gap_bin()];
}

}  // namespace brisk::tree::boosting::sklearn

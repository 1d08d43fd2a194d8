#include "tree/boosting/sklearn/histogram.hpp"

#include <utility>

namespace brisk::tree::boosting::sklearn {
namespace {

// A pass over a block of rows fills several columns. Rows that follow each other into one bin wait
// for each other, which a wide pass hides; but its cells should stay in the first-level cache.
constexpr Index kBlockRows = 4096, kWidestPass = 16, kCellsPerPass = 2048;
constexpr Index kGroupBytes = simd::kGroupFlags / 8;
// A group of flags, however full, takes as long to fill as this many tallied columns.
constexpr Index kColsPerGroup = 6;
// A narrower share of the columns takes a thread as long as this one.
constexpr Index kLeastColsPerShare = 2;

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
                           bool has_unit_hessians, Index least_rows)
    : by_column_(by_column),
      n_rows_(n_rows),
      binning_(std::move(binning)),
      has_unit_hessians_(has_unit_hessians),
      all_counts_(n_cols()) {
  job.for_each(n_cols(), 2.0 * n_rows * n_cols(), [&](Index j, int) {
    for (const Bin bin : std::span(column(j), n_rows)) ++all_counts_[j][bin];
  });
  classify_columns(least_rows);
  by_row_.ensure(n_rows * n_tallied());
  bits_ = Buffer<std::uint8_t>(n_rows * n_groups() * kGroupBytes, 0);
  job.for_ranges(n_rows, 512, n_cols(),
                 [&](Index begin, Index end, int) { copy_by_row(begin, end); });
}

void TrainingRows::classify_columns(Index least_rows) {
  tallied_ = {0};
  for (Index j = 1; j < n_cols(); ++j) {
    if (n_rows_ - std::ranges::max(all_counts_[j]) < least_rows) continue;
    const bool is_flag = !(*this)[j].is_categorical && (*this)[j].n_bins() == 2 && !has_gaps(j);
    (is_flag ? flags_ : tallied_).push_back(j);
  }
  if (const Index n_over = std::ssize(flags_) % simd::kGroupFlags; n_over < kColsPerGroup) {
    tallied_.insert(tallied_.end(), flags_.end() - n_over, flags_.end());
    flags_.resize(flags_.size() - n_over);
  }
  for (Index place = 0; place < n_tallied(); ++place) n_cells_ += n_bins_at(place);
}

void TrainingRows::copy_by_row(Index begin, Index end) {
  const Index n_bins = n_tallied(), n_bytes = n_groups() * kGroupBytes;
  const auto bins_of = [&](Index j) { return std::span(column(j) + begin, column(j) + end); };
  for (Index place = 0; place < n_bins; ++place) {
    Bin* out = &by_row_[begin * n_bins + place];
    for (const Bin bin : bins_of(tallied_[place])) *out = bin, out += n_bins;
  }
  for (Index place = 0; place < std::ssize(flags_); ++place) {
    std::uint8_t* out = &bits_[begin * n_bytes + place / 8];
    for (const Bin bin : bins_of(flags_[place])) *out |= (bin == 0) << place % 8, out += n_bytes;
  }
}

Histograms TrainingRows::new_histograms() const {
  return {Buffer<Histogram>(n_tallied()), Buffer<simd::FlagSums>(n_groups())};
}

double TrainingRows::cycles(Index n_filled, Index n_searched) const {
  return 1.5 * n_filled * (n_tallied() + kColsPerGroup * n_groups()) +
         4.0 * n_searched * (n_cells_ + 2 * flags_.size());
}

Index TrainingRows::most_shares() const {
  return std::max({Index{1}, n_tallied() / kLeastColsPerShare, n_groups()});
}

Share TrainingRows::share(Index part, Index n_parts) const {
  return {n_tallied() * part / n_parts, n_tallied() * (part + 1) / n_parts,
          n_groups() * part / n_parts, n_groups() * (part + 1) / n_parts};
}

// The columns that fit, evened out so that the last pass is not left with a few.
Index TrainingRows::pass_width(Index begin, Index end) const {
  Index width = 0;
  for (Index cells = 0; width < std::min(kWidestPass, end - begin); ++width) {
    if ((cells += n_bins_at(begin + width)) > kCellsPerPass) break;
  }
  return ceil_div(end - begin, ceil_div(end - begin, width));
}

void TrainingRows::fill(Job& job, Share share, std::span<const RowIndex> rows,
                        const Derivatives* derivatives, Histograms& histograms) const {
  const bool is_root = std::ssize(rows) == n_rows_, counts = !has_unit_hessians_ && !is_root;
  for (Index place = share.begin; place < share.end; ++place) {
    Histogram& histogram = histograms.of_columns[place];
    std::fill_n(histogram.cells, n_bins_at(place), Cell{});
    histogram.cells[gap_bin()] = Cell{}, histogram.counts[gap_bin()] = 0;
    if (counts) std::fill_n(histogram.counts, n_bins_at(place), 0);
    if (is_root) std::ranges::copy(all_counts_[tallied_[place]], histogram.counts);
  }
  for (Index g = share.first_group; g < share.end_group; ++g) histograms.of_flags[g] = {};
  const auto& passes = counts ? kAddRows<true> : kAddRows<false>;
  for (Index first = 0; first < std::ssize(rows); first += kBlockRows) {
    if (first > 0) job.checkpoint();
    const auto block = rows.subspan(first, std::min<Index>(kBlockRows, std::ssize(rows) - first));
    for (Index place = share.begin, width; place < share.end; place += width) {
      width = pass_width(place, share.end);
      passes[width - 1](&by_row_[place], n_tallied(), block, derivatives,
                        &histograms.of_columns[place]);
    }
    for (Index g = share.first_group; g < share.end_group; ++g) {
      simd::kernels().bins.add_flags(
          &bits_[g * kGroupBytes], n_groups() * kGroupBytes, block.data(), std::ssize(block),
          reinterpret_cast<const float*>(derivatives), has_unit_hessians_, histograms.of_flags[g]);
    }
  }
}

void TrainingRows::subtract(Share share, const Histograms& part, Histograms& whole) const {
  for (Index place = share.begin; place < share.end; ++place) {
    const Histogram& taken = part.of_columns[place];
    Histogram& rest = whole.of_columns[place];
    const Index n_bins = n_bins_at(place);
#pragma GCC unroll 4
    for (Index bin = 0; bin < n_bins; ++bin) rest.cells[bin] -= taken.cells[bin];
    rest.cells[gap_bin()] -= taken.cells[gap_bin()];
    if (has_unit_hessians_) continue;
    for (Index bin = 0; bin < n_bins; ++bin) rest.counts[bin] -= taken.counts[bin];
    rest.counts[gap_bin()] -= taken.counts[gap_bin()];
  }
  for (Index g = share.first_group; g < share.end_group; ++g) {
    const simd::FlagSums& taken = part.of_flags[g];
    simd::FlagSums& rest = whole.of_flags[g];
    for (Index i = 0; i < simd::kGroupFlags; ++i) {
      rest.gradients[i] -= taken.gradients[i], rest.hessians[i] -= taken.hessians[i];
      rest.counts[i] -= taken.counts[i];
    }
  }
}

}  // namespace brisk::tree::boosting::sklearn

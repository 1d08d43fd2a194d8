#include "tree/boosting/histogram.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace brisk::tree::boosting {
namespace {

using Cell = HistogramFiller::Cell;

// Rows are gathered a block at a time, and eight columns are filled in each pass over the block, so
// that their cells stay in the first-level cache.
constexpr Index kBlockRows = 2048;
constexpr int kCountBits = 16, kHessianBits = 31;
constexpr Index kRowsPerFlush = Index{1} << (kCountBits - 1);

double scale_to(int bits, float largest) {
  const float positive = std::max(largest, std::numeric_limits<float>::denorm_min());
  return std::ldexp(1.0, bits - 1 - std::ilogb(positive));
}

struct Source {
  const std::uint64_t* stripe;
  Index n_words;
  const Derivatives* derivatives;

  [[gnu::always_inline]] void prefetch(RowIndex row) const {
    __builtin_prefetch(stripe + row * n_words, 0, 2);
    __builtin_prefetch(derivatives + row, 0, 2);
  }
};

template <int Words>
void gather(const Source source, const Gradients gradients, std::span<const RowIndex> rows,
            std::uint64_t* words, Cell* terms) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const Index row = rows[i];
    for (int w = 0; w < Words; ++w) words[w * kBlockRows + i] = source.stripe[row * Words + w];
    const Sums own = gradients.of(row);
    terms[i] = Cell{own.gradient, own.hessian << kCountBits | 1};
  }
}

// Meanwhile fetches the `coming` rows, at most one for every four that it adds.
template <int Cols>
void add_rows(const std::uint64_t* words, const Cell* terms, Index count, Cell* cells,
              const Source source, std::span<const RowIndex> coming) {
  const auto add = [&](Index i) {
    const Bin* bins = reinterpret_cast<const Bin*>(words + i);
    const Cell term = terms[i];
#pragma GCC unroll 8
    for (int j = 0; j < Cols; ++j) cells[j * kMostBins + bins[j]] += term;
  };
  Index i = 0;
  for (const RowIndex row : coming) {
    source.prefetch(row);
    add(i), add(i + 1), add(i + 2), add(i + 3);
    i += 4;
  }
  for (; i < count; ++i) add(i);
}

constexpr decltype(&gather<1>) kGather[] = {gather<1>, gather<2>, gather<3>, gather<4>};
constexpr decltype(&add_rows<1>) kAddRows[] = {add_rows<1>, add_rows<2>, add_rows<3>, add_rows<4>,
                                               add_rows<5>, add_rows<6>, add_rows<7>, add_rows<8>};

}  // namespace

Gradients::Gradients(const Derivatives* of_rows, Derivatives largest, Index n_rows)
    : rows(of_rows),
      gradient_scale(scale_to(62 - std::bit_width<std::uint64_t>(n_rows), largest.gradient)),
      hessian_scale(scale_to(kHessianBits, largest.hessian)) {}

Gradients Gradients::narrowed_to(std::span<const RowIndex> some) const {
  Derivatives largest{0, 0};
  for (const RowIndex row : some) {
    largest = {std::max(largest.gradient, std::abs(rows[row].gradient)),
               std::max(largest.hessian, rows[row].hessian)};
  }
  return {rows, largest, std::ssize(some)};
}

void HistogramFiller::fill(Job& job, const Bins& bins, Index stripe, const Gradients& gradients,
                           std::span<const RowIndex> rows, Sums* histogram) {
  if (cells_.size() == 0) {
    terms_ = Buffer<Cell>(kBlockRows);
    words_ = Buffer<std::uint64_t>(kBlockRows * kStripeCols / 8);
    cells_ = Buffer<Cell>(kStripeCols * kMostBins, Cell{});
  }
  const Source source{bins.stripe(stripe), bins.stripe_words(stripe), gradients.rows};
  const auto piece = [&](Index begin, Index most) {
    begin = std::min(begin, std::ssize(rows));
    return rows.subspan(begin, std::min(most, std::ssize(rows) - begin));
  };
  // The cells are left at zero, also by an interruption.
  for (Index first = 0; first == 0 || first < std::ssize(rows); first += kRowsPerFlush) {
    if (first > 0) job.checkpoint();
    const Index stop = std::min(first + kRowsPerFlush, std::ssize(rows));
    for (Index begin = first; begin < stop; begin += kBlockRows) {
      const auto block = piece(begin, kBlockRows);
      kGather[source.n_words - 1](source, gradients, block, words_.data(), terms_.data());
      for (Index w = 0; w < source.n_words; ++w) {
        kAddRows[std::min<Index>(8, bins.stripe_cols(stripe) - 8 * w) - 1](
            &words_[w * kBlockRows], terms_.data(), std::ssize(block), &cells_[8 * w * kMostBins],
            source, piece(begin + kBlockRows + w * kBlockRows / 4, kBlockRows / 4));
      }
    }
    flush(bins, stripe, first == 0, histogram);
  }
}

void HistogramFiller::flush(const Bins& bins, Index stripe, bool is_first, Sums* histogram) {
  for (Index j = 0; j < bins.stripe_cols(stripe); ++j) {
    const BinnedColumn& column = bins[stripe * kStripeCols + j];
    Cell* cells = &cells_[j * kMostBins];
    Sums* sums = histogram + column.first_cell;
    for (Index bin = 0, n_bins = column.n_bins(); bin < n_bins; ++bin) {
      const Cell cell = cells[bin];
      cells[bin] = Cell{};
      Sums total{cell[0], cell[1] >> kCountBits, cell[1] & ((1 << kCountBits) - 1)};
      if (!is_first) total += sums[bin];
      sums[bin] = total;
    }
  }
}

}  // namespace brisk::tree::boosting

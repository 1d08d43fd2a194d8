#include "tree/boosting/histogram.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace brisk::tree::boosting {
namespace {

// Rows are gathered a block at a time, and eight columns are filled in each pass over the block, so
// that their cells stay in the first-level cache.
constexpr Index kBlockRows = 2048;
constexpr Index kRowsPerCheckpoint = 16 * kBlockRows;

double scale_to(int bits, double mass) {
  const double positive = std::max<double>(mass, std::numeric_limits<float>::denorm_min());
  return std::ldexp(1.0, bits - 1 - std::ilogb(positive));
}

struct Source {
  const std::uint64_t* words;
  Index stride;
  const Cell* terms;

  [[gnu::always_inline]] void prefetch(RowIndex row) const {
    __builtin_prefetch(words + row * stride, 0, 2);
    __builtin_prefetch(terms + row, 0, 2);
  }
};

template <int Words>
void gather(const Source source, RowList rows, std::uint64_t* words, Cell* terms) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const Index row = rows[i];
    for (int w = 0; w < Words; ++w)
      words[w * kBlockRows + i] = source.words[row * source.stride + w];
    terms[i] = source.terms[row];
  }
}

// Meanwhile fetches the `coming` rows, at most one for every four that it adds.
template <int Cols>
void add_rows(const std::uint64_t* words, Index stride, const Cell* terms, Index count,
              const Slot* slots, Cell* cells, const Source source, RowList coming) {
  Cell* columns[Cols];
  for (int j = 0; j < Cols; ++j) columns[j] = cells + slots[j].first_cell;
  const auto add = [&](Index i) {
    const Bin* bins = reinterpret_cast<const Bin*>(words + i * stride);
    const Cell term = terms[i];
#pragma GCC unroll 8
    for (int j = 0; j < Cols; ++j) columns[j][bins[j]] += term;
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

void add_listed(const Stripe& stripe, const Cell* terms, RowList rows, bool subtracts,
                Cell* cells) {
  const Index* starts = stripe.starts.data();
  const std::uint32_t* places = stripe.cells.data();
  for (const RowIndex row : rows) {
    const Cell term = subtracts ? -terms[row] : terms[row];
    for (Index at = starts[row], end = starts[row + 1]; at < end; ++at) cells[places[at]] += term;
  }
}

}  // namespace

Scales::Scales(Masses masses, Index n_rows)
    : count_bits(std::bit_width<std::uint64_t>(n_rows)),
      gradient(scale_to(62, masses.gradient)),
      hessian(scale_to(62 - count_bits, masses.hessian)) {}

Moments Moments::of(const Derivatives* derivatives, RowList rows) {
  Moments sums;
  for (const RowIndex row : rows) {
    const double g = derivatives[row].gradient, h = derivatives[row].hessian;
    sums.gradients += g * g, sums.mixed += g * h, sums.hessians += h * h;
  }
  return sums;
}

double Moments::dispersion(const Sums& total, const Scales& scales) const {
  if (gradients == 0) return 0;
  const double mean = total.gradient / scales.gradient / (total.hessian / scales.hessian);
  const double squares = std::max(0.0, gradients - mean * (2 * mixed - mean * hessians));
  return squares * scales.gradient * scales.gradient / total.hessian;
}

void HistogramFiller::add(Job& job, const Band& band, const Cell* terms, RowList rows,
                          bool subtracts, Cell* cells) {
  const auto piece = [&](Index begin, Index most) {
    begin = std::min<Index>(begin, std::ssize(rows));
    return rows.subspan(begin, std::min<Index>(most, std::ssize(rows) - begin));
  };
  const Stripe& stripe = band.stripe;
  const Index n_slots = std::ssize(band.slots), n_words = ceil_div(n_slots, 8);
  const Source source{stripe.words + band.first_word, stripe.n_words(), terms};
  Cell* gathered = terms_.ensure(kBlockRows);
  std::uint64_t* words = words_.ensure(kBlockRows * kStripeCols / 8);
  for (Index begin = 0; begin < std::ssize(rows); begin += kBlockRows) {
    if (begin > 0 && begin % kRowsPerCheckpoint == 0) job.checkpoint();
    const RowList block = piece(begin, kBlockRows);
    if (!stripe.words) {
      add_listed(stripe, terms, block, subtracts, cells);
      continue;
    }
    // The rows of a root follow each other. They are read where they lie, and need no prefetching.
    const Index count = std::ssize(block), first = block.front();
    const bool is_run = !subtracts && block.back() - first + 1 == count;
    if (!is_run) kGather[n_words - 1](source, block, words, gathered);
    for (Index i = 0; subtracts && i < count; ++i) gathered[i] = -gathered[i];
    for (Index w = 0; w < n_words; ++w) {
      const auto add_word = kAddRows[std::min<Index>(8, n_slots - 8 * w) - 1];
      const Slot* slots = &band.slots[8 * w];
      if (is_run) {
        add_word(source.words + first * source.stride + w, source.stride, terms + first, count,
                 slots, cells, source, {});
      } else {
        add_word(words + w * kBlockRows, 1, gathered, count, slots, cells, source,
                 piece(begin + kBlockRows + w * kBlockRows / 4, kBlockRows / 4));
      }
    }
  }
}

void complete_common_bins(const Band& band, Cell total, Cell* cells) {
  if (band.stripe.words) return;
  for (const Slot& slot : band.slots) {
    Cell* own = cells + slot.first_cell;
    Cell rest = total;
    own[slot.common_bin] = Cell{};
    for (Index bin = 0; bin < slot.n_bins; ++bin) rest -= own[bin];
    own[slot.common_bin] = rest;
  }
}

}  // namespace brisk::tree::boosting

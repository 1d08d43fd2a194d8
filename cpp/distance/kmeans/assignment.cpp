#include "distance/kmeans/assignment.hpp"

#include <bit>
#include <utility>

namespace brisk::distance {
namespace {

using simd::kLeadBatch;

// One thread's work on a range of rows. Each stage leaves those that it cannot decide in
// `doubtful_`.
template <class Bounds>
class Pass {
 public:
  Pass(const GriddedRows& rows, const GriddedCentres& centres, Bounds& bounds, Label* labels,
       bool has_labels, std::vector<Move>& moves)
      : search_(rows, centres),
        bounds_(bounds),
        labels_(labels),
        has_labels_(has_labels),
        moves_(moves) {}

  // Lists the moves in the rows' order. That is the order of the clusters' sums, so it must not
  // depend on which stage decided a row.
  void run(Index begin, Index end) && {
    if (!search_.rows.grid) return decide_directly(begin, end);
    decide_by_bounds(begin, end);
    if (n_doubtful_ == 0) return;
    if constexpr (Bounds::kNeedsScores) {
      if (has_labels_) decide_by_products();
    } else {
      if (search_.can_find_leads()) decide_by_leads();
    }
    const Index n_earlier = std::ssize(moves_);
    decide_by_comparison();
    std::ranges::inplace_merge(moves_, moves_.begin() + n_earlier, {}, &Move::row);
  }

 private:
  void decide_directly(Index begin, Index end) {
    if (!has_labels_) return search_.label_directly(begin, end, labels_ + begin);
    Buffer<Label> nearest(end - begin);
    search_.label_directly(begin, end, nearest.data());
    for (Index row = begin; row < end; ++row) set_label(row, nearest[row - begin]);
  }

  void decide_by_bounds(Index begin, Index end) {
    // The next stage reads whole batches, and one ahead.
    Index* doubtful = doubtful_.ensure(end - begin + 2 * kLeadBatch);
    n_doubtful_ = has_labels_ ? bounds_.wear(begin, end, labels_, doubtful, search_)
                              : NoBounds().wear(begin, end, labels_, doubtful, search_);
  }

  void decide_by_products() {
    const Index count = std::exchange(n_doubtful_, 0);
    for (Index i = 0; i < count; ++i) {
      if (i + 1 < count) prefetch_on_grid(doubtful_[i + 1]);
      const Index row = doubtful_[i];
      Label label = labels_[row];
      if (bounds_.settle(row, label, search_)) {
        set_label(row, label);
      } else {
        doubtful_[n_doubtful_++] = row;
      }
    }
  }

  [[gnu::always_inline]] void prefetch_on_grid(Index row) const {
    const GridRows& rows = search_.rows.quantized;
    const Index count = std::min<Index>(rows.stride(), 1024);
    for (Index j = 0; j < count; j += 32) __builtin_prefetch(rows.row(row) + j, 0, 2);
  }

  void decide_by_leads() {
    Index* doubtful = doubtful_.data();
    const Index count = std::exchange(n_doubtful_, 0);
    std::fill_n(doubtful + count, 2 * kLeadBatch, doubtful[count - 1]);
    for (Index first = 0; first < count; first += kLeadBatch) {
      decide_batch(doubtful + first, std::min(kLeadBatch, count - first));
    }
  }

  void decide_batch(const Index* batch, Index count) {
    Label nearest[kLeadBatch];
    Length leads[kLeadBatch];
    const auto [undecided, changed] =
        search_.find_leads(batch, has_labels_ ? labels_ : nullptr, nearest, leads);
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) bounds_.remember_lead(batch[i], leads[i]);
    const auto for_each_of = [all = ~std::uint64_t{0} >> (kLeadBatch - count)](std::uint64_t bits,
                                                                               auto take) {
      for (bits &= all; bits != 0; bits &= bits - 1) take(std::countr_zero(bits));
    };
    for_each_of(changed, [&](int i) { set_label(batch[i], nearest[i]); });
    for_each_of(undecided, [&](int i) {
      search_.rows.real.prefetch_row(batch[i]);  // It will be measured.
      doubtful_[n_doubtful_++] = batch[i];
    });
  }

  void decide_by_comparison() {
    for (Index first = 0; first < n_doubtful_; first += kGridTileRows) {
      // Rows that are far apart defeat the hardware's prefetcher.
      for (const Index row : tile_at(first + 2 * kGridTileRows)) {
        __builtin_prefetch(search_.rows.quantized.row(row));
      }
      const std::span<const Index> tile = tile_at(first);
      Comparison comparisons[kGridTileRows];
      search_.compare_with_all(tile, comparisons);
      for (Index i = 0; i < std::ssize(tile); ++i) {
        set_label(tile[i], comparisons[i].nearest.centre);
        bounds_.remember(tile[i], comparisons[i], search_);
      }
    }
  }

  std::span<const Index> tile_at(Index first) const {
    const Index count = std::clamp<Index>(n_doubtful_ - first, 0, kGridTileRows);
    return {&doubtful_[first], static_cast<std::size_t>(count)};
  }

  void set_label(Index row, Label label) {
    if (has_labels_ && labels_[row] != label) moves_.push_back({row, labels_[row]});
    labels_[row] = label;
  }

  CentreSearch search_;
  Bounds& bounds_;
  Label* const labels_;
  const bool has_labels_;  // from an earlier update
  std::vector<Move>& moves_;
  Buffer<Index> doubtful_;
  Index n_doubtful_ = 0;
};

// Fitting a grid and putting the rows on it is repaid only by many rows and many centres.
bool is_worth_a_grid(const RealMatrix& rows, Index n_centres) {
  const double setup = 3e4 + 600.0 * rows.cols + n_centres * (100.0 + 3 * rows.cols);
  const double per_row = 10 + 1.5 * rows.cols + comparison_cycles(rows.cols, n_centres);
  return setup < rows.rows * (direct_comparison_cycles(rows.cols, n_centres) - per_row);
}

}  // namespace

Assignment::Assignment(const GriddedRows& rows, Index n_centres, BoundsKind kind, Label* labels)
    : rows_(rows), labels_(labels) {
  if (!rows.grid) return;
  if (kind == BoundsKind::gap) bounds_.emplace<LeadBounds>(rows.real.rows);
  if (kind == BoundsKind::per_centre) bounds_.emplace<CentreBounds>(rows.real.rows, n_centres);
}

BoundsKind Assignment::best_bounds(const RealMatrix& rows, Index n_centres) {
  return CentreBounds::would_pay(rows, n_centres) ? BoundsKind::per_centre : BoundsKind::gap;
}

void Assignment::relabel(Index row, Label label) {
  labels_[row] = label;
  std::visit([=](auto& bounds) { bounds.forget(row); }, bounds_);
}

Moves Assignment::update(Job& job, Matrix<const double> centres) {
  const GriddedCentres before = std::exchange(centres_, GriddedCentres(job, rows_.grid, centres));
  const Index n_rows = rows_.real.rows;
  // Bounds spare about half of the comparisons.
  const double cycles = rows_.grid ? comparison_cycles(centres.cols, centres.rows) / 2
                                   : direct_comparison_cycles(centres.cols, centres.rows);
  const Index step = rows_.grid ? round_up(items_per_task(cycles), 8 * kGridTileRows)
                                : round_up(items_per_task(2 * cycles), kmeans_kernels().strip_rows);
  moves_.clear(ceil_div(n_rows, step));
  const auto update_with = [&](auto& bounds) {
    if (has_labels_) bounds.follow(before, centres_);
    job.for_ranges(n_rows, step, cycles, [&](Index begin, Index end, int) {
      Pass(rows_, centres_, bounds, labels_, has_labels_, moves_.of(begin / step)).run(begin, end);
    });
  };
  std::visit(update_with, bounds_);
  has_labels_ = true;
  return moves_.join(job);
}

void nearest_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres,
                     Label* labels) {
  require(rows.cols == centres.cols && centres.rows > 0, "the centres have the wrong shape");
  // Blocks keep the grid form small, and each block's grid suits its own rows.
  const Index step = std::max<Index>(4096, (1 << 23) / rows.cols);
  for (Index begin = 0; begin < rows.rows; begin += step) {
    const RealMatrix block = rows.slice(begin, std::min(rows.rows, begin + step));
    const GriddedRows gridded(job, block, is_worth_a_grid(block, centres.rows));
    Assignment(gridded, centres.rows, BoundsKind::none, labels + begin).update(job, centres);
  }
}

}  // namespace brisk::distance

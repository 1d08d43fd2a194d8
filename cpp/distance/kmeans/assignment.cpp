#include "distance/kmeans/assignment.hpp"

#include <numeric>
#include <utility>

namespace brisk::distance {
namespace {

using simd::kLeadRows;

// One thread's work on a range of rows. Each stage leaves those that it cannot decide in
// `doubtful_`. Rows and moves are listed without a branch, which could not be predicted.
template <class Bounds>
class Pass {
 public:
  Pass(const GriddedRows& rows, const GriddedCentres& centres, Bounds& bounds, Label* labels,
       bool has_labels)
      : search_(rows, centres), bounds_(bounds), labels_(labels), has_labels_(has_labels) {}

  // Returns the moves in the rows' order. That is the order of the clusters' sums, so it must not
  // depend on which stage decided a row.
  std::vector<Move> run(Index begin, Index end) && {
    if (!search_.rows.grid) {
      for (Index row = begin; row < end; ++row) set_label(row, search_.nearest_of_all(row));
      return std::move(moves_);
    }
    decide_by_bounds(begin, end);
    if constexpr (!Bounds::kNeedsScores) {
      if (search_.can_find_leads() && n_doubtful_ > 0) merge_moves_of([&] { decide_by_leads(); });
    }
    merge_moves_of([&] { decide_by_comparison(); });
    return std::move(moves_);
  }

 private:
  template <class Stage>
  void merge_moves_of(Stage stage) {
    const Index n_earlier = std::ssize(moves_);
    stage();
    std::ranges::inplace_merge(moves_, moves_.begin() + n_earlier, {}, &Move::row);
  }

  void decide_by_bounds(Index begin, Index end) {
    // The next stage reads whole batches, and one ahead.
    Index* doubtful = doubtful_.ensure(end - begin + 2 * kLeadRows);
    if (!has_labels_) {
      n_doubtful_ = end - begin;
      return std::iota(doubtful, doubtful + n_doubtful_, begin);
    }
    Index count = 0;
    for (Index row = begin; row < end; ++row) {
      const Label old = labels_[row];
      Label label = old;
      doubtful[count] = row;
      count += !bounds_.settle(row, label, search_);
      if (label != old) set_label(row, label);
    }
    n_doubtful_ = count;
  }

  void decide_by_leads() {
    Index* doubtful = doubtful_.data();
    const Index count = std::exchange(n_doubtful_, 0);
    std::fill_n(doubtful + count, 2 * kLeadRows, doubtful[count - 1]);
    for (Index first = 0; first < count; first += kLeadRows) {
      decide_batch(doubtful + first, std::min(kLeadRows, count - first));
    }
  }

  void decide_batch(const Index* batch, Index count) {
    Label nearest[kLeadRows];
    Length leads[kLeadRows];
    search_.find_leads(batch, nearest, leads);
    const Matrix<const std::int16_t> values = search_.rows.quantized.values();
    Move moves[kLeadRows];
    Index n_moves = 0;
    for (Index i = 0; i < count; ++i) {
      __builtin_prefetch(values.row(batch[kLeadRows + i]), 0, 2);
      const Index row = batch[i];
      if (leads[i] <= 0) [[unlikely]] {
        doubtful_[n_doubtful_++] = row;
        continue;
      }
      bounds_.remember_lead(row, leads[i]);
      const Label label = nearest[i], from = std::exchange(labels_[row], label);
      moves[n_moves] = {row, from};
      n_moves += from != label;
    }
    if (has_labels_) moves_.insert(moves_.end(), moves, moves + n_moves);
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
  Buffer<Index> doubtful_;
  Index n_doubtful_ = 0;
  std::vector<Move> moves_;
};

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

const std::vector<Move>& Assignment::update(Job& job, Matrix<const double> centres) {
  const GriddedCentres before = std::exchange(centres_, GriddedCentres(job, rows_.grid, centres));
  const Index n_rows = rows_.real.rows;
  // Bounds spare about half of the comparisons, and one without a grid costs ten times as much.
  const double cycles = comparison_cycles(centres.cols, centres.rows) * (rows_.grid ? 1 : 10) / 2;
  const Index step = round_up(std::max(items_per_task(cycles), 8 * kGridTileRows), kGridTileRows);
  std::vector<std::vector<Move>> task_moves(ceil_div(n_rows, step));
  const auto update_with = [&](auto& bounds) {
    if (has_labels_) bounds.follow(before, centres_);
    job.for_ranges(n_rows, step, cycles, [&](Index begin, Index end, int) {
      task_moves[begin / step] =
          Pass(rows_, centres_, bounds, labels_, has_labels_).run(begin, end);
    });
  };
  std::visit(update_with, bounds_);
  has_labels_ = true;
  moves_.clear();
  for (const auto& moves : task_moves) moves_.insert(moves_.end(), moves.begin(), moves.end());
  return moves_;
}

void nearest_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres,
                     Label* labels) {
  require(rows.cols == centres.cols && centres.rows > 0, "the centres have the wrong shape");
  // Blocks keep the grid form small, and each block's grid suits its own rows.
  const Index step = std::max<Index>(4096, (1 << 23) / rows.cols);
  for (Index begin = 0; begin < rows.rows; begin += step) {
    const RealMatrix block = rows.slice(begin, std::min(rows.rows, begin + step));
    const bool is_worth_a_grid = block.rows > 8 && block.rows * centres.rows > 4000;
    const GriddedRows gridded(job, block, is_worth_a_grid);
    Assignment(gridded, centres.rows, BoundsKind::none, labels + begin).update(job, centres);
  }
}

}  // namespace brisk::distance

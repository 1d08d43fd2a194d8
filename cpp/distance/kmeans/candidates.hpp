// Finds the rows that lie nearer to a candidate for the next centre than to any centre so far.
// Both kinds filter and then verify, and so find the same rows with the same squared distances.
#pragma once

#include "distance/kmeans/gridded.hpp"
#include "distance/sparse/inverted_index.hpp"
#include "distance/sparse/tiles.hpp"

namespace brisk::distance {

// The rows are taken in chunks of this many. Orders sums.
constexpr Index kChunkRows = 128 * kGridTileRows;
static_assert(kChunkRows % kTileRows == 0);

// Each has these members:
//   cycles_per_row()              about what a row costs in find()
//   set(picks)                    makes these rows the candidates
//   measure(begin, end, out)      writes a chunk's squared distances to the first candidate
//   note(row, squared)            learns of the row's squared distance to its nearest centre
//   find(begin, end, squared, worker, consider)
//                                 calls consider(row, candidate, squared distance) for at least the
//                                 nearer pairs of a chunk, each candidate's in the rows' order

class DenseCandidates {
 public:
  DenseCandidates(Job& job, const GriddedRows& rows)
      : job_(job), rows_(rows), offsets_(rows.real.rows + kGridTileRows, 0), hits_(job.threads()) {}

  double cycles_per_row() const { return 5 + 0.4 * rows_.real.cols; }

  void set(const std::vector<Index>& picks) {
    count_ = std::ssize(picks);
    values_.resize(count_ * rows_.real.cols);
    for (Index i = 0; i < count_; ++i) rows_.real.copy_row(picks[i], &values_[i * rows_.real.cols]);
    if (!rows_.grid) return;
    const GridRows candidates =
        rows_.grid->quantize(job_, RealMatrix::of(values_.data(), count_, rows_.real.cols));
    panels_ = GridPanels(candidates);
    thresholds_.assign(panels_.padded_rows(), std::numeric_limits<std::int32_t>::max());
    for (Index i = 0; i < count_; ++i) thresholds_[i] = candidates.norm(i) / 2 - 1;
  }

  void measure(Index begin, Index end, double* out) const {
    for (Index row = begin; row < end; ++row) out[row - begin] = squared_to(0, row);
  }

  // A candidate can be nearer only if |x|^2 + |c|^2 - 2 x.c is within the row's squared reach,
  // that is, if x.c + offset is above |c|^2 / 2 - 1.
  void note(Index row, double squared) {
    if (!rows_.grid) return;
    const std::int32_t reach = squared_reach(rows_.grid->reach(std::sqrt(squared)));
    offsets_[row] = (reach - rows_.quantized.norm(row)) / 2 + 1;
  }

  template <class Consider>
  void find(Index begin, Index end, const double*, int worker, Consider consider) {
    for (Index row = begin; !rows_.grid && row < end; ++row) {
      job_.checkpoint();
      for (Index i = 0; i < count_; ++i) consider(row, i, squared_to(i, row));
    }
    for (Index panel = 0; panel < panels_.count(); ++panel) {
      simd::GridHit* hits = hits_[worker].ensure(kChunkRows * panels_.width());
      const Index lane = panel * panels_.width();
      const Index n_hits = simd::kernels().grid.filter(
          rows_.quantized.row(begin), rows_.quantized.stride(), &offsets_[begin], end - begin,
          panels_.panel(panel), &thresholds_[lane], hits);
      for (Index i = 0; i < n_hits; ++i) {
        if (i + 8 < n_hits) __builtin_prefetch(rows_.real.row(begin + hits[i + 8].row));
        const Index row = begin + hits[i].row, candidate = lane + hits[i].lane;
        if (row < end) consider(row, candidate, squared_to(candidate, row));
      }
    }
  }

 private:
  double squared_to(Index candidate, Index row) const {
    return squared_distance(&values_[candidate * rows_.real.cols], rows_.real, row);
  }

  Job& job_;
  const GriddedRows& rows_;
  Index count_ = 0;
  std::vector<double> values_;
  GridPanels panels_;
  std::vector<std::int32_t> thresholds_;
  Buffer<std::int32_t> offsets_;
  std::vector<Buffer<simd::GridHit>> hits_;
};

class SparseCandidates {
 public:
  SparseCandidates(Job& job, const SparseMatrix& rows)
      : job_(job),
        rows_(float64_rows(rows)),
        index_(job, rows, Measure({}, rows.cols)),
        tiles_(rows, Measure({}, rows.cols)) {}

  double cycles_per_row() const { return 20 + 2.0 * rows_.starts[rows_.rows] / rows_.rows; }

  void set(const std::vector<Index>& picks) {
    picks_ = picks;
    bounds_.ensure(std::ssize(picks) * rows_.rows);
    job_.for_each(std::ssize(picks), picks.size() * index_.cycles(), [&](Index i, int) {
      double* bounds = &bounds_[i * rows_.rows];
      if (!index_.lower_bounds(rows_.row(picks[i]), bounds)) std::fill_n(bounds, rows_.rows, 0.0);
    });
  }

  void measure(Index begin, Index end, double* out) const {
    for (Index row = begin; row < end; ++row) {
      out[row - begin] = pair_sum(Measure({}, rows_.cols), rows_.row(picks_[0]), rows_.row(row));
    }
  }

  void note(Index, double) {}

  template <class Consider>
  void find(Index begin, Index end, const double* squared, int, Consider consider) const {
    for (Index first = begin; first < end; first += kTileRows) {
      job_.checkpoint();
      for (Index candidate = 0; candidate < std::ssize(picks_); ++candidate) {
        const double* bounds = &bounds_[candidate * rows_.rows];
        Index listed[kTileRows], count = 0;
        for (Index row = first; row < std::min(end, first + kTileRows); ++row) {
          listed[count] = row;
          count += bounds[row] < squared[row];
        }
        double sums[kTileRows];
        tiles_.listed_sums(first / kTileRows, rows_.row(picks_[candidate]), listed, count, sums);
        for (Index i = 0; i < count; ++i) consider(listed[i], candidate, sums[i]);
      }
    }
  }

 private:
  Job& job_;
  SparseRows rows_;
  InvertedIndex index_;
  SparseTiles tiles_;
  std::vector<Index> picks_;
  Buffer<double> bounds_;  // for each candidate and row
};

}  // namespace brisk::distance

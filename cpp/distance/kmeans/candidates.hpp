// Finds the rows that lie nearer to a candidate for the next centre than to any centre so far.
// Both kinds filter and then verify, and so find the same rows with the same squared distances for
// any candidate that may be the best.
#pragma once

#include "distance/kmeans/gridded.hpp"
#include "distance/sparse/inverted_index.hpp"
#include "distance/sparse/tiles.hpp"

namespace brisk::distance {

// The rows are taken in chunks of this many. Orders sums.
constexpr Index kChunkRows = 128 * kGridTileRows;
static_assert(kChunkRows % kTileRows == 0);

// Each has these members:
//   cycles_per_row()              about what a row costs in measure() or screen()
//   cycles_per_find()             and in find()
//   set(picks)                    makes these rows the candidates
//   measure(begin, end, out)      writes a chunk's squared distances to the first candidate
//   note(row, squared)            learns of the row's squared distance to its nearest centre
//   find(begin, end, squared, consider)
//                                 calls consider(row, candidate, squared distance) for at least the
//                                 nearer pairs of a chunk, each candidate's in the rows' order
// Before find(), dense candidates need screen() for each chunk, and then drop_losers().

class DenseCandidates {
 public:
  static constexpr bool kScreens = true;

  DenseCandidates(Job& job, const GriddedRows& rows, const double* weights)
      : job_(job),
        rows_(rows),
        weights_(weights),
        offsets_(rows.real.rows + kGridTileRows, 0),
        reaches_(rows.real.rows),
        chunks_(ceil_div(rows.real.rows, kChunkRows)),
        hits_(job.threads()) {}

  double cycles_per_row() const { return 5 + 0.4 * rows_.real.cols; }
  double cycles_per_find() const {
    return rows_.grid ? cycles_per_row() / 2 : count_ * pair_cycles(rows_.real.cols);
  }

  void set(const std::vector<Index>& picks) {
    count_ = std::ssize(picks);
    values_.resize(count_ * rows_.real.cols);
    for (Index i = 0; i < count_; ++i) rows_.real.copy_row(picks[i], &values_[i * rows_.real.cols]);
    if (!rows_.grid) return;
    quantized_ =
        rows_.grid->quantize(job_, RealMatrix::of(values_.data(), count_, rows_.real.cols));
    panels_ = GridPanels(quantized_);
    thresholds_.assign(panels_.padded_rows(), std::numeric_limits<std::int32_t>::max());
    for (Index i = 0; i < count_; ++i) thresholds_[i] = quantized_.norm(i) / 2 - 1;
  }

  void measure(Index begin, Index end, double* out) const {
    kmeans_kernels().own_squared(view_of(rows_.real.slice(begin, end)), end - begin, values_.data(),
                                 nullptr, out);
  }

  // A candidate can be nearer only if |x|^2 + |c|^2 - 2 x.c is within the row's squared reach,
  // that is, if x.c + offset is above |c|^2 / 2 - 1.
  void note(Index row, double squared) {
    if (!rows_.grid) return;
    reaches_[row] = rows_.grid->reach(std::sqrt(squared));
    offsets_[row] = (squared_reach(reaches_[row]) - rows_.quantized.norm(row)) / 2 + 1;
  }

  // Lists a chunk's pairs that may be nearer, and bounds what each candidate would gain there.
  void screen(Index begin, Index end, int worker);
  // Gives up the candidates that surely gain less than another. Usually one is left.
  void drop_losers();

  template <class Consider>
  void find(Index begin, Index end, const double*, Consider consider) {
    for (Index row = begin; !rows_.grid && row < end; ++row) {
      job_.checkpoint();
      for (Index i = 0; i < count_; ++i) consider(row, i, squared_to(i, row));
    }
    std::vector<Pair>& pairs = chunks_[begin / kChunkRows].pairs;
    Index count = 0;
    for (const Pair pair : pairs) pairs[count] = pair, count += may_win_[pair.candidate];
    for (Index i = -4; i < count; ++i) {
      if (i + 4 < count) rows_.real.prefetch_row(begin + pairs[i + 4].row);
      if (i < 0) continue;
      const Index row = begin + pairs[i].row, candidate = pairs[i].candidate;
      consider(row, candidate, squared_to(candidate, row));
    }
  }

 private:
  struct Pair {
    std::uint16_t row, candidate;
  };
  // In squared grid units.
  struct Gain {
    double least = 0, most = 0;
  };
  struct alignas(64) Chunk {
    std::vector<Pair> pairs;
    std::vector<Gain> gains;
  };

  double squared_to(Index candidate, Index row) const {
    return squared_distance(&values_[candidate * rows_.real.cols], rows_.real, row);
  }

  Job& job_;
  const GriddedRows& rows_;
  const double* weights_;
  Index count_ = 0;
  std::vector<double> values_;
  GridRows quantized_;
  GridPanels panels_;
  std::vector<std::int32_t> thresholds_;
  Buffer<std::int32_t> offsets_;
  Buffer<double> reaches_;
  std::vector<Chunk> chunks_;
  std::vector<char> may_win_;
  std::vector<Buffer<simd::GridHit>> hits_;
};

class SparseCandidates {
 public:
  static constexpr bool kScreens = false;

  SparseCandidates(Job& job, const SparseMatrix& rows)
      : job_(job),
        rows_(float64_rows(rows)),
        index_(job, rows, Measure({}, rows.cols)),
        tiles_(rows, Measure({}, rows.cols)) {}

  double cycles_per_row() const { return 20 + 2.0 * rows_.starts[rows_.rows] / rows_.rows; }
  double cycles_per_find() const { return cycles_per_row(); }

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
  void find(Index begin, Index end, const double* squared, Consider consider) const {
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

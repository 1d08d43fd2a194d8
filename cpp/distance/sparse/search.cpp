#include "distance/sparse/search.hpp"

namespace brisk::distance {
namespace {

// Rows are passed over in groups of this many, by their least bound.
constexpr Index kGroupRows = 32;
static_assert(kTileRows % kGroupRows == 0);

}  // namespace

// One thread's work on one query after another.
class SparseSearch::Query {
 public:
  Query(Job& job, const SparseSearch& search)
      : job_(job),
        search_(search),
        n_rows_(search.rows_.rows),
        bounds_(n_rows_),
        least_(ceil_div(n_rows_, kGroupRows)) {}

  void run(SparseRow query, NeighborSet& set) {
    query_ = query, set_ = &set;
    if (!search_.index_.lower_bounds(query, bounds_.data())) return offer_all();
    for (Index group = 0; group < least_.size(); ++group) {
      const Index first = group * kGroupRows;
      least_[group] = least_of(&bounds_[first], std::min(kGroupRows, n_rows_ - first));
    }
    if (set.capacity() >= n_rows_) {
      offer_between(-kInfinity, kInfinity);
      return;
    }
    const double guess = bound_of_at_least(set.capacity());
    const double farthest = std::max(offer_between(-kInfinity, guess), 2 * kUnderflow);
    offer_between(guess, search_.measure_.sum_limit(search_.measure_.root(farthest)));
  }

 private:
  // A number that at least k bounds, and usually few more, do not exceed.
  double bound_of_at_least(Index k) {
    const Buffer<double>& among = 2 * k <= least_.size() ? least_ : bounds_;
    double* values = selection_.ensure(among.size());
    if (k <= tuning::kMostSortedNeighbors) {
      std::partial_sort_copy(among.data(), among.data() + among.size(), values, values + k);
    } else {
      std::nth_element(values, values + k - 1, std::copy_n(among.data(), among.size(), values));
    }
    return values[k - 1];
  }

  // Offers the rows whose bounds are in (low, high] and may still enter. Returns the greatest sum.
  double offer_between(double low, double high) {
    const SparseTiles& tiles = search_.tiles_;
    double greatest = 0;
    for (Index tile = 0; tile < tiles.count(); ++tile) {
      const double limit = std::min(high, set_->sum_limit());
      Index listed[kTileRows], count = 0;
      for (Index first = tiles.begin(tile); first < tiles.end(tile); first += kGroupRows) {
        if (least_[first / kGroupRows] > limit) continue;
        for (Index row = first; row < std::min(n_rows_, first + kGroupRows); ++row) {
          listed[count] = row;
          count += (bounds_[row] > low) & (bounds_[row] <= limit);
        }
      }
      if (count == 0) continue;
      if (count > kGroupRows) job_.checkpoint();
      double sums[kTileRows];
      tiles.listed_sums(tile, query_, listed, count, sums);
      for (Index i = 0; i < count; ++i) {
        greatest = std::max(greatest, sums[i]);
        offer(listed[i], sums[i]);
      }
    }
    return greatest;
  }

  void offer_all() {
    const SparseTiles& tiles = search_.tiles_;
    for_scattered_blocks(0, n_rows_, kTileRows, [&](Index begin, Index end) {
      job_.checkpoint();
      double sums[kTileRows];
      tiles.sums(begin / kTileRows, query_, sums);
      for (Index row = begin; row < end; ++row) offer(row, sums[row - begin]);
    });
  }

  void offer(Index row, double sum) {
    if (sum > set_->sum_limit() || set_->is_closed_to(row)) return;
    set_->offer({distance_from_sum(search_.measure_, sum, query_, search_.rows_.row(row)), row});
  }

  Job& job_;
  const SparseSearch& search_;
  const Index n_rows_;
  Buffer<double> bounds_;
  Buffer<double> least_;  // of each group
  Buffer<double> selection_;
  SparseRow query_{};
  NeighborSet* set_ = nullptr;
};

SparseSearch::SparseSearch(Job& job, const SparseMatrix& rows, Metric metric)
    : rows_(float64_rows(rows)),
      measure_(metric, rows.cols),
      index_(job, rows, measure_),
      tiles_(rows, measure_) {
  require(rows.rows > 0 && rows.cols > 0, "there are no rows to search");
}

double SparseSearch::cycles(Index n_queries, Index n_neighbors) const {
  const double entries = rows_.starts[rows_.rows];
  if (!index_.can_filter()) return n_queries * (2.5 * entries + 10.0 * rows_.rows);
  return n_queries * (index_.cycles() + 2 * n_neighbors * merge_cycles(2 * entries / rows_.rows));
}

void SparseSearch::search(Job& job, const QueryBlock& block) const {
  const SparseRows queries = float64_rows(block.sparse_queries);
  Query query(job, *this);
  for (Index q = 0; q < queries.rows; ++q) {
    job.checkpoint();
    query.run(queries.row(q), block.sets[q]);
  }
}

}  // namespace brisk::distance

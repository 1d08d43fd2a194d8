#include "distance/sparse/inverted_index.hpp"

namespace brisk::distance {

InvertedIndex::InvertedIndex(Job& job, const SparseMatrix& rows, const Measure& measure)
    : measure_(measure), own_sums_(rows.rows) {
  const bool is_manhattan = measure.metric().norm == metric_named(simd::Manhattan::kName).norm;
  if (!measure.is_euclidean() && !is_manhattan) return;
  const SparseRows matrix = float64_rows(rows);
  for (Index row = 0; row < rows.rows; ++row) {
    if (row % 1024 == 0) job.checkpoint();
    own_sums_[row] = own_sum(matrix.row(row));
    if (!(own_sums_[row] < kMostFilteredSum)) return;
    longest_row_ = std::max(longest_row_, rows.entries(row));
  }
  compact_.emplace(rows);
  postings_.emplace(job, compact_->view());
  cycles_ = rows.rows;
  for (Index place = 0; place < postings_->view().rows; ++place) {
    const double count = postings_->view().entries(place);
    cycles_ += (30 + 2 * count) * count / rows.rows;
  }
}

double InvertedIndex::own_sum(SparseRow row) const {
  const bool squares = measure_.is_euclidean();
  double sum = 0;
  for (Index at = 0; at < row.count; ++at) {
    sum += squares ? row.values[at] * row.values[at] : std::abs(row.values[at]);
  }
  return sum;
}

bool InvertedIndex::lower_bounds(SparseRow query, double* __restrict bounds) const {
  const double own = own_sum(query);
  if (!can_filter() || !(own < kMostFilteredSum)) return false;
  const double kept = 1 - margin_of(query);
  const double base = kept * own - kUnderflow;
  for (Index row = 0; row < std::ssize(own_sums_); ++row)
    bounds[row] = kept * own_sums_[row] + base;

  const SparseRows postings = float64_rows(postings_->view());
  for (Index at = 0; at < query.count; ++at) {
    const std::int32_t place = compact_->place_of(query.columns[at]);
    if (place < 0) continue;
    const auto [rows, values, count] = postings.row(place);
    const double value = query.values[at];
    if (measure_.is_euclidean()) {
#pragma GCC unroll 4
      for (Index i = 0; i < count; ++i) bounds[rows[i]] -= 2 * value * values[i];
    } else {
      for (Index i = 0; i < count; ++i) {
        bounds[rows[i]] += std::abs(value - values[i]) - (std::abs(value) + std::abs(values[i]));
      }
    }
  }
  return true;
}

}  // namespace brisk::distance

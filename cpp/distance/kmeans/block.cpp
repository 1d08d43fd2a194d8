#include "distance/kmeans/block.hpp"

#include <utility>

namespace brisk::distance {

ClusteredBlock::ClusteredBlock(Job& job, const Rows& dense_rows, const double* weights)
    : rows_(job, dense_rows),
      weights_(weights),
      labels_(dense_rows.rows),
      earlier_labels_(dense_rows.rows) {}

const Label* ClusteredBlock::labels(Job& job, Matrix<const double> centres) {
  std::vector<double> next(centres.data, centres.data + centres.rows * centres.cols);
  if (next == centres_) return labels_.data();
  // The assignment points to its last centres. If it is interrupted, the next call starts afresh.
  const std::vector<double> last = std::exchange(centres_, {});
  if (last.size() != next.size()) {
    const BoundsKind bounds = Assignment::best_bounds(rows_.all.dense(), centres.rows);
    assignment_.emplace(*rows_.gridded, centres.rows, bounds, labels_.data());
  }
  assignment_->update(job, {next.data(), centres.rows, centres.cols});
  centres_ = std::move(next);
  return labels_.data();
}

void ClusteredBlock::label_once(Job& job, Matrix<const double> centres, Label* out) const {
  Assignment(*rows_.gridded, centres.rows, BoundsKind::none, out).update(job, centres);
}

void ClusteredBlock::measure(Job& job, Matrix<const double> centres, const Label* labels,
                             double* squared) const {
  const double cycles = pair_cycles(centres.cols);
  job.for_ranges(rows_.all.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      squared[row] = squared_distance(centres.row(labels[row]), rows_.all.dense(), row);
    }
  });
}

void ClusteredBlock::add(Index row, Label cluster, int sign, const ClusterSums& out) const {
  const RealMatrix& rows = rows_.all.dense();
  const double w = weight(row), *anchor = out.anchors.row(cluster);
  simd::kernels().exact.add_offset(rows.row(row), rows.is_double, anchor, sign * w, rows.cols,
                                   out.offsets.row(cluster));
  const double squares = w * squared_distance(anchor, rows, row);
  double* tally = out.tallies.row(cluster);
  tally[kCount] += sign;
  tally[kWeight] += sign * w;
  tally[kSquares] += sign * squares;
  tally[kWeightPassed] += w;
  tally[kSquaresPassed] += squares;
}

// Clears the sums, and gives each thread a range of clusters, so that rows are added in order.
void ClusteredBlock::for_clusters(Job& job, Index n_rows, const ClusterSums& out,
                                  Callback<Index, Index> body) const {
  const Index k = out.offsets.rows, cols = out.offsets.cols;
  std::fill_n(out.offsets.data, k * cols, 0.0);
  std::fill_n(out.tallies.data, k * kTallies, 0.0);
  const double cycles = 2 * pair_cycles(cols) * n_rows;
  const Index parts = job.threads_for(cycles);
  job.for_each(parts, cycles,
               [&](Index part, int) { body(k * part / parts, k * (part + 1) / parts); });
}

void ClusteredBlock::sum_clusters(Job& job, const Label* labels, const ClusterSums& out) const {
  std::fill_n(out.anchors.data, out.anchors.rows * out.anchors.cols, 0.0);
  for_clusters(job, rows_.all.rows, out, [&](Index first, Index last) {
    for (Index row = 0; row < rows_.all.rows; ++row) {
      if (row % 4096 == 0) job.checkpoint();
      const Label cluster = labels[row];
      if (cluster < first || cluster >= last || weight(row) == 0) continue;
      if (out.tallies.row(cluster)[kCount] == 0) rows_.all.copy_row(row, out.anchors.row(cluster));
      add(row, cluster, 1, out);
    }
  });
}

void ClusteredBlock::sum_changes(Job& job, Matrix<const double> before, Matrix<const double> after,
                                 const ClusterSums& out) {
  const Index n_rows = rows_.all.rows;
  const Label* from = earlier_labels_.data();
  std::copy_n(labels(job, before), n_rows, earlier_labels_.data());
  const Label* to = labels(job, after);
  std::vector<Index> moved;
  for (Index row = 0; row < n_rows; ++row) {
    if (from[row] != to[row] && weight(row) != 0) moved.push_back(row);
  }
  const Index count = std::ssize(moved);
  std::copy_n(after.data, after.rows * after.cols, out.anchors.data);
  for_clusters(job, 2 * count, out, [&](Index first, Index last) {
    for (Index i = 0; i < count; ++i) {
      if (i % 4096 == 0) job.checkpoint();
      if (i + 8 < count) rows_.all.dense().prefetch_row(moved[i + 8]);
      const Index row = moved[i];
      if (first <= from[row] && from[row] < last) add(row, from[row], -1, out);
      if (first <= to[row] && to[row] < last) add(row, to[row], 1, out);
    }
  });
}

}  // namespace brisk::distance

#include "distance/kmeans/cluster_means.hpp"

#include <numeric>

#include "distance/sparse/pairs.hpp"

namespace brisk::distance {
namespace {

constexpr double kMostTurnover = 64;

double l1_length(const double* values, Index count) {
  double parts[8] = {};
  Index j = 0;
  for (; j + 8 <= count; j += 8) {
    for (int s = 0; s < 8; ++s) parts[s] += std::abs(values[j + s]);
  }
  for (; j < count; ++j) parts[0] += std::abs(values[j]);
  return std::accumulate(parts, parts + 8, 0.0);
}

}  // namespace

ClusterMeans::ClusterMeans(const Rows& rows, const double* weights, Index n_clusters)
    : rows_(rows),
      weights_(weights),
      stride_(round_up(rows.cols, 16)),  // so that threads share no cache line
      clusters_(n_clusters),
      anchors_(rows.is_sparse() ? 0 : n_clusters * stride_),
      totals_(n_clusters * stride_) {}

void ClusterMeans::update(Job& job, const Label* labels, const std::vector<Move>& moves) {
  for (const Move& move : moves) {
    if (weight(move.row) == 0) continue;
    clusters_[move.from].changes.push_back(~move.row);
    clusters_[labels[move.row]].changes.push_back(move.row);
  }
  apply_changes(job, 2 * std::ssize(moves));

  bool any_is_stale = false;
  std::vector<char> restarts(clusters_.size());
  for (Index c = 0; c < std::ssize(clusters_); ++c) {
    if (!clusters_[c].is_stale) continue;
    any_is_stale = true;
    restarts[c] = true;
    clusters_[c] = Cluster();
    clusters_[c].is_stale = false;
  }
  if (!any_is_stale) return;
  // In stretches, so that the lists stay small and the rows they name are near each other.
  constexpr Index kStretch = 1 << 18;
  for (Index begin = 0; begin < rows_.rows; begin += kStretch) {
    Index n_changes = 0;
    for (Index row = begin; row < std::min(rows_.rows, begin + kStretch); ++row) {
      if (!restarts[labels[row]] || weight(row) == 0) continue;
      clusters_[labels[row]].changes.push_back(row);
      ++n_changes;
    }
    apply_changes(job, n_changes);
  }
}

// As ExactKernels::add_offset, and with its bits for sparse rows too.
double ClusterMeans::add_offset(Index cluster, Index row, double factor) {
  double* total = &totals_[cluster * stride_];
  if (!rows_.is_sparse()) {
    return simd::kernels().exact.add_offset(rows_.dense().row(row), rows_.dense().is_double,
                                            &anchors_[cluster * stride_], factor, rows_.cols,
                                            total);
  }
  const SparseRows rows = float64_rows(rows_.sparse());
  // The kernel adds the columns past the last whole eight one by one.
  const Index whole = rows.cols / 8 * 8;
  double lengths[16] = {};
  for_each_difference(rows.row(row), rows.row(clusters_[cluster].anchor_row),
                      [&](std::int32_t column, double offset) {
                        total[column] += factor * offset;
                        lengths[(column & 7) + 8 * (column >= whole)] += std::abs(offset);
                      });
  return std::accumulate(lengths + 8, lengths + 16, joined_partials<simd::Manhattan>(lengths));
}

void ClusterMeans::apply_changes(Job& job, Index n_changes) {
  const double per_row =
      rows_.is_sparse() ? merge_cycles(2.0 * rows_.entries() / rows_.rows) : 30.0 + rows_.cols;
  job.for_each(std::ssize(clusters_), n_changes * per_row, [&](Index c, int) {
    Cluster& cluster = clusters_[c];
    if (cluster.changes.empty()) return;
    cluster.has_changed = true;
    double* total = &totals_[c * stride_];
    const auto row_of = [](Index change) { return change < 0 ? ~change : change; };
    const Index count = std::ssize(cluster.changes);
    for (Index i = 0; i < count && !cluster.is_stale; ++i) {
      if (i % 1024 == 1023) job.checkpoint();
      if (i + 12 < count && !rows_.is_sparse()) {
        rows_.dense().prefetch_row(row_of(cluster.changes[i + 12]));
      }
      const Index row = row_of(cluster.changes[i]);
      const int sign = cluster.changes[i] < 0 ? -1 : 1;
      if (cluster.anchor_row < 0) {
        cluster.anchor_row = row;
        if (!rows_.is_sparse()) rows_.copy_row(row, &anchors_[c * stride_]);
        std::fill_n(total, rows_.cols, 0.0);
      }
      if (row == cluster.anchor_row) cluster.holds_anchor = sign > 0;
      const double w = weight(row);
      const double mass = w * add_offset(c, row, sign * w);
      cluster.count += sign;
      cluster.weight += sign * w;
      cluster.mass += sign * mass;
      cluster.weight_passed += w;
      cluster.mass_passed += mass;
    }
    cluster.changes.clear();
    // Where the offsets all but agree, the rows are far closer to each other than to the anchor.
    cluster.is_stale |= cluster.anchor_row >= 0 && !cluster.holds_anchor &&
                        l1_length(total, rows_.cols) >= 0.99 * cluster.mass;
    cluster.is_stale |= cluster.weight_passed > kMostTurnover * cluster.weight ||
                        cluster.mass_passed > kMostTurnover * cluster.mass;
  });
}

void ClusterMeans::write_mean(Index cluster, double* mean) const {
  const double* total = &totals_[cluster * stride_];
  const double weight = clusters_[cluster].weight;
  if (!rows_.is_sparse()) {
    const double* anchor = &anchors_[cluster * stride_];
    for (Index j = 0; j < rows_.cols; ++j) mean[j] = anchor[j] + total[j] / weight;
    return;
  }
  for (Index j = 0; j < rows_.cols; ++j) mean[j] = total[j] / weight;
  const SparseRow anchor = float64_rows(rows_.sparse()).row(clusters_[cluster].anchor_row);
  for (Index at = 0; at < anchor.count; ++at) mean[anchor.columns[at]] += anchor.values[at];
}

}  // namespace brisk::distance

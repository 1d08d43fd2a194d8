#include "distance/kmeans/cluster_means.hpp"

namespace brisk::distance {
namespace {

constexpr double kMostTurnover = 64;

}  // namespace

ClusterMeans::ClusterMeans(const RealMatrix& rows, const double* weights, Index n_clusters)
    : rows_(rows),
      weights_(weights),
      stride_(round_up(rows.cols, 16)),  // so that threads share no cache line
      clusters_(n_clusters),
      anchors_(n_clusters * stride_),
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

void ClusterMeans::apply_changes(Job& job, Index n_changes) {
  const auto add_offset = simd::kernels().exact.add_offset;
  job.for_each(std::ssize(clusters_), n_changes * (30.0 + rows_.cols), [&](Index c, int) {
    Cluster& cluster = clusters_[c];
    double* anchor = &anchors_[c * stride_];
    double* total = &totals_[c * stride_];
    const auto row_of = [](Index change) { return change < 0 ? ~change : change; };
    const Index count = std::ssize(cluster.changes);
    for (Index i = 0; i < count && !cluster.is_stale; ++i) {
      if (i % 1024 == 1023) job.checkpoint();
      if (i + 12 < count) rows_.prefetch_row(row_of(cluster.changes[i + 12]));
      const Index row = row_of(cluster.changes[i]);
      const int sign = cluster.changes[i] < 0 ? -1 : 1;
      if (cluster.anchor_row < 0) {
        cluster.anchor_row = row;
        rows_.copy_row(row, anchor);
        std::fill_n(total, rows_.cols, 0.0);
      }
      if (row == cluster.anchor_row) cluster.holds_anchor = sign > 0;
      const double w = weight(row);
      const double mass =
          w * add_offset(rows_.row(row), rows_.is_double, anchor, sign * w, rows_.cols, total);
      cluster.count += sign;
      cluster.weight += sign * w;
      cluster.mass += sign * mass;
      cluster.weight_passed += w;
      cluster.mass_passed += mass;
    }
    cluster.changes.clear();
    // Where the offsets all but agree, the rows are far closer to each other than to the anchor.
    double shared = 0;
    for (Index j = 0; j < rows_.cols && cluster.anchor_row >= 0; ++j) shared += std::abs(total[j]);
    cluster.is_stale |=
        cluster.anchor_row >= 0 && !cluster.holds_anchor && shared >= 0.99 * cluster.mass;
    cluster.is_stale |= cluster.weight_passed > kMostTurnover * cluster.weight ||
                        cluster.mass_passed > kMostTurnover * cluster.mass;
  });
}

void ClusterMeans::write_mean(Index cluster, double* mean) const {
  for (Index j = 0, at = cluster * stride_; j < rows_.cols; ++j, ++at) {
    mean[j] = anchors_[at] + totals_[at] / clusters_[cluster].weight;
  }
}

}  // namespace brisk::distance

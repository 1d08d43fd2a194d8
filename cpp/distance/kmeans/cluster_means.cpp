#include "distance/kmeans/cluster_means.hpp"

#include <numeric>

#include "distance/sparse/pairs.hpp"

namespace brisk::distance {
namespace {

constexpr double kMostTurnover = 64;

// A part has enough rows to repay clearing its sums and adding them up, and all parts' sums stay
// in the cache. These order the sums.
constexpr Index kFewestPartRows = 1024, kFewestPartRowsPerCluster = 16;
constexpr Index kMostParts = 64, kMostCellsInParts = 1 << 18;

// A group's sums and anchors should fit the second-level cache, but each group reads all labels.
constexpr Index kCellsInAGroup = 1 << 13, kMostGroups = 64;

// Transfers are listed and then added this many at a time.
constexpr Index kBatch = 512;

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

void ClusterMeans::Tally::add(const Tally& other) {
  count += other.count;
  weight += other.weight;
  mass += other.mass;
  weight_passed += other.weight_passed;
  mass_passed += other.mass_passed;
  has_changed |= other.has_changed;
}

ClusterMeans::ClusterMeans(const Rows& rows, const double* weights, Index n_clusters)
    : rows_(rows),
      weights_(weights),
      n_clusters_(n_clusters),
      stride_(round_up(rows.cols, 8)),  // so that threads share no cache line
      anchor_rows_(n_clusters, kNoRow),
      anchors_(rows.is_sparse() ? 0 : n_clusters * stride_),
      totals_(count_parts(rows.rows) * n_clusters * stride_),
      tallies_(count_parts(rows.rows) * n_clusters) {}

Index ClusterMeans::count_parts(Index n_items) const {
  const Index fewest = std::max(kFewestPartRows, kFewestPartRowsPerCluster * n_clusters_);
  const Index fitting = kMostCellsInParts / (n_clusters_ * (stride_ + 8));
  return std::clamp<Index>(std::min(n_items / fewest, fitting), 1, kMostParts);
}

void ClusterMeans::update(Job& job, const Label* labels, Moves moves) {
  std::vector<char> is_open(n_clusters_);
  for (Index c = 0; c < n_clusters_; ++c) is_open[c] = anchor_rows_[c] != kNoRow;
  add_in_parts(job, std::ssize(moves), is_open, [all = moves.data(), labels](Index i, auto give) {
    give(all[i].row, all[i].from, -1.0);
    give(all[i].row, labels[all[i].row], 1.0);
  });

  const double cycles = 10 + 0.5 * rows_.cols;
  job.for_ranges(n_clusters_, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index c = begin; c < end; ++c) is_open[c] = is_stale(c, labels);
  });
  if (!restart(labels, is_open)) return;
  add_in_parts(job, rows_.rows, is_open,
               [labels](Index row, auto give) { give(row, labels[row], 1.0); });
}

bool ClusterMeans::is_stale(Index cluster, const Label* labels) const {
  if (anchor_rows_[cluster] == kNoRow) return true;
  const Tally& tally = tallies_[cluster];
  if (!tally.has_changed) return false;
  // Where the offsets all but agree, the rows are far closer to each other than to the anchor.
  return tally.weight_passed > kMostTurnover * tally.weight ||
         tally.mass_passed > kMostTurnover * tally.mass ||
         (labels[anchor_rows_[cluster]] != cluster &&
          l1_length(&totals_[cluster * stride_], rows_.cols) >= 0.99 * tally.mass);
}

bool ClusterMeans::restart(const Label* labels, const std::vector<char>& is_chosen) {
  Index n_chosen = 0, n_anchored = 0;
  for (Index c = 0; c < n_clusters_; ++c) {
    if (is_chosen[c]) ++n_chosen, anchor_rows_[c] = kNoRow, tallies_[c] = {};
  }
  for (Index row = 0; row < rows_.rows && n_anchored < n_chosen; ++row) {
    const Label c = labels[row];
    if (anchor_rows_[c] != kNoRow || weight(row) == 0) continue;
    ++n_anchored, anchor_rows_[c] = row;
    if (!rows_.is_sparse()) rows_.copy_row(row, &anchors_[c * stride_]);
    std::fill_n(&totals_[c * stride_], rows_.cols, 0.0);
  }
  return n_anchored > 0;
}

// Parts divide the items, and so order the sums. Groups divide the clusters, and change no bit.
template <class Visit>
void ClusterMeans::add_in_parts(Job& job, Index n_items, const std::vector<char>& is_open,
                                Visit visit) {
  if (n_items == 0) return;
  const double per_row =
      rows_.is_sparse() ? merge_cycles(2.0 * rows_.entries() / rows_.rows) : 30.0 + rows_.cols;
  const Index n_parts = count_parts(n_items), threads = job.threads_for(n_items * per_row);
  const Index enough = std::max(threads > 1 ? ceil_div(3 * threads, n_parts) : 1,
                                n_clusters_ * stride_ / kCellsInAGroup);
  const Index n_groups = std::min({enough, kMostGroups, n_clusters_});
  job.for_each(n_parts * n_groups, n_items * per_row, [&](Index task, int) {
    const Index part = task / n_groups, group = task % n_groups;
    const Index first = n_clusters_ * group / n_groups, last = n_clusters_ * (group + 1) / n_groups;
    if (part > 0) {
      std::fill_n(&totals_[(part * n_clusters_ + first) * stride_], (last - first) * stride_, 0.0);
      std::fill_n(&tallies_[part * n_clusters_ + first], last - first, Tally{});
    }
    // Listed without a branch, which could not be predicted.
    simd::Transfer batch[kBatch + 1];
    Index count = 0;
    std::vector<char> is_wanted(n_clusters_);
    std::copy(is_open.begin() + first, is_open.begin() + last, is_wanted.begin() + first);
    const auto give = [&batch, &count, wanted = is_wanted.data(), weights = weights_](
                          Index row, Index cluster, double sign) {
      batch[count] = {row, cluster, weights ? sign * weights[row] : sign};
      count += wanted[cluster] & (!weights || weights[row] != 0);
    };
    for (Index i = n_items * part / n_parts, end = n_items * (part + 1) / n_parts; i < end; ++i) {
      visit(i, give);
      if (count < kBatch) continue;
      add_batch(part, batch, std::exchange(count, 0));
      job.checkpoint();
    }
    add_batch(part, batch, count);
  });
  if (n_parts > 1) add_up_parts(job, n_parts, is_open);
}

void ClusterMeans::add_batch(Index part, const simd::Transfer* batch, Index count) {
  double lengths[kBatch + 1];
  double* totals = &totals_[part * n_clusters_ * stride_];
  if (rows_.is_sparse()) {
    for (Index i = 0; i < count; ++i) {
      lengths[i] = add_sparse(batch[i], totals + batch[i].cluster * stride_);
    }
  } else {
    kmeans_kernels().add_transfers(view_of(rows_.dense()), batch, count,
                                   {anchors_.data(), totals, stride_}, lengths);
  }
  Tally* tallies = &tallies_[part * n_clusters_];
  for (Index i = 0; i < count; ++i) {
    const double w = batch[i].weight, mass = w * lengths[i];
    tallies[batch[i].cluster].add({2 * (w > 0) - 1, w, mass, std::abs(w), std::abs(mass), true});
  }
}

// As ExactKernels::add_offset, and with its bits.
double ClusterMeans::add_sparse(const simd::Transfer& transfer, double* total) const {
  const SparseRows rows = float64_rows(rows_.sparse());
  // The kernel adds the columns past the last whole eight one by one.
  const Index whole = rows.cols / 8 * 8;
  double lengths[16] = {};
  for_each_difference(rows.row(transfer.row), rows.row(anchor_rows_[transfer.cluster]),
                      [&, factor = transfer.weight](std::int32_t column, double offset) {
                        total[column] += factor * offset;
                        lengths[(column & 7) + 8 * (column >= whole)] += std::abs(offset);
                      });
  return std::accumulate(lengths + 8, lengths + 16, joined_partials<simd::Manhattan>(lengths));
}

void ClusterMeans::add_up_parts(Job& job, Index n_parts, const std::vector<char>& is_open) {
  const double cycles = n_parts * (40.0 + 3 * rows_.cols);
  job.for_ranges(n_clusters_, items_per_task(8 * cycles), cycles, [&](Index begin, Index end, int) {
    for (Index part = 1; part < n_parts; ++part) {
      for (Index c = begin; c < end; ++c) {
        if (!is_open[c]) continue;
        tallies_[c].add(tallies_[part * n_clusters_ + c]);
        const double* more = &totals_[(part * n_clusters_ + c) * stride_];
        double* total = &totals_[c * stride_];
        for (Index j = 0, cols = rows_.cols; j < cols; ++j) total[j] += more[j];
      }
    }
  });
}

void ClusterMeans::write_mean(Index cluster, double* mean) const {
  const double* total = &totals_[cluster * stride_];
  const double weight = tallies_[cluster].weight;
  if (!rows_.is_sparse()) {
    const double* anchor = &anchors_[cluster * stride_];
    for (Index j = 0; j < rows_.cols; ++j) mean[j] = anchor[j] + total[j] / weight;
    return;
  }
  for (Index j = 0; j < rows_.cols; ++j) mean[j] = total[j] / weight;
  const SparseRow anchor = float64_rows(rows_.sparse()).row(anchor_rows_[cluster]);
  for (Index at = 0; at < anchor.count; ++at) mean[anchor.columns[at]] += anchor.values[at];
}

}  // namespace brisk::distance

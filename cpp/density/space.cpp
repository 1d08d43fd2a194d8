#include "density/space.hpp"

namespace brisk::density {

using distance::kExactPanelRows;

Probe::Probe(Job& job, const LeafTree& tree, simd::Metric box_metric)
    : job_(job), tree_(tree), box_metric_(box_metric), panels_(kMaskBits * tree.cols(), 0.0) {}

void Probe::aim(std::span<const Item> positions) {
  positions_ = positions;
  const Index cols = tree_.cols();
  for (Index q = 0; q < std::ssize(positions); ++q) {
    double* lane = panels_.data() + (q - q % kExactPanelRows) * cols + q % kExactPanelRows;
    for (Index j = 0; j < cols; ++j) lane[j * kExactPanelRows] = tree_.value(positions[q], j);
  }
  load(positions);
}

bool Probe::set_radius(double radius) {
  for (const int q : Bits{all()}) set_reach(q, radius);
  return false;
}

Mask Probe::covering_box(Index node, Mask queries, double sum) const {
  double limits[kMaskBits];
  std::fill_n(limits, kMaskBits, sum * (1 - kSumRounding));
  return simd::kernels().density->cover_box(box_metric_, {panels_.data(), limits, tree_.cols()},
                                            queries, tree_.box(node));
}

std::unique_ptr<Space> Space::of(Job& job, const Rows& rows, simd::Metric metric) {
  require_item_count(rows.rows);
  require(rows.cols > 0, "the rows have no columns");
  return rows.is_sparse() ? sparse_space(job, rows.sparse(), metric)
                          : dense_space(job, rows.dense(), metric);
}

Batches Space::batches(Job& job, const std::vector<Mask>& chosen) const {
  const LeafTree& leaves = tree();
  const Index first_leaf = leaves.first_leaf(), most = batch_size();
  Batches result;
  Buffer<Index> firsts(first_leaf + 1);
  Index total = 0;
  for (Index leaf = first_leaf; leaf < leaves.n_nodes(); ++leaf) {
    const Index count = std::popcount(chosen[leaf]);
    if (total - result.starts.back() + count > most) result.starts.push_back(total);
    firsts[leaf - first_leaf] = total, total += count;
  }
  if (total > result.starts.back()) result.starts.push_back(total);
  result.positions = Buffer<Item>(total);
  leaves.for_leaves(job, 8, [&](Index leaf) {
    Item* out = result.positions.data() + firsts[leaf - first_leaf];
    for (const int i : Bits{chosen[leaf]}) *out++ = leaves.begin(leaf) + i;
  });
  return result;
}

void Space::for_batches(Job& job, Index count,
                        const std::function<std::span<const Item>(Index)>& batch,
                        Callback<Probe&> body) const {
  // What a batch costs depends on the data. This is between a search of few columns and of many.
  const double cycles = 2e4 + batch_size() * static_cast<double>(tree().n_rows());
  const Index step = std::clamp<Index>(count / (32 * job.threads()), 1, 32);
  std::vector<std::unique_ptr<Probe>> probes(job.threads());
  job.for_ranges(count, step, cycles, [&](Index first, Index last, int worker) {
    if (!probes[worker]) probes[worker] = probe(job);
    for (Index i = first; i < last; ++i) {
      probes[worker]->aim(batch(i));
      body(*probes[worker]);
    }
  });
}

}  // namespace brisk::density

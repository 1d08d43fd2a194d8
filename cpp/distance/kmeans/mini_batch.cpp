#include "distance/kmeans/mini_batch.hpp"

#include <numeric>

#include "distance/kmeans/kmeans.hpp"
#include "distance/sparse/pairs.hpp"

namespace brisk::distance {
namespace {

struct Share {
  Index row;
  double weight;
};

// Offsets from the centre keep the digits that a large common part would take.
void pull(const RealMatrix& batch, std::span<const Share> shares, double kept, double* centre) {
  if (kept == 0) batch.copy_row(shares[0].row, centre);
  std::vector<double> step(batch.cols, 0.0);
  for (const auto [row, weight] : shares) {
    simd::kernels().exact.add_offset(batch.row(row), batch.is_double, centre, weight, batch.cols,
                                     step.data());
  }
  for (Index j = 0; j < batch.cols; ++j) centre[j] += step[j];
}

void pull(const SparseRows& batch, std::span<const Share> shares, double kept, double* centre) {
  for (Index j = 0; j < batch.cols; ++j) centre[j] *= kept;
  for (const auto [row, weight] : shares) {
    const SparseRow x = batch.row(row);
    for (Index i = 0; i < x.count; ++i) centre[x.columns[i]] += weight * x.values[i];
  }
}

}  // namespace

double learn_batch(Job& job, const Rows& batch, const double* weights, Matrix<double> centres,
                   double* counts) {
  const Matrix<const double> before{centres.data, centres.rows, centres.cols};
  Buffer<Label> labels(batch.rows);
  label_rows(job, batch, before, labels.data());
  const double cost = inertia(job, batch, weights, before, labels.data());

  // The rows that have weight, by cluster. Filling moves each start to the cluster's end.
  const auto weight_of = [&](Index row) { return weights ? weights[row] : 1.0; };
  std::vector<Index> ends(centres.rows + 1, 0);
  for (Index row = 0; row < batch.rows; ++row) ends[labels[row] + 1] += weight_of(row) > 0;
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<Share> all(batch.rows);
  for (Index row = 0; row < batch.rows; ++row) {
    if (weight_of(row) > 0) all[ends[labels[row]]++] = {row, weight_of(row)};
  }

  const double cycles = 0.5 * (batch.entries() + std::min(batch.rows, centres.rows) * batch.cols);
  job.for_each(centres.rows, cycles, [&](Index c, int) {
    const std::span<Share> shares(all.data() + (c > 0 ? ends[c - 1] : 0), all.data() + ends[c]);
    if (shares.empty()) return;
    const double old_count = counts[c];
    for (const Share& share : shares) counts[c] += share.weight;
    require(counts[c] < kInfinity, "The sum of the weights overflows float64. Rescale them.");
    for (Share& share : shares) share.weight /= counts[c];
    const double kept = old_count / counts[c];
    batch.is_sparse() ? pull(float64_rows(batch.sparse()), shares, kept, centres.row(c))
                      : pull(batch.dense(), shares, kept, centres.row(c));
  });
  return cost;
}

}  // namespace brisk::distance

#include "distance/kmeans.hpp"

#include <numeric>

#include "distance/cluster_means.hpp"

namespace brisk::distance {
namespace {

Matrix<const double> read_only(Matrix<double> matrix) {
  return {matrix.data, matrix.rows, matrix.cols};
}

// Gives each empty cluster one of the rows that are farthest from their centres. None is left to
// give when there are fewer distinct rows than clusters.
std::vector<Move> refill_empty_clusters(Job& job, const RealMatrix& rows, const double* weights,
                                        Matrix<const double> centres, const ClusterMeans& means,
                                        const std::int32_t* labels, Assignment& assignment) {
  std::vector<Index> counts(centres.rows);
  std::vector<std::int32_t> empty;
  for (std::int32_t c = 0; c < centres.rows; ++c) {
    counts[c] = means.count(c);
    if (counts[c] == 0) empty.push_back(c);
  }
  if (empty.empty()) return {};

  Buffer<double> squared(rows.rows);
  squared_distances_to_centres(job, rows, centres, labels, squared.data());
  std::vector<Index> far;
  for (Index row = 0; row < rows.rows; ++row) {
    if (squared[row] > 0 && (!weights || weights[row] > 0)) far.push_back(row);
  }
  // At most one row of each cluster is passed over for being its last.
  const Index needed = std::min(std::ssize(far), centres.rows);
  std::partial_sort(far.begin(), far.begin() + needed, far.end(), [&](Index a, Index b) {
    return squared[a] > squared[b] || (squared[a] == squared[b] && a < b);
  });
  std::vector<Move> moves;
  for (Index i = 0; i < needed && moves.size() < empty.size(); ++i) {
    const std::int32_t from = labels[far[i]];
    if (counts[from]-- <= 1) continue;
    assignment.relabel(far[i], empty[moves.size()]);
    moves.push_back({far[i], from});
  }
  return moves;
}

// Returns whether any has moved.
bool move_centres(const ClusterMeans& means, bool spherical, Matrix<double> centres) {
  const Index cols = centres.cols;
  std::vector<double> mean(cols);
  const std::vector<double> origin(cols, 0.0);
  const RealMatrix as_row = RealMatrix::of(mean.data(), 1, cols);
  bool any_moved = false;
  for (Index c = 0; c < centres.rows; ++c) {
    if (means.count(c) == 0) continue;
    means.write_mean(c, mean.data());
    if (spherical) {
      const double length = std::sqrt(squared_distance(origin.data(), as_row, 0));
      if (length == 0) continue;
      // The mean of duplicates must stay exactly on them, or they would seem worth splitting.
      if (std::abs(length - 1) > 1e-15) {
        for (double& value : mean) value /= length;
      }
    }
    any_moved = any_moved || !std::equal(mean.begin(), mean.end(), centres.row(c));
    std::copy(mean.begin(), mean.end(), centres.row(c));
  }
  return any_moved;
}

}  // namespace

LloydResult run_lloyd(Job& job, const GriddedRows& rows, const double* weights,
                      const LloydSettings& settings, Matrix<double> centres, std::int32_t* labels) {
  require(centres.cols == rows.real.cols && centres.rows > 0, "the centres have the wrong shape");
  Assignment assignment(rows, centres.rows, settings.bounds, labels);
  ClusterMeans means(rows.real, weights, centres.rows);
  const std::vector<Move>* moves = &assignment.update(job, read_only(centres));
  std::vector<double> before(centres.rows * centres.cols);
  Index iterations = 0;
  while (iterations < settings.max_iterations) {
    job.checkpoint();
    ++iterations;
    means.update(job, labels, *moves);
    const std::vector<Move> refills = refill_empty_clusters(
        job, rows.real, weights, read_only(centres), means, labels, assignment);
    if (!refills.empty()) means.update(job, labels, refills);
    std::copy_n(centres.data, before.size(), before.data());
    const bool any_moved = move_centres(means, settings.spherical, centres);
    job.advance(1);
    if (any_moved || !refills.empty()) moves = &assignment.update(job, read_only(centres));
    if (refills.empty() && have_settled(job, {before.data(), centres.rows, centres.cols},
                                        read_only(centres), settings.tolerance)) {
      break;
    }
  }
  return {iterations, inertia(job, rows.real, weights, read_only(centres), labels)};
}

bool have_settled(Job& job, Matrix<const double> before, Matrix<const double> after,
                  Tolerance tolerance) {
  require(before.rows == after.rows && before.cols == after.cols, "the centres differ in shape");
  const RealMatrix centres = RealMatrix::of(after.data, after.rows, after.cols);
  std::vector<double> steps(after.rows);
  double movement = 0;
  for (Index c = 0; c < after.rows; ++c) {
    steps[c] = euclidean_distance(before.row(c), centres, c);
    movement += steps[c] * steps[c];
  }
  if (movement > tolerance.share * tolerance.mean_variance) return false;

  // A cluster's deviation along an axis is about a quarter of the gap to the next centre, if the
  // rows lie evenly. So on such rows the two conditions are about as strict.
  std::vector<double> shares(after.rows, 0.0);
  const double cycles = after.rows * (15 + 0.5 * after.cols);
  job.for_ranges(after.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index c = begin; c < end; ++c) {
      if (steps[c] == 0) continue;
      double gap = kInfinity;
      for (Index other = 0; other < after.rows; ++other) {
        if (other != c) gap = std::min(gap, euclidean_distance(after.row(c), centres, other));
      }
      shares[c] = 4 * steps[c] / gap;
    }
  });
  return std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0) <=
         tolerance.share * after.rows;
}

double inertia(Job& job, const RealMatrix& rows, const double* weights,
               Matrix<const double> centres, const std::int32_t* labels) {
  const double cycles = 15 + 0.5 * rows.cols;
  const Index step = items_per_task(cycles);
  std::vector<double> sums(ceil_div(rows.rows, step));
  job.for_ranges(rows.rows, step, cycles, [&](Index begin, Index end, int) {
    double sum = 0;
    for (Index row = begin; row < end; ++row) {
      sum += (weights ? weights[row] : 1.0) * squared_distance(centres.row(labels[row]), rows, row);
    }
    sums[begin / step] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double mean_variance(Job& job, const RealMatrix& rows, const double* weights) {
  // About one of the rows, the one-pass formula loses at most a factor of the row count.
  const Index cols = rows.cols;
  std::vector<double> anchor(cols);
  rows.copy_row(weights ? std::max_element(weights, weights + rows.rows) - weights : 0,
                anchor.data());
  const double cycles = 30.0 + cols;
  const Index step = std::max(items_per_task(cycles), ceil_div(rows.rows, 256));
  // Each range's offsets by column, then its squares and its weight.
  std::vector<std::vector<double>> sums(ceil_div(rows.rows, step));
  job.for_ranges(rows.rows, step, cycles, [&](Index begin, Index end, int) {
    std::vector<double> sum(cols + 2, 0.0);
    for (Index row = begin; row < end; ++row) {
      const double weight = weights ? weights[row] : 1.0;
      simd::kernels().exact.add_offset(rows.row(row), rows.is_double, anchor.data(), weight, cols,
                                       sum.data());
      sum[cols] += weight * squared_distance(anchor.data(), rows, row);
      sum[cols + 1] += weight;
    }
    sums[begin / step] = std::move(sum);
  });
  std::vector<double> total(cols + 2, 0.0);
  for (const auto& sum : sums) {
    for (Index j = 0; j < cols + 2; ++j) total[j] += sum[j];
  }
  double variance = total[cols] / total[cols + 1];
  for (Index j = 0; j < cols; ++j) variance -= std::pow(total[j] / total[cols + 1], 2);
  return std::max(0.0, variance) / cols;
}

}  // namespace brisk::distance

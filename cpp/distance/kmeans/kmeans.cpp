#include "distance/kmeans/kmeans.hpp"

#include <numeric>

#include "distance/kmeans/cluster_means.hpp"

namespace brisk::distance {
namespace {

// Each pass looks only at the rows that may have changed their cluster, and sums only those that
// did.
class PassesInMemory : public ClusterPasses {
 public:
  PassesInMemory(Job& job, const GriddedRows& rows, const double* weights, Index n_clusters,
                 BoundsKind bounds, Label* labels)
      : job_(job),
        rows_(rows.real),
        weights_(weights),
        labels_(labels),
        assignment_(rows, n_clusters, bounds, labels),
        means_(rows.real, weights, n_clusters) {}

  const std::vector<Move>& label_rows(Matrix<const double> centres) {
    return assignment_.update(job_, centres);
  }

  void assign(Matrix<const double> centres, Clusters& out) override {
    sum(label_rows(centres), out);
  }

  std::vector<Member> farthest(Matrix<const double> centres) override {
    const Buffer<double> squared = squared_distances(centres);
    std::vector<Index> far;
    for (Index row = 0; row < rows_.rows; ++row) {
      if (squared[row] > 0 && (!weights_ || weights_[row] > 0)) far.push_back(row);
    }
    const Index count = std::min(std::ssize(far), centres.rows);
    std::ranges::partial_sort(far, far.begin() + count, {},
                              [&](Index row) { return std::pair(-squared[row], row); });
    std::vector<Member> members;
    for (Index i = 0; i < count; ++i) members.push_back({far[i], labels_[far[i]]});
    return members;
  }

  void reassign(Matrix<const double>, std::span<const Member> changes, Clusters& out) override {
    std::vector<Move> moves;
    for (const auto [row, cluster] : changes) {
      moves.push_back({row, labels_[row]});
      assignment_.relabel(row, cluster);
    }
    sum(moves, out);
  }

 private:
  void sum(const std::vector<Move>& moves, Clusters& out) {
    means_.update(job_, labels_, moves);
    for (Index c = 0; c < std::ssize(out.counts); ++c) {
      out.counts[c] = means_.count(c);
      if (out.counts[c] > 0) means_.write_mean(c, &out.means[c * rows_.cols]);
    }
  }

  Buffer<double> squared_distances(Matrix<const double> centres) {
    Buffer<double> squared(rows_.rows);
    const double cycles = pair_cycles(rows_.cols);
    job_.for_ranges(rows_.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) {
        squared[row] = squared_distance(centres.row(labels_[row]), rows_, row);
      }
    });
    return squared;
  }

  Job& job_;
  const RealMatrix rows_;
  const double* weights_;
  const Label* labels_;
  Assignment assignment_;
  ClusterMeans means_;
};

}  // namespace

Index run_kmeans(Job& job, const GriddedRows& rows, const double* weights,
                 const LloydSettings& settings, BoundsKind bounds, Matrix<double> centres,
                 Label* labels) {
  require(centres.cols == rows.real.cols && centres.rows > 0, "the centres have the wrong shape");
  PassesInMemory passes(job, rows, weights, centres.rows, bounds, labels);
  const LloydOutcome outcome = run_lloyd(job, passes, settings, centres);
  if (outcome.needs_assigning) passes.label_rows({centres.data, centres.rows, centres.cols});
  return outcome.iterations;
}

double inertia(Job& job, const RealMatrix& rows, const double* weights,
               Matrix<const double> centres, const Label* labels) {
  const double cycles = pair_cycles(rows.cols);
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

#include "distance/cluster_distances.hpp"

#include <numeric>
#include <vector>

#include "distance/sparse/tiles.hpp"
#include "runtime/buffer.hpp"

namespace brisk::distance {
namespace {

// The distances between two such runs stay in the second-level cache.
constexpr Index kRunRows = 192;

// Consecutive rows of one cluster.
struct Run {
  Index begin, end, cluster;

  Index size() const { return end - begin; }
};

// Adds each value to its total, and returns their sum.
double add_and_sum(const double* values, Index count, double* __restrict totals) {
  for (Index j = 0; j < count; ++j) totals[j] += values[j];
  double parts[8] = {};
  Index j = 0;
  for (; j + 8 <= count; j += 8) {
    for (int s = 0; s < 8; ++s) parts[s] += values[j + s];
  }
  return std::accumulate(values + j, values + count, std::accumulate(parts, parts + 8, 0.0));
}

}  // namespace

// Each run in turn meets itself and the later runs. Those meetings share no total, so they can be
// on any threads.
void cluster_distances(Job& job, Metric metric, bool takes_roots, const Rows& rows,
                       std::span<const Index> ends, double* within, double* nearest) {
  std::vector<Run> runs;
  std::vector<Index> sizes;
  for (Index begin = 0; const Index end : ends) {
    require(begin < end && end <= rows.rows, "the clusters' ends must rise");
    sizes.push_back(end - begin);
    for (; begin < end; begin = runs.back().end) {
      runs.push_back({begin, std::min(end, begin + kRunRows), std::ssize(sizes) - 1});
    }
  }
  require(!runs.empty() && runs.back().end == rows.rows, "the clusters must hold all rows");
  std::fill_n(nearest, rows.rows, kInfinity);
  const auto record = [&](const Run& run, Index cluster, const double* totals) {
    for (Index i = 0, row = run.begin; row < run.end; ++i, ++row) {
      if (cluster == run.cluster) {
        within[row] = totals[i];
      } else {
        nearest[row] = std::min(nearest[row], totals[i] / sizes[cluster]);
      }
    }
  };

  // From each later row to the present cluster so far, and from the present run to each later one.
  Buffer<double> to_cluster(rows.rows, 0.0), to_run(std::ssize(runs) * kRunRows);
  std::vector<Buffer<double>> tiles(job.threads());
  const double pair = rows.is_sparse() ? 15 + 2.0 * rows.entries() / rows.rows
                                       : Measure(metric, rows.cols).cycles() + 5;
  for (Index r = 0; r < std::ssize(runs); ++r) {
    const Run& run = runs[r];
    const Index n_later = std::ssize(runs) - r;
    job.for_each(n_later, pair * run.size() * (rows.rows - run.begin), [&](Index step, int worker) {
      const Run& other = runs[r + step];
      double* tile = tiles[worker].ensure(kRunRows * kRunRows);
      pairwise_distances(job, metric, rows.slice(run.begin, run.end),
                         rows.slice(other.begin, other.end), takes_roots, tile);
      for (Index i = 0; i < run.size(); ++i) {
        to_run[step * kRunRows + i] =
            add_and_sum(tile + i * other.size(), other.size(), &to_cluster[other.begin]);
      }
    });

    // The run's meeting with itself is already among its totals for its own cluster.
    double* totals = &to_cluster[run.begin];
    for (Index step = 1; step <= n_later; ++step) {
      const Index cluster = runs[r + step - 1].cluster;
      if (step == n_later || runs[r + step].cluster != cluster) {
        record(run, cluster, totals);
        std::fill_n(totals, run.size(), 0.0);
      }
      for (Index i = 0; step < n_later && i < run.size(); ++i) {
        totals[i] += to_run[step * kRunRows + i];
      }
    }
    if (run.end < ends[run.cluster]) continue;
    for (const Run& later : std::span(runs).subspan(r + 1)) {
      record(later, run.cluster, &to_cluster[later.begin]);
      std::fill_n(&to_cluster[later.begin], later.size(), 0.0);
    }
  }
}

}  // namespace brisk::distance

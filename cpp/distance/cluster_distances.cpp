#include "distance/cluster_distances.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "distance/close_distances.hpp"
#include "distance/sparse/tiles.hpp"
#include "runtime/buffer.hpp"

namespace brisk::distance {
namespace {

// The distances between two such runs stay in the second-level cache.
constexpr Index kRunRows = CloseDistances::kSide;
// If there are few runs, so many of their meetings are held at once, to give every thread work.
constexpr Index kMeetingsAtOnce = 128;
// Sparse rows must give the bits of dense ones, and have no products. So neither have dense rows
// with less than this share of cells filled; fuller sparse rows are made dense by the caller.
constexpr double kLeastShareForProducts = 0.125;
// Fewer do not repay packing the other run.
constexpr Index kFewestRowsForProducts = 16;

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

bool suit_products(Job& job, Metric metric, const Rows& rows) {
  if (rows.is_sparse() || !Measure(metric, rows.cols).is_euclidean()) return false;
  if (!CloseDistances::would_pay(rows.cols)) return false;
  double lacking = kLeastShareForProducts * rows.rows * rows.cols;
  for (Index row = 0; row < rows.rows && lacking > 0; ++row, job.checkpoint()) {
    lacking -= rows.dense().visit([&](auto matrix) {
      return rows.cols - std::count(matrix.row(row), matrix.row(row + 1), 0);
    });
  }
  return lacking <= 0;
}

// Two runs, and each row's summed distance to the other run.
struct Meeting {
  Index first, second;
  double of_first[kRunRows], of_second[kRunRows];
};

class Meetings {
 public:
  Meetings(Job& job, Metric metric, bool takes_roots, const Rows& rows, std::span<const Run> runs)
      : job_(job),
        metric_(metric),
        takes_roots_(takes_roots),
        takes_products_(suit_products(job, metric, rows)),
        rows_(rows),
        runs_(runs),
        held_(std::max<Index>(std::ssize(runs), kMeetingsAtOnce)),
        scratch_(job.threads()) {}

  // Those of the next run, with itself and with each later run. Valid until the next call.
  const Meeting* of_run(Index run) {
    if (n_taken_ == n_held_) hold_from(run);
    return &held_[std::exchange(n_taken_, n_taken_ + std::ssize(runs_) - run)];
  }

 private:
  struct Scratch {
    Buffer<double> tile;
    CloseDistances close;
  };

  void hold_from(Index run) {
    const Index n_runs = std::ssize(runs_);
    double n_pairs = 0;
    for (n_taken_ = n_held_ = 0; run < n_runs && n_held_ + n_runs - run <= held_.size(); ++run) {
      for (Index other = run; other < n_runs; ++other, ++n_held_) {
        held_[n_held_].first = run, held_[n_held_].second = other;
      }
      n_pairs += runs_[run].size() * (rows_.rows - runs_[run].begin);
    }
    const double pair = rows_.is_sparse() ? 15 + 2.0 * rows_.entries() / rows_.rows
                                          : Measure(metric_, rows_.cols).cycles() + 5;
    job_.for_each(n_held_, pair * n_pairs,
                  [&](Index task, int worker) { hold(held_[task], scratch_[worker]); });
  }

  void hold(Meeting& meeting, Scratch& scratch) {
    const Run &first = runs_[meeting.first], &second = runs_[meeting.second];
    const Rows a = rows_.slice(first.begin, first.end), b = rows_.slice(second.begin, second.end);
    double* tile = scratch.tile.ensure(kRunRows * kRunRows);
    if (!takes_products_ || std::min(a.rows, b.rows) < kFewestRowsForProducts ||
        !scratch.close.measure(job_, a.dense(), b.dense(), takes_roots_, tile)) {
      pairwise_distances(job_, metric_, a, b, takes_roots_, tile);
    }
    std::fill_n(meeting.of_second, b.rows, 0.0);
    for (Index i = 0; i < a.rows; ++i) {
      meeting.of_first[i] = add_and_sum(tile + i * b.rows, b.rows, meeting.of_second);
    }
  }

  Job& job_;
  const Metric metric_;
  const bool takes_roots_, takes_products_;
  const Rows& rows_;
  const std::span<const Run> runs_;
  Buffer<Meeting> held_;
  Index n_held_ = 0, n_taken_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace

// Each run in turn meets itself and the later runs. The meetings share no total, so they can be on
// any threads.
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

  // From each later row to the present cluster so far.
  Buffer<double> to_cluster(rows.rows, 0.0);
  Meetings all_meetings(job, metric, takes_roots, rows, runs);
  for (Index r = 0; r < std::ssize(runs); ++r) {
    const Run& run = runs[r];
    const Index n_later = std::ssize(runs) - r;
    const Meeting* meetings = all_meetings.of_run(r);
    for (Index step = 0; step < n_later; ++step) {
      const Run& other = runs[r + step];
      for (Index j = 0; j < other.size(); ++j) {
        to_cluster[other.begin + j] += meetings[step].of_second[j];
      }
    }

    // The run's meeting with itself is already among its totals for its own cluster.
    double* totals = &to_cluster[run.begin];
    for (Index step = 1; step <= n_later; ++step) {
      const Index cluster = runs[r + step - 1].cluster;
      if (step == n_later || runs[r + step].cluster != cluster) {
        record(run, cluster, totals);
        std::fill_n(totals, run.size(), 0.0);
      }
      for (Index i = 0; step < n_later && i < run.size(); ++i) {
        totals[i] += meetings[step].of_first[i];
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

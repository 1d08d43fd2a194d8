#include "distance/kmeans/lloyd.hpp"

#include <numeric>
#include <utility>

namespace brisk::distance {
namespace {

// Gives each empty cluster one of the rows that are farthest from their centres, but takes no
// cluster's last. None is left to give when there are fewer distinct rows than clusters.
std::vector<Member> choose_refills(ClusterPasses& passes, Matrix<const double> centres,
                                   const Clusters& clusters) {
  std::vector<Label> empty;
  for (Label c = 0; c < centres.rows; ++c) {
    if (clusters.counts[c] == 0) empty.push_back(c);
  }
  if (empty.empty()) return {};

  std::vector<Index> remaining = clusters.counts;
  std::vector<Member> refills;
  for (const Member far : passes.farthest(centres)) {
    if (refills.size() == empty.size()) break;
    if (--remaining[far.cluster] > 0) refills.push_back({far.row, empty[refills.size()]});
  }
  return refills;
}

// Returns how far each has moved.
std::vector<double> move_centres(Job& job, Clusters& clusters, bool spherical,
                                 Matrix<double> centres) {
  const RealMatrix means = RealMatrix::of(clusters.means.data(), centres.rows, centres.cols);
  const std::vector<double> origin(spherical ? centres.cols : 0, 0.0);
  std::vector<double> steps(centres.rows, 0.0);
  const double cycles = 2 * pair_cycles(centres.cols);
  job.for_ranges(centres.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index c = begin; c < end; ++c) {
      if (!std::exchange(clusters.has_changed[c], false) || clusters.counts[c] == 0) continue;
      const double length = spherical ? std::sqrt(squared_distance(origin.data(), means, c)) : 1;
      if (length == 0) continue;
      double* mean = &clusters.means[c * centres.cols];
      // The mean of duplicates must stay exactly on them, or they would seem worth splitting.
      if (std::abs(length - 1) > 1e-15) {
        for (Index j = 0; j < centres.cols; ++j) mean[j] /= length;
      }
      steps[c] = euclidean_distance(centres.row(c), means, c);
      std::copy_n(mean, centres.cols, centres.row(c));
    }
  });
  return steps;
}

// Whether a step was small enough to stop. The summed squared movement must be within a share of
// the mean variance. A few far rows can make that variance as large as they like, so the steps'
// mean square must also be within that share when each is measured in quarters of its centre's
// distance to the next.
bool have_settled(Job& job, const std::vector<double>& steps, Matrix<const double> after,
                  const LloydSettings& settings) {
  const RealMatrix centres = RealMatrix::of(after.data, after.rows, after.cols);
  const double movement = std::inner_product(steps.begin(), steps.end(), steps.begin(), 0.0);
  if (movement > settings.tolerance * settings.mean_variance) return false;
  if (!settings.minds_gaps) return true;

  // A cluster's deviation along an axis is about a quarter of the gap to the next centre, if the
  // rows lie evenly. So on such rows the two conditions are about as strict.
  std::vector<double> shares(after.rows, 0.0);
  const double cycles = after.rows * pair_cycles(after.cols);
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
         settings.tolerance * after.rows;
}

}  // namespace

LloydOutcome run_lloyd(Job& job, ClusterPasses& passes, const LloydSettings& settings,
                       Matrix<double> centres) {
  const Index size = centres.rows * centres.cols;
  const Matrix<const double> current{centres.data, centres.rows, centres.cols};
  Clusters clusters{std::vector<Index>(centres.rows), std::vector<double>(size),
                    std::vector<char>(centres.rows)};
  LloydOutcome outcome;
  for (bool is_done = false; !is_done && outcome.iterations < settings.max_iterations;) {
    job.checkpoint();
    passes.assign(current, clusters);
    const std::vector<Member> refills = choose_refills(passes, current, clusters);
    if (!refills.empty()) passes.reassign(current, refills, clusters);
    const std::vector<double> steps = move_centres(job, clusters, settings.spherical, centres);
    passes.follow(steps);

    job.advance(1);
    ++outcome.iterations;
    outcome.needs_assigning =
        !refills.empty() || std::ranges::any_of(steps, [](double step) { return step != 0; });
    is_done = refills.empty() && have_settled(job, steps, current, settings);
  }
  return outcome;
}

}  // namespace brisk::distance

#include "table/target_means.hpp"

#include <vector>

namespace brisk::table {
namespace {

constexpr double kCyclesPerCell = 8;

// For each group of rows: its weight, and for each output its mean and its variance.
struct Groups {
  std::vector<double> weights, means, variances;
};

// Numbers are taken as offsets from `origin`, so that a large one costs no digits.
template <class GroupOf>
Groups describe(const TargetProblem& problem, std::span<const Index> rows, Index count,
                double origin, GroupOf group_of) {
  const Index width = problem.width;
  const std::vector<double> zeros(count * width, 0.0);
  Groups groups{std::vector<double>(count, 0.0), zeros, zeros};
  const auto weight = [&](Index i) { return problem.weights ? problem.weights[i] : 1.0; };
  for (Index i : rows) {
    const Index group = group_of(i);
    groups.weights[group] += weight(i);
    if (width == 1) {
      groups.means[group] += weight(i) * (problem.targets[i] - origin);
    } else {
      groups.means[group * width + static_cast<Index>(problem.targets[i])] += weight(i);
    }
  }
  for (Index at = 0; at < count * width; ++at) {
    const double total = groups.weights[at / width];
    const double mean = groups.means[at] = total > 0 ? groups.means[at] / total : 0;
    if (width > 1) groups.variances[at] = mean * (1 - mean);
  }
  if (width > 1 || problem.smooth) return groups;
  for (Index i : rows) {
    const Index group = group_of(i);
    const double error = problem.targets[i] - origin - groups.means[group];
    groups.variances[group] += weight(i) * error * error;
  }
  for (Index group = 0; group < count; ++group) {
    if (groups.weights[group] > 0) groups.variances[group] /= groups.weights[group];
  }
  return groups;
}

// How far a category's own mean is believed, from 0 to 1.
double trust(const TargetProblem& problem, double weight, double variance, double variance_of_all) {
  const double evidence = problem.smooth ? weight : weight * variance_of_all;
  return evidence > 0 ? 1 / (1 + problem.smooth.value_or(variance) / evidence) : 0;
}

}  // namespace

void encode_by_target(Job& job, const TargetProblem& problem, std::span<const Index> train,
                      std::span<const Index> test, double* means, double* encoded) {
  const Index width = problem.width, n_columns = problem.codes.rows;
  // The target of a row that counts, so that a constant one cancels exactly.
  const auto counted = std::ranges::find_if(
      train, [&](Index i) { return !problem.weights || problem.weights[i] > 0; });
  require(counted != train.end(),
          "Every training row of a fold has weight zero. Drop those rows, or use fewer folds.");
  const double origin = width == 1 ? problem.targets[*counted] : 0;
  const Groups all = describe(problem, train, 1, origin, [](Index) { return Index{0}; });
  double* of_all = means + problem.starts[n_columns] * width;
  for (Index k = 0; k < width; ++k) of_all[k] = origin + all.means[k];

  const double cycles = kCyclesPerCell * (train.size() + test.size() * width);
  job.for_ranges(n_columns, 1, cycles, [&](Index j, Index, int) {
    const std::uint64_t count = problem.starts[j + 1] - problem.starts[j];
    const auto group_of = [count, codes = problem.codes.row(j)](Index i) -> Index {
      return std::min<std::uint64_t>(codes[i], count);
    };
    const Groups groups = describe(problem, train, count + 1, origin, group_of);
    double* own = means + problem.starts[j] * width;
    for (Index at = 0; at < static_cast<Index>(count) * width; ++at) {
      const Index k = at % width;
      const double share =
          trust(problem, groups.weights[at / width], groups.variances[at], all.variances[k]);
      own[at] = origin + (share * groups.means[at] + (1 - share) * all.means[k]);
    }
    job.checkpoint();
    for (Index i : test) {
      const Index group = group_of(i);
      const double* found = group == static_cast<Index>(count) ? of_all : own + group * width;
      for (Index k = 0; k < width; ++k) encoded[(i * n_columns + j) * width + k] = found[k];
    }
  });
}

}  // namespace brisk::table

#include "svm/fitting.hpp"

#include <cmath>
#include <numeric>

#include "svm/probabilities.hpp"

namespace brisk::svm {
namespace {

constexpr Index kFolds = 5;
// A problem with fewer rows has rounds too short to share among threads.
constexpr Index kRowsWorthSharing = 3000;
// A sample of this size tells the crowded rows from the lonely ones well enough for a start.
constexpr Index kDensitySample = 128;

struct Pair {
  Index first, second;
  std::vector<Index> support;
  Solution solution;  // with the coefficients of the support alone
  Sigmoid sigmoid;
};

void keep_support(const Problem& problem, Solution& solution, std::vector<Index>& support) {
  std::vector<double> kept;
  for (Index i = 0; i < std::ssize(problem.ids); ++i) {
    if (solution.coefficients[i] == 0) continue;
    support.push_back(problem.ids[i]), kept.push_back(solution.coefficients[i]);
  }
  solution.coefficients = std::move(kept);
}

void record(const Solution& solution, Fit& fit) {
  fit.intercepts.push_back(solution.intercept), fit.steps.push_back(solution.steps);
  fit.status = std::max(fit.status, solution.status), fit.gap = std::max(fit.gap, solution.gap);
}

void add_row(Problem& problem, Index id, double target, double low, double high) {
  problem.ids.push_back(id), problem.targets.push_back(target);
  problem.lows.push_back(low), problem.highs.push_back(high);
}

// A class without rows loses to any other.
Solution solve_pair(Job& job, Solver& solver, const Problem& problem) {
  const bool has_first = std::ranges::count(problem.targets, 1.0) > 0;
  const bool has_second = std::ranges::count(problem.targets, -1.0) > 0;
  if (has_first && has_second) return solver.solve(problem);
  job.advance(kProgressPerProblem);
  return {std::vector<double>(problem.ids.size()), 1.0 * has_first - has_second};
}

Sigmoid fit_sigmoid_on_folds(Job& job, Solver& solver, const Problem& whole, std::uint32_t seed,
                             Status& status) {
  const Index count = std::ssize(whole.ids);
  const std::vector<Index> order = shuffled_as_in_scikit_learn(count, seed);
  std::vector<double> decisions, labels;
  for (Index fold = 0; fold < kFolds; ++fold) {
    std::vector<Index> held_out, support;
    std::vector<char> is_held_out(count);
    for (Index k = fold * count / kFolds; k < (fold + 1) * count / kFolds; ++k) {
      is_held_out[order[k]] = true;
      held_out.push_back(whole.ids[order[k]]), labels.push_back(whole.targets[order[k]]);
    }
    Problem rest;
    for (Index i = 0; i < count; ++i) {
      if (!is_held_out[i])
        add_row(rest, whole.ids[i], whole.targets[i], whole.lows[i], whole.highs[i]);
    }
    Solution solution = solve_pair(job, solver, rest);
    if (solution.status != Status::kRounded) status = std::max(status, solution.status);
    keep_support(rest, solution, support);
    std::vector<double> sums(held_out.size() + simd::kSlopePadding, solution.intercept);
    solver.matrix().add(support, solution.coefficients.data(), held_out, sums.data());
    decisions.insert(decisions.end(), sums.begin(), sums.begin() + held_out.size());
  }
  return fit_sigmoid(decisions, labels);
}

Fit assemble(const std::vector<Pair>& pairs, const std::vector<std::vector<Index>>& members,
             const Index* labels, Index n_rows) {
  Fit fit;
  std::vector<Index> column(n_rows, -1);
  for (const Pair& pair : pairs) {
    for (const Index id : pair.support) column[id] = 0;
  }
  for (const std::vector<Index>& ids : members) {
    Index& count = fit.counts.emplace_back();
    for (const Index id : ids) {
      if (column[id] == 0) column[id] = std::ssize(fit.support), fit.support.push_back(id), ++count;
    }
  }
  const Index width = std::ssize(fit.support);
  fit.coefficients.resize((members.size() - 1) * width);
  for (const Pair& pair : pairs) {
    record(pair.solution, fit);
    for (Index k = 0; k < std::ssize(pair.support); ++k) {
      const Index id = pair.support[k],
                  row = labels[id] == pair.first ? pair.second - 1 : pair.first;
      fit.coefficients[row * width + column[id]] = pair.solution.coefficients[k];
    }
  }
  return fit;
}

// The problem was posed in this unit, a power of two.
Fit fit_single(Solver& solver, const Problem& problem, double unit) {
  Fit fit;
  Solution solution = solver.solve(problem);
  keep_support(problem, solution, fit.support);
  solution.intercept *= unit;
  record(solution, fit);
  fit.counts = {std::ssize(fit.support), 0};
  for (const double value : solution.coefficients) fit.coefficients.push_back(value * unit);
  return fit;
}

double unit_for(double size) { return size > 0 ? std::ldexp(1, std::ilogb(size)) : 1; }

}  // namespace

Fit fit_classes(Job& job, const TrainingRows& rows, const Limits& limits, const Index* labels,
                Index n_classes, const double* bounds, std::optional<std::uint32_t> seed) {
  std::vector<std::vector<Index>> members(n_classes);
  for (Index i = 0; i < rows.X.rows; ++i) {
    require(labels[i] >= 0 && labels[i] < n_classes, "a label is out of range");
    if (bounds[i] > 0) members[labels[i]].push_back(i);
  }
  std::vector<Pair> pairs;
  for (Index first = 0; first < n_classes; ++first) {
    for (Index second = first + 1; second < n_classes; ++second) {
      pairs.push_back({first, second, {}, {}, {}});
    }
  }
  const auto size_of = [&](const Pair* pair) {
    return std::ssize(members[pair->first]) + std::ssize(members[pair->second]);
  };
  std::vector<Pair*> order;
  double cycles = 0;
  const auto cycles_of = [&](const Pair* pair) {
    return rows.cycles * size_of(pair) * size_of(pair) / 2;
  };
  for (Pair& pair : pairs) order.push_back(&pair), cycles += cycles_of(&pair);
  std::ranges::stable_sort(order, std::greater{}, size_of);

  const auto fit_pair = [&](Solver& solver, Pair& pair) {
    Problem problem;
    for (const Index id : members[pair.first]) add_row(problem, id, 1, 0, bounds[id]);
    for (const Index id : members[pair.second]) add_row(problem, id, -1, -bounds[id], 0);
    pair.solution = solve_pair(job, solver, problem);
    keep_support(problem, pair.solution, pair.support);
    if (!seed) return;
    pair.sigmoid = fit_sigmoid_on_folds(job, solver, problem, *seed, pair.solution.status);
    if (members[pair.first].empty() != members[pair.second].empty()) pair.sigmoid = {-50, 0};
  };
  // A pair that would keep its thread long after the others had finished gets all threads instead.
  const auto is_large = [&](const Pair* pair) {
    return pairs.size() == 1 ||
           (size_of(pair) >= kRowsWorthSharing && 4 * job.threads() * cycles_of(pair) > cycles);
  };
  const Index n_large = std::ranges::count_if(order, is_large),
              n_small = std::ssize(order) - n_large;
  if (n_large > 0) {
    Solver solver(job, rows, limits, 1);
    for (Index k = 0; k < n_large; ++k) fit_pair(solver, *order[k]);
  }
  const int rivals = static_cast<int>(std::min<Index>(job.threads(), n_small));
  std::vector<std::optional<Solver>> solvers(job.threads());
  job.for_each(n_small, cycles, [&](Index task, int worker) {
    if (!solvers[worker]) solvers[worker].emplace(job, rows, limits, rivals);
    fit_pair(*solvers[worker], *order[n_large + task]);
  });
  solvers.clear();

  Fit fit = assemble(pairs, members, labels, rows.X.rows);
  for (const Pair& pair : seed ? std::span(pairs) : std::span<Pair>()) {
    fit.sigmoid_slopes.push_back(pair.sigmoid.slope);
    fit.sigmoid_offsets.push_back(pair.sigmoid.offset);
  }
  return fit;
}

Fit fit_regression(Job& job, const TrainingRows& rows, Limits limits, const double* targets,
                   const double* bounds, double epsilon) {
  std::vector<double> sorted;
  for (Index i = 0; i < rows.X.rows; ++i) {
    if (bounds[i] > 0) sorted.push_back(targets[i]);
  }
  require(!sorted.empty(), "no row has a positive weight");
  std::ranges::sort(sorted);
  const double middle = sorted[sorted.size() / 2];
  // Of the central targets, unless those are all alike: one wild value must not set the unit.
  double spread = sorted[sorted.size() * 7 / 8] / 2 - sorted[sorted.size() / 8] / 2;
  if (spread == 0) spread = sorted.back() / 2 - sorted.front() / 2;
  const double unit = unit_for(spread);
  Problem problem;
  problem.epsilon = std::min(epsilon / unit, 1e300);
  for (Index i = 0; i < rows.X.rows; ++i) {
    if (bounds[i] > 0)
      add_row(problem, i, (targets[i] - middle) / unit, -bounds[i] / unit, bounds[i] / unit);
  }
  limits.tolerance /= unit;
  Solver solver(job, rows, limits, 1);
  Fit fit = fit_single(solver, problem, unit);
  fit.intercepts[0] += middle;
  return fit;
}

Fit fit_one_class(Job& job, const TrainingRows& rows, Limits limits, const double* bounds,
                  double nu) {
  const double unit = unit_for(*std::max_element(bounds, bounds + rows.X.rows));
  Problem problem;
  for (Index i = 0; i < rows.X.rows; ++i) {
    if (bounds[i] > 0) add_row(problem, i, 0, 0, bounds[i] / unit);
  }
  const Index count = std::ssize(problem.ids);
  require(count > 0, "no row has a positive weight");
  limits.tolerance /= unit;
  Solver solver(job, rows, limits, 1);

  // The loneliest rows end at their bounds, so they start there.
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (count > 4 * kDensitySample) {
    std::vector<Index> sample;
    for (Index k = 0; k < kDensitySample; ++k)
      sample.push_back(problem.ids[k * count / kDensitySample]);
    std::vector<double> ones(kDensitySample, 1), densities(count + simd::kSlopePadding);
    solver.matrix().add(sample, ones.data(), problem.ids, densities.data());
    std::ranges::replace_if(densities, [](double x) { return std::isnan(x); }, 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return densities[i]; });
  }
  double left = nu * std::accumulate(problem.highs.begin(), problem.highs.end(), 0.0);
  problem.start.resize(count);
  for (const Index i : order) left -= problem.start[i] = std::min(left, problem.highs[i]);
  return fit_single(solver, problem, unit);
}

}  // namespace brisk::svm

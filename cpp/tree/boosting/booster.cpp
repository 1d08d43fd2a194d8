#include "tree/boosting/booster.hpp"

#include <numeric>

#include "runtime/random.hpp"

namespace brisk::tree::boosting {

Booster::Booster(Job& job, Bins bins, const Objective& objective, const Limits& limits,
                 double* scores)
    : bins_(std::move(bins)),
      objective_(objective),
      limits_(limits),
      scores_(scores),
      derivatives_(objective.n_scores * objective.n_rows),
      largest_(objective.n_scores),
      growers_(job.threads()),
      loss_(objective.evaluate(job, scores, derivatives_.data(), largest_.data())) {
  require(limits.min_samples_leaf >= 1 && limits.max_features >= 1 &&
              limits.max_features <= bins_.n_cols(),
          "a limit of the trees is out of range");
}

Tree Booster::grow(Job& job, LeafwiseGrower& grower, Index k, std::uint64_t seed, Index round) {
  const Index n_rows = bins_.n_rows();
  const Gradients gradients(&derivatives_[k * n_rows], largest_[k], n_rows);
  return grower.grow(job, gradients, Random::derive(seed, k), round);
}

// Gives the grower's last tree its values and weights, and adds it to a line of scores.
Tree Booster::add_tree(Job& job, Tree tree, const LeafwiseGrower& grower, double rate,
                       double* scores) {
  const Index n_rows = bins_.n_rows();
  std::vector<Index> leaves;
  for (Index node = 0; node < tree.size(); ++node) {
    if (tree.nodes[node].left < 0) leaves.push_back(node);
  }
  if (objective_.is_kinked()) {
    job.for_each(std::ssize(leaves), 30.0 * n_rows, [&](Index i, int) {
      *tree.value(leaves[i]) = objective_.residual_quantile(grower.rows_of(leaves[i]), scores);
    });
  }
  for (double& value : tree.values) value = objective_.shrunk(value, rate);
  add_to_scores(job, tree, leaves, grower, scores);
  for (Index at = tree.size() - 1; at >= 0; --at) {
    Node& node = tree.nodes[at];
    if (!objective_.weights) {
      node.weight = static_cast<double>(node.n_rows);
    } else if (node.left >= 0) {
      node.weight = tree.nodes[node.left].weight + tree.nodes[node.right].weight;
    }
  }
  return tree.in_preorder();
}

// Leaves interleave their rows, so threads take runs of rows, and keep those in cache. The same
// pass weighs the leaves, since one of its own would cost as much again.
void Booster::add_to_scores(Job& job, Tree& tree, std::span<const Index> leaves,
                            const LeafwiseGrower& grower, double* scores) const {
  const Index n_rows = bins_.n_rows(), n_leaves = std::ssize(leaves);
  const Index run = std::max<Index>(1 << 15, 64 * n_leaves);
  const double* weights = objective_.weights;
  std::vector<double> weights_by_run(ceil_div(n_rows, run) * n_leaves);
  job.for_ranges(n_rows, run, 3, [&](Index begin, Index end, int) {
    for (Index i = 0; i < n_leaves; ++i) {
      const auto rows = grower.rows_of(leaves[i]);
      const double value = *tree.value(leaves[i]);
      double weight = 0;
      auto row = std::ranges::lower_bound(rows, begin);
      for (; row != rows.end() && *row < end; ++row) {
        scores[*row] += value;
        if (weights) weight += weights[*row];
      }
      weights_by_run[begin / run * n_leaves + i] = weight;
    }
  });
  for (Index k = 0; k < std::ssize(weights_by_run); ++k) {
    tree.nodes[leaves[k % n_leaves]].weight += weights_by_run[k];
  }
}

// Nearly all rows lie on one side of an outer quantile, where they have the same gradient however
// far they are, and a tree cannot tell them apart. So a second is grown on the side of the median
// residual that each row is on, from the `scores` before the round, and may take its place.
void Booster::try_central_tree(Job& job, std::vector<double> scores, Tree& kept, double rate,
                               std::uint64_t seed, Index round) {
  const Index n_rows = bins_.n_rows();
  if (!central_grower_) {
    // Each leaf should expect three rows beyond the quantile, while that allows several leaves.
    const double enough = 3 / std::min(objective_.quantile, 1 - objective_.quantile);
    const double most = 4.0 * n_rows / std::max<Index>(limits_.max_leaf_nodes, 16);
    const auto wanted = static_cast<Index>(std::min(enough, most));
    Limits limits = limits_;
    limits.min_samples_leaf = std::max(limits.min_samples_leaf, wanted);
    limits.splits_alike_rows = true;
    central_grower_.emplace(bins_, limits, job.threads());
  }
  Objective central = objective_;
  central.quantile = 0.5;
  std::vector<RowIndex> all(n_rows);
  std::iota(all.begin(), all.end(), 0);
  const double median = central.residual_quantile(all, scores.data());
  std::vector<double> centred = scores;
  for (double& score : centred) score += median;
  central.evaluate(job, centred.data(), derivatives_.data(), largest_.data());
  // Only small leaves follow a steep trend, so every other round allows them, on stronger evidence.
  const bool is_fine = round % 2 == 1;
  LeafwiseGrower& grower = is_fine ? *growers_[0] : *central_grower_;
  Tree tree = add_tree(job, grow(job, grower, 0, seed, round), grower, rate, scores.data());
  const auto gain = [&](const double* after) {
    return loss_ - objective_.evaluate(job, after, nullptr, nullptr);
  };
  // Choosing between close gains would only fit noise.
  if (gain(scores.data()) > (is_fine ? 6 : 2) * std::max(0.0, gain(scores_))) {
    kept = std::move(tree);
    std::ranges::copy(scores, scores_);
  }
}

std::vector<Tree> Booster::add_round(Job& job, double rate, std::uint64_t seed, Index round) {
  const Index n_trees = objective_.n_scores, threads = job.threads();
  std::vector<Tree> trees(n_trees);
  std::vector<double> before;
  if (objective_.is_outer_quantile()) before.assign(scores_, scores_ + bins_.n_rows());
  const auto add = [&](Index k, int worker) {
    if (!growers_[worker]) growers_[worker].emplace(bins_, limits_, threads);
    LeafwiseGrower& grower = *growers_[worker];
    trees[k] = add_tree(job, grow(job, grower, k, seed, round), grower, rate,
                        scores_ + k * bins_.n_rows());
  };
  // Whole trees keep threads busier than the steps of one tree do, if there are enough of them.
  const bool is_small = bins_.n_rows() * bins_.n_cols() < 200'000;
  if (n_trees > 1 && (is_small || 5 * n_trees >= 4 * round_up(n_trees, threads))) {
    job.for_each(n_trees, 5.0 * n_trees * bins_.n_rows() * bins_.n_cols(), add);
  } else {
    for (Index k = 0; k < n_trees; ++k) add(k, 0);
  }
  if (!before.empty()) try_central_tree(job, std::move(before), trees[0], rate, seed, round);
  loss_ = objective_.evaluate(job, scores_, derivatives_.data(), largest_.data());
  return trees;
}

}  // namespace brisk::tree::boosting

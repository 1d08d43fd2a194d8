#include "tree/gradient/growers.hpp"

#include "tree/gradient/bucket_grower.hpp"
#include "tree/pruning.hpp"
#include "tree/scikit/grower.hpp"

namespace brisk::tree::gradient {
namespace {

// With scikit-learn's stream, small branches cannot be left to another grower. So buckets serve
// only trees whose last splits have, on average, at least so many rows.
constexpr double kLeastRowsPerSplit = 64;

Tree pruned(Job& job, Tree tree, double alpha) {
  std::vector<Index> left, right;
  std::vector<double> falls;
  const auto risk = [&](const Node& node) {
    return node.impurity * (node.weight / tree.nodes[0].weight);
  };
  for (const Node& node : tree.nodes) {
    left.push_back(node.left), right.push_back(node.right);
    const double kept =
        node.left < 0 ? 0 : risk(tree.nodes[node.left]) + risk(tree.nodes[node.right]);
    falls.push_back(std::max(0.0, risk(node) - kept));
  }
  const WeakestLinks links = weakest_links(job, left.data(), right.data(), falls);
  for (Index i = 0; i < tree.size(); ++i) {
    if (links.alphas[i] > alpha) continue;
    Node &node = tree.nodes[i], leaf;
    leaf.impurity = node.impurity, leaf.weight = node.weight, leaf.n_rows = node.n_rows;
    node = leaf;
  }
  return tree.in_preorder();
}

Tree from_scikit(scikit::Tree theirs) {
  Tree tree;
  tree.values = std::move(theirs.values);
  for (const scikit::Node& source : theirs.nodes) {
    Node& node = tree.nodes.emplace_back();
    node.left = source.left, node.right = source.right, node.feature = source.feature;
    node.threshold = source.threshold, node.gaps_left = source.gaps_left;
    node.impurity = source.impurity, node.weight = source.weight, node.n_rows = source.n_rows;
  }
  return tree;
}

std::vector<Example> weighted_rows(const Training& training) {
  std::vector<Example> examples = examples_of(training, {}, nullptr);
  require(!examples.empty(), "a tree needs a row of positive weight");
  return examples;
}

}  // namespace

GrowTree our_grower(Job& first_job, const RankedTable& table, const Growth& growth,
                    double ccp_alpha, bool is_weighted) {
  require(growth.max_features >= 1 && growth.max_features <= table.n_columns(),
          "max_features is out of range");
  const std::shared_ptr by_buckets =
      make_bucket_grower(first_job, table.columns(), table.n_rows(), growth, is_weighted);
  return [=, &table](Job& job, const Training& training, std::uint64_t seed) {
    std::optional<Tree> tree;
    if (by_buckets) tree = by_buckets->grow(job, &table, training, seed);
    if (!tree) {
      std::vector<Example> examples = weighted_rows(training);
      tree = grow_tree(job, table, objective_of(training, {}), growth, examples, seed);
    }
    return ccp_alpha > 0 ? pruned(job, std::move(*tree), ccp_alpha) : std::move(*tree);
  };
}

GrowTree scikit_grower(Job& first_job, scikit::Table& table, const Growth& growth,
                       bool is_weighted) {
  std::shared_ptr<BucketGrower> by_buckets;
  const bool is_shallow = table.rows() >= kLeastRowsPerSplit * std::exp2(growth.max_depth - 1);
  if (is_shallow && growth.max_leaves == 0 && !table.sparse() && table.is_finite()) {
    by_buckets = make_bucket_grower(first_job, table.columns(), table.rows(), growth, is_weighted);
  }
  return [=, &table](Job& job, const Training& training, std::uint64_t seed) {
    if (by_buckets) {
      if (auto tree = by_buckets->grow(job, nullptr, training, seed)) return *tree;
    }
    Objective objective = objective_of(training, {});
    objective.follows_scikit_learn = true, objective.may_have_categories = false;
    std::vector<Example> examples = weighted_rows(training);
    scikit::Tree tree;
    const scikit::Task task(job, table, objective, growth);
    scikit::grow_tree(job, task, examples, static_cast<std::uint32_t>(seed), tree);
    return from_scikit(std::move(tree));
  };
}

}  // namespace brisk::tree::gradient

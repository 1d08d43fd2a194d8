#include "tree/scikit/grower.hpp"

#include <array>
#include <cfloat>
#include <vector>

#include "table/ordering.hpp"
#include "tree/scikit/sorted_grower.hpp"

namespace brisk::tree::scikit {
namespace {

// A node that has its rows and is yet to be examined.
struct Bud {
  std::span<Example> examples;
  Index parent = -1;
  bool is_left = false;
  Index depth = 0;
  Index constants = 0;  // the columns known to be so
  Bounds bounds = {};
};

// An examined node. Its rows are already divided, but it is a leaf until it is opened.
struct Fork {
  Bud bud;
  Index node;
  Parting parting = {};
  double improvement = 0;

  bool operator<(const Fork& other) const { return improvement < other.improvement; }
};

// scikit-learn leaves equal forks to its C++ library, and only Apple's differs from our heap.
Fork take_best(std::vector<Fork>& forks) {
#ifdef __APPLE__
  std::pop_heap(forks.begin(), forks.end());
  const Fork best = forks.back();
  forks.pop_back();
  return best;
#else
  return table::take_from_heap(forks);
#endif
}

double weight_of(std::span<const Example> examples) {
  double total = 0;
  for (const Example& example : examples) total += example.weight;
  return total;
}

class Grower {
 public:
  Grower(Job& job, const Task& task, std::span<Example> examples, std::uint32_t start, Tree& tree)
      : job_(job),
        growth_(task.growth),
        width_(task.objective.width),
        total_weight_(weight_of(examples)),
        limits_{growth_.min_leaf_rows, growth_.min_leaf_share * total_weight_},
        draw_(task.table.n_columns(), start),
        search_(task.row_major ? make_row_search(job, task, limits_, draw_, examples)
                               : make_column_search(job, task, limits_, draw_, examples)),
        unused_values_(width_),
        tree_(tree) {}

  void grow_depth_first(const Bud& root) {
    const auto [least_copied, most_copied] = search_->rows_worth_copying(std::ssize(root.examples));
    for (std::vector<Bud> stack{root}; !stack.empty();) {
      const Bud bud = stack.back();
      stack.pop_back();
      const Index rows = std::ssize(bud.examples);
      if (rows <= most_copied && rows >= least_copied && bud.depth + 2 < growth_.max_depth) {
        search_->with_copied_columns(bud.examples, bud.constants, [&] { grow_depth_first(bud); });
      } else if (const Fork fork = examine(bud); fork.parting.feature >= 0) {
        const auto [left, right] = open(fork);
        stack.push_back(right);
        stack.push_back(left);
      }
    }
  }

  void grow_best_first(const Bud& root) {
    std::vector<Fork> forks = {examine(root)};
    for (Index leaves = 1; !forks.empty() && leaves < growth_.max_leaves;) {
      Fork fork = take_best(forks);
      if (fork.parting.feature < 0) continue;
      // In this order of growth, other branches have shuffled the columns meanwhile.
      fork.parting.constants = 0;
      for (const Bud& bud : open(fork)) table::add_to_heap(forks, examine(bud));
      ++leaves;
    }
  }

 private:
  std::array<Bud, 2> open(const Fork& fork) {
    tree_.nodes[fork.node].feature = fork.parting.feature;
    tree_.nodes[fork.node].threshold = fork.parting.threshold;
    const Bud& bud = fork.bud;
    const Index n_left = fork.parting.n_left, constants = fork.parting.constants;
    const auto [left, right] = bud.bounds.divided(fork.parting.trend, fork.parting.middle);
    return {Bud{bud.examples.first(n_left), fork.node, true, bud.depth + 1, constants, left},
            Bud{bud.examples.subspan(n_left), fork.node, false, bud.depth + 1, constants, right}};
  }

  Index add_node(const Bud& bud) {
    const Index number = std::ssize(tree_.nodes);
    if (number % 256 == 0) job_.checkpoint();
    tree_.values.resize((number + 1) * width_);
    const NodeSummary summary = search_->load(bud.examples, &tree_.values[number * width_]);
    if (growth_.any_trends()) bud.bounds.clip(&tree_.values[number * width_], width_);
    tree_.nodes.push_back({.impurity = summary.impurity,
                           .n_rows = std::ssize(bud.examples),
                           .weight = summary.weight});
    if (bud.parent >= 0) {
      (bud.is_left ? tree_.nodes[bud.parent].left : tree_.nodes[bud.parent].right) = number;
    }
    tree_.depth = std::max(tree_.depth, bud.depth);
    return number;
  }

  Fork examine(const Bud& bud) {
    const Fork leaf{bud, add_node(bud)};
    Node& node = tree_.nodes.back();
    if (bud.depth >= growth_.max_depth || node.n_rows < growth_.min_rows_to_split ||
        node.weight < 2 * limits_.weight || node.impurity <= DBL_EPSILON) {
      return leaf;
    }
    Fork fork{bud, leaf.node, search_->divide(bud.examples, bud.constants, bud.bounds)};
    const Parting& parting = fork.parting;
    if (parting.feature < 0) return leaf;
    if (growth_.max_leaves > 0 || growth_.min_impurity_decrease > 0) {
      fork.improvement = improvement(node, bud.examples, parting.n_left);
      const double least = growth_.min_impurity_decrease;
      if (least > 0 && fork.improvement + DBL_EPSILON < least) return leaf;
    }
    node.gaps_left = parting.gaps_left.value_or(2 * parting.n_left > node.n_rows);
    return fork;
  }

  // From the impurities, whose rounding decides which of two equal nodes is opened first.
  double improvement(const Node& node, std::span<const Example> examples, Index n_left) {
    double fall = node.impurity;
    for (const auto side : {examples.subspan(n_left), examples.first(n_left)}) {
      const NodeSummary summary = search_->load(side, unused_values_.data());
      fall -= summary.weight / node.weight * summary.impurity;
    }
    return node.weight / total_weight_ * fall;
  }

  Job& job_;
  const Growth& growth_;
  const Index width_;
  const double total_weight_;
  const LeafLimits limits_;
  ColumnDraw draw_;
  const std::unique_ptr<Search> search_;
  std::vector<double> unused_values_;
  Tree& tree_;
};

}  // namespace

Task::Task(Job& job, Table& data, const Objective& aim, const Growth& rules)
    : table(data), objective(aim), growth(rules) {
  growth.check_trends(aim, table.n_columns());
  if (table.sparse() || growth.any_trends()) return;
  if (is_for_sorted_grower(table, aim, growth)) {
    sorted = &data.sorted(job);
    return;
  }
  // Both layouts serve all columns at once, so they pay only if a node tries enough of them.
  const Index n_columns = table.n_columns(), tried = growth.max_features;
  if (growth.is_random) {
    const bool applies = aim.impurity == Impurity::gini && aim.has_whole_weights;
    const double leaves = growth.max_leaves ? growth.max_leaves : HUGE_VAL;
    const double most_leaves = std::min(leaves, std::exp2(growth.max_depth));
    // Making the layout is repaid only if some levels of the tree have nodes small enough for it.
    const bool is_deep = 8.0 * table.rows() * n_columns <= most_leaves * kMostRowMajorCells;
    if (applies && is_deep && n_columns <= 16 * tried && table.is_finite()) {
      row_major = &data.row_major(job);
    }
  } else if (aim.impurity == Impurity::squared_error && aim.width == 1 && n_columns <= 4 * tried) {
    by_kind = &data.by_kind(job);
  }
}

void grow_tree(Job& job, const Task& task, std::span<Example> examples, std::uint32_t start,
               Tree& tree) {
  require(!examples.empty(), "a tree needs a row of positive weight");
  tree.nodes.clear();
  tree.values.clear();
  tree.depth = 0;
  if (task.sorted) return grow_from_sorted(job, task, examples, start, tree);
  Grower grower(job, task, examples, start, tree);
  if (task.growth.max_leaves > 0) return grower.grow_best_first({examples});
  grower.grow_depth_first({examples});
}

}  // namespace brisk::tree::scikit

// The random stream fixes the order of the nodes, so threads can share only a node's columns.
#include "tree/scikit/grower.hpp"

#include <array>
#include <cfloat>
#include <queue>
#include <utility>

#include "runtime/tuning.hpp"
#include "tree/partition.hpp"
#include "tree/scikit/column_draw.hpp"

namespace brisk::tree::scikit {
namespace {

// A node that has its rows and is yet to be examined.
struct Bud {
  std::span<Example> examples;
  Index parent = -1;
  bool is_left = false;
  Index depth = 0;
  Index constants = 0;  // the columns known to be so
};

// An examined node. Its rows are already divided, but it is a leaf until it is opened.
struct Fork {
  Bud bud;
  Index node;
  Index feature = -1;  // none if it must stay a leaf
  Division division = {};
  double improvement = 0;

  bool operator<(const Fork& other) const { return improvement < other.improvement; }
};

struct Turn {
  Index feature;
  Dice dice;
};

double weight_of(std::span<const Example> examples) {
  double total = 0;
  for (const Example& example : examples) total += example.weight;
  return total;
}

class Grower {
 public:
  Grower(Job& job, const Table& table, const Objective& objective, const Growth& growth,
         double total_weight, std::uint32_t start)
      : job_(job),
        table_(table),
        columns_(table.columns()),
        growth_(growth),
        width_(objective.width),
        total_weight_(total_weight),
        limits_{growth.min_leaf_rows, growth.min_leaf_share * total_weight},
        criterion_(objective.impurity == Impurity::squared_error
                       ? make_squared_error_criterion(objective)
                       : make_class_criterion(objective)),
        splitters_(job.threads()),
        draw_(std::ssize(columns_), start),
        unused_values_(width_) {}

  Tree grow(std::span<Example> examples) && {
    if (growth_.max_leaves > 0) {
      grow_best_first({examples});
    } else {
      grow_depth_first({examples});
    }
    return std::move(tree_);
  }

 private:
  void grow_depth_first(const Bud& root) {
    const Index most_copied = most_rows_worth_copying(root);
    for (std::vector<Bud> stack{root}; !stack.empty();) {
      const Bud bud = stack.back();
      stack.pop_back();
      const Index rows = std::ssize(bud.examples);
      if (rows <= most_copied && rows >= tuning::kLeastBranchRows &&
          bud.depth + 2 < growth_.max_depth) {
        const CompactColumns compact(job_, columns_, draw_.others(bud.constants), bud.examples);
        const auto outer = std::exchange(columns_, compact.columns());
        grow_depth_first(bud);
        columns_ = outer;
      } else if (const Fork fork = examine(bud); fork.feature >= 0) {
        const auto [left, right] = open(fork);
        stack.insert(stack.end(), {right, left});
      }
    }
  }

  // A copy pays if the ranks outgrow the cache, and a branch, over its levels, reads most columns.
  Index most_rows_worth_copying(const Bud& root) const {
    constexpr Index kCachedRanks = tuning::cache_percent(80) / sizeof(Rank);
    const Index rows = std::ssize(root.examples), n_columns = std::ssize(columns_);
    if (rows * n_columns <= kCachedRanks || 12 * growth_.max_features < n_columns) return 0;
    if (4 * growth_.max_features >= n_columns) return rows / 16;
    return std::min(rows / 4, tuning::kMostCopiedRanks / n_columns);
  }

  void grow_best_first(const Bud& root) {
    std::priority_queue<Fork> forks;
    forks.push(examine(root));
    for (Index leaves = 1; !forks.empty() && leaves < growth_.max_leaves;) {
      Fork fork = forks.top();
      forks.pop();
      if (fork.feature < 0) continue;
      // In this order of growth, other branches have shuffled the columns meanwhile.
      fork.bud.constants = 0;
      for (const Bud& bud : open(fork)) forks.push(examine(bud));
      ++leaves;
    }
  }

  std::array<Bud, 2> open(const Fork& fork) {
    tree_.nodes[fork.node].feature = fork.feature;
    tree_.nodes[fork.node].threshold = fork.division.threshold;
    const Bud& bud = fork.bud;
    const Index n_left = fork.division.n_left;
    return {Bud{bud.examples.first(n_left), fork.node, true, bud.depth + 1, bud.constants},
            Bud{bud.examples.subspan(n_left), fork.node, false, bud.depth + 1, bud.constants}};
  }

  Index add_node(const Bud& bud) {
    const Index number = std::ssize(tree_.nodes);
    if (number % 256 == 0) job_.checkpoint();
    tree_.values.resize((number + 1) * width_);
    const NodeSummary summary = criterion_->load(bud.examples, &tree_.values[number * width_]);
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
    Fork fork = leaf;
    fork.bud.constants = draw_turns(bud);
    // The best of all cuts seldom parts close values, so only then is the slower search needed.
    for (const bool keeps_close_values : {false, true}) {
      if (keeps_close_values) criterion_->load(bud.examples, unused_values_.data());
      const Split& split = find_split(bud.examples, keeps_close_values);
      if (!split.is_found()) return leaf;
      fork.feature = split.feature;
      fork.division = divide_rows(columns_[split.feature], split, bud.examples, spare_);
      if (fork.division.parts_close_values) continue;
      if (growth_.max_leaves > 0 || growth_.min_impurity_decrease > 0) {
        fork.improvement = improvement(node, bud.examples, fork.division.n_left);
        const double least = growth_.min_impurity_decrease;
        if (least > 0 && fork.improvement + DBL_EPSILON < least) return leaf;
      }
      node.gaps_left = split.has_gaps ? split.gaps_left : 2 * fork.division.n_left > node.n_rows;
      break;
    }
    return fork;
  }

  // From the impurities, whose rounding decides which of two equal nodes is opened first.
  double improvement(const Node& node, std::span<const Example> examples, Index n_left) {
    double fall = node.impurity;
    for (const auto side : {examples.subspan(n_left), examples.first(n_left)}) {
      const NodeSummary summary = criterion_->load(side, unused_values_.data());
      fall -= summary.weight / node.weight * summary.impurity;
    }
    return node.weight / total_weight_ * fall;
  }

  Index draw_turns(const Bud& bud) {
    turns_.clear();
    return draw_.draw(growth_.max_features, bud.constants, [&](Index feature) {
      if (!varies(feature, bud.examples)) return false;
      Dice& dice = turns_.emplace_back(Turn{feature, {}}).dice;
      if (!growth_.is_random) return true;
      dice.place = draw_.next();
      dice.gaps_left = has_gaps(columns_[feature], bud.examples) && draw_.next() % 2;
      return true;
    });
  }

  // Usually the first few rows tell. They are read together, to wait for memory only once.
  bool varies(Index feature, std::span<const Example> examples) const {
    const Column& column = columns_[feature];
    const Rank close_span = table_.close_span(feature);
    return column.visit([&](const auto* ranks) {
      Rank low = ranks[examples[0].row], high = low;
      for (Index first = 0, last = std::ssize(examples) - 1; first <= last; first += 8) {
#pragma GCC unroll 8
        for (Index i = 0; i < 8; ++i) {
          const Rank rank = ranks[examples[std::min(first + i, last)].row];
          low = std::min(low, rank);
          high = std::max(high, rank);
        }
        if (high - low > close_span) return true;
      }
      if (low == high) return false;
      return high == column.n_values || !are_close(column.value(low), column.value(high));
    });
  }

  static bool has_gaps(const Column& column, std::span<const Example> examples) {
    return column.has_gaps && column.visit([&](const auto* ranks) {
      return std::ranges::any_of(
          examples, [&](const Example& example) { return ranks[example.row] == column.n_values; });
    });
  }

  const Split& find_split(std::span<const Example> examples, bool keeps_close_values) {
    criterion_->prepare(examples, limits_);
    const SplitRequest request{*criterion_,       examples, false,
                               growth_.is_random, 0,        keeps_close_values};
    for (Splitter& splitter : splitters_) splitter.best = {};
    const Index count = std::ssize(turns_);
    job_.for_each(count, count * (8.0 * examples.size() + 50), [&](Index turn, int worker) {
      const auto& [feature, dice] = turns_[turn];
      splitters_[worker].try_column(request, columns_[feature], feature, turn,
                                    growth_.is_random ? &dice : nullptr);
    });
    const Split* best = &splitters_[0].best;
    for (const Splitter& splitter : splitters_) {
      if (splitter.best.beats(*best)) best = &splitter.best;
    }
    return *best;
  }

  Job& job_;
  const Table& table_;
  std::span<const Column> columns_;  // the table's, or a copy for the present branch
  const Growth& growth_;
  const Index width_;
  const double total_weight_;
  const LeafLimits limits_;
  const std::unique_ptr<Criterion> criterion_;
  std::vector<Splitter> splitters_;
  ColumnDraw draw_;
  std::vector<Turn> turns_;
  std::vector<double> unused_values_;
  Buffer<Example> spare_;
  Tree tree_;
};

}  // namespace

Table::Table(Job& job, RealMatrix X) : rows_(X.rows), ranked_(job, X), close_spans_(X.cols) {
  job.for_each(X.cols, 4.0 * X.rows * X.cols, [&](Index j, int) {
    const Column& column = columns()[j];
    Rank span = 0;
    for (Rank high = 1; high < column.n_values; ++high) {
      if (are_close(column.value(high - span - 1), column.value(high))) ++span;
    }
    close_spans_[j] = span;
  });
}

Tree grow_tree(Job& job, const Table& table, const Objective& objective, const Growth& growth,
               std::span<Example> examples, std::uint32_t start) {
  require(!examples.empty(), "a tree needs a row of positive weight");
  return Grower(job, table, objective, growth, weight_of(examples), start).grow(examples);
}

}  // namespace brisk::tree::scikit

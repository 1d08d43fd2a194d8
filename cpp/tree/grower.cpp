// Threads share the columns of the large nodes near the root, and then take whole branches. Each
// node's random stream follows from its path, so neither order matters.
#include "tree/grower.hpp"

#include <numeric>
#include <optional>
#include <utility>

#include "runtime/tuning.hpp"
#include "tree/partition.hpp"
#include "tree/split_finder.hpp"

namespace brisk::tree {
namespace {

// What is fixed for the whole tree.
struct Rules {
  const RankedTable& table;
  const Objective& objective;
  const Growth& growth;
  double total_weight;
};

// A node that has its rows and is yet to be examined.
struct Bud {
  Index node;
  std::span<Example> examples;
  Index depth;
  std::uint64_t seed;
  Bounds bounds = {};
};

struct Candidate {
  Bud bud;
  Split split;
  long double gain;
  SparseDivision division;  // if the table is sparse

  // Of equal gains, the older node is split first.
  bool operator<(const Candidate& other) const {
    return gain < other.gain || (gain == other.gain && bud.node > other.bud.node);
  }
};

class Grower {
 public:
  Grower(Job& job, std::span<const Column> columns, const Rules& rules)
      : job_(job),
        columns_(columns),
        rules_(rules),
        growth_(rules.growth),
        limits_{growth_.min_leaf_rows, growth_.min_leaf_share * rules.total_weight},
        criterion_(make_criterion(rules.objective)) {
    tree_.width = rules.objective.lists_shares() ? 0 : rules.objective.width;
  }

  Tree grow(Bud root) && {
    if (const SparseTable* table = rules_.table.sparse()) {
      sparse_.emplace(*table, rules_.objective, root.examples, growth_.max_features);
    }
    finder_.emplace(job_, columns_, sparse_ ? &*sparse_ : nullptr, growth_.max_features);
    plan_branches(std::ssize(root.examples));
    root.node = tree_.add_node();
    examine(root);
    for (Index leaves = 1; !candidates_.empty() && leaves != growth_.max_leaves; ++leaves) {
      if (is_best_first()) std::pop_heap(candidates_.begin(), candidates_.end());
      const Candidate candidate = std::move(candidates_.back());
      candidates_.pop_back();
      divide(candidate);
    }
    // These could be split, but the tree has all its leaves.
    for (const Candidate& candidate : candidates_)
      make_leaf(candidate.bud.node, load(candidate.bud));
    grow_branches();
    return std::move(tree_);
  }

 private:
  bool is_best_first() const { return growth_.max_leaves > 0; }
  Index n_columns() const { return rules_.table.n_columns(); }

  void plan_branches(Index rows) {
    constexpr double kCachedRanks = tuning::cache_percent(80) / sizeof(Rank);
    if (is_best_first()) return;
    // A sparse grower starts by filling arrays as long as the table's sides.
    if (sparse_) least_branch_rows_ += (rules_.table.n_rows() + n_columns()) / 256;
    // A copy of all columns pays only if the branch, over its levels, reads most of them.
    compacts_branches_ = !sparse_ && 12 * growth_.max_features >= n_columns() &&
                         static_cast<double>(rows) * n_columns() > kCachedRanks;
    if (compacts_branches_ || job_.threads() > 1) {
      most_branch_rows_ = rows / std::max(16, 4 * job_.threads());
    }
    // Where a level reads few columns, the copy needs more levels to pay, so it is made earlier.
    if (compacts_branches_ && 4 * growth_.max_features < n_columns() && job_.threads() == 1) {
      most_branch_rows_ = std::min(rows / 4, tuning::kMostCopiedRanks / n_columns());
    }
  }

  void examine(const Bud& bud) {
    const Index rows = std::ssize(bud.examples);
    const bool may_split = bud.depth < growth_.max_depth && rows >= growth_.min_rows_to_split &&
                           rows / 2 >= limits_.rows;
    if (may_split && rows >= least_branch_rows_ && rows <= most_branch_rows_) {
      return branches_.push_back(bud);
    }
    const NodeSummary summary = load(bud);
    Node& node = tree_.nodes[bud.node];
    node.n_rows = rows;
    node.weight = summary.weight;
    node.impurity = summary.impurity;
    if (!may_split || summary.is_pure) return make_leaf(bud.node, summary);

    Split& split = find_split(bud);
    if (!split.is_found()) return make_leaf(bud.node, summary);
    const double least_decrease = growth_.min_impurity_decrease;
    const long double gain =
        is_best_first() || least_decrease > 0 ? criterion_->gain(split.score) : 0;
    if (gain / rules_.total_weight < least_decrease * (1 - 1e-12) && least_decrease > 0) {
      return make_leaf(bud.node, summary);
    }
    SparseDivision division = sparse_ ? sparse_->plan(split) : SparseDivision{};
    candidates_.push_back({bud, std::move(split), gain, std::move(division)});
    if (is_best_first()) std::push_heap(candidates_.begin(), candidates_.end());
  }

  void make_leaf(Index leaf, const NodeSummary& summary) {
    if (summary.shares.empty()) return;
    Node& node = tree_.nodes[leaf];
    node.shares_begin = std::ssize(tree_.shares);
    tree_.shares.insert(tree_.shares.end(), summary.shares.begin(), summary.shares.end());
    node.shares_end = std::ssize(tree_.shares);
  }

  NodeSummary load(const Bud& bud) {
    double* value = tree_.value(bud.node);
    const NodeSummary summary = sparse_ ? sparse_->load(*criterion_, bud.examples, value)
                                        : criterion_->load(bud.examples, value);
    if (growth_.any_trends()) bud.bounds.clip(value, tree_.width);
    return summary;
  }

  // Of the node that was loaded last.
  Split& find_split(const Bud& bud) {
    const LeafLimits limits{limits_.rows, limits_.weight, bud.bounds};
    if (sparse_) {
      sparse_->prepare(*criterion_, bud.examples, limits);
    } else {
      criterion_->prepare(bud.examples, limits);
    }
    if (++nodes_searched_ % 256 == 0 || sparse_) job_.checkpoint();
    const SplitRequest request{.criterion = *criterion_,
                               .examples = bud.examples,
                               .has_leaf_limits = limits_.rows > 1 || limits_.weight > 0,
                               .is_random = growth_.is_random,
                               .seed = Random::derive(bud.seed, 3),
                               .trends = growth_.any_trends(),
                               .frees_gaps = true,
                               .doubts_categories = growth_.doubts_categories};
    return finder_->find(request, bud.seed);
  }

  Index divide_by_threshold(const Candidate& candidate, Node& node) {
    const Split& split = candidate.split;
    Division division = candidate.division;
    if (sparse_) {
      sparse_->divide(candidate.division, candidate.bud.examples);
    } else {
      division = divide_rows(columns_[split.feature], split, candidate.bud.examples, spare_);
    }
    node.threshold = division.threshold;
    return division.n_left;
  }

  Index divide_by_categories(const Split& split, std::span<Example> examples) {
    const Column& column = columns_[split.feature];
    if (is_left_.size() <= column.n_values) is_left_ = Buffer<bool>(column.n_values + 1, false);
    for (const Rank rank : split.left_ranks) is_left_[rank] = true;
    const Index n_left =
        partition(column, examples, spare_, [&](Rank rank) { return is_left_[rank]; });
    for (const Rank rank : split.left_ranks) is_left_[rank] = false;
    return n_left;
  }

  void list_categories(const Column& column, std::span<const Example> side, Node& node) {
    std::vector<Rank> ranks;
    column.visit([&](const auto* rank_of) {
      for (const Example& example : side) {
        const Rank rank = rank_of[example.row];
        if (!std::exchange(is_left_[rank], true)) ranks.push_back(rank);
      }
    });
    std::ranges::sort(ranks);
    node.threshold = NAN;
    node.categories_begin = std::ssize(tree_.categories);
    for (const Rank rank : ranks) {
      is_left_[rank] = false;
      tree_.categories.push_back(static_cast<std::int32_t>(column.value(rank)));
    }
    node.categories_end = std::ssize(tree_.categories);
  }

  void divide(const Candidate& candidate) {
    const Bud& bud = candidate.bud;
    const Split& split = candidate.split;
    const Index left = tree_.add_node(), right = tree_.add_node();
    const bool is_categorical = !sparse_ && columns_[split.feature].is_categorical;
    Node& node = tree_.nodes[bud.node];
    node.left = left;
    node.right = right;
    node.feature = split.feature;
    const Index n_left = is_categorical ? divide_by_categories(split, bud.examples)
                                        : divide_by_threshold(candidate, node);
    const auto left_rows = bud.examples.first(n_left), right_rows = bud.examples.subspan(n_left);
    // With no gaps to learn from, those met later follow the majority.
    node.gaps_left =
        split.has_gaps ? split.gaps_left : is_heavier(left_rows, right_rows, node.weight);
    if (is_categorical) {
      list_categories(columns_[split.feature], node.gaps_left ? right_rows : left_rows, node);
    }
    const auto [left_bounds, right_bounds] = bud.bounds.divided(split.trend, split.middle);
    examine({right, right_rows, bud.depth + 1, Random::derive(bud.seed, 1), right_bounds});
    examine({left, left_rows, bud.depth + 1, Random::derive(bud.seed, 0), left_bounds});
  }

  static bool is_heavier(std::span<const Example> side, std::span<const Example> other,
                         double total) {
    const bool is_shorter = side.size() < other.size();
    double weight = 0;
    for (const Example& example : is_shorter ? side : other) weight += example.weight;
    return is_shorter ? weight > total / 2 : weight < total / 2;
  }

  void grow_branches() {
    std::ranges::sort(branches_, {}, [](const Bud& bud) { return -std::ssize(bud.examples); });
    double cycles = 0;
    for (const Bud& bud : branches_) cycles += 50.0 * bud.examples.size() * growth_.max_features;
    spare_ = {};
    criterion_.reset();
    finder_.reset();
    sparse_.reset();
    std::vector<Index> all_columns(columns_.size());
    std::iota(all_columns.begin(), all_columns.end(), 0);
    std::vector<Tree> grown(branches_.size());
    job_.for_each(std::ssize(branches_), cycles, [&](Index i, int) {
      const Bud& bud = branches_[i];
      std::optional<CompactColumns> compact;
      if (compacts_branches_ && bud.depth + 1 < growth_.max_depth) {
        compact.emplace(job_, columns_, all_columns, bud.examples);
      }
      grown[i] = Grower(job_, compact ? compact->columns() : columns_, rules_).grow(bud);
    });
    for (Index i = 0; i < std::ssize(grown); ++i) {
      tree_.graft(branches_[i].node, std::move(grown[i]));
    }
  }

  Job& job_;
  const std::span<const Column> columns_;
  const Rules& rules_;
  const Growth& growth_;
  const LeafLimits limits_;
  std::unique_ptr<Criterion> criterion_;
  std::optional<SparseNodes> sparse_;  // in place of the columns
  std::optional<SplitFinder> finder_;
  Index nodes_searched_ = 0;
  Buffer<Example> spare_;
  Buffer<bool> is_left_;  // by rank; all false between uses

  Tree tree_;
  std::vector<Candidate> candidates_;  // a heap if best first, else a stack
  std::vector<Bud> branches_;          // each is left to a grower of its own
  Index least_branch_rows_ = tuning::kLeastBranchRows, most_branch_rows_ = 0;
  bool compacts_branches_ = false;
};

}  // namespace

Tree grow_tree(Job& job, const RankedTable& table, const Objective& objective, const Growth& given,
               std::span<Example> examples, std::uint64_t seed) {
  require(!examples.empty(), "a tree needs a row of positive weight");
  Growth growth = given;
  if (const auto& counts = given.max_features_by_dismissed; !counts.empty()) {
    growth.max_features = counts.at(count_dismissed(job, table.columns(), objective, examples));
  }
  require(growth.max_features >= 1 && growth.max_features <= table.n_columns(),
          "max_features is out of range");
  growth.check_trends(objective, table.n_columns());
  double total_weight = 0;
  for (const Example& example : examples) total_weight += example.weight;
  const Rules rules{table, objective, growth, total_weight};
  return Grower(job, table.columns(), rules).grow({0, examples, 0, seed}).in_preorder();
}

}  // namespace brisk::tree

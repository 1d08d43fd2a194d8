// Threads share the columns of the largest nodes. They then take a stem each, which ends where its
// nodes are small enough to be branches, and lastly whole branches. Each node's random stream
// follows from its path, so no order matters.
#include "tree/grower.hpp"

#include <numeric>
#include <optional>
#include <utility>

#include "runtime/tuning.hpp"
#include "tree/buds.hpp"
#include "tree/divider.hpp"
#include "tree/split_finder.hpp"

namespace brisk::tree {
namespace {

// Of a large node: to search one column of a row, and to load and move the row.
constexpr double kCyclesPerCell = 3, kUnsharedCyclesPerRow = 45;

// What is fixed for the whole tree.
struct Rules {
  const RankedTable& table;
  const Objective& objective;
  const Growth& growth;
  double total_weight;
  const RowCopies& copies;
};

class Grower {
 public:
  Grower(Job& job, std::span<const Column> columns, const Rules& rules)
      : job_(job),
        columns_(columns),
        rules_(rules),
        growth_(rules.growth),
        limits_{growth_.min_leaf_rows, growth_.min_leaf_share * rules.total_weight} {
    tree_.width = rules.objective.lists_shares() ? 0 : rules.objective.width;
  }

  Tree grow(const Bud& root) {
    plan_branches(std::ssize(root.examples));
    grow_down_to_buds(root);
    if (!buds_.empty()) grow_buds();
    return std::move(tree_);
  }

  // Whether the grown tree needs no renumbering.
  bool is_in_preorder() const { return !is_best_first() && buds_.empty(); }

 private:
  void grow_down_to_buds(Bud root) {
    if (const SparseTable* table = rules_.table.sparse()) {
      sparse_.emplace(*table, rules_.objective, root.examples, growth_.max_features);
    }
    criterion_ = make_criterion(rules_.objective);
    finder_.emplace(job_, rules_.objective, columns_, rules_.copies, sparse_ ? &*sparse_ : nullptr,
                    growth_.max_features);
    divider_.emplace(columns_, rules_.copies, growth_.max_features);
    root.link = nullptr;
    is_best_first() ? grow_best_first(root) : grow_depth_first(root);
    divider_.reset(), finder_.reset(), criterion_.reset(), sparse_.reset();
  }

  void grow_depth_first(const Bud& root) {
    if (root.depth == 0 && most_bud_rows_ == 0) reserve_nodes(std::ssize(root.examples));
    for (std::vector<Bud> stack{root}; !stack.empty();) {
      Bud bud = stack.back();
      stack.pop_back();
      attach(bud);
      if (const Split* split = examine(bud)) {
        const auto [left, right] = divide(bud, *split, plan(*split));
        stack.push_back(right), stack.push_back(left);
      }
    }
  }

  void grow_best_first(Bud root) {
    std::vector<Candidate> heap;
    const auto consider = [&](const Bud& bud) {
      const Split* split = examine(bud);
      if (!split) return;
      heap.push_back({bud, *split, criterion_->gain(split->score), plan(*split)});
      std::push_heap(heap.begin(), heap.end());
    };
    attach(root), consider(root);
    for (Index leaves = 1; !heap.empty() && leaves != growth_.max_leaves; ++leaves) {
      std::pop_heap(heap.begin(), heap.end());
      auto [left, right] = divide(heap.back().bud, heap.back().split, heap.back().division);
      heap.pop_back();
      attach(left), attach(right);
      consider(right), consider(left);
    }
    // These could be split, but the tree has all its leaves.
    for (const Candidate& candidate : heap) make_leaf(candidate.bud.node, load(candidate.bud));
  }

  // Growing by doubling would copy the nodes, each time into pages that must first be mapped.
  void reserve_nodes(Index rows) {
    constexpr Index kMostLevels = 17;
    const Index count =
        2 * std::min(rows / limits_.rows, Index{1} << std::min(growth_.max_depth, kMostLevels));
    tree_.nodes.reserve(count);
    tree_.values.reserve(count * std::min(tree_.width, kMostDenseClasses));
  }

  void attach(Bud& bud) {
    const Index parent = std::exchange(bud.node, tree_.add_node());
    if (bud.link) tree_.nodes[parent].*bud.link = bud.node;
    Node& node = tree_.nodes[bud.node];
    node.categories_begin = node.categories_end = std::ssize(tree_.categories);
    node.shares_begin = node.shares_end = std::ssize(tree_.shares);
  }

  SparseDivision plan(const Split& split) {
    return sparse_ ? sparse_->plan(split) : SparseDivision{};
  }

  bool is_best_first() const { return growth_.max_leaves > 0; }
  Index n_columns() const { return rules_.table.n_columns(); }

  void plan_branches(Index rows) {
    constexpr double kCachedRanks = tuning::cache_percent(80) / sizeof(Rank);
    if (is_best_first()) return;
    const bool is_sparse = rules_.table.sparse();
    // A sparse grower starts by filling arrays as long as the table's sides.
    if (is_sparse) least_branch_rows_ += (rules_.table.n_rows() + n_columns()) / 256;
    // A copy of all columns pays only if the branch, over its levels, reads most of them.
    compacts_branches_ = !is_sparse && !rules_.copies.ranks && !rules_.copies.values &&
                         12 * growth_.max_features >= n_columns() &&
                         static_cast<double>(rows) * n_columns() > kCachedRanks;
    if (compacts_branches_ || job_.threads() > 1) {
      most_branch_rows_ = rows / std::max(16, 4 * job_.threads());
    }
    // Where a level reads few columns, the copy needs more levels to pay, so it is made earlier.
    if (compacts_branches_ && 4 * growth_.max_features < n_columns() && job_.threads() == 1) {
      most_branch_rows_ = std::min(rows / 4, tuning::kMostCopiedRanks / n_columns());
    }
    most_bud_rows_ = most_branch_rows_;
    if (is_sparse || job_.threads() == 1) return;
    // Part of a shared node's work falls to one thread. So a level is done sooner by stems, if the
    // largest has well under this share of the rows.
    const double spread = kCyclesPerCell * growth_.max_features;
    const double share =
        (kUnsharedCyclesPerRow + spread / job_.threads()) / (kUnsharedCyclesPerRow + spread);
    most_bud_rows_ = std::max(most_branch_rows_, static_cast<Index>(0.4 * share * rows));
  }

  // Null for a leaf, or a bud that is left for later. Valid until the next call.
  const Split* examine(const Bud& bud) {
    const Index rows = std::ssize(bud.examples);
    const bool may_split = bud.depth < growth_.max_depth && rows >= growth_.min_rows_to_split &&
                           rows / 2 >= limits_.rows;
    if (may_split && rows >= least_branch_rows_ && rows <= most_bud_rows_) {
      buds_.push_back(bud);
      return nullptr;
    }
    const NodeSummary summary = load(bud);
    Node& node = tree_.nodes[bud.node];
    node.n_rows = rows;
    node.weight = summary.weight;
    node.impurity = summary.impurity;
    if (may_split && !summary.is_pure) {
      const Split& split = find_split(bud);
      if (split.is_found() && gains_enough(split)) return &split;
    }
    make_leaf(bud.node, summary);
    return nullptr;
  }

  bool gains_enough(const Split& split) const {
    const double least = growth_.min_impurity_decrease;
    return !(least > 0 &&
             criterion_->gain(split.score) / rules_.total_weight < least * (1 - 1e-12));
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

  std::pair<Bud, Bud> divide(const Bud& bud, const Split& split, const SparseDivision& planned) {
    const bool is_categorical = !sparse_ && columns_[split.feature].is_categorical;
    Node& node = tree_.nodes[bud.node];
    node.feature = split.feature;
    if (sparse_) sparse_->divide(planned, bud.examples);
    const Division division = sparse_ ? Division(planned) : divider_->divide(split, bud.examples);
    const Index n_left = division.n_left;
    node.threshold = division.threshold;
    const auto left_rows = bud.examples.first(n_left), right_rows = bud.examples.subspan(n_left);
    // With no gaps to learn from, those met later follow the majority.
    node.gaps_left =
        split.has_gaps ? split.gaps_left : is_heavier(left_rows, right_rows, node.weight);
    if (is_categorical) {
      node.categories_begin = std::ssize(tree_.categories);
      divider_->list_categories(columns_[split.feature], node.gaps_left ? right_rows : left_rows,
                                tree_.categories);
      node.categories_end = std::ssize(tree_.categories);
    }
    const auto [left_bounds, right_bounds] = bud.bounds.divided(split.trend, split.middle);
    return {
        {bud.node, left_rows, bud.depth + 1, Random::derive(bud.seed, 0), left_bounds, &Node::left},
        {bud.node, right_rows, bud.depth + 1, Random::derive(bud.seed, 1), right_bounds,
         &Node::right}};
  }

  static bool is_heavier(std::span<const Example> side, std::span<const Example> other,
                         double total) {
    const bool is_shorter = side.size() < other.size();
    double weight = 0;
    for (const Example& example : is_shorter ? side : other) weight += example.weight;
    return is_shorter ? weight > total / 2 : weight < total / 2;
  }

  // Calls grow(i) for each shoot, the largest first.
  void share_out(std::span<Shoot> shoots, Callback<Index> grow) {
    std::ranges::sort(shoots, {},
                      [](const Shoot& shoot) { return -std::ssize(shoot.bud.examples); });
    double cycles = 0;
    for (const Shoot& shoot : shoots)
      cycles += 50.0 * shoot.bud.examples.size() * growth_.max_features;
    job_.for_each(std::ssize(shoots), cycles, [&](Index i, int) { grow(i); });
  }

  void grow_buds() {
    std::vector<Shoot> stems, branches;
    for (const Bud& bud : buds_) {
      (std::ssize(bud.examples) > most_branch_rows_ ? stems : branches).push_back({bud, &tree_});
    }
    std::vector<std::vector<Bud>> tips(stems.size());
    share_out(stems, [&](Index i) {
      Grower stem(job_, columns_, rules_);
      stem.most_bud_rows_ = most_branch_rows_;
      stem.grow_down_to_buds(stems[i].bud);
      stems[i].grown = std::move(stem.tree_), tips[i] = std::move(stem.buds_);
    });
    for (std::size_t i = 0; i < stems.size(); ++i) {
      for (const Bud& bud : tips[i]) branches.push_back({bud, &stems[i].grown});
    }
    std::vector<Index> all_columns(columns_.size());
    std::iota(all_columns.begin(), all_columns.end(), 0);
    share_out(branches, [&](Index i) {
      const Bud& bud = branches[i].bud;
      std::optional<CompactColumns> compact;
      if (compacts_branches_ && bud.depth + 1 < growth_.max_depth) {
        compact.emplace(job_, columns_, all_columns, bud.examples);
      }
      branches[i].grown = Grower(job_, compact ? compact->columns() : columns_, rules_).grow(bud);
    });
    for (Shoot& shoot : branches) shoot.stock->graft(shoot.bud.node, std::move(shoot.grown));
    for (Shoot& shoot : stems) shoot.stock->graft(shoot.bud.node, std::move(shoot.grown));
  }

  Job& job_;
  const std::span<const Column> columns_;
  const Rules& rules_;
  const Growth& growth_;
  const LeafLimits limits_;
  std::unique_ptr<Criterion> criterion_;
  std::optional<SparseNodes> sparse_;  // in place of the columns
  std::optional<SplitFinder> finder_;
  std::optional<Divider> divider_;
  Index nodes_searched_ = 0;

  Tree tree_;
  std::vector<Bud> buds_;  // each is left to a grower of its own, as a stem or a branch
  Index least_branch_rows_ = tuning::kLeastBranchRows, most_branch_rows_ = 0, most_bud_rows_ = 0;
  bool compacts_branches_ = false;
};

}  // namespace

Tree grow_tree(Job& job, const RankedTable& table, const Objective& objective, const Growth& given,
               std::span<Example> examples, std::uint64_t seed, const RowCopies* copies) {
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
  const RowCopies none;
  const Rules rules{table, objective, growth, total_weight, copies ? *copies : none};
  Grower grower(job, table.columns(), rules);
  Tree tree = grower.grow({0, examples, 0, seed});
  if (grower.is_in_preorder()) return tree;
  return tree.in_preorder();
}

}  // namespace brisk::tree

#include "tree/oblique.hpp"

#include <cmath>
#include <optional>

namespace brisk::tree {
namespace {

// A node that has its rows, in ascending order, and is yet to be examined.
struct Bud {
  Index node;
  std::vector<Index> rows;
  Index depth;
};

struct PlaneCut {
  Plane plane;
  std::vector<double> scores;  // of the node's rows
  Tree stump;
};

// What a node asks of a column's value or of a plane's score.
struct NodeTest {
  double threshold;  // NaN for a split on categories
  bool gaps_left;
  std::span<const std::int32_t> listed;  // the sorted codes that go the other way than gaps

  bool sends_left(double value) const {
    if (std::isnan(value)) return gaps_left;
    if (!std::isnan(threshold)) return value <= threshold;
    return std::binary_search(listed.begin(), listed.end(), value) != gaps_left;
  }
};

// In bits per row, given the side.
double entropy_left(const Tree& stump) {
  double entropy = 0;
  for (const Node& node : stump.nodes) {
    if (node.left < 0) entropy += node.impurity * (node.weight / stump.nodes[0].weight);
  }
  return entropy;
}

// The bits, over all rows, by which a plane must beat the best single column. A plane fits noise
// better with every weight that it has, and it costs far more to find.
double price_of_plane(Index n_columns) { return 3 + 0.15 * std::min(n_columns, kMostPlaneColumns); }

class ObliqueGrower {
 public:
  ObliqueGrower(Job& job, RealMatrix X, const bool* is_categorical, const Training& training,
                const Growth& growth, PlaneSearch& search)
      : job_(job),
        training_(training),
        X_(X),
        growth_(growth),
        search_(search),
        table_(job, X_, is_categorical) {}

  ObliqueTree grow() && {
    std::vector<Index> rows;
    double total = 0;
    for (Index row = 0; row < X_.rows; ++row) {
      if (weight_of(row) > 0) rows.push_back(row);
      total += weight_of(row);
    }
    least_leaf_weight_ = growth_.min_leaf_share * total;
    Tree& tree = grown_.tree;
    tree.width = training_.width > kMostDenseClasses ? 0 : training_.width;
    buds_.push_back({tree.add_node(), std::move(rows), 0});
    while (!buds_.empty()) {
      job_.checkpoint();
      const Bud bud = std::move(buds_.back());
      buds_.pop_back();
      examine(bud);
    }
    tree = tree.in_preorder();
    return std::move(grown_);
  }

 private:
  double weight_of(Index row) const { return training_.weights ? training_.weights[row] : 1; }

  // Gives a node its split, or its whole branch if no plane could be worth its price there.
  void examine(const Bud& bud) {
    const Index depth_left = growth_.max_depth - bud.depth;
    Tree stump = tree_on(table_, bud.rows, std::min<Index>(1, depth_left));
    const double impurity = stump.nodes[0].impurity;
    if (depth_left == 0 || (impurity == 0 && stump.size() == 1))
      return finish(bud, std::move(stump));

    const std::vector<std::uint8_t> is_usable = varying_numbers(bud.rows);
    const Index n_usable = std::ranges::count(is_usable, true);
    const double price = price_of_plane(n_usable) / effective_size(bud.rows);
    if (n_usable < 2 || impurity <= price)
      return finish(bud, tree_on(table_, bud.rows, depth_left));
    if (entropy_left(stump) > price) {
      const std::optional<PlaneCut> cut = best_plane(bud.rows, is_usable);
      if (cut && entropy_left(cut->stump) < entropy_left(stump) - price) {
        const Index feature = grown_.planes.add(cut->plane);
        return divide(bud, cut->stump, feature, [&](Index i) { return cut->scores[i]; });
      }
    }
    if (stump.size() == 1) return finish(bud, std::move(stump));
    const Index column = stump.nodes[0].feature;
    divide(bud, stump, column, [&](Index i) { return X_.at(bud.rows[i], column); });
  }

  // An ordinary tree on a node's rows, or on the share of them that was `sampled`. Any table but
  // that of X holds just these rows.
  Tree tree_on(const RankedTable& table, std::span<const Index> rows, Index depth,
               double sampled = 1) {
    std::vector<Example> examples;
    examples.reserve(rows.size());
    double total = 0;
    bool is_whole = true;
    for (const Index row : rows) {
      const Index place = &table == &table_ ? row : std::ssize(examples);
      const double weight = weight_of(row);
      examples.push_back({static_cast<std::uint32_t>(place),
                          static_cast<std::uint32_t>(training_.labels[row]), weight});
      total += weight;
      is_whole = is_whole && weight == std::floor(weight);
    }
    Objective objective;
    objective.width = training_.width;
    objective.prepare(is_whole, total, std::ssize(rows));

    Growth growth = growth_;
    const double least_share = sampled * least_leaf_weight_ / total;
    growth.max_depth = least_share <= 0.5 ? depth : 0;
    growth.max_features = std::ssize(table.columns());
    growth.min_rows_to_split = std::max<Index>(2, sampled * growth_.min_rows_to_split);
    growth.min_leaf_rows = static_cast<Index>(std::ceil(sampled * growth_.min_leaf_rows));
    growth.min_leaf_share = std::min(least_share, 0.5);
    return grow_tree(job_, table, objective, growth, examples, search_.draw_seed());
  }

  // A flag for each column of numbers that has two values among these rows.
  std::vector<std::uint8_t> varying_numbers(std::span<const Index> rows) const {
    std::vector<std::uint8_t> flags;
    for (const Column& column : table_.columns()) {
      const auto varies = [&](const auto* ranks) {
        const Rank gap = column.n_values;
        Rank first = gap;
        return std::ranges::any_of(rows, [&](Index row) {
          if (first == gap) first = ranks[row];
          return ranks[row] != first && ranks[row] != gap;
        });
      };
      flags.push_back(!column.is_categorical && column.visit(varies));
    }
    return flags;
  }

  // The number of equally weighted rows that would give as precise a mean.
  double effective_size(std::span<const Index> rows) const {
    double largest = 0, sum = 0, squares = 0;
    for (const Index row : rows) largest = std::max(largest, weight_of(row));
    for (const Index row : rows) {
      const double relative = weight_of(row) / largest;
      sum += relative;
      squares += relative * relative;
    }
    return sum * sum / squares;
  }

  std::optional<PlaneCut> best_plane(const std::vector<Index>& rows,
                                     const std::vector<std::uint8_t>& is_usable) {
    const auto [sample, scores] = search_.starts(rows, is_usable);
    if (sample.empty()) return {};
    const double sampled = static_cast<double>(sample.size()) / rows.size();
    const Node start = tree_on(RankedTable(job_, scores), sample, 1, sampled).nodes[0];
    if (start.left < 0) return {};
    std::optional<PlaneCut> best;
    for (const Plane plane : search_.climb(start.feature, start.threshold)) {
      PlaneCut cut = cut_along(plane, rows);
      const bool is_better = !best || entropy_left(cut.stump) < entropy_left(best->stump);
      if (cut.stump.size() > 1 && is_better) best = std::move(cut);
    }
    return best;
  }

  PlaneCut cut_along(Plane plane, std::span<const Index> rows) {
    const Index count = std::ssize(rows);
    const double cycles = 20 + 2 * X_.cols;
    std::vector<double> scores(count);
    job_.for_ranges(count, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) scores[i] = plane.score(X_, rows[i]);
    });
    Tree stump = tree_on(RankedTable(job_, RealMatrix::of(scores.data(), count, 1)), rows, 1);
    return {plane, std::move(scores), std::move(stump)};
  }

  void finish(const Bud& bud, Tree branch) {
    grown_.tree.graft(bud.node, std::move(branch));
    job_.advance(std::ssize(bud.rows));
  }

  // Makes the node the stump's root, which tests value_of(i) for the node's row i.
  template <class Value>
  void divide(const Bud& bud, const Tree& stump, Index feature, Value value_of) {
    Tree& tree = grown_.tree;
    Bud left{tree.add_node(), {}, bud.depth + 1}, right{tree.add_node(), {}, bud.depth + 1};
    Node& node = tree.nodes[bud.node] = stump.nodes[0];
    node.left = left.node;
    node.right = right.node;
    node.feature = feature;
    std::copy_n(stump.values.data(), tree.width, tree.value(bud.node));
    node.categories_begin = std::ssize(tree.categories);
    tree.categories.insert(tree.categories.end(), stump.categories.begin(), stump.categories.end());
    node.categories_end = std::ssize(tree.categories);

    const NodeTest test{node.threshold, node.gaps_left, stump.categories};
    for (Index i = 0; i < std::ssize(bud.rows); ++i) {
      (test.sends_left(value_of(i)) ? left : right).rows.push_back(bud.rows[i]);
    }
    buds_.push_back(std::move(right));
    buds_.push_back(std::move(left));
  }

  Job& job_;
  const Training& training_;
  const RealMatrix X_;
  const Growth& growth_;
  PlaneSearch& search_;
  const RankedTable table_;
  double least_leaf_weight_ = 0;
  std::vector<Bud> buds_;  // a stack, so that planes are numbered in preorder
  ObliqueTree grown_{{}, Planes(X_.cols)};
};

}  // namespace

ObliqueTree grow_oblique_tree(Job& job, RealMatrix X, const bool* is_categorical,
                              const Training& training, const Growth& growth, PlaneSearch& search) {
  const auto is_label = [&](Index label) { return label >= 0 && label < training.width; };
  require(std::all_of(training.labels, training.labels + training.rows, is_label),
          "a label is out of range");
  return ObliqueGrower(job, X, is_categorical, training, growth, search).grow();
}

}  // namespace brisk::tree

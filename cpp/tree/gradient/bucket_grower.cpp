#include "tree/gradient/bucket_grower.hpp"

#include <cfloat>

#include "tree/gradient/bucket_search.hpp"
#include "tree/gradient/residual_rows.hpp"
#include "tree/many_categories.hpp"
#include "tree/scikit/column_draw.hpp"

namespace brisk::tree::gradient {
namespace {

// Each level holds a histogram, or in best-first growth each leaf.
constexpr Index kMostLevels = 12, kMostLeafCells = 1 << 21;
// A tree has at most so many nodes, or with fewer buckets so few rows that it has still less.
static_assert(std::max(Index{2} << kMostLevels, 2 * kMostLeafCells / Buckets::kMost) < kNoNode);
// All columns are summed, so nodes must try at least one in so many.
constexpr Index kMostColumnsPerTried = 6;
// With fewer cells, a tree's steps are too short even for helpers that are awake.
constexpr Index kCellsWorthShortLoops = 50'000;

// Thrown where a branch needs another grower, but its nodes are not grown apart from the others.
struct Abandoned {};

struct Bud {
  Index node;
  Index depth;
  std::uint64_t seed;
  Index constants = 0;  // see scikit::ColumnDraw
  bool is_searched = false;
};

template <bool kIsWeighted>
class Grower final : public BucketGrower {
  using Sums = Cell<kIsWeighted>;

  // A node that is to be searched, with its histogram.
  struct Shoot {
    Bud bud;
    Buffer<Sums> sums;
    Split split = {};
    double fall = 0;  // in impurity, times the node's share of the weight

    // Of equal falls, the older node is split first.
    bool operator<(const Shoot& other) const {
      return fall < other.fall || (fall == other.fall && bud.node > other.bud.node);
    }
  };

 public:
  Grower(Job& job, std::span<const Column> columns, Index n_rows, const Growth& growth)
      : columns_(columns),
        n_rows_(n_rows),
        growth_(growth),
        rows_(n_rows),
        search_(job, columns, n_rows, rows_) {}

  std::optional<Tree> grow(Job& job, const RankedTable* table, const Training& training,
                           std::uint64_t seed) override try {
    if (n_rows_ * std::ssize(columns_) >= kCellsWorthShortLoops) job.expect_short_loops();
    job_ = &job, training_ = &training, tree_ = {};
    branches_.clear();
    draw_.reset();
    if (!table) draw_.emplace(std::ssize(columns_), static_cast<std::uint32_t>(seed));
    shoots_.clear();

    const Spread spread = rows_.start(job, training.targets, training.weights);
    if (spread.n_rows == 0) return std::nullopt;
    total_weight_ = spread.weight;
    Bud root{add_node(spread), 0, seed};
    fix_point({rows_.has_whole_weights() && total_weight_ <= 0x1p31, total_weight_});
    settle(root);
    if (root.is_searched) {
      Buffer<Sums> sums = new_histogram();
      search_.sum_up(job, root.node, sums.data(), nullptr);
      add_shoot(root, std::move(sums));
    }
    for (Index leaves = 1; !shoots_.empty() && leaves != growth_.max_leaves; ++leaves) {
      if (is_best_first()) std::pop_heap(shoots_.begin(), shoots_.end());
      Shoot shoot = std::move(shoots_.back());
      shoots_.pop_back();
      // scikit-learn's stream runs through a left branch before it comes to the right.
      if (is_best_first() || find_split(shoot)) divide(shoot);
    }
    if (!branches_.empty()) grow_branches(*table);
    return tree_.in_preorder();
  } catch (const Abandoned&) {
    return std::nullopt;
  }

 private:
  bool is_best_first() const { return growth_.max_leaves > 0; }

  Buffer<Sums> new_histogram() const { return Buffer<Sums>(search_.buckets().n_cells()); }

  Index add_node(const Spread& spread) {
    const Index at = tree_.add_node();
    Node& node = tree_.nodes[at];
    node.n_rows = spread.n_rows, node.weight = spread.weight, node.impurity = spread.variance();
    *tree_.value(at) = spread.mean();
    return at;
  }

  void fix_point(MassScale scale) {
    const double variance = tree_.nodes[0].impurity, mean = *tree_.value(0);
    precision_ = 0;
    if (!(variance > 1e-200 && variance < 1e200)) return;
    total_mass_ = scale.is_whole ? total_weight_ : kNodeMass;
    least_mass_ = scale.at_least(growth_.min_leaf_share * total_weight_);
    // The mean distance from the mean is at most the deviation; the rest allows for rounding.
    const double deviation = std::sqrt(variance) + 1e-15 * std::abs(mean);
    const double precision = std::ldexp(1.0, 59 - std::ilogb(deviation * total_mass_));
    if (rows_.write_sums(*job_, mean, precision, scale)) precision_ = precision;
  }

  void settle(Bud& bud) {
    const Node& node = tree_.nodes[bud.node];
    if (bud.depth >= growth_.max_depth || node.n_rows < growth_.min_rows_to_split) return;
    const double share = node.weight / total_weight_;
    if (draw_ && (node.impurity <= DBL_EPSILON || share < 2 * growth_.min_leaf_share)) return;
    if (node.n_rows / 2 < growth_.min_leaf_rows) return;
    if (node.impurity == 0 && rows_.are_alike(bud.node)) return;
    // The fixed point is the root's, which leaves too few digits to a node that hardly varies.
    const double spread = std::sqrt(node.impurity) * precision_ * total_mass_ * share;
    const bool is_precise = spread >= 0x1p40 && share >= 0x1p-24;
    // A search costs a visit to every bucket, and reads some buckets' rows of all other nodes too.
    const bool is_large = node.n_rows >= std::max(Buckets::count_for(n_rows_), n_rows_ / 256);
    if (is_precise && (is_best_first() || (bud.depth < kMostLevels && (is_large || draw_)))) {
      bud.is_searched = true;
    } else {
      hand_over(bud);
    }
  }

  void hand_over(const Bud& bud) {
    if (draw_ || is_best_first()) throw Abandoned{};
    branches_.push_back(bud);
  }

  // Lists the columns to try in `turns_`; the earliest wins a tie.
  void draw_columns(Bud& bud, const Sums* sums) {
    turns_.clear();
    if (draw_) {
      bud.constants = draw_->draw(growth_.max_features, bud.constants, [&](Index j) {
        return search_.varies(j, bud.node, sums) && (turns_.push_back(j), true);
      });
      return;
    }
    const Index size = std::ssize(columns_);
    turns_.resize(size);
    std::iota(turns_.begin(), turns_.end(), 0);
    Random random(bud.seed, 2);
    for (Index turn = 0; turn < growth_.max_features; ++turn) {
      std::swap(turns_[turn], turns_[turn + random.below(size - turn)]);
    }
    turns_.resize(growth_.max_features);
  }

  // Whether it has a split that is worth making.
  bool find_split(Shoot& shoot) {
    const Sums* sums = shoot.sums.data();
    Sums total;
    for (Index c = 0; c < search_.buckets().first_cell(1); ++c) total += sums[c];
    draw_columns(shoot.bud, sums);
    const bool has_limits = growth_.min_leaf_rows > 1 || growth_.min_leaf_share > 0;
    shoot.split = search_.find_split(
        *job_, shoot.bud.node, turns_,
        {search_.buckets(), sums, total, growth_.min_leaf_rows, least_mass_, has_limits});
    if (!shoot.split.is_found()) {
      if (!draw_ && growth_.max_features < std::ssize(columns_)) hand_over(shoot.bud);
      return false;
    }
    shoot.fall = shoot.split.score / total.mass() / total_mass_ / precision_ / precision_;
    return shoot.fall >= growth_.min_impurity_decrease * (1 - 1e-12);
  }

  void add_shoot(const Bud& bud, Buffer<Sums> sums) {
    Shoot shoot{bud, std::move(sums)};
    if (!bud.is_searched || (is_best_first() && !find_split(shoot))) return;
    shoots_.push_back(std::move(shoot));
    if (is_best_first()) std::push_heap(shoots_.begin(), shoots_.end());
  }

  // Those of the node that go the other way than gaps.
  void list_categories(const Shoot& shoot, Node& node) {
    const Column& column = columns_[node.feature];
    const Sums* cells = shoot.sums.data() + search_.buckets().first_cell(node.feature);
    node.categories_begin = std::ssize(tree_.categories);
    for (Rank rank = 0; rank < column.n_values; ++rank) {
      const bool is_left = std::ranges::binary_search(shoot.split.left_ranks, rank);
      if (cells[rank].rows() == 0 || is_left == node.gaps_left) continue;
      tree_.categories.push_back(static_cast<std::int32_t>(column.value(rank)));
    }
    node.categories_end = std::ssize(tree_.categories);
  }

  void divide(Shoot& shoot) {
    const Bud& bud = shoot.bud;
    const Split& split = shoot.split;
    const auto [division, sides] =
        rows_.divide(*job_, bud.node, tree_.size(), columns_[split.feature], split);
    if (draw_ && division.parts_close_values) throw Abandoned{};

    const auto child = [&](const Spread& spread, int side) {
      Bud born{add_node(spread), bud.depth + 1, Random::derive(bud.seed, side), bud.constants};
      settle(born);
      return born;
    };
    const Bud left = child(sides[0], 0), right = child(sides[1], 1);
    const bool is_left_longer = sides[0].n_rows > sides[1].n_rows;
    const bool is_left_heavier = tree_.nodes[left.node].weight > tree_.nodes[right.node].weight;
    Node& node = tree_.nodes[bud.node];
    node.left = left.node, node.right = right.node;
    node.feature = split.feature, node.threshold = division.threshold;
    node.gaps_left = split.has_gaps ? split.gaps_left : draw_ ? is_left_longer : is_left_heavier;
    if (columns_[split.feature].is_categorical) list_categories(shoot, node);

    if (!left.is_searched && !right.is_searched) return;
    Buffer<Sums> shorter = new_histogram(), &longer = shoot.sums;
    search_.sum_up(*job_, (is_left_longer ? right : left).node, shorter.data(), longer.data());
    add_shoot(right, std::move(is_left_longer ? shorter : longer));
    add_shoot(left, std::move(is_left_longer ? longer : shorter));
  }

  void grow_branches(const RankedTable& table) {
    const Objective objective = objective_of(*training_, {});
    double cycles = 0;
    for (const Bud& bud : branches_)
      cycles += 10.0 * tree_.nodes[bud.node].n_rows * growth_.max_features;
    std::vector<Tree> grown(branches_.size());
    job_->for_each(std::ssize(grown), cycles, [&](Index i, int) {
      const Bud& bud = branches_[i];
      const double share = tree_.nodes[bud.node].weight / total_weight_;
      Growth growth = growth_;
      growth.max_depth -= bud.depth;
      if (growth.min_leaf_share > 0) growth.min_leaf_share *= (1 - 1e-14) / share;
      if (growth.min_impurity_decrease > 0) growth.min_impurity_decrease /= share;
      std::vector<Example> examples = rows_.examples_of(bud.node);
      grown[i] = grow_tree(*job_, table, objective, growth, examples, bud.seed);
    });
    for (Index i = 0; i < std::ssize(grown); ++i) {
      tree_.graft(branches_[i].node, std::move(grown[i]));
    }
  }

  const std::span<const Column> columns_;
  const Index n_rows_;
  const Growth growth_;
  ResidualRows<kIsWeighted> rows_;
  BucketSearch<kIsWeighted> search_;
  std::vector<Index> turns_;

  // Of the tree that is growing.
  Job* job_ = nullptr;
  const Training* training_ = nullptr;
  double total_weight_ = 0, total_mass_ = 0;
  double precision_ = 0;  // the amount of a residual of 1; 0 if no fixed point suits the root
  Mass least_mass_ = 1;
  std::optional<scikit::ColumnDraw> draw_;
  std::vector<Shoot> shoots_;  // a heap if best first, else a stack
  std::vector<Bud> branches_;  // each is left to the general grower
  Tree tree_;
};

}  // namespace

std::unique_ptr<BucketGrower> make_bucket_grower(Job& job, std::span<const Column> columns,
                                                 Index n_rows, const Growth& growth,
                                                 bool is_weighted) {
  const auto fits = [&](const Column& column) {
    // The test of a doubted column reads the rows, and not only their sums.
    if (growth.doubts_categories && has_many_categories(column)) return false;
    return !column.is_categorical || column.n_values <= Buckets::kMost;
  };
  const double leaf_cells = 1.0 * growth.max_leaves * columns.size() * Buckets::count_for(n_rows);
  const bool has_few_leaves =
      growth.max_leaves <= kMostLevels ||
      (leaf_cells <= kMostLeafCells && growth.max_leaves <= n_rows / Buckets::count_for(n_rows));
  const bool applies =
      !columns.empty() && has_few_leaves && !growth.is_random && std::ranges::all_of(columns, fits);
  if (!applies || std::ssize(columns) > kMostColumnsPerTried * growth.max_features) return nullptr;
  if (is_weighted) return std::make_unique<Grower<true>>(job, columns, n_rows, growth);
  return std::make_unique<Grower<false>>(job, columns, n_rows, growth);
}

}  // namespace brisk::tree::gradient

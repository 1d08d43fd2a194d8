#include "tree/gradient/bucket_grower.hpp"

#include <cfloat>

#include "tree/gradient/bucket_search.hpp"
#include "tree/many_categories.hpp"
#include "tree/partition.hpp"
#include "tree/scikit/column_draw.hpp"

namespace brisk::tree::gradient {
namespace {

// Each level holds a histogram, or in best-first growth each leaf.
constexpr Index kMostLevels = 12, kMostLeafCells = 1 << 21;
// All columns are summed, so nodes must try at least one in so many.
constexpr Index kMostColumnsPerTried = 6;

// Thrown where a branch needs another grower, but its nodes are not grown apart from the others.
struct Abandoned {};

struct Bud {
  Index node;
  std::span<Example> examples;
  Index depth;
  std::uint64_t seed;
  Index constants = 0;  // see scikit::ColumnDraw
  enum { leaf, searched, handed_over } fate = leaf;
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
      : columns_(columns), n_rows_(n_rows), growth_(growth), search_(job, columns, n_rows) {}

  std::optional<Tree> grow(Job& job, const RankedTable* table, const Objective& objective,
                           std::span<Example> examples, std::uint64_t seed) override try {
    job_ = &job, residuals_ = objective.targets, tree_ = {};
    branches_.clear();
    draw_.reset();
    if (!table) draw_.emplace(std::ssize(columns_), static_cast<std::uint32_t>(seed));
    shoots_.clear();
    search_.forget_rows();
    total_weight_ = kIsWeighted ? 0 : examples.size();
    if (kIsWeighted) {
      for (const Example& example : examples) total_weight_ += example.weight;
    }

    Bud root{tree_.add_node(), examples, 0, seed};
    describe(root);
    fix_point(examples, {objective.has_whole_weights, total_weight_});
    settle(root);
    if (root.fate == Bud::searched) {
      Buffer<Sums> sums = new_histogram();
      search_.sum_up(job, examples, sums.data(), nullptr);
      add_shoot(root, std::move(sums));
    }
    for (Index leaves = 1; !shoots_.empty() && leaves != growth_.max_leaves; ++leaves) {
      if (is_best_first()) std::pop_heap(shoots_.begin(), shoots_.end());
      Shoot shoot = std::move(shoots_.back());
      shoots_.pop_back();
      // scikit-learn's stream runs through a left branch before it comes to the right.
      if (is_best_first() || find_split(shoot)) divide(shoot);
    }
    if (table) grow_branches(*table, objective);
    return tree_.in_preorder();
  } catch (const Abandoned&) {
    return std::nullopt;
  }

 private:
  bool is_best_first() const { return growth_.max_leaves > 0; }

  Buffer<Sums> new_histogram() const { return Buffer<Sums>(search_.buckets().n_cells()); }

  // Measured from one of the node's own residuals, those of any offset keep their digits.
  void describe(const Bud& bud) {
    const double origin = residuals_[bud.examples[0].row];
    double weight = 0, shares = 0, sum = 0, squares = 0;
    for (const Example& example : bud.examples) {
      const double distance = residuals_[example.row] - origin;
      const double share = kIsWeighted ? example.weight / total_weight_ : 1;
      weight += example.weight, shares += share;
      sum += share * distance, squares += share * distance * distance;
      search_.set_node(example.row, bud.node);
    }
    Node& node = tree_.nodes[bud.node];
    const double mean = shares > 0 ? sum / shares : 0;
    node.n_rows = std::ssize(bud.examples), node.weight = weight;
    node.impurity = std::max(0.0, squares / shares - mean * mean);
    *tree_.value(bud.node) = origin + mean;
  }

  void fix_point(std::span<const Example> examples, MassScale scale) {
    const double variance = tree_.nodes[0].impurity, mean = *tree_.value(0);
    precision_ = 0;
    if (!(variance > 1e-200 && variance < 1e200)) return;
    total_mass_ = scale.is_whole ? total_weight_ : kNodeMass;
    least_mass_ = scale.at_least(growth_.min_leaf_share * total_weight_);
    // The mean distance from the mean is at most the deviation; the rest allows for rounding.
    const double deviation = std::sqrt(variance) + 1e-15 * std::abs(mean);
    const double precision = std::ldexp(1.0, 59 - std::ilogb(deviation * total_mass_));
    double sizes = 0;
    for (const Example& example : examples) {
      const Mass mass = kIsWeighted ? scale.of(example.weight) : 1;
      const double amount = (residuals_[example.row] - mean) * precision * mass;
      // A far residual of next to no weight does not show in the variance.
      if ((sizes += std::abs(amount)) > 0x1.8p60) return;
      search_.set_sums(example.row, Sums::of_row(static_cast<Mass>(amount), mass));
    }
    precision_ = precision;
  }

  void settle(Bud& bud) {
    const Node& node = tree_.nodes[bud.node];
    if (bud.depth >= growth_.max_depth || node.n_rows < growth_.min_rows_to_split) return;
    const double share = node.weight / total_weight_;
    if (draw_ && (node.impurity <= DBL_EPSILON || share < 2 * growth_.min_leaf_share)) return;
    if (node.n_rows / 2 < growth_.min_leaf_rows) return;
    const auto is_like_first = [&](const Example& example) {
      return residuals_[example.row] == residuals_[bud.examples[0].row];
    };
    if (node.impurity == 0 && std::ranges::all_of(bud.examples, is_like_first)) return;
    // The fixed point is the root's, which leaves too few digits to a node that hardly varies.
    const double spread = std::sqrt(node.impurity) * precision_ * total_mass_ * share;
    const bool is_precise = spread >= 0x1p40 && share >= 0x1p-24;
    // A search costs a visit to every bucket, and reads some buckets' rows of all other nodes too.
    const bool is_large = node.n_rows >= std::max(Buckets::count_for(n_rows_), n_rows_ / 256);
    if (is_precise && (is_best_first() || (bud.depth < kMostLevels && (is_large || draw_)))) {
      bud.fate = Bud::searched;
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
        return search_.varies(j, bud.examples, sums) && (turns_.push_back(j), true);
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
    if (bud.fate != Bud::searched || (is_best_first() && !find_split(shoot))) return;
    shoots_.push_back(std::move(shoot));
    if (is_best_first()) std::push_heap(shoots_.begin(), shoots_.end());
  }

  Division divide_examples(const Split& split, std::span<Example> examples) {
    const Column& column = columns_[split.feature];
    if (!column.is_categorical) return divide_rows(column, split, examples, spare_);
    bool is_left[Buckets::kMost + 1] = {};
    for (const Rank rank : split.left_ranks) is_left[rank] = true;
    return {partition(column, examples, spare_, [&](Rank rank) { return is_left[rank]; }), NAN};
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
    const Division division = divide_examples(split, bud.examples);
    if (draw_ && division.parts_close_values) throw Abandoned{};

    const auto child = [&](std::span<Example> rows, int side) {
      Bud born{tree_.add_node(), rows, bud.depth + 1, Random::derive(bud.seed, side),
               bud.constants};
      describe(born);
      settle(born);
      return born;
    };
    const Bud left = child(bud.examples.first(division.n_left), 0);
    const Bud right = child(bud.examples.subspan(division.n_left), 1);
    const bool is_left_longer = left.examples.size() > right.examples.size();
    const bool is_left_heavier = tree_.nodes[left.node].weight > tree_.nodes[right.node].weight;
    Node& node = tree_.nodes[bud.node];
    node.left = left.node, node.right = right.node;
    node.feature = split.feature, node.threshold = division.threshold;
    node.gaps_left = split.has_gaps ? split.gaps_left : draw_ ? is_left_longer : is_left_heavier;
    if (columns_[split.feature].is_categorical) list_categories(shoot, node);

    if (left.fate != Bud::searched && right.fate != Bud::searched) return;
    Buffer<Sums> shorter = new_histogram(), &longer = shoot.sums;
    search_.sum_up(*job_, (is_left_longer ? right : left).examples, shorter.data(), longer.data());
    add_shoot(right, std::move(is_left_longer ? shorter : longer));
    add_shoot(left, std::move(is_left_longer ? longer : shorter));
  }

  void grow_branches(const RankedTable& table, const Objective& objective) {
    double cycles = 0;
    for (const Bud& bud : branches_) cycles += 10.0 * bud.examples.size() * growth_.max_features;
    std::vector<Tree> grown(branches_.size());
    job_->for_each(std::ssize(grown), cycles, [&](Index i, int) {
      const Bud& bud = branches_[i];
      const double share = tree_.nodes[bud.node].weight / total_weight_;
      Growth growth = growth_;
      growth.max_depth -= bud.depth;
      if (growth.min_leaf_share > 0) growth.min_leaf_share *= (1 - 1e-14) / share;
      if (growth.min_impurity_decrease > 0) growth.min_impurity_decrease /= share;
      grown[i] = grow_tree(*job_, table, objective, growth, bud.examples, bud.seed);
    });
    for (Index i = 0; i < std::ssize(grown); ++i) {
      tree_.graft(branches_[i].node, std::move(grown[i]));
    }
  }

  const std::span<const Column> columns_;
  const Index n_rows_;
  const Growth growth_;
  BucketSearch<kIsWeighted> search_;
  std::vector<Index> turns_;
  Buffer<Example> spare_;

  // Of the tree that is growing.
  Job* job_ = nullptr;
  const double* residuals_ = nullptr;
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

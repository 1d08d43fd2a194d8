#include "tree/gradient/bucket_grower.hpp"

#include <array>
#include <cfloat>

#include "tree/gradient/bucket_search.hpp"
#include "tree/partition.hpp"
#include "tree/scikit/column_draw.hpp"

namespace brisk::tree::gradient {
namespace {

// Each level holds a histogram.
constexpr Index kMostLevels = 12;
// All columns are summed, so nodes must try at least one in so many.
constexpr Index kMostColumnsPerTried = 6;

// Thrown where only scikit-learn's own grower can tell how its tree goes on.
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

 public:
  Grower(Job& job, std::span<const Column> columns, Index n_rows, const Growth& growth)
      : columns_(columns),
        n_rows_(n_rows),
        growth_(growth),
        buckets_(job, columns, n_rows),
        of_row_(n_rows),
        node_of_(n_rows),
        cuts_(columns.size()) {}

  std::optional<Tree> grow(Job& job, const RankedTable* table, const Objective& objective,
                           std::span<Example> examples, std::uint64_t seed) override try {
    job_ = &job, residuals_ = objective.targets, tree_ = {};
    branches_.clear();
    draw_.reset();
    if (!table) draw_.emplace(std::ssize(columns_), static_cast<std::uint32_t>(seed));
    members_.resize(job.threads());
    std::fill_n(node_of_.data(), n_rows_, ~std::uint32_t{0});
    total_weight_ = kIsWeighted ? 0 : examples.size();
    if (kIsWeighted) {
      for (const Example& example : examples) total_weight_ += example.weight;
    }

    Bud root{tree_.add_node(), examples, 0, seed};
    describe(root);
    fix_point(examples, {objective.has_whole_weights, total_weight_});
    settle(root);
    if (root.fate == Bud::searched) {
      sum_up(examples, histogram(0), nullptr);
      divide(root, histogram(0));
    }
    if (table) grow_branches(*table, objective);
    return tree_.in_preorder();
  } catch (const Abandoned&) {
    return std::nullopt;
  }

 private:
  Sums* histogram(Index depth) { return histograms_[depth].ensure(buckets_.n_cells()); }

  // Measured from one of the node's own residuals, those of any offset keep their digits.
  void describe(const Bud& bud) {
    const double origin = residuals_[bud.examples[0].row];
    double weight = 0, shares = 0, sum = 0, squares = 0;
    for (const Example& example : bud.examples) {
      const double distance = residuals_[example.row] - origin;
      const double share = kIsWeighted ? example.weight / total_weight_ : 1;
      weight += example.weight, shares += share;
      sum += share * distance, squares += share * distance * distance;
      node_of_[example.row] = static_cast<std::uint32_t>(bud.node);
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
      of_row_[example.row] = Sums::of_row(static_cast<Mass>(amount), mass);
    }
    precision_ = precision;
  }

  void settle(Bud& bud) {
    const Node& node = tree_.nodes[bud.node];
    if (bud.depth >= growth_.max_depth || node.n_rows < growth_.min_rows_to_split) return;
    const double share = node.weight / total_weight_;
    if (draw_ && (node.impurity <= DBL_EPSILON || share < 2 * growth_.min_leaf_share)) return;
    if (node.n_rows / 2 < growth_.min_leaf_rows) return;
    // The fixed point is the root's, which leaves too few digits to a node that hardly varies.
    const double spread = std::sqrt(node.impurity) * precision_ * total_mass_ * share;
    const bool is_precise = spread >= 0x1p40 && share >= 0x1p-24;
    // A search costs a visit to every bucket, and reads some buckets' rows of all other nodes too.
    const bool is_large = node.n_rows >= std::max(Buckets::count_for(n_rows_), n_rows_ / 256);
    if (is_precise && bud.depth < kMostLevels && (is_large || draw_)) {
      bud.fate = Bud::searched;
    } else {
      hand_over(bud);
    }
  }

  void hand_over(const Bud& bud) {
    if (draw_) throw Abandoned{};
    branches_.push_back(bud);
  }

  // Fills a node's histogram, and turns that of its parent, if any, into its sibling's.
  void sum_up(std::span<const Example> examples, Sums* sums, Sums* parent) {
    constexpr Index kGroup = Buckets::kGroup;
    const double cycles = 1.0 * examples.size() * columns_.size() + buckets_.n_cells();
    job_->for_each(buckets_.n_groups(), cycles, [&](Index group, int) {
      const Index begin = buckets_.first_cell(group * kGroup);
      const Index end = buckets_.first_cell((group + 1) * kGroup);
      std::fill(sums + begin, sums + end, Sums{});
      std::array<Sums*, kGroup> cells;
      for (Index k = 0; k < kGroup; ++k) cells[k] = sums + buckets_.first_cell(group * kGroup + k);
      const std::uint8_t* codes = buckets_.codes(group);
      const Sums* of_row = of_row_.data();
      for (const Example& example : examples) {
        const Index row = example.row;
        const Sums added = of_row[row];
        for (Index k = 0; k < kGroup; ++k) cells[k][codes[row * kGroup + k]] += added;
      }
      for (Index c = begin; parent && c < end; ++c) parent[c] -= sums[c];
    });
  }

  // Whether scikit-learn would look for a threshold. Usually the first rows tell.
  bool varies(Index j, const Bud& bud, const Sums* sums) const {
    const Column& column = columns_[j];
    const Index row = bud.examples[0].row;
    const Index b =
        buckets_.codes(j / Buckets::kGroup)[row * Buckets::kGroup + j % Buckets::kGroup];
    const bool has_all = sums[buckets_.first_cell(j) + b].rows() == std::ssize(bud.examples);
    if (has_all && !buckets_.of_column(j)[b].is_mixed) return false;
    return column.visit([&](const auto* ranks) {
      Rank low = ranks[row], high = low;
      for (const Example& example : bud.examples) {
        const Rank rank = ranks[example.row];
        if (rank >= low && rank <= high) continue;
        low = std::min(low, rank), high = std::max(high, rank);
        if (!are_close(column.value(low), column.value(high))) return true;
      }
      return false;
    });
  }

  // Lists the columns to try in `turns_`; the earliest wins a tie.
  void draw_columns(Bud& bud, const Sums* sums) {
    turns_.clear();
    if (draw_) {
      bud.constants = draw_->draw(growth_.max_features, bud.constants, [&](Index j) {
        return varies(j, bud, sums) && (turns_.push_back(j), true);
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

  Split find_split(const Bud& bud, const BucketSearch<kIsWeighted>& search) {
    const Index count = std::ssize(turns_);
    if (count == 0) return {};
    const double cycles = 2.0 * buckets_.n_cells() / columns_.size();
    job_->for_ranges(count, 8, cycles, [&](Index turn, Index end, int) {
      for (; turn < end; ++turn) cuts_[turn] = search.between_buckets(turns_[turn]);
    });
    const auto best = [&] {
      return std::ranges::max_element(cuts_.begin(), cuts_.begin() + count, {}, &BucketCut::score);
    };
    const double floor = best()->score;
    job_->for_ranges(count, 2, cycles + n_rows_ / 32.0, [&](Index turn, Index end, int worker) {
      for (; turn < end; ++turn) {
        const Index j = turns_[turn];
        const auto members = [&](const Buckets::Bucket& bucket) {
          const std::uint32_t *sorted = buckets_.sorted_rows(j), *node_of = node_of_.data();
          std::uint32_t *first = members_[worker].ensure(bucket.end - bucket.begin), *next = first;
          for (const auto row : std::span(sorted + bucket.begin, sorted + bucket.end)) {
            *next = row;
            next += node_of[row] == bud.node;
          }
          return std::span<const std::uint32_t>(first, next);
        };
        search.within_buckets(j, columns_[j], of_row_.data(), floor, members, cuts_[turn]);
      }
    });
    const auto cut = best();
    Split split;
    if (cut->score < 0) return split;
    split.feature = turns_[cut - cuts_.begin()];
    split.score = cut->score, split.first_right = cut->first_right;
    split.has_gaps = search.gaps(split.feature).rows() > 0, split.gaps_left = cut->gaps_left;
    return split;
  }

  void divide(Bud& bud, Sums* sums) {
    Sums total;
    for (Index c = 0; c < buckets_.first_cell(1); ++c) total += sums[c];
    draw_columns(bud, sums);
    const Split split =
        find_split(bud, {buckets_, sums, total, growth_.min_leaf_rows, least_mass_});
    if (!split.is_found()) {
      if (!draw_ && growth_.max_features < std::ssize(columns_)) hand_over(bud);
      return;
    }
    const double fall = split.score / total.mass() / total_mass_ / precision_ / precision_;
    if (fall < growth_.min_impurity_decrease * (1 - 1e-12)) return;
    const Division division = divide_rows(columns_[split.feature], split, bud.examples, spare_);
    if (draw_ && division.parts_close_values) throw Abandoned{};

    const auto child = [&](std::span<Example> rows, int side) {
      Bud born{tree_.add_node(), rows, bud.depth + 1, Random::derive(bud.seed, side),
               bud.constants};
      describe(born);
      settle(born);
      return born;
    };
    Bud left = child(bud.examples.first(division.n_left), 0);
    Bud right = child(bud.examples.subspan(division.n_left), 1);
    const bool is_left_longer = left.examples.size() > right.examples.size();
    const bool is_left_heavier = tree_.nodes[left.node].weight > tree_.nodes[right.node].weight;
    Node& node = tree_.nodes[bud.node];
    node.left = left.node, node.right = right.node;
    node.feature = split.feature, node.threshold = division.threshold;
    node.gaps_left = split.has_gaps ? split.gaps_left : draw_ ? is_left_longer : is_left_heavier;

    if (left.fate != Bud::searched && right.fate != Bud::searched) return;
    Sums* of_shorter = histogram(left.depth);
    sum_up((is_left_longer ? right : left).examples, of_shorter, sums);
    if (left.fate == Bud::searched) divide(left, is_left_longer ? sums : of_shorter);
    if (right.fate == Bud::searched) divide(right, is_left_longer ? of_shorter : sums);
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
  const Buckets buckets_;
  Buffer<Sums> of_row_;
  Buffer<std::uint32_t> node_of_;
  std::array<Buffer<Sums>, kMostLevels> histograms_;
  std::vector<Index> turns_;
  std::vector<BucketCut> cuts_;                 // by turn
  std::vector<Buffer<std::uint32_t>> members_;  // by worker
  Buffer<Example> spare_;

  // Of the tree that is growing.
  Job* job_ = nullptr;
  const double* residuals_ = nullptr;
  double total_weight_ = 0, total_mass_ = 0;
  double precision_ = 0;  // the amount of a residual of 1; 0 if no fixed point suits the root
  Mass least_mass_ = 1;
  std::optional<scikit::ColumnDraw> draw_;
  std::vector<Bud> branches_;
  Tree tree_;
};

}  // namespace

std::unique_ptr<BucketGrower> make_bucket_grower(Job& job, std::span<const Column> columns,
                                                 Index n_rows, const Growth& growth,
                                                 bool is_weighted) {
  const bool applies = !columns.empty() && growth.max_leaves == 0 && !growth.is_random &&
                       std::ranges::none_of(columns, &Column::is_categorical);
  if (!applies || std::ssize(columns) > kMostColumnsPerTried * growth.max_features) return nullptr;
  if (is_weighted) return std::make_unique<Grower<true>>(job, columns, n_rows, growth);
  return std::make_unique<Grower<false>>(job, columns, n_rows, growth);
}

}  // namespace brisk::tree::gradient

#include "tree/scikit/sorted_grower.hpp"

#include <cfloat>
#include <cstring>

#include "tree/power.hpp"
#include "tree/scikit/sorted_cuts.hpp"

namespace brisk::tree::scikit {
namespace {

using Entry = SortedColumns::Entry;
using Numbers = std::uint64_t;  // a bit for each such column

// A sweep reads the rows' sums in no order, so they should stay near the core; and each thread has
// two copies of the lists.
constexpr Index kMostRows = 1 << 17, kMostEntries = 1 << 18;
// Fewer levels do not repay the making of the lists and flags.
constexpr Index kFewestLevels = 6;
// A branch writes its amounts anew once they could have this many more bits.
constexpr int kMostLostBits = 8;
constexpr int kNoScale = -2000;

// A node that is yet to be examined. Its rows are in the copy of the lists that its depth names.
struct Bud {
  Index begin, parent, depth, constants;
  Sums sums;
  Numbers live;  // the others are constant, and not kept up
  Index tally;
  int scale;  // an amount is a distance between targets, times 2 to this power
  bool is_left, is_tallied;
};

Numbers first_bits(Index count) { return count ? ~Numbers{0} >> (64 - count) : 0; }

// Copies rows or entries, those that go left first. Each is moved as one word.
template <class Word, class Item, class Side>
[[gnu::always_inline]] inline void deal(const Item* items, Index count, Index n_left, Item* out,
                                        Side is_right) {
  Index n_right = 0;
  for (Index i = 0; i < count; ++i) {
    const Index goes_right = is_right(items[i]), left = i - n_right;
    Word word;
    std::memcpy(&word, items + i, sizeof word);
    std::memcpy(out + (left ^ ((left ^ (n_left + n_right)) & -goes_right)), &word, sizeof word);
    n_right += goes_right;
  }
}

template <bool kHasClasses>
class SortedGrower {
  using Best = BestCut<kHasClasses>;

 public:
  SortedGrower(const Task& task, std::span<const Example> examples, std::uint32_t start, Tree& tree)
      : table_(task.table),
        columns_(*task.sorted),
        growth_(task.growth),
        targets_(task.objective.targets),
        size_(std::ssize(examples)),
        n_lists_(columns_.n_lists()),
        draw_(table_.n_columns(), start),
        of_row_(table_.rows(), Sums{}),
        is_right_(table_.rows()),
        rows_(2 * size_),
        entries_(2 * size_ * n_lists_ + 1),
        // Only a smaller child takes another tally.
        tallies_(std::bit_width(examples.size()) * table_.n_columns()),
        tree_(tree) {
    for (std::uint32_t* row = rows_.data(); const Example& example : examples) {
      const auto mass = static_cast<Mass>(example.weight);
      all_ += of_row_[example.row] = Sums{kOneRow + mass, kHasClasses ? mass * example.target : 0};
      *row++ = example.row;
    }
    least_weight_ = growth_.min_leaf_share * static_cast<double>(mass_of(all_));
    least_mass_ = MassScale{true, 0}.at_least(least_weight_);
    const Sums* of_row = of_row_.data();
    for (Index k = 0; k < n_lists_; ++k) {
      Entry* out = &entries_[k * size_];
      for (const Entry entry : columns_.list(k)) *out = entry, out += of_row[entry.row][0] != 0;
    }
  }

  void grow(Job& job) {
    const Numbers all = first_bits(std::ssize(columns_.numbers()));
    for (waiting_.push_back({0, -1, 0, 0, all_, all, 0, kNoScale, false, false});
         !waiting_.empty();) {
      Bud bud = waiting_.back();
      waiting_.pop_back();
      if (tree_.nodes.size() % 256 == 0) job.checkpoint();
      if (!add_node(bud)) continue;
      if (const Best best = find_cut(bud); best.feature >= 0) divide(bud, best);
    }
  }

 private:
  std::span<std::uint32_t> rows_in(const Bud& bud) {
    std::uint32_t* first = &rows_[bud.depth % 2 * size_ + bud.begin];
    return {first, first + rows_of(bud.sums)};
  }
  Entry* list_in(const Bud& bud, Index k) {
    return &entries_[(bud.depth % 2 * n_lists_ + k) * size_ + bud.begin];
  }
  Sums* tally_of(const Bud& bud) { return &tallies_[bud.tally * table_.n_columns()]; }
  const std::uint8_t* ranks_of(Index feature) const {
    return static_cast<const std::uint8_t*>(table_.columns()[feature].ranks);
  }

  bool is_constant(const Bud& bud, Index k) {
    if (k < n_lists_) {
      const Entry* list = list_in(bud, k);
      return are_close(list[0].value, list[rows_of(bud.sums) - 1].value);
    }
    const auto rows = rows_in(bud);
    const std::uint8_t *ranks = ranks_of(columns_.numbers()[k]), first = ranks[rows.back()];
    return std::ranges::all_of(rows, [=](std::uint32_t row) { return ranks[row] == first; });
  }

  bool may_split(const Bud& bud) const {
    const Mass mass = mass_of(bud.sums);
    if (kHasClasses && (bud.sums[1] == 0 || bud.sums[1] == mass)) return false;
    return bud.depth < growth_.max_depth && rows_of(bud.sums) >= growth_.min_rows_to_split &&
           static_cast<double>(mass) >= 2 * least_weight_;
  }

  // Returns whether to look for a split.
  [[gnu::noinline]] bool add_node(Bud& bud) {
    const Index number = std::ssize(tree_.nodes);
    if (bud.parent >= 0) {
      (bud.is_left ? tree_.nodes[bud.parent].left : tree_.nodes[bud.parent].right) = number;
    }
    tree_.depth = std::max(tree_.depth, bud.depth);
    const Mass mass = mass_of(bud.sums);
    Node& node = tree_.nodes.emplace_back();
    node.n_rows = rows_of(bud.sums), node.weight = static_cast<double>(mass);
    if constexpr (kHasClasses) {
      node.impurity = gini_of(mass, bud.sums[1]);
      tree_.values.push_back(static_cast<double>(mass - bud.sums[1]) / node.weight);
      tree_.values.push_back(static_cast<double>(bud.sums[1]) / node.weight);
      return may_split(bud) && node.impurity > DBL_EPSILON;
    }
    // Measured from one of them, targets with an offset keep their digits.
    const double origin = targets_[rows_in(bud)[0]];
    double sum = 0, squares = 0;
    for (const std::uint32_t row : rows_in(bud)) {
      const double distance = targets_[row] - origin;
      const double weighted = distance * static_cast<double>(mass_of(of_row_[row]));
      sum += weighted, squares += weighted * distance;
    }
    const double mean = sum / node.weight;
    node.impurity = std::max(0.0, squares / node.weight - mean * mean);
    tree_.values.push_back(origin + mean);
    if (!may_split(bud) || node.impurity <= DBL_EPSILON) return false;
    // The weighted distances sum to at most the root of this, so the amounts fit in 62 bits.
    const int scale = 60 - (exponent_of(node.weight) + exponent_of(squares) + 1) / 2;
    if (scale > bud.scale + kMostLostBits) write_amounts(bud, origin, scale);
    return true;
  }

  void write_amounts(Bud& bud, double origin, int scale) {
    const double factor = std::ldexp(1.0, scale);
    Mass total = 0;
    for (const std::uint32_t row : rows_in(bud)) {
      Sums& own = of_row_[row];
      total += own[1] = static_cast<Mass>((targets_[row] - origin) * factor) * mass_of(own);
    }
    bud.sums[1] = total, bud.scale = scale, bud.is_tallied = false;
  }

  void tally_flags(Sums* tally, std::span<const std::uint32_t> rows, bool removes) {
    if (!columns_.has_flags()) return;
    for (const std::uint32_t row : rows) {
      const Sums own = removes ? -of_row_[row] : of_row_[row];
      for (const std::uint32_t feature : columns_.flags().of_row(row)) tally[feature] += own;
    }
  }

  Best find_cut(Bud& bud) {
    const Index count = rows_of(bud.sums);
    Sums* tally = tally_of(bud);
    if (!bud.is_tallied) {
      std::fill_n(tally, table_.n_columns(), Sums{});
      tally_flags(tally, rows_in(bud), false);
    }
    // A number that varies is entered as a flag of one row, so that one test serves all columns.
    for (Numbers rest = bud.live; rest; rest &= rest - 1) {
      const int k = std::countr_zero(rest);
      const bool is_dead = is_constant(bud, k);
      tally[columns_.numbers()[k]] = Sums{is_dead ? 0 : kOneRow, 0};
      bud.live ^= Numbers{is_dead} << k;
    }
    const auto varies = [=](Index feature) {
      return (rows_of(tally[feature]) > 0) & (rows_of(tally[feature]) < count);
    };
    bud.constants = draw_.draw(growth_.max_features, bud.constants, varies, turns_);
    Best best(bud.sums, growth_.min_leaf_rows, least_mass_, of_row_.data());
    for (const Index feature : turns_) {
      if (const Index k = columns_.place_of(feature); k < 0) {
        best.try_side(feature, tally[feature]);
      } else if (k < n_lists_) {
        best.try_list(feature, list_in(bud, k));
      } else {
        best.try_counted(feature, table_.columns()[feature], rows_in(bud), cells_);
      }
    }
    return best;
  }

  // Deals out the node's rows. Returns the threshold.
  double deal_rows(const Bud& bud, const Best& best, const Bud& left) {
    const Index count = rows_of(bud.sums), n_left = rows_of(left.sums);
    const std::uint32_t* rows = rows_in(bud).data();
    std::uint32_t* out = rows_in(left).data();
    std::uint8_t* is_right = is_right_.data();
    const Index k = columns_.place_of(best.feature);
    if (k >= 0 && k < n_lists_) {
      const Entry* list = list_in(bud, k);
      for (Index i = 0; i < count; ++i) is_right[out[i] = list[i].row] = i >= n_left;
      return threshold_between(list[n_left - 1].value, list[n_left].value);
    }
    const Rank below = k < 0 ? 0 : best.below, above = k < 0 ? 1 : best.above;
    deal<std::uint32_t>(rows, count, n_left, out, [=, ranks = ranks_of(best.feature)](auto row) {
      return is_right[row] = ranks[row] > below;
    });
    const Column& column = table_.columns()[best.feature];
    return threshold_between(column.value(below), column.value(above));
  }

  [[gnu::noinline]] void deal_lists(const Bud& bud, const Bud& left) {
    const auto side = [sides = is_right_.data()](const Entry& entry) { return sides[entry.row]; };
    for (Numbers rest = bud.live & first_bits(n_lists_); rest; rest &= rest - 1) {
      const int k = std::countr_zero(rest);
      deal<std::uint64_t>(list_in(bud, k), rows_of(bud.sums), rows_of(left.sums), list_in(left, k),
                          side);
    }
  }

  void divide(const Bud& bud, const Best& best) {
    const bool is_right_side =
        columns_.place_of(best.feature) < 0 && columns_.flags().marks_higher(best.feature);
    const Sums on_left = is_right_side ? bud.sums - best.side : best.side;
    const Index count = rows_of(bud.sums), n_left = rows_of(on_left);
    Bud left = bud;
    left.parent = std::ssize(tree_.nodes) - 1, ++left.depth, left.is_tallied = true;
    Bud right = left;
    left.sums = on_left, left.is_left = true;
    right.sums -= on_left, right.is_left = false, right.begin += n_left;

    Node& node = tree_.nodes.back();
    node.feature = best.feature, node.gaps_left = 2 * n_left > count;
    node.threshold = deal_rows(bud, best, left);
    if (may_split(left) || may_split(right)) deal_lists(bud, left);
    Bud &smaller = 2 * n_left < count ? left : right, &larger = 2 * n_left < count ? right : left;
    ++smaller.tally, smaller.is_tallied = false;
    if (may_split(larger)) tally_flags(tally_of(larger), rows_in(smaller), true);
    waiting_.push_back(right);
    waiting_.push_back(left);
  }

  const Table& table_;
  const SortedColumns& columns_;
  const Growth& growth_;
  const double* targets_;
  const Index size_, n_lists_;
  Sums all_ = {};
  double least_weight_ = 0;
  Mass least_mass_ = 0;
  ColumnDraw draw_;
  Buffer<Sums> of_row_;
  Buffer<std::uint8_t> is_right_;
  Buffer<std::uint32_t> rows_;
  Buffer<Entry> entries_;
  Buffer<Sums> tallies_;  // each has, by column, the sums of the rows with that flag
  Sums cells_[SortedColumns::kMostCounted] = {};
  std::vector<Bud> waiting_;
  std::vector<Index> turns_;
  Tree& tree_;
};

}  // namespace

bool is_for_sorted_grower(const Table& table, const Objective& objective, const Growth& growth) {
  const bool has_two_classes = objective.impurity == Impurity::gini && objective.width == 2;
  const bool has_one_number = objective.impurity == Impurity::squared_error && objective.width == 1;
  if (!(has_two_classes || has_one_number) || !objective.has_whole_weights) return false;
  if (growth.is_random || growth.max_leaves > 0 || growth.min_impurity_decrease > 0) return false;
  if (table.rows() > kMostRows) return false;
  const Kinds kinds = table.kinds();
  if (!kinds.not_finite.empty() || kinds.numbers.size() > 64) return false;
  const Index lists = std::ranges::count_if(
      kinds.numbers, [&](Index feature) { return !SortedColumns::is_counted(table, feature); });
  // Dividing three lists costs about what it does to search a column that is not sorted. And the
  // nodes of a shallow tree are so large that buckets find their cuts sooner than lists do.
  const Index tried = growth.max_features, columns = table.n_columns();
  const bool is_deep = 8 * std::exp2(growth.max_depth) >= static_cast<double>(table.rows());
  if (lists > 3 * tried + 2 || columns > 32 * tried || lists * table.rows() > kMostEntries) {
    return false;
  }
  if (!is_deep && (4 * lists > columns || growth.max_depth < kFewestLevels)) return false;
  const auto has_square = [](double target) { return std::abs(target) < 1e140; };
  return has_two_classes ||
         std::all_of(objective.targets, objective.targets + table.rows(), has_square);
}

void grow_from_sorted(Job& job, const Task& task, std::span<const Example> examples,
                      std::uint32_t start, Tree& tree) {
  if (task.objective.impurity == Impurity::gini) {
    return SortedGrower<true>(task, examples, start, tree).grow(job);
  }
  SortedGrower<false>(task, examples, start, tree).grow(job);
}

}  // namespace brisk::tree::scikit

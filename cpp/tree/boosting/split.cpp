#include "tree/boosting/split.hpp"

#include <utility>

namespace brisk::tree::boosting {
namespace {

// A category with fewer rows is small, and seldom placed on its own evidence. All means are
// shrunk as if each had so many more rows at zero.
constexpr Index kCategorySupport = 10;
// Categories must differ by so many standard deviations more than chance would make them. Gains
// are in dispersions, of which the best cut among some columns of numbers also gets many by chance:
// that much is allowed, so that categories compete fairly and up to seven are never discounted.
constexpr double kDeviationsOfChance = 3, kChanceOfNumbers = 18;

double excess_by_chance(double freedom) {
  return freedom + kDeviationsOfChance * std::sqrt(2 * freedom) - kChanceOfNumbers;
}

Index least_support(const ColumnCells& column) {
  return column.trusts_small_categories ? 1 : kCategorySupport;
}

bool is_allowed(const Sums& left, const Sums& right, const SplitRules& rules) {
  return std::min(left.count, right.count) >= rules.least_rows && !rules.is_settled(left) &&
         !rules.is_settled(right);
}

// The gain is taken from the difference of the sides' steps. As the sides' gains less the node's,
// it would be lost in rounding where one side is very light. Scores are gains, with the price,
// times `both_`.
template <bool IsConstrained>
class GainContest {
 public:
  GainContest(const SplitRules& rules, double wanted)
      : rules_(rules),
        gradient_(static_cast<double>(rules.total.gradient)),
        both_(rules.both()),
        slack_(0x1p13 * both_),  // a few last bits of a product with a gradient below 2^62
        price_(rules.price() * both_),
        // Bounds on the steps can lower the price.
        floor_(IsConstrained ? 0 : price_),
        best_(std::max(floor_, (floor_ + wanted * both_) * (1 - 1e-12))) {}

  // A cheaper form of the gain that allows for its own rounding. Most cuts get no further.
  bool may_win(std::int64_t gradient, std::int64_t hessian) const {
    const double h_left = hessian + rules_.l2;
    const double gap = std::abs(gradient * both_ - gradient_ * h_left) + slack_;
    return gap * gap > best_ * (h_left * (both_ - h_left - 0x1p-50 * both_));
  }

  // Whether this left side beats all before it.
  bool enter(const Sums& left, int trend) {
    const Sums right = rules_.total - left;
    const double h_left = left.hessian + rules_.l2, h_right = right.hessian + rules_.l2;
    const double of_left = left.gradient * h_right, of_right = right.gradient * h_left;
    const double above = (of_left - of_right) * (of_left - of_right);
    if (above <= best_ * (h_left * h_right) || !is_allowed(left, right, rules_)) return false;
    double score = above / (h_left * h_right);
    if constexpr (IsConstrained) score = constrained(score, left, right, trend);
    if (score <= best_ || !differ(of_left, of_right)) return false;
    best_ = score;
    left_ = left;
    return true;
  }

  Split winner() const {
    if (left_.count == 0) return {};
    return {(best_ - floor_) / both_, 0, 0, 0, {}, left_};
  }

 private:
  double constrained(double score, const Sums& left, const Sums& right, int trend) const {
    const double of_left = rules_.step(left), of_right = rules_.step(right);
    if (of_left == of_right || (of_right - of_left) * trend < 0) return 0;
    if (of_left == rules_.free_step(left) && of_right == rules_.free_step(right)) {
      return score - price_;
    }
    const auto fall = [&](const Sums& sums) {
      const double step = rules_.step(sums);
      return -step * (2.0 * sums.gradient + step * (sums.hessian + rules_.l2));
    };
    return std::min(score, (fall(left) + fall(right) - fall(rules_.total)) * both_);
  }

  SplitRules rules_;
  Sums left_;
  double gradient_, both_, slack_, price_, floor_, best_;
};

class EvenContest {
 public:
  explicit EvenContest(const SplitRules& rules) : rules_(rules) {}

  bool may_win(std::int64_t, std::int64_t) const { return true; }

  bool enter(const Sums& left, int) {
    const Sums right = rules_.total - left;
    const Index lesser = std::min(left.count, right.count);
    if (lesser <= best_ || !is_allowed(left, right, rules_) ||
        (rules_.has_unlike_rows &&
         differ(1.0 * left.gradient * right.hessian, 1.0 * right.gradient * left.hessian))) {
      return false;
    }
    best_ = lesser;
    left_ = left;
    return true;
  }

  Split winner() const { return {best_ > 0 ? kNeutralGain : 0, 0, 0, 0, {}, left_}; }

 private:
  SplitRules rules_;
  Sums left_;
  Index best_ = 0;
};

bool is_left_heavier(const Split& split, const Sums& total) {
  return 2 * split.left.count > total.count;
}

template <class Contest>
Split split_quantities(const ColumnCells& column, const SplitRules& rules, Contest contest) {
  const Cell* cells = column.cells;
  const Index gap_bin = column.column.gap_bin(), least_rows = rules.least_rows;
  const Scales scales = rules.scales;
  const bool has_gaps = cells[gap_bin][1] != 0;
  Index last_left = 0;
  bool gaps_left = false, isolates_gaps = false;
  // In a small node most bins are empty.
  Bin used[kMostBins];
  Index n_used = 0;
  for (Index bin = 0; bin < gap_bin; ++bin) {
    used[n_used] = static_cast<Bin>(bin);
    n_used += cells[bin][1] != 0;
  }
  for (int with_gaps = 0; with_gaps <= has_gaps; ++with_gaps) {
    std::int64_t gradient = with_gaps * cells[gap_bin][0], rest = with_gaps * cells[gap_bin][1];
    for (const Bin bin : std::span(used, n_used)) {
      gradient += cells[bin][0], rest += cells[bin][1];
      const Index hessian = rest >> scales.count_bits, count = rest & scales.count_mask();
      if (count < least_rows || !contest.may_win(gradient, hessian)) [[likely]]
        continue;
      // Gaps have no place in the order, so no trend holds between them and all values.
      const bool is_last = bin == used[n_used - 1];
      if (contest.enter({gradient, hessian, count}, is_last ? 0 : column.trend)) {
        last_left = bin, gaps_left = with_gaps, isolates_gaps = is_last;
      }
    }
  }
  Split split = contest.winner();
  if (split.gain == 0) return split;
  split.trend = isolates_gaps ? 0 : column.trend;
  split.last_left = isolates_gaps && column.trend != 0 ? gap_bin - 1 : last_left;
  split.goes_left.set() >>= kMostBins - 1 - split.last_left;
  split.goes_left[gap_bin] = has_gaps ? gaps_left : is_left_heavier(split, rules.total);
  return split;
}

// The best subset is a run from one end of the categories in the order of their means.
template <class Contest>
Split split_categories(const ColumnCells& column, const SplitRules& rules, Contest contest) {
  const Cell* cells = column.cells;
  const Index gap_bin = column.column.gap_bin();
  const Index support = least_support(column);
  const Sums& total = rules.total;
  struct Mean {
    double value;
    Index bin;
    auto operator<=>(const Mean&) const = default;
  };
  Mean order[kMostBins];
  const double prior = 1 + static_cast<double>(total.hessian) / total.count * kCategorySupport;
  Index count = 0;
  for (Index bin = 0; bin <= gap_bin; ++bin) {
    const Sums own = rules.scales.unpack(cells[bin]);
    if (own.count >= support) order[count++] = {own.gradient / (own.hessian + prior), bin};
  }
  std::sort(order, order + count);
  std::span<const Mean> best;
  for (const bool is_reversed : {false, true}) {
    Sums left;
    for (Index i = 0; i < count; ++i) {
      const Mean* next = order + (is_reversed ? count - 1 - i : i);
      left += rules.scales.unpack(cells[next->bin]);
      if (contest.enter(left, 0)) best = std::span(is_reversed ? next : order, i + 1);
    }
  }
  Split split = contest.winner();
  if (split.gain == 0) return split;
  for (const Mean& mean : best) split.goes_left.set(mean.bin);
  if (cells[gap_bin][1] != 0 ? split.goes_left[gap_bin] : is_left_heavier(split, total)) {
    for (Index bin = 0; bin <= gap_bin; ++bin) {
      if (cells[bin][1] == 0) split.goes_left.set(bin);
    }
  }
  return split;
}

template <class Contest>
Split search(const ColumnCells& column, const SplitRules& rules, const Contest& contest) {
  return column.column.is_categorical ? split_categories(column, rules, contest)
                                      : split_quantities(column, rules, contest);
}

double explained(const Sums& sums) { return 1.0 * sums.gradient * sums.gradient / sums.hessian; }

// Categories that are sorted by their noise gain in proportion to their number, and would beat
// columns that matter. This is the share of their differences in a node that is not such noise.
double credible_share(const ColumnCells& column, const SplitRules& rules) {
  if (rules.dispersion == 0 || !has_many_categories(column.column)) return 1;
  double between = -explained(rules.total), freedom = -1;
  Sums small;
  for (const Cell cell : std::span(column.cells, column.column.n_bins())) {
    const Sums own = rules.scales.unpack(cell);
    if (own.count < least_support(column)) {
      small += own;
    } else {
      between += explained(own), ++freedom;
    }
  }
  if (small.count > 0) between += explained(small), ++freedom;
  const double excess = excess_by_chance(freedom), n_rows = rules.total.count;
  if (excess <= 0) return 1;
  const double within =
      std::max(0.0, rules.dispersion * n_rows - between) / std::max(1.0, n_rows - 1 - freedom);
  return between > 0 ? 1 - excess * within / between : 0;
}

}  // namespace

bool has_many_categories(const BinnedColumn& column) {
  return column.is_categorical && excess_by_chance(column.n_bins() - 1.0) > 0;
}

// Fisher's ratio of the variances between and within them must be four deviations above chance.
bool small_categories_matter(const BinnedColumn& column, const Cell* terms, RowList rows,
                             const Scales& scales) {
  const Index n_rows = std::ssize(rows), n_bins = column.n_bins();
  if (n_rows > 4 * kCategorySupport * n_bins) return false;
  Sums cells[kMostBins], small;
  double squares[kMostBins] = {}, between = 0, within = 0, n_small = 0;
  for (const RowIndex row : rows) {
    const Sums own = scales.unpack(terms[row]);
    const Bin bin = column.bin_of(row);
    cells[bin] += own, squares[bin] += explained(own);
  }
  for (Index bin = 0; bin < n_bins; ++bin) {
    if (cells[bin].count == 0 || cells[bin].count >= kCategorySupport) continue;
    small += cells[bin], ++n_small;
    between += explained(cells[bin]), within += squares[bin] - explained(cells[bin]);
  }
  if (4 * small.count < n_rows || n_small < 2 || small.count < 2 * n_small) return false;
  const double of_between = n_small - 1, of_within = small.count - n_small;
  const double bar = 1 + 4 * std::sqrt(2 / of_between + 2 / of_within);
  return (between - explained(small)) / of_between > bar * within / of_within;
}

Split best_split(const ColumnCells& column, const SplitRules& rules, double wanted) {
  const double share = credible_share(column, rules);
  if (share <= 0) return {};
  Split split = column.trend != 0 || rules.has_bounds()
                    ? search(column, rules, GainContest<true>(rules, wanted / share))
                    : search(column, rules, GainContest<false>(rules, wanted / share));
  split.gain *= share;
  return split;
}

Split neutral_split(const ColumnCells& column, const SplitRules& rules) {
  return search(column, rules, EvenContest(rules));
}

}  // namespace brisk::tree::boosting

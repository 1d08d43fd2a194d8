#include "tree/boosting/split.hpp"

#include <utility>

namespace brisk::tree::boosting {
namespace {

// A category with fewer rows is small, and seldom placed on its own evidence. All means are
// shrunk as if each had so many more rows at zero.
constexpr Index kCategorySupport = 10;

bool is_allowed(const Sums& left, const Sums& right, const SplitRules& rules) {
  return std::min(left.count, right.count) >= rules.least_rows && !rules.is_settled(left) &&
         !rules.is_settled(right);
}

// The gain is taken from the difference of the sides' steps. As the sides' gains less the node's,
// it would be lost in rounding where one side is very light.
class GainContest {
 public:
  GainContest(const Sums& total, const SplitRules& rules) : total_(total), rules_(rules) {
    gradient_ = static_cast<double>(total.gradient);
    both_ = total.hessian + 2 * rules.l2;
    slack_ = 0x1p13 * both_;  // a few last bits of a product with a gradient below 2^62
    price_ = gradient_ * gradient_ * rules.l2 / (total.hessian + rules.l2);
    best_ = price_ + rules.gain_to_beat * both_;
  }

  // A cheaper form of the gain that allows for its own rounding. Most cuts get no further.
  bool may_win(std::int64_t gradient, std::int64_t hessian) const {
    const double h_left = hessian + rules_.l2;
    const double gap = std::abs(gradient * both_ - gradient_ * h_left) + slack_;
    return gap * gap > best_ * (h_left * (both_ - h_left));
  }

  // Whether this left side beats all before it.
  bool enter(const Sums& left) {
    const Sums right = total_ - left;
    const double h_left = left.hessian + rules_.l2, h_right = right.hessian + rules_.l2;
    const double of_left = left.gradient * h_right, of_right = right.gradient * h_left;
    const double above = (of_left - of_right) * (of_left - of_right);
    if (above <= best_ * (h_left * h_right) || !is_allowed(left, right, rules_)) return false;
    const double score = above / (h_left * h_right);
    if (score <= best_ || !differ(of_left, of_right)) return false;
    best_ = score;
    left_ = left;
    return true;
  }

  Split winner() const {
    if (left_.count == 0) return {};
    return {(best_ - price_) / both_, 0, 0, {}, left_};
  }

 private:
  Sums total_, left_;
  SplitRules rules_;
  double gradient_, both_, slack_;  // `both_` is the sum of the sides' penalised hessians
  double price_;                    // of the second leaf's penalty
  double best_;
};

class EvenContest {
 public:
  EvenContest(const Sums& total, const SplitRules& rules) : total_(total), rules_(rules) {}

  bool may_win(std::int64_t, std::int64_t) const { return true; }

  bool enter(const Sums& left) {
    const Sums right = total_ - left;
    const Index lesser = std::min(left.count, right.count);
    if (lesser <= best_ || !is_allowed(left, right, rules_) ||
        differ(1.0 * left.gradient * right.hessian, 1.0 * right.gradient * left.hessian)) {
      return false;
    }
    best_ = lesser;
    left_ = left;
    return true;
  }

  Split winner() const { return {best_ > 0 ? kNeutralGain : 0, 0, 0, {}, left_}; }

 private:
  Sums total_, left_;
  SplitRules rules_;
  Index best_ = 0;
};

bool is_left_heavier(const Split& split, const Sums& total) {
  return 2 * split.left.count > total.count;
}

template <class Contest>
Split split_quantities(Index gap_bin, const Sums* cells, const Sums& total, Index least_rows,
                       Contest contest) {
  const bool has_gaps = cells[gap_bin].count > 0;
  Index last_left = 0;
  bool gaps_left = false;
  // In a small node most bins are empty.
  Bin used[kMostBins];
  Index n_used = 0;
  for (Index bin = 0; bin < gap_bin; ++bin) {
    used[n_used] = static_cast<Bin>(bin);
    n_used += cells[bin].count > 0;
  }
  for (int with_gaps = 0; with_gaps <= has_gaps; ++with_gaps) {
    auto [gradient, hessian, count] = with_gaps ? cells[gap_bin] : Sums{};
    for (const Bin bin : std::span(used, n_used)) {
      gradient += cells[bin].gradient, hessian += cells[bin].hessian, count += cells[bin].count;
      if (count < least_rows || !contest.may_win(gradient, hessian)) [[likely]]
        continue;
      if (contest.enter({gradient, hessian, count})) last_left = bin, gaps_left = with_gaps;
    }
  }
  Split split = contest.winner();
  split.last_left = last_left;
  split.goes_left.set() >>= kMostBins - 1 - last_left;
  split.goes_left[gap_bin] = has_gaps ? gaps_left : is_left_heavier(split, total);
  return split;
}

// The best subset is a run from one end of the categories in the order of their means.
template <class Contest>
Split split_categories(Index gap_bin, const Sums* cells, const Sums& total, Index support,
                       Contest contest) {
  std::pair<double, Index> order[kMostBins];
  const double prior = 1 + static_cast<double>(total.hessian) / total.count * kCategorySupport;
  Index count = 0;
  for (Index bin = 0; bin <= gap_bin; ++bin) {
    if (cells[bin].count < support) continue;
    order[count++] = {cells[bin].gradient / (cells[bin].hessian + prior), bin};
  }
  std::sort(order, order + count);
  std::bitset<kMostBins> best;
  for (const bool is_reversed : {false, true}) {
    std::bitset<kMostBins> chosen;
    Sums left;
    for (Index i = 0; i < count; ++i) {
      const Index bin = order[is_reversed ? count - 1 - i : i].second;
      chosen.set(bin);
      if (contest.enter(left += cells[bin])) best = chosen;
    }
  }
  Split split = contest.winner();
  const bool gaps_left = cells[gap_bin].count > 0 ? best[gap_bin] : is_left_heavier(split, total);
  for (Index bin = 0; bin <= gap_bin; ++bin) {
    split.goes_left[bin] = cells[bin].count > 0 ? best[bin] : gaps_left;
  }
  return split;
}

template <class Contest>
Split search(const BinnedColumn& column, const Sums* cells, const Sums& total,
             const SplitRules& rules) {
  const Contest contest(total, rules);
  if (!column.is_categorical) {
    return split_quantities(column.gap_bin(), cells, total, rules.least_rows, contest);
  }
  const Index support = rules.trusts_small_categories ? 1 : kCategorySupport;
  return split_categories(column.gap_bin(), cells, total, support, contest);
}

double explained(const Sums& sums) { return 1.0 * sums.gradient * sums.gradient / sums.hessian; }

}  // namespace

// Fisher's ratio of the variances between and within them must be four deviations above chance.
bool small_categories_matter(const Bins& bins, Index column, const Gradients& gradients) {
  const Index n_rows = bins.n_rows(), n_bins = bins[column].n_bins();
  if (!bins[column].is_categorical || n_rows > 4 * kCategorySupport * n_bins) return false;
  Sums cells[kMostBins], small;
  double squares[kMostBins] = {}, between = 0, within = 0, n_small = 0;
  for (Index row = 0; row < n_rows; ++row) {
    const Sums own = gradients.of(static_cast<RowIndex>(row));
    cells[bins.column(column)[row]] += own;
    squares[bins.column(column)[row]] += explained(own);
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

Split best_split(const BinnedColumn& column, const Sums* cells, const Sums& total,
                 const SplitRules& rules) {
  return search<GainContest>(column, cells, total, rules);
}

Split neutral_split(const BinnedColumn& column, const Sums* cells, const Sums& total,
                    const SplitRules& rules) {
  return search<EvenContest>(column, cells, total, rules);
}

}  // namespace brisk::tree::boosting

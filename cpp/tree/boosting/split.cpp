#include "tree/boosting/split.hpp"

#include <utility>

namespace brisk::tree::boosting {
namespace {

// A category with fewer rows is not placed on its own evidence, and the means of the others are
// shrunk as if each had so many more rows at zero.
constexpr Index kCategorySupport = 10;

class Contest {
 public:
  Contest(const Sums& total, const SplitRules& rules) : total_(total), rules_(rules) {
    const auto gradient = static_cast<double>(total.gradient);
    unsplit_ = gradient * gradient / (total.hessian + rules.l2);
    // What rounding alone can gain is no reason to split.
    best_ = unsplit_ * (1 + 1e-12);
  }

  // Whether this left side beats all before it.
  bool enter(const Sums& left) {
    const Sums right = total_ - left;
    const double g_left = left.gradient, h_left = left.hessian + rules_.l2;
    const double g_right = right.gradient, h_right = right.hessian + rules_.l2;
    const double above = g_left * g_left * h_right + g_right * g_right * h_left;
    if (above <= best_ * (h_left * h_right)) [[likely]]
      return false;
    if (std::min(left.count, right.count) < rules_.least_rows ||
        std::min(left.hessian, right.hessian) < rules_.least_hessian) {
      return false;
    }
    // The same rows again, after an empty bin, must not win by rounding.
    const double score = above / (h_left * h_right);
    if (score <= best_) return false;
    best_ = score;
    left_ = left;
    return true;
  }

  Split winner() const { return {left_.count > 0 ? best_ - unsplit_ : 0, 0, 0, {}, left_}; }

 private:
  Sums total_, left_;
  SplitRules rules_;
  double unsplit_, best_;
};

bool is_left_heavier(const Split& split, const Sums& total) {
  return 2 * split.left.count > total.count;
}

Split split_quantities(Index gap_bin, const Sums* cells, const Sums& total, Contest contest) {
  const bool has_gaps = cells[gap_bin].count > 0;
  Index last_left = 0;
  bool gaps_left = false;
  for (int with_gaps = 0; with_gaps <= has_gaps; ++with_gaps) {
    Sums left = with_gaps ? cells[gap_bin] : Sums{};
    for (Index bin = 0; bin < gap_bin; ++bin) {
      if (contest.enter(left += cells[bin])) last_left = bin, gaps_left = with_gaps;
    }
  }
  Split split = contest.winner();
  split.last_left = last_left;
  split.goes_left.set() >>= kMostBins - 1 - last_left;
  split.goes_left[gap_bin] = has_gaps ? gaps_left : is_left_heavier(split, total);
  return split;
}

// The best subset is a run from one end of the categories in the order of their means.
Split split_categories(Index gap_bin, const Sums* cells, const Sums& total, Contest contest) {
  std::pair<double, Index> order[kMostBins];
  const double prior = 1 + static_cast<double>(total.hessian) / total.count * kCategorySupport;
  Index count = 0;
  for (Index bin = 0; bin <= gap_bin; ++bin) {
    if (cells[bin].count < kCategorySupport) continue;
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

}  // namespace

Split best_split(const BinnedColumn& column, const Sums* cells, const Sums& total,
                 const SplitRules& rules) {
  const auto search = column.is_categorical ? split_categories : split_quantities;
  return search(column.gap_bin(), cells, total, Contest(total, rules));
}

}  // namespace brisk::tree::boosting

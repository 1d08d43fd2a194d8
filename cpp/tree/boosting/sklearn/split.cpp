#include "tree/boosting/sklearn/split.hpp"

#include <cmath>

namespace brisk::tree::boosting::sklearn {
namespace {

// A category with less weight than so many mean rows is not placed. It also shrinks all means.
constexpr double kCategorySupport = 10;

// Cells in the order in which they join one side, and the number of rows in none of them.
struct Run {
  const Cell* cells;
  const std::uint32_t* counts;  // null if the hessians count the rows
  Index step, length, n_outside;
};

// The number of cells that bring `rows` up to `wanted`, or all of them.
Index cells_to_reach(const std::uint32_t* counts, Index step, Index length, Index rows,
                     Index wanted) {
  Index i = 0;
  for (; i + 8 <= length; i += 8) {
    const std::uint32_t* eight = counts + (step > 0 ? i : -i - 7);
    std::uint32_t sum = 0;
    for (int k = 0; k < 8; ++k) sum += eight[k];
    if (rows + sum >= wanted) break;
    rows += sum;
  }
  for (; i < length && rows < wanted; ++i) rows += counts[i * step];
  return i;
}

simd::Cut best_cut(const Run& run, Index n_cuts, const SplitRules& rules, double wanted) {
  if (n_cuts <= 0) return {};
  Index begin = 0, end = n_cuts;
  if (const auto [cells, counts, step, length, n_outside] = run; counts) {
    const Index least = rules.least_rows;
    // If all cells together are too few, there is no cut, not even after the last.
    if (rules.count - n_outside < least) return {};
    begin = cells_to_reach(counts, step, length, 0, least) - 1;
    const std::uint32_t* last = counts + (length - 1) * step;
    end = std::min(end, length - cells_to_reach(last, -step, length, n_outside, least));
  }
  return simd::kernels().bins.best_cut(reinterpret_cast<const double*>(run.cells), run.step, begin,
                                       end, rules, wanted);
}

Split split_at(const simd::Cut& cut, Index column, const SplitRules& rules) {
  const Cell near{cut.gradient, cut.hessian};
  return {cut.gain, column, 0, near, Cell{rules.gradient, rules.hessian} - near, {}};
}

// Gaps stay on the far side: the right one, and then the left.
Split split_quantities(const TrainingRows& rows, Index j, const Histogram& histogram,
                       const SplitRules& rules, double wanted) {
  const Index n_bins = rows[j].n_bins(), n_gaps = rows.count(histogram, rows.gap_bin());
  const auto cut_from = [&](Index first, Index step, Index n_cuts) {
    const std::uint32_t* counts = rows.has_unit_hessians() ? nullptr : histogram.counts + first;
    return best_cut({histogram.cells + first, counts, step, n_bins, n_gaps}, n_cuts, rules, wanted);
  };
  const simd::Cut rightwards = cut_from(0, 1, n_bins - 1 + rows.has_gaps(j));
  const simd::Cut leftwards = rows.has_gaps(j) ? cut_from(n_bins - 1, -1, n_bins - 1) : simd::Cut{};
  const bool gaps_left = leftwards.gain > rightwards.gain;
  if (!gaps_left && rightwards.gain == 0) return {};
  Split split = split_at(gaps_left ? leftwards : rightwards, j, rules);
  if (gaps_left) std::swap(split.left, split.right);
  split.last_left_bin = gaps_left ? n_bins - 2 - leftwards.last : rightwards.last;
  split.goes_left.set() >>= kMostBins - 1 - split.last_left_bin;
  split.goes_left[rows.gap_bin()] = gaps_left;
  return split;
}

// Up to half of the categories go left, from either end of the order of their means.
Split split_categories(const TrainingRows& rows, Index j, const Histogram& histogram,
                       const SplitRules& rules, double wanted) {
  std::array<double, kMostBins> means;
  std::array<Bin, kMostBins> order;
  Index n_placed = 0;
  const double rows_per_hessian = rules.count / rules.hessian;
  const auto consider = [&](Index bin) {
    const Cell cell = histogram.cells[bin];
    means[bin] = cell[0] / (cell[1] + kCategorySupport);
    order[n_placed] = static_cast<Bin>(bin);
    n_placed += cell[1] * rows_per_hessian >= kCategorySupport && !std::isnan(means[bin]);
  };
  for (Index bin = 0; bin < rows[j].n_bins(); ++bin) consider(bin);
  if (rows.has_gaps(j)) consider(rows.gap_bin());
  if (n_placed < 2) return {};
  std::sort(&order[0], &order[0] + n_placed,
            [&](Bin a, Bin b) { return means[a] == means[b] ? a > b : means[a] < means[b]; });

  Split best;
  for (const bool is_reversed : {false, true}) {
    if (is_reversed) std::reverse(&order[0], &order[0] + n_placed);
    const Index length = (n_placed + 1) / 2 - is_reversed;
    Cell cells[kMostBins / 2];
    std::uint32_t counts[kMostBins / 2];
    Run run{cells, rows.has_unit_hessians() ? nullptr : counts, 1, length, rules.count};
    for (Index i = 0; i < length; ++i) {
      cells[i] = histogram.cells[order[i]];
      run.n_outside -= counts[i] = rows.count(histogram, order[i]);
    }
    const simd::Cut cut = best_cut(run, length, rules, wanted);
    if (cut.gain <= std::max(0.0, best.gain)) continue;
    best = split_at(cut, j, rules);
    for (Index i = 0; i <= cut.last; ++i) best.goes_left.set(order[i]);
  }
  return best;
}

}  // namespace

Split best_split(const TrainingRows& rows, Index column, const Histogram& histogram,
                 const SplitRules& rules, double wanted) {
  const auto search = rows[column].is_categorical ? split_categories : split_quantities;
  return search(rows, column, histogram, rules, wanted);
}

}  // namespace brisk::tree::boosting::sklearn

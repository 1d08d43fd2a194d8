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
  const Cell far = Cell{rules.gradient, rules.hessian} - near;
  return {cut.gain, column, rules.ranks[column], 0, 0, near, far, {}};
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
  if (gaps_left) {
    // The right side is always what the left leaves, which may round otherwise than its own sum.
    split.left = split.right;
    split.right = Cell{rules.gradient, rules.hessian} - split.left;
  }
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

Split split_flags(const TrainingRows& rows, Share share, const Histograms& histograms,
                  const SplitRules& rules) {
  using simd::kGroupFlags;
  const Cell lowest = Cell{} + rules.lowest, highest = Cell{} + rules.highest;
  const Index end = std::min<Index>(share.end_group * kGroupFlags, std::ssize(rows.flags()));
  Split best;
  for (Index place = share.first_group * kGroupFlags; place < end; ++place) {
    const simd::FlagSums& sums = histograms.of_flags[place / kGroupFlags];
    const Index i = place % kGroupFlags, j = rows.flags()[place];
    // These pairs are of the left side and the right one.
    const Cell g{sums.gradients[i], rules.gradient - sums.gradients[i]};
    const Cell h{sums.hessians[i], rules.hessian - sums.hessians[i]};
    Cell value = -g / (h + rules.l2 + 1e-15);
    value = value < lowest ? lowest : value, value = value > highest ? highest : value;
    const double gain = rules.loss - g[0] * value[0] - g[1] * value[1];
    const auto n_left = static_cast<Index>(sums.counts[i]);
    const bool is_large = std::min(n_left, rules.count - n_left) >= rules.least_rows;
    if (!(is_large & (gain >= best.gain))) continue;
    if (gain <= 0 || std::min(h[0], h[1]) < rules.least_hessian) continue;
    if (rules.ranks[j] == kBarred || (value[0] - value[1]) * rules.trends[j] > 0) continue;
    if (!best.is_beaten_by(gain, rules.ranks[j])) continue;
    best = split_at({gain, 0, g[0], h[0]}, j, rules);
    best.n_left = n_left, best.goes_left.set(0);
  }
  return best;
}

Index count_left(const TrainingRows& rows, const Split& split, const Histogram& histogram) {
  Index n_left = split.goes_left[rows.gap_bin()] * rows.count(histogram, rows.gap_bin());
  for (Index bin = 0, n_bins = rows[split.column].n_bins(); bin < n_bins; ++bin) {
    n_left += split.goes_left[bin] * rows.count(histogram, bin);
  }
  return n_left;
}

}  // namespace

Split best_split(const TrainingRows& rows, Share share, const Histograms& histograms,
                 SplitRules rules) {
  Split best = split_flags(rows, share, histograms, rules);
  const Histogram* chosen = nullptr;
  for (Index place = share.begin; place < share.end; ++place) {
    const Index j = rows.tallied()[place];
    if (rules.ranks[j] == kBarred) continue;
    rules.trend = rules.trends[j];
    const Histogram& histogram = histograms.of_columns[place];
    const auto search = rows[j].is_categorical ? split_categories : split_quantities;
    const Split split = search(rows, j, histogram, rules, std::max(0.0, best.gain));
    if (split.gain > 0 && best.is_beaten_by(split.gain, split.rank)) {
      best = split, chosen = &histogram;
    }
  }
  if (chosen) best.n_left = count_left(rows, best, *chosen);
  return best;
}

}  // namespace brisk::tree::boosting::sklearn

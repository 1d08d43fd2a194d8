#include "tree/boosting/bins.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tree/columns.hpp"

namespace brisk::tree::boosting {
namespace {

// The weight of each distinct value. However light a row is, it counts for a quarter of the mean,
// or light rows would all share a bin.
std::vector<double> masses_of(const Column& column, Index n_rows, const double* weights) {
  const bool are_all_alike = !weights && column.n_values == n_rows;
  const double least = weights ? std::accumulate(weights, weights + n_rows, 0.0) / n_rows / 4 : 1;
  std::vector<double> masses(column.n_values + 1, are_all_alike);
  column.visit([&](const auto* ranks) {
    for (Index i = 0; !are_all_alike && i < n_rows; ++i)
      masses[ranks[i]] += weights ? std::max(weights[i], least) : 1;
  });
  masses.pop_back();
  return masses;
}

// A heavy value uses one bin and cuts short the one before it. Counted in full, it would also
// widen all the bins before it. Returns the total that is left.
double cap_heavy_values(std::vector<double>& masses, Index bins) {
  const double total = std::accumulate(masses.begin(), masses.end(), 0.0);
  double fair = total / bins;
  if (std::ranges::all_of(masses, [&](double mass) { return mass < fair; })) return total;
  for (Index known = 0;;) {
    Index n_heavy = 0;
    double light = 0;
    for (const double mass : masses) {
      n_heavy += mass >= fair;
      light += mass < fair ? mass : 0;
    }
    if (n_heavy <= known || n_heavy >= bins) break;
    fair = light / (bins - n_heavy);
    known = n_heavy;
  }
  for (double& mass : masses) mass = std::min(mass, 1.5 * fair);
  return std::accumulate(masses.begin(), masses.end(), 0.0);
}

// The rank after the last of each bin. A value that outweighs a fair bin gets one to itself, and
// the remaining bins share out the rest.
std::vector<Rank> bin_ends(const Column& column, Index n_rows, const double* weights, Index bins) {
  std::vector<Rank> ends;
  if (column.n_values <= bins) {
    ends.resize(column.n_values);
    std::iota(ends.begin(), ends.end(), 1);
    return ends;
  }
  std::vector<double> masses = masses_of(column, n_rows, weights);
  double rest = cap_heavy_values(masses, bins), mass = 0;
  double fair = rest / bins;
  for (Rank rank = 1; rank < column.n_values && bins > 1; ++rank) {
    mass += masses[rank - 1];
    if (mass + masses[rank] / 2 < fair && masses[rank] < fair && column.n_values - rank >= bins) {
      continue;
    }
    ends.push_back(rank);
    rest -= std::exchange(mass, 0);
    fair = rest / --bins;
  }
  ends.push_back(column.n_values);
  return ends;
}

}  // namespace

Bins::Bins(Job& job, RealMatrix X, const bool* is_categorical, const double* weights,
           Index most_bins)
    : n_rows_(X.rows), columns_(X.cols), by_column_(X.rows * X.cols) {
  require(most_bins >= 2 && most_bins < kMostBins, "the number of bins is out of range");
  rank_columns(job, X, [&](Index j, RankedColumn& ranked) {
    const Column& view = ranked.view;
    BinnedColumn& column = columns_[j];
    column.is_categorical = is_categorical[j];
    require(!column.is_categorical || view.n_values <= most_bins, "too many categories");
    std::vector<Bin> bin_of_rank;
    bin_of_rank.reserve(view.n_values + 1);
    for (const Rank end : bin_ends(view, n_rows_, weights, most_bins)) {
      bin_of_rank.resize(end, static_cast<Bin>(column.limits.size()));
      const double last = view.value(end - 1);
      column.limits.push_back(column.is_categorical  ? last
                              : end == view.n_values ? HUGE_VAL
                                                     : threshold_between(last, view.value(end)));
    }
    bin_of_rank.push_back(static_cast<Bin>(column.gap_bin()));
    view.visit([&](const auto* ranks) {
      std::transform(ranks, ranks + n_rows_, &by_column_[j * n_rows_],
                     [table = bin_of_rank.data()](Rank rank) { return table[rank]; });
    });
  });
  Index cells = 0;
  for (BinnedColumn& column : columns_) {
    column.first_cell = std::exchange(cells, cells + column.n_bins());
  }
  fill_stripes(job);
}

void Bins::fill_stripes(Job& job) {
  by_row_ = Buffer<std::uint64_t>(ceil_div(n_cols(), 8) * n_rows_);
  job.for_ranges(n_rows_, 512, n_cols(), [&](Index begin, Index end, int) {
    for (Index s = 0; s < n_stripes(); ++s) {
      const Index width = 8 * stripe_words(s);
      Bin* rows = reinterpret_cast<Bin*>(const_cast<std::uint64_t*>(stripe(s)));
      std::fill(rows + begin * width, rows + end * width, 0);
      for (Index j = 0; j < stripe_cols(s); ++j) {
        const Bin* bins = column(s * kStripeCols + j);
        for (Index i = begin; i < end; ++i) rows[i * width + j] = bins[i];
      }
    }
  });
}

}  // namespace brisk::tree::boosting

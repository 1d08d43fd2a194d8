#include "tree/boosting/bins.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tree/columns.hpp"

namespace brisk::tree::boosting {
namespace {

// Listing a row takes five bytes and then four more in a stripe, against two for every row.
constexpr Index kRowsPerListedRow = 8;

// What each row counts for. However light it is, that is a quarter of the mean, or light rows would
// all share a bin. Masses are whole numbers, so that their sums are the same in any order.
class RowMasses {
 public:
  RowMasses(const double* weights, Index n_rows) : n_rows_(n_rows), total_(weights ? 0 : n_rows) {
    const double mean = weights ? std::accumulate(weights, weights + n_rows, 0.0) / n_rows : 1;
    require(mean > 0 && std::isfinite(mean), "the weights must be positive and finite");
    for (Index i = 0; weights && i < n_rows; ++i) {
      total_ += masses_.emplace_back(std::rint(std::max(weights[i] / mean, 0.25) * 0x1p20));
    }
  }

  // By rank, with gaps last.
  std::vector<double> of_values(const Column& column) const {
    const bool are_all_alike = masses_.empty() && column.n_values == n_rows_;
    std::vector<double> masses(column.n_values + 1, are_all_alike);
    column.visit([&](const auto* ranks) {
      for (Index i = 0; !are_all_alike && i < n_rows_; ++i) masses[ranks[i]] += of(i);
    });
    return masses;
  }

  std::vector<double> of_values(const SparseRanks& table, Index j) const {
    std::vector<double> masses(table.column(j).n_values + 1);
    masses[table.zero_rank(j)] = total_;
    const Rank* rank = table.ranks(j);
    for (const Index row : table.rows(j)) {
      masses[*rank++] += of(row);
      masses[table.zero_rank(j)] -= of(row);
    }
    return masses;
  }

 private:
  double of(Index row) const { return masses_.empty() ? 1 : masses_[row]; }

  Index n_rows_;
  double total_;
  std::vector<double> masses_;
};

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
template <class Masses>
std::vector<Rank> bin_ends(const Column& column, Masses find_masses, Index bins) {
  std::vector<Rank> ends;
  if (column.n_values <= bins) {
    ends.resize(column.n_values);
    std::iota(ends.begin(), ends.end(), 1);
    return ends;
  }
  std::vector<double> masses = find_masses();
  masses.pop_back();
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

// Sets the column's limits, and returns the bin of each rank.
std::vector<Bin> cut(const Column& view, const std::vector<Rank>& ends, BinnedColumn& column) {
  require(!column.is_categorical || ends.size() == view.n_values, "too many categories");
  std::vector<Bin> bin_of_rank;
  bin_of_rank.reserve(view.n_values + 1);
  column.limits.reserve(ends.size());
  for (const Rank end : ends) {
    bin_of_rank.resize(end, static_cast<Bin>(column.limits.size()));
    const double last = view.value(end - 1);
    column.limits.push_back(column.is_categorical  ? last
                            : end == view.n_values ? HUGE_VAL
                                                   : threshold_between(last, view.value(end)));
  }
  bin_of_rank.push_back(static_cast<Bin>(column.gap_bin()));
  return bin_of_rank;
}

// Of a column that has a bin for every row.
void list_if_uncommon(BinnedColumn& column) {
  const Index n_rows = std::ssize(column.bins);
  RowIndex counts[kMostBins] = {};
  for (const Bin bin : column.bins) ++counts[bin];
  column.common_bin = static_cast<Bin>(std::ranges::max_element(counts) - counts);
  column.n_uncommon = n_rows - counts[column.common_bin];
  column.is_listed = column.n_uncommon * kRowsPerListedRow <= n_rows;
  if (!column.is_listed) return;
  const std::vector<Bin> all = std::exchange(column.bins, {});
  for (Index row = 0; row < n_rows; ++row) {
    if (all[row] == column.common_bin) continue;
    column.listed_rows.push_back(static_cast<RowIndex>(row));
    column.bins.push_back(all[row]);
  }
}

void place_entries(const SparseRanks& table, Index j, const std::vector<Bin>& bin_of_rank,
                   BinnedColumn& column) {
  const Bin zero_bin = bin_of_rank[table.zero_rank(j)];
  const Rank* rank = table.ranks(j);
  if (std::ssize(table.rows(j)) * kRowsPerListedRow > table.n_rows()) {
    column.bins.assign(table.n_rows(), zero_bin);
    for (const Index row : table.rows(j)) column.bins[row] = bin_of_rank[*rank++];
    return list_if_uncommon(column);
  }
  for (const RowIndex row : table.rows(j)) {
    const Bin bin = bin_of_rank[*rank++];
    if (bin != zero_bin) column.listed_rows.push_back(row), column.bins.push_back(bin);
  }
  column.is_listed = true, column.common_bin = zero_bin;
  column.n_uncommon = std::ssize(column.bins);
}

}  // namespace

Bins::Bins(Job& job, const Rows& X, const bool* is_categorical, const double* weights,
           Index most_bins)
    : n_rows_(X.rows), columns_(X.cols) {
  require(most_bins >= 2 && most_bins < kMostBins, "the number of bins is out of range");
  for (Index j = 0; j < X.cols; ++j) columns_[j].is_categorical = is_categorical[j];
  const RowMasses masses(weights, n_rows_);
  if (X.is_sparse()) {
    const SparseRanks table(job, X.sparse());
    const double cycles = 300 + 20.0 * X.entries() / X.cols;
    job.for_ranges(X.cols, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      for (Index j = begin; j < end; ++j) {
        const Column view = table.column(j);
        const auto ends = bin_ends(view, [&] { return masses.of_values(table, j); }, most_bins);
        place_entries(table, j, cut(view, ends, columns_[j]), columns_[j]);
      }
    });
    return;
  }
  rank_columns(job, X, [&](Index j, RankedColumn& ranked) {
    const Column& view = ranked.view;
    BinnedColumn& column = columns_[j];
    const auto ends = bin_ends(view, [&] { return masses.of_values(view); }, most_bins);
    const std::vector<Bin> bin_of_rank = cut(view, ends, column);
    column.bins.resize(n_rows_);
    view.visit([&](const auto* ranks) {
      std::transform(ranks, ranks + n_rows_, column.bins.data(),
                     [table = bin_of_rank.data()](Rank rank) { return table[rank]; });
    });
    list_if_uncommon(column);
  });
}

}  // namespace brisk::tree::boosting

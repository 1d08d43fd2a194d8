#include "distance/sparse/tiles.hpp"

#include <array>
#include <numeric>

namespace brisk::distance {
namespace {

using simd::kSweepPadding;

// Column times kTileRows plus row, and value.
using Keyed = std::pair<Index, double>;

// A byte at a time, which is several times faster than comparing.
void sort_by_column(std::vector<Keyed>& entries, Index n_columns) {
  std::vector<Keyed> sorted(entries.size());
  for (int shift = 0; (n_columns - 1) >> shift > 0; shift += 8) {
    const auto byte_of = [=](const Keyed& entry) {
      return (entry.first / kTileRows >> shift) & 255;
    };
    std::array<Index, 257> starts = {};
    for (const Keyed& entry : entries) ++starts[byte_of(entry) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const Keyed& entry : entries) sorted[starts[byte_of(entry)]++] = entry;
    entries.swap(sorted);
  }
}

double largest_value(const SparseMatrix& rows) {
  return simd::kernels().largest_magnitude(float64_rows(rows).row(0).values, true, rows.entries());
}

}  // namespace

SparseTiles::SparseTiles(const SparseMatrix& rows, const Measure& measure)
    : rows_(float64_rows(rows)), measure_(measure), tiles_(ceil_div(rows.rows, kTileRows)) {
  require(rows.cols <= std::numeric_limits<std::int32_t>::max(),
          "a sparse matrix must have fewer than 2**31 columns");
}

void SparseTiles::make(Index tile) const {
  std::vector<Keyed> sorted;
  sorted.reserve(rows_.starts[end(tile)] - rows_.starts[begin(tile)]);
  for (Index row = begin(tile); row < end(tile); ++row) {
    for (Index at = rows_.starts[row]; at < rows_.starts[row + 1]; ++at) {
      sorted.emplace_back(rows_.columns[at] * kTileRows + row % kTileRows, rows_.values[at]);
    }
  }
  sort_by_column(sorted, rows_.cols);
  Tile& made = tiles_[tile];
  made.entries.reserve(sorted.size() + kSweepPadding);
  made.values.reserve(sorted.size());
  for (const auto& entry : sorted) {
    const double term = measure_.with_norm(
        [&]<class Norm>(Norm) { return kernel_term<Norm>(entry.second, measure_.metric().p); });
    made.entries.push_back({static_cast<std::int32_t>(entry.first / kTileRows),
                            static_cast<std::int32_t>(entry.first % (8 * kTileRows)), term});
    made.values.push_back(entry.second);
  }
  made.entries.insert(made.entries.end(), kSweepPadding,
                      {std::numeric_limits<std::int32_t>::max(), 0, 0});
}

double SparseTiles::cycles(Index tile, Index query_entries) const {
  const Index entries = rows_.starts[end(tile)] - rows_.starts[begin(tile)];
  return 1.5 * entries + (end(tile) - begin(tile)) * (5 + 0.3 * query_entries) + 40 * query_entries;
}

double SparseTiles::sums(Index tile, SparseRow query, double* out) const {
  std::call_once(tiles_[tile].is_made, [&] { make(tile); });
  const simd::SweptRows swept{tiles_[tile].entries.data(), tiles_[tile].values.data(),
                              end(tile) - begin(tile)};
  return simd::kernels().exact.swept_sums(measure_.metric(), query.columns, query.values,
                                          query.count, swept, out);
}

void SparseTiles::listed_sums(Index tile, SparseRow query, const Index* listed, Index n_listed,
                              double* out) const {
  double by_pairs = 0;
  for (Index i = 0; i < n_listed; ++i) {
    by_pairs += merge_cycles(query.count + rows_.row(listed[i]).count);
  }
  if (by_pairs <= cycles(tile, query.count)) {
    for (Index i = 0; i < n_listed; ++i) out[i] = pair_sum(measure_, query, rows_.row(listed[i]));
    return;
  }
  double all[kTileRows];
  sums(tile, query, all);
  for (Index i = 0; i < n_listed; ++i) out[i] = all[listed[i] - begin(tile)];
}

void pairwise_distances(Job& job, Metric metric, const SparseMatrix& a, const SparseMatrix& b,
                        bool takes_roots, double* out) {
  require(a.cols == b.cols && a.cols > 0, "the matrices differ in their columns");
  if (a.rows == 0 || b.rows == 0) return;
  const Measure measure(metric, a.cols);
  const bool is_symmetric = a.values.data == b.values.data && a.columns == b.columns &&
                            a.rows == b.rows &&
                            std::equal(a.starts, a.starts + a.rows + 1, b.starts);
  // An entry costs less in a query than in a tile, so much longer rows are the queries.
  const bool is_swapped = b.entries() / b.rows > 32 + 2 * a.entries() / a.rows;
  const SparseRows queries = float64_rows(is_swapped ? b : a),
                   rows = float64_rows(is_swapped ? a : b);
  const SparseTiles tiles(is_swapped ? a : b, measure);
  const Index query_stride = is_swapped ? 1 : b.rows, row_stride = is_swapped ? b.rows : 1;
  const double greatest_sum = 2 * a.cols * measure.sum_limit(largest_value(a) + largest_value(b));
  const bool may_overflow = !(measure.root(greatest_sum) < kInfinity);

  const double cycles = 15.0 * a.rows * b.rows + static_cast<double>(a.entries()) * b.rows +
                        static_cast<double>(b.entries()) * a.rows;
  job.for_each(ceil_div(queries.rows, kTileRows) * tiles.count(), cycles, [&](Index task, int) {
    const Index top = task / tiles.count() * kTileRows, tile = task % tiles.count();
    const Index bottom = std::min(queries.rows, top + kTileRows);
    const Index left = tiles.begin(tile), width = tiles.end(tile) - left;
    if (is_symmetric && left < top) return;
    for (Index i = top; i < bottom; ++i) {
      const SparseRow query = queries.row(i);
      if (tiles.cycles(tile, query.count) > 1e5) job.checkpoint();
      double sums[kTileRows], roots[kTileRows];
      const bool are_in_range =
          tiles.sums(tile, query, sums) >= measure.least_sum() && !may_overflow;
      double* to = out + i * query_stride + left * row_stride;
      double* distances = !takes_roots ? sums : is_swapped ? roots : to;
      if (takes_roots) simd::kernels().exact.roots(metric, sums, width, a.cols, distances);
      for (Index j = 0; takes_roots && !are_in_range && j < width; ++j) {
        distances[j] = distance_from_sum(measure, sums[j], query, rows.row(left + j));
        require_finite_distance(distances[j]);
      }
      for (Index j = 0; distances != to && j < width; ++j) to[j * row_stride] = distances[j];
    }
    if (is_symmetric && left > top) mirror({out, a.rows, b.rows}, top, bottom, left, left + width);
  });
}

void pairwise_distances(Job& job, Metric metric, const Rows& a, const Rows& b, bool takes_roots,
                        double* out) {
  require(a.is_sparse() == b.is_sparse(), "expected two dense or two sparse matrices");
  if (a.is_sparse())
    return pairwise_distances(job, metric, a.sparse(), b.sparse(), takes_roots, out);
  pairwise_distances(job, metric, a.dense(), b.dense(), takes_roots, out);
}

}  // namespace brisk::distance

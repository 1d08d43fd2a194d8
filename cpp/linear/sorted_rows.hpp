// A copy of a design's rows for solvers that read them many times.
#pragma once

#include <array>
#include <cmath>

#include "linear/sparse.hpp"
#include "runtime/random.hpp"

namespace brisk::linear {

// The rows times their weights' roots, from the shortest to the longest: on short rows, guessing
// wrong where each one ends would take as long as the work. Those of one length are shuffled.
class SortedRows {
 public:
  // Each row takes its share of the design's offsets, or all of them if there are no shares.
  SortedRows(Job& job, const SparseDesign& design, const double* given_shares)
      : order(design.X.rows), shares(design.X.rows) {
    const SparseRows X = design.scaled;
    sort(X);
    rows = {starts_.ensure(X.rows + 1), columns_.ensure(X.starts[X.rows] + 1),
            values_.ensure(X.starts[X.rows] + 1), X.rows, X.cols};
    starts_[0] = 0;
    for (Index i = 0; i < X.rows; ++i) starts_[i + 1] = starts_[i] + X.row(order[i]).count;
    const double cycles = 20 + cycles_per_row(X, 1);
    job.for_ranges(X.rows, items_per_task(4 * cycles), cycles, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        const Entries<double> row = X.row(order[i]);
        const double root = std::sqrt(design.weight(order[i]));
        shares[i] = root * (given_shares ? given_shares[order[i]] : 1);
        for (Index at = 0, to = starts_[i]; at < row.count; ++at, ++to) {
          columns_[to] = row.columns[at], values_[to] = root * row.values[at];
        }
      }
    });
  }

  // The first row of a part, of parts that have about as many entries as each other.
  Index begin(Index part, Index n_parts) const {
    if (part == n_parts) return rows.rows;
    const Index entry = rows.starts[rows.rows] * part / n_parts;
    return std::lower_bound(rows.starts, rows.starts + rows.rows, entry) - rows.starts;
  }

  SparseRows rows;
  std::vector<Index> order;    // each row's place in the design
  std::vector<double> shares;  // times the weights' roots

 private:
  void sort(SparseRows X) {
    constexpr Index kLong = 128;
    const auto kind = [&](Index i) { return std::min(X.row(i).count, kLong); };
    std::array<Index, kLong + 2> places{};
    for (Index i = 0; i < X.rows; ++i) ++places[kind(i) + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (Index i = 0; i < X.rows; ++i) order[places[kind(i)]++] = i;
    for (Index length = 0, first = 0; length <= kLong; first = places[length++]) {
      Random(1, length).shuffle(order.data() + first, places[length] - first);
    }
  }

  Buffer<Index> starts_;
  Buffer<std::int32_t> columns_;
  Buffer<double> values_;
};

}  // namespace brisk::linear

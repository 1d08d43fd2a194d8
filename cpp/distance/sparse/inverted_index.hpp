// A lower bound on the direct sum from a query to every sparse row, from the columns they share.
//
// A sum is the two rows' own sums, against a row of zeros, and a correction for each shared column:
// -2xq for the Euclidean distance, and |x - q| - |x| - |q| for the Manhattan. That form cancels, so
// it is only a filter. Let N be the two own sums together, m the entries of both rows, u = 2^-53.
// No partial result exceeds 2N. So the own sums are off by at most (m + 1)uN, the corrections by
// 4uN, adding them up by (2m + 4)uN, and the direct sum itself by (2m + 10)uN. The bound takes off
// 16(m + 4)uN, which is more than three times their total.
#pragma once

#include <optional>

#include "distance/sparse/compact_rows.hpp"

namespace brisk::distance {

class InvertedIndex {
 public:
  InvertedIndex(Job& job, const SparseMatrix& rows, const Measure& measure);

  // Whether the metric has such a bound, and the rows' sums are in range.
  bool can_filter() const { return postings_.has_value(); }

  // About what one call of lower_bounds() costs, for a query like the rows.
  double cycles() const { return cycles_; }

  // Writes one for each row. Returns false, and writes nothing, if there are none for this query.
  bool lower_bounds(SparseRow query, double* bounds) const;

  // A function of a row: its direct sum lies less than this above the lower bound.
  auto doubt_of(SparseRow query) const {
    return [this, own = own_sum(query), share = 2 * margin_of(query)](Index row) {
      return share * (own + own_sums_[row]) + 2 * kUnderflow;
    };
  }

 private:
  double margin_of(SparseRow query) const { return 0x1p-49 * (longest_row_ + query.count + 4); }
  double own_sum(SparseRow row) const;

  Measure measure_;
  std::vector<double> own_sums_;
  Index longest_row_ = 0;
  double cycles_ = 0;
  std::optional<CompactRows> compact_;
  std::optional<SparseColumns> postings_;
};

}  // namespace brisk::distance

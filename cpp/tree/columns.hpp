// Columns as ranks. A tree needs only the order of a column's values, so each is sorted once per
// fit, and the values are read again only to name a threshold.
#pragma once

#include <span>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "runtime/sparse.hpp"

namespace brisk::tree {

using Rank = std::uint32_t;

// A view. Each row has the rank of its value among the distinct ones; a gap has rank `n_values`.
struct Column {
  const void* ranks = nullptr;
  int rank_bytes = 4;
  Rank n_values = 0;
  bool has_gaps = false;
  bool is_categorical = false;
  RealMatrix values;  // the distinct values in order, as one row

  double value(Rank rank) const { return values.at(0, rank); }

  // Calls visitor(ranks) with a pointer of the right type.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    if (rank_bytes == 1) return visitor(static_cast<const std::uint8_t*>(ranks));
    if (rank_bytes == 2) return visitor(static_cast<const std::uint16_t*>(ranks));
    return visitor(static_cast<const std::uint32_t*>(ranks));
  }
};

struct RankedColumn {
  Column view;
  Buffer<char> ranks;
  Buffer<char> values;
};

// Calls take(j, column) for each column of X, from several threads. NaN is a gap. Sparse columns
// too get a rank for every row; SparseRanks has them for the entries alone.
void rank_columns(Job& job, const Rows& X, Callback<Index, RankedColumn&> take);

// The ranks of a sparse matrix's entries. They are those that the dense matrix would have.
class SparseRanks {
 public:
  SparseRanks(Job& job, const SparseMatrix& X);

  Index n_rows() const { return n_rows_; }
  Index n_columns() const { return std::ssize(summaries_); }
  Index n_entries() const { return starts_.back(); }

  // Its `ranks` are four bytes wide, and there is one for each of rows(j).
  Column column(Index j) const {
    const Summary& summary = summaries_[j];
    const RealMatrix values{values_.row(starts_[j] + j), 1, summary.n_values, values_.is_double};
    return {ranks(j), sizeof(Rank), summary.n_values, summary.has_gaps, false, values};
  }
  // The rows that have an entry in a column, in order.
  std::span<const std::int32_t> rows(Index j) const {
    return {rows_.data() + starts_[j], rows_.data() + starts_[j + 1]};
  }
  const Rank* ranks(Index j) const { return ranks_.data() + starts_[j]; }
  // The rank of all other rows, if there are any.
  Rank zero_rank(Index j) const { return summaries_[j].zero_rank; }

 private:
  struct Summary {
    Rank n_values, zero_rank;
    bool has_gaps;
  };

  Index n_rows_;
  std::vector<Summary> summaries_;
  std::vector<Index> starts_;
  Buffer<std::int32_t> rows_;
  Buffer<Rank> ranks_;
  Buffer<char> value_bytes_;
  RealMatrix values_;  // as one column, with room for each column's entries and its zero
};

// scikit-learn puts no threshold between such neighbours.
inline bool are_close(double low, double high) {
  return static_cast<float>(high) <= static_cast<float>(low) + 1e-7f;
}

// A finite threshold t with low <= t < high, midway where rounding allows.
inline double threshold_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  return low <= middle && middle < high ? middle : low;
}

}  // namespace brisk::tree

// A second copy of a table, row by row. A small node reads a few columns of scattered rows, and by
// columns each of those cells lies in a cache line of its own.
#pragma once

#include "tree/grower.hpp"

namespace brisk::tree {

class RanksByRow {
 public:
  RanksByRow(Job& job, const RankedTable& table);

  // Whether a node of so many rows reads fewer cache lines here than in the columns it draws.
  bool suits(Index rows, Index n_drawn) const {
    return static_cast<double>(rows) * stride_ < n_drawn * bytes_per_column_;
  }

  // The first row's rank, which is as wide as in its column, and may be unaligned.
  const char* column(Index j) const { return bytes_.data() + offsets_[j]; }
  Index stride() const { return stride_; }

 private:
  std::vector<Index> offsets_;
  Index stride_ = 0;
  double bytes_per_column_;
  Buffer<char> bytes_;
};

// For random thresholds, which would otherwise each be looked up among a column's values. The table
// has no gaps. A batch of lanes may be read from any cell on.
class ValuesByRow {
 public:
  ValuesByRow(Job& job, const RankedTable& table);

  const RealMatrix& matrix() const { return matrix_; }

 private:
  Buffer<char> bytes_;
  RealMatrix matrix_;
};

// At most one of them: whichever so many trees repay, and memory has room for.
struct RowCopies {
  RowCopies() = default;
  RowCopies(Job& job, const RankedTable& table, const Objective& objective, const Growth& growth,
            Index n_trees);

  std::optional<RanksByRow> ranks;
  std::optional<ValuesByRow> values;
};

}  // namespace brisk::tree

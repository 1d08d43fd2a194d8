// Each column's ranks, grouped once per fit into a few buckets of neighbouring values.
#pragma once

#include "tree/columns.hpp"

namespace brisk::tree::gradient {

class Buckets {
 public:
  // So many columns are summed in one pass over the rows. Their sums fit the first-level cache.
  static constexpr Index kGroup = 4;

  // For a column's values. Each category needs its own.
  static constexpr Index kMost = 255;

  struct Bucket {
    std::uint32_t begin, end;  // in sorted_rows()
    Rank last;                 // its highest rank
    bool is_mixed;             // whether it has several values
  };

  // No bucket's bound is then much looser than the noise in a split's score.
  static Index count_for(Index n_rows);

  Buckets(Job& job, std::span<const Column> columns, Index n_rows);

  Index n_groups() const { return std::ssize(codes_); }
  // For each row, its bucket in each of the group's columns.
  const std::uint8_t* codes(Index group) const { return codes_[group].data(); }

  // The buckets of a column's values. One more follows them, for gaps.
  std::span<const Bucket> of_column(Index j) const { return buckets_[j]; }
  // Where a column starts in a table with a cell for each bucket. The last group is padded.
  Index first_cell(Index j) const { return first_cells_[j]; }
  Index n_cells() const { return first_cells_.back(); }

  // Only of a column that has a mixed bucket.
  const std::uint32_t* sorted_rows(Index j) const { return sorted_rows_[j].data(); }

 private:
  void add_column(const Column& column, Index j, std::span<const double> ends);

  Index n_rows_;
  std::vector<Buffer<std::uint8_t>> codes_;
  std::vector<std::vector<Bucket>> buckets_;
  std::vector<Buffer<std::uint32_t>> sorted_rows_;
  std::vector<Index> first_cells_;
};

}  // namespace brisk::tree::gradient

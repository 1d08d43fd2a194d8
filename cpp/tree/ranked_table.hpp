// The training matrix as the growers read it: a rank for every cell, or for the entries alone.
#pragma once

#include <optional>

#include "tree/columns.hpp"

namespace brisk::tree {

// The ranks of a sparse matrix's entries, both by columns and by rows.
class SparseTable : public SparseRanks {
 public:
  struct Entry {
    std::uint32_t column;
    Rank rank;
  };

  SparseTable(Job& job, const SparseMatrix& X);

  // In the order of their columns.
  std::span<const Entry> entries_of(Index row) const {
    return {entries_.data() + row_starts_[row], entries_.data() + row_starts_[row + 1]};
  }

 private:
  std::vector<std::uint32_t> row_starts_;
  Buffer<Entry> entries_;
};

// It keeps nothing of X, and any number of fits may read it at once.
class RankedTable {
 public:
  // Flagged columns hold whole codes from 0, or NaN. A sparse matrix may have none.
  RankedTable(Job& job, const Rows& X, const bool* is_categorical = nullptr);

  Index n_rows() const { return n_rows_; }
  Index n_columns() const { return n_columns_; }

  // Either this is null, or there are no columns().
  const SparseTable* sparse() const { return sparse_ ? &*sparse_ : nullptr; }
  std::span<const Column> columns() const { return columns_; }

 private:
  Index n_rows_, n_columns_;
  std::optional<SparseTable> sparse_;
  std::vector<Column> columns_;
  std::vector<RankedColumn> owners_;
};

}  // namespace brisk::tree

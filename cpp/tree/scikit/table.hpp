// The training matrix, in the layouts that the searches read.
#pragma once

#include <optional>

#include "simd/kernels.hpp"
#include "tree/ranked_table.hpp"

namespace brisk::tree::scikit {

class Table;

// Some columns of finite values, row by row, padded with zeros for the vector kernels.
class RowMajor {
 public:
  RowMajor(Job& job, Index rows, std::span<const Column> columns, std::vector<Index> features);

  std::span<const Index> features() const { return features_; }
  Index stride() const { return stride_; }
  simd::NodeRows chosen(const std::uint32_t* rows, Index count) const {
    return {values_.data(), stride_, rows, count};
  }

 private:
  std::vector<Index> features_;
  Index stride_;
  Buffer<float> values_;
};

// Columns of two values, as a list for each row of those in which it has the rarer.
class Flags {
 public:
  Flags(Job& job, Index rows, std::span<const Column> columns, std::span<const Index> features);

  std::span<const std::uint32_t> of_row(Index row) const {
    return {features_.data() + starts_[row], features_.data() + starts_[row + 1]};
  }
  // Whether a column's rarer value is its higher.
  bool marks_higher(Index feature) const { return rarer_[feature]; }

 private:
  std::vector<std::uint8_t> rarer_;  // a rank, by column
  std::vector<Index> starts_;
  Buffer<std::uint32_t> features_;
};

// Each column that is not constant is in one of the three.
struct Kinds {
  std::vector<Index> flags, numbers, not_finite;
};

// A finite table for the sorted grower. A column is a flag; or it is counted, if it has few values;
// or it has a list of the rows in its order.
class SortedColumns {
 public:
  static constexpr Rank kMostCounted = 256;

  struct alignas(8) Entry {
    std::uint32_t row;
    float value;
  };

  SortedColumns(Job& job, const Table& table, const Kinds& kinds);

  static bool is_counted(const Table& table, Index feature);

  bool has_flags() const { return has_flags_; }
  const Flags& flags() const { return flags_; }
  // The other columns that are not constant, those with a list first.
  std::span<const Index> numbers() const { return numbers_; }
  Index n_lists() const { return n_lists_; }
  // Among the numbers; negative for a flag.
  Index place_of(Index feature) const { return places_[feature]; }
  std::span<const Entry> list(Index k) const {
    return {entries_.data() + k * rows_, entries_.data() + (k + 1) * rows_};
  }

 private:
  Index rows_, n_lists_;
  bool has_flags_;
  Flags flags_;
  std::vector<Index> numbers_, places_;
  Buffer<Entry> entries_;
};

struct ColumnsByKind {
  Flags flags;
  RowMajor numbers;
  std::vector<Index> not_finite;
};

// Any number of fits can share it, one after the other.
class Table {
 public:
  Table(Job& job, const Rows& X);

  Index rows() const { return rows_; }
  Index n_columns() const { return ranked_.n_columns(); }
  // If there is such a table, the methods below do not apply.
  const SparseTable* sparse() const { return ranked_.sparse(); }

  std::span<const Column> columns() const { return ranked_.columns(); }
  bool is_finite() const;
  Kinds kinds() const;

  // Values whose ranks differ by more than this are not close.
  Rank close_span(Index column) const { return close_spans_[column]; }

  // These are made when first asked for. The first two need a finite table.
  const RowMajor& row_major(Job& job);
  const SortedColumns& sorted(Job& job);
  const ColumnsByKind& by_kind(Job& job);

 private:
  Index rows_;
  RankedTable ranked_;
  std::vector<Rank> close_spans_;
  std::optional<RowMajor> row_major_;
  std::optional<SortedColumns> sorted_;
  std::optional<ColumnsByKind> by_kind_;
};

}  // namespace brisk::tree::scikit

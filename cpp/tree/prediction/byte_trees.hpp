// Small trees, laid out so that all their splits can be tried on whole vectors of rows.
//
// What matters of a value is only its rank among its column's thresholds, which fits in a byte or
// a few. A vector then holds 32 rows where it would hold 4, and that outweighs trying ten times the
// splits that lie on a row's path.
#pragma once

#include <span>
#include <vector>

#include "simd/tables/trees.hpp"
#include "tree/prediction/leaf_values.hpp"

namespace brisk::tree {

class FlatTrees;

class ByteTrees {
 public:
  static constexpr Index kMostLeaves = 256;
  // A line of a tile tells so many of a column's thresholds apart. The last byte is for gaps.
  static constexpr int kThresholdsPerLine = 254;
  static constexpr std::int8_t kLowest = -128, kGap = 127;

  // Its lines follow each other, from the lowest thresholds on.
  struct NumberColumn {
    Index feature, first_line, n_lines;
    int levels;
    // The thresholds as a complete search tree, with node n above 2n and 2n + 1.
    std::vector<std::uint64_t> keys;
  };

  // A line has a bit for each of eight splits, which is set for the codes that go right.
  struct CategoryColumn {
    Index feature, first_line, n_lines;
    Index n_codes;                   // the next stands for gaps and all others
    std::vector<std::int8_t> bytes;  // by line, and then by code
  };

  // No tree may have more than kMostLeaves.
  explicit ByteTrees(const FlatTrees& trees);

  // False if its tiles or tables would be too large for the caches.
  bool is_usable() const { return is_usable_; }
  Index n_lines() const { return n_lines_; }
  std::span<const NumberColumn> number_columns() const { return number_columns_; }
  std::span<const CategoryColumn> category_columns() const { return category_columns_; }

  Index n_trees() const { return std::ssize(starts_) - 1; }
  std::span<const simd::ByteSplit> splits(Index tree) const {
    return {splits_.data() + starts_[tree], splits_.data() + starts_[tree + 1]};
  }
  // From left to right.
  const Leaf* leaves(Index tree) const { return &leaves_[starts_[tree] + tree]; }
  // Likewise, if each leaf has one.
  const double* values(Index tree) const { return &values_[starts_[tree] + tree]; }

 private:
  // A split, before its line is known.
  struct Test {
    Index feature;
    bool is_categorical;
    std::uint64_t threshold;
    std::uint32_t place, split;
  };

  void add_branch(const FlatTrees& trees, Index tree, std::uint32_t place,
                  std::vector<Test>& tests);
  void add_number_column(const FlatTrees& trees, std::span<const Test> tests);
  void add_category_column(const FlatTrees& trees, std::span<const Test> tests);

  bool is_usable_ = true;
  Index n_lines_ = 0, table_bytes_ = 0;
  std::vector<NumberColumn> number_columns_;
  std::vector<CategoryColumn> category_columns_;
  std::vector<Index> starts_{0};  // of each tree's splits
  std::vector<simd::ByteSplit> splits_;
  std::vector<Leaf> leaves_;
  std::vector<double> values_;
};

}  // namespace brisk::tree

// Rows that come in groups need not all meet every query. Each row belongs to the cell of its
// nearest centre. For centres a and b, the function
//
//     g(x) = |x - a|^2 - |x - b|^2
//
// is linear, with slope 2 |a - b|. So a row x of cell b is out of reach of a query q of cell a if
// g(x) > g(q) + 2 |a - b| reach. With both cells sorted by their side of this test, the pairs that
// remain form a staircase, which the filter kernel covers with whole tiles.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "distance/grid.hpp"
#include "distance/searcher.hpp"

namespace brisk::distance {

// A run of rows as the filter kernel takes them, and a panel of queries that must meet some.
struct Pairing {
  const std::int16_t* rows;
  const std::int32_t* offsets;
  const Index* row_numbers;
  std::span<const std::uint16_t> places;  // in the run
  simd::GridPanel panel;
  std::span<const Index> query_numbers;
};

class Cells {
 public:
  static constexpr Index kCount = 64;
  static constexpr Index kSampleRows = 64 * kCount;

  // Cells of a sample, whose centres a few steps of k-means have placed.
  static Cells of_sample(Job& job, const GridRows& rows);
  // All the rows, around the centres of `model`.
  Cells(Job& job, const GridRows& rows, const Cells& model) : Cells(job, rows, model.centres_) {}

  static double sample_cycles(Index cols);
  static double build_cycles(Index n_rows, Index cols);
  // Of filtering, if `share` of all pairs pass the test above.
  static double search_cycles(Index n_rows, Index cols, Index n_queries, double share);

  // The queries' numbers, cell by cell, the fullest first.
  QueryOrder order(Job& job, const GridRows& queries) const;

  // The share of the pairs that pass. Reaches are in grid units.
  double share_within(const GridRows& queries, const double* reaches) const;

  // Shows `visit` every pair that passes, once, and nearer cells first. It may shorten `reaches`.
  void pair_up(Job& job, const GridRows& queries, const double* reaches,
               Callback<const Pairing&> visit) const;

 private:
  class Sweep;
  using Starts = std::array<Index, kCount + 1>;

  Cells(Job& job, const GridRows& rows, std::shared_ptr<const GridRows> centres);
  void measure_depths(Index cell, Index begin, Index end);
  // The greatest depth in cell b that a query of cell a can reach, or -1.
  int deepest(const std::int32_t* query_scores, double reach, Index a, Index b) const;

  std::shared_ptr<const GridRows> centres_;
  GridPanels centre_panels_;
  std::vector<float> gaps_;    // |a - b|, for each pair of centres
  std::vector<float> scales_;  // what turns g into a depth
  Starts starts_;
  GridRows rows_;  // cell by cell
  Buffer<std::int32_t> offsets_;
  Buffer<Index> numbers_;
  // For each cell a, every row's g, rounded down to a byte on a scale that puts b at 64.
  Buffer<std::uint8_t> depths_;
};

}  // namespace brisk::distance

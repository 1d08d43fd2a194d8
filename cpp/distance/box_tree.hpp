// A balanced k-d tree in plain arrays, laid out as scikit-learn's KDTree is. It is searched where
// it lies, so a few queries need no index of their own, and nothing is kept that could go stale.
//
// Node i has the children 2i + 1 and 2i + 2, which halve its span of positions.
#pragma once

#include "distance/searcher.hpp"
#include "runtime/buffer.hpp"

namespace brisk::distance {

struct Span {
  Index node, begin, end;

  Index middle() const { return begin + (end - begin) / 2; }
  Span left() const { return {2 * node + 1, begin, middle()}; }
  Span right() const { return {2 * node + 2, middle(), end}; }
};

// The order of a leaf's rows decides among equally near ones. `any` is quicker to build.
enum class LeafOrder { as_scikit_learn, any };

// Splits each node at the median of its widest column, with equal values in the order of the rows.
// Writes each position's row, and each node's first and last position and two corners.
void build_box_tree(Job& job, Matrix<const double> rows, Index* row_at, Matrix<Index> spans,
                    Matrix<double> lows, Matrix<double> highs,
                    LeafOrder order = LeafOrder::as_scikit_learn);

// A query's best rows so far, as a binary heap with the greatest sum first. It starts infinite.
struct SumHeap {
  double* sums;
  Index* rows;
  Index size;

  double limit() const { return sums[0]; }
  void replace_greatest(double sum, Index row);
};

// Any values in the arrays are safe to search.
class BoxTree {
 public:
  BoxTree(Matrix<const double> rows, const Index* row_at, Matrix<const double> lows,
          Matrix<const double> highs, Metric metric);

  const RealMatrix& rows() const { return rows_; }
  double cycles_per_query(Index n_neighbors) const;

  // Fills the heap, and returns how many rows were read. Of equally near rows it keeps those that
  // scikit-learn would, which depends on the order of the walk and on the shape of the heap.
  Index find_nearest(const double* query, SumHeap heap) const;

  // Appends the rows within the radius by position. Their distances are set only if wanted.
  void find_within(const double* query, double radius, bool wants_distances,
                   std::vector<Neighbor>& found) const;

  // Copies the rows into panels, which speeds many searches and changes none of their rows.
  void pack(Job& job);

 private:
  template <class Norm>
  class Walk;

  Index row_at(Index position) const;

  RealMatrix rows_;
  const Index* row_at_;
  Matrix<const double> lows_, highs_;
  Measure measure_;
  Buffer<double> panels_;
};

}  // namespace brisk::distance

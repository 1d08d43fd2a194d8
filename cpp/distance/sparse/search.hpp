// Neighbours among sparse rows: filter by an inverted index, then verify.
//
// The rows with the least bounds are measured first, which tells how near any other must be. Where
// the bounds cannot tell rows apart, as for texts that share no word with the query or beside a
// column with a large offset, whole tiles are measured at once.
#pragma once

#include "distance/searcher.hpp"
#include "distance/sparse/inverted_index.hpp"
#include "distance/sparse/tiles.hpp"

namespace brisk::distance {

class SparseSearch : public Searcher {
 public:
  // The rows must be finite, and must outlive it unchanged.
  SparseSearch(Job& job, const SparseMatrix& rows, Metric metric);

  const Measure& measure() const { return measure_; }

  const char* name() const override { return "sparse"; }
  double cycles(Index n_queries, Index n_neighbors) const override;
  std::pair<Index, Index> block_sizes() const override { return {1, 32}; }
  bool can_split_rows() const override { return false; }
  void search(Job& job, const QueryBlock& block) const override;

 private:
  class Query;

  SparseRows rows_;
  Measure measure_;
  InvertedIndex index_;
  SparseTiles tiles_;
};

}  // namespace brisk::distance

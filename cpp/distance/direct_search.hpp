// Searches that need no index: they look at every distance.
#pragma once

#include "distance/searcher.hpp"

namespace brisk::distance {

class DirectSearch : public Searcher {
 public:
  DirectSearch(const RealMatrix& rows, const Measure& measure) : rows_(rows), measure_(measure) {}

  const RealMatrix& rows() const { return rows_; }
  const Measure& measure() const { return measure_; }

  const char* name() const override { return "direct"; }
  double cycles(Index n_queries, Index n_neighbors) const override;
  std::pair<Index, Index> block_sizes() const override { return {3, 120}; }
  void search(Job& job, const QueryBlock& block) const override;

 private:
  // Per row, for a block of queries.
  double packed_cycles(Index n_queries) const;
  double unpacked_cycles(Index n_queries) const;
  double crossed_cycles(Index n_queries) const;

  RealMatrix rows_;
  Measure measure_;
};

// Each "query" is a row of distances that the caller has computed.
class PrecomputedSearch : public Searcher {
 public:
  explicit PrecomputedSearch(Index n_rows) : n_rows_(n_rows) {}

  const char* name() const override { return "precomputed"; }
  double cycles(Index n_queries, Index) const override { return 2.0 * n_queries * n_rows_; }
  std::pair<Index, Index> block_sizes() const override { return {1, 1 + 32768 / n_rows_}; }
  void search(Job& job, const QueryBlock& block) const override;

 private:
  Index n_rows_;
};

}  // namespace brisk::distance

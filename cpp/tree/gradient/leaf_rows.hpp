// Sends all rows of a ranked table down a tree, those that it was not grown on included.
#pragma once

#include "tree/gradient/node_rows.hpp"
#include "tree/ranked_table.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::gradient {

class LeafRows {
 public:
  // Either there are columns, or a sparse table.
  LeafRows(std::span<const Column> columns, const SparseTable* sparse, Index n_rows);

  // Children must follow their parents.
  const NodeRows& find(Job& job, const Tree& tree);

 private:
  Index least_rows_per_block(const Tree& tree) const;
  template <class RankOf>
  void divide(const Tree& tree, Index at, const Column& column, Index block, RankOf rank_of);
  void divide_sparse(const Tree& tree, Index at, Index block);

  std::span<const Column> columns_;
  const SparseTable* sparse_;
  Index n_rows_;
  NodeRows rows_;
  std::vector<Rank> listed_ranks_;  // by row, of the sparse column that its block is divided by
};

}  // namespace brisk::tree::gradient

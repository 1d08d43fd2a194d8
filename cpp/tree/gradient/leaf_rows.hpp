// Sends all rows of a ranked table down a tree, those that it was not grown on included.
#pragma once

#include "tree/ranked_table.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::gradient {

using RowList = std::span<std::uint32_t>;

class LeafRows {
 public:
  // Either there are columns, or a sparse table.
  LeafRows(std::span<const Column> columns, const SparseTable* sparse, Index n_rows);

  // By node; those of a leaf are its rows, in order. Children must follow their parents.
  std::span<const RowList> find(Job& job, const Tree& tree);

 private:
  template <class RankOf>
  Index divide(const Tree& tree, const Node& node, const Column& column, RowList rows,
               RankOf rank_of);

  std::span<const Column> columns_;
  const SparseTable* sparse_;
  std::vector<std::uint32_t> rows_, spare_;
  std::vector<Rank> listed_ranks_;  // of one sparse column, by row
  std::vector<RowList> by_node_;
};

}  // namespace brisk::tree::gradient

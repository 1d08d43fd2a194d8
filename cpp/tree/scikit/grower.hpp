// Grows the tree that scikit-learn would, with our search for cuts.
#pragma once

#include "tree/grower.hpp"
#include "tree/scikit/nodes.hpp"

namespace brisk::tree::scikit {

// Ranked columns, which any number of fits can share.
class Table {
 public:
  Table(Job& job, RealMatrix X);

  Index rows() const { return rows_; }
  std::span<const Column> columns() const { return ranked_.columns(); }

  // Values whose ranks differ by more than this are not close.
  Rank close_span(Index column) const { return close_spans_[column]; }

 private:
  Index rows_;
  RankedTable ranked_;
  std::vector<Rank> close_spans_;
};

// `start` is the first state of the tree's random stream. It reorders `examples`.
Tree grow_tree(Job& job, const Table& table, const Objective& objective, const Growth& growth,
               std::span<Example> examples, std::uint32_t start);

}  // namespace brisk::tree::scikit

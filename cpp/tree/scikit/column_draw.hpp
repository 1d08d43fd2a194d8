// Which columns a node tries, and in which order, when a seed must mean what it does in
// scikit-learn. One stream runs through the whole tree, and each node's shuffle starts from the
// last.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::tree::scikit {

class ColumnDraw {
 public:
  ColumnDraw(Index n_columns, std::uint32_t start) : order_(n_columns), state_(start ? start : 1) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  // 31 bits of Marsaglia's xorshift.
  std::uint32_t next() {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 17;
    state_ ^= state_ << 5;
    return state_ & 0x7fffffff;
  }

  // The order starts with the `inherited` columns that are constant in the node's parent.
  std::span<const Index> others(Index inherited) const {
    return std::span(order_).subspan(inherited);
  }

  // Draws `wanted` columns, and more until take(column) has accepted one; it refuses those that are
  // constant. Inherited ones use up a draw too. Returns what the node's children inherit.
  template <class Take>
  Index draw(Index wanted, Index inherited, Take take) {
    const Index size = std::ssize(order_);
    Index constants = inherited, taken = 0;
    for (Index turn = 0; constants + taken < size && (turn < wanted || taken == 0); ++turn) {
      const Index blanks = std::ssize(swaps_), blanks_left = inherited - blanks;
      const Index lot = next() % static_cast<std::uint32_t>(blanks_left + size - constants - taken);
      if (lot < blanks_left) {
        std::swap(order_[blanks], order_[swaps_.emplace_back(blanks + lot)]);
      } else {
        Index& column = order_[constants + lot - blanks_left];
        std::swap(column, order_[take(column) ? size - ++taken : constants++]);
      }
    }
    for (; !swaps_.empty(); swaps_.pop_back())
      std::swap(order_[swaps_.size() - 1], order_[swaps_.back()]);
    return constants;
  }

 private:
  std::vector<Index> order_, swaps_;
  std::uint32_t state_;
};

}  // namespace brisk::tree::scikit

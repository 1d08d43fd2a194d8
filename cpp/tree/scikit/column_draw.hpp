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
  ColumnDraw(Index n_columns, std::uint32_t start)
      : order_(n_columns), lots_(n_columns + 1), state_(start ? start : 1) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::uint32_t next() { return step(state_); }

  // The order starts with the `inherited` columns that are constant in the node's parent.
  std::span<const Index> others(Index inherited) const {
    return std::span(order_).subspan(inherited);
  }

  // Draws `wanted` columns, and more until take(column) has accepted one; it refuses those that are
  // constant. Inherited ones use up a draw too. Returns what the node's children inherit.
  template <class Take>
  Index draw(Index wanted, Index inherited, Take take) {
    return go_on(0, wanted, inherited, inherited, take);
  }

  // The same where varies(column) is cheap, and nothing else draws from the stream meanwhile.
  // It lists those taken. Outcomes that no processor could guess are here not branched on.
  template <class Varies>
  Index draw(Index wanted, Index inherited, Varies varies, std::vector<Index>& taken) {
    const Index size = std::ssize(order_);
    Index* const order = order_.data();
    Index* const lots = lots_.data();
    Index turn = 0, blanks = inherited, count = 0;
    std::uint32_t state = state_;
    for (; turn < wanted && inherited + count < size; ++turn) {
      const Index lot = step(state) % static_cast<std::uint32_t>(size - turn);
      const bool is_blank = lot < blanks;
      lots[count] = lot - blanks;
      blanks -= is_blank;
      count += !is_blank;
    }
    state_ = state;
    Index constants = inherited, last = size - 1;
    for (Index i = 0; i < count; ++i) {
      Index& column = order[constants + lots[i]];
      const Index is_taken = varies(column);
      std::swap(column, order[constants + ((last - constants) & -is_taken)]);
      last -= is_taken;
      constants += 1 - is_taken;
    }
    taken.assign(order_.rbegin(), order_.rend() - (last + 1));
    if (!taken.empty()) return constants;
    return go_on(turn, wanted, blanks, constants, [&](Index column) {
      if (varies(column)) taken.push_back(column);
      return varies(column);
    });
  }

 private:
  // 31 bits of Marsaglia's xorshift.
  static std::uint32_t step(std::uint32_t& state) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state & 0x7fffffff;
  }

  // From a turn before which none was taken. `blanks` inherited columns are yet to be drawn.
  template <class Take>
  Index go_on(Index turn, Index wanted, Index blanks, Index constants, Take take) {
    const Index size = std::ssize(order_);
    for (Index taken = 0; constants + taken < size && (turn < wanted || taken == 0); ++turn) {
      const Index lot = next() % static_cast<std::uint32_t>(size - turn);
      if (lot < blanks) {
        --blanks;
      } else {
        Index& column = order_[constants + lot - blanks];
        std::swap(column, order_[take(column) ? size - ++taken : constants++]);
      }
    }
    return constants;
  }

  std::vector<Index> order_, lots_;
  std::uint32_t state_;
};

}  // namespace brisk::tree::scikit

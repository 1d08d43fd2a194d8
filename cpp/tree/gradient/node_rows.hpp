// The rows of each node of a tree, listed apart for each block of neighbouring rows.
//
// A block is divided without a look at the others, and by the thread that has its rows in cache.
// Sums over a node go block by block, so the number of blocks must not depend on that of threads.
#pragma once

#include <bit>
#include <functional>
#include <span>
#include <vector>

#include "runtime/buffer.hpp"

namespace brisk::tree::gradient {

using RowList = std::span<std::uint32_t>;

class NodeRows {
 public:
  explicit NodeRows(Index n_rows) : rows_(n_rows), spare_(n_rows) { cut_blocks(0); }

  // Their number is a power of two, like that of most machines' cores. All lists are lost.
  void cut_blocks(Index least_rows) {
    const Index most = rows_.size() / std::max(least_rows, kLeastRows);
    n_blocks_ = std::bit_floor<std::uint64_t>(std::clamp<Index>(most, 1, kMostBlocks));
    if (std::ssize(lists_) < n_blocks_) lists_.resize(n_blocks_);
  }

  Index n_blocks() const { return n_blocks_; }
  Index first_row(Index block) const { return rows_.size() * block / n_blocks_; }

  // In ascending order, until the node is divided.
  RowList of(Index node, Index block) const { return lists_[block][node]; }

  Index count(Index node) const {
    Index count = 0;
    for (Index block = 0; block < n_blocks_; ++block) count += std::ssize(of(node, block));
    return count;
  }

  // Of a node that has rows.
  std::uint32_t first(Index node) const {
    Index block = 0;
    while (of(node, block).empty()) ++block;
    return of(node, block)[0];
  }

  template <class Visit>
  void for_each(Index node, Visit visit) const {
    for (Index block = 0; block < n_blocks_; ++block) {
      for (const std::uint32_t row : of(node, block)) visit(row);
    }
  }

  template <class Test>
  bool any_of(Index node, Test test) const {
    for (Index block = 0; block < n_blocks_; ++block) {
      if (std::ranges::any_of(of(node, block), std::ref(test))) return true;
    }
    return false;
  }

  // Gives node 0 the block's rows of positive weight, or with null weights all.
  void list_root(Index block, const double* weights) {
    const Index begin = first_row(block), end = first_row(block + 1);
    std::uint32_t *first = &rows_[begin], *next = first;
    for (Index row = begin; row < end; ++row) {
      *next = static_cast<std::uint32_t>(row);
      next += !weights || weights[row] > 0;
    }
    lists_[block].assign(1, {first, next});
  }

  template <class Test>
  [[gnu::always_inline]] void divide(Index block, Index node, Index left, Index right,
                                     Test goes_left) {
    const RowList rows = of(node, block);
    std::uint32_t* spare = &spare_[first_row(block)];
    Index n_left = 0, n_right = 0;
    for (const std::uint32_t row : rows) {
      const bool is_left = goes_left(row);
      rows[n_left] = spare[n_right] = row;
      n_left += is_left, n_right += !is_left;
    }
    std::copy_n(spare, n_right, rows.data() + n_left);
    std::vector<RowList>& lists = lists_[block];
    lists.resize(std::max<Index>({std::ssize(lists), left + 1, right + 1}));
    lists[left] = rows.first(n_left), lists[right] = rows.subspan(n_left);
  }

 private:
  // A block's share of a node must repay a task, and the serial work of adding up its sums.
  static constexpr Index kLeastRows = 1024, kMostBlocks = 64;

  Buffer<std::uint32_t> rows_, spare_;
  Index n_blocks_;
  std::vector<std::vector<RowList>> lists_;  // by block and node
};

}  // namespace brisk::tree::gradient

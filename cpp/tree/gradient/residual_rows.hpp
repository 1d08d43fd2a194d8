// The rows that a tree is being grown on: which node each is in, and what it adds to a histogram.
#pragma once

#include <array>
#include <numeric>

#include "tree/gradient/bucket_cuts.hpp"
#include "tree/gradient/spread.hpp"
#include "tree/partition.hpp"

namespace brisk::tree::gradient {

// Short, since a search looks up rows all over the table.
using NodeNumber = std::uint16_t;
constexpr NodeNumber kNoNode = UINT16_MAX;

template <bool kIsWeighted>
class ResidualRows {
 public:
  using Sums = Cell<kIsWeighted>;

  struct Children {
    Division division;
    std::array<Spread, 2> sides;
  };

  explicit ResidualRows(Index n_rows)
      : lists_(n_rows), sums_(n_rows), nodes_(n_rows), blocks_(lists_.n_blocks()) {}

  const NodeRows& lists() const { return lists_; }
  // Both by row.
  const Sums* sums() const { return sums_.data(); }
  const NodeNumber* nodes() const { return nodes_.data(); }

  // Puts the rows of positive weight in node 0. Null weights are all 1.
  Spread start(Job& job, const double* residuals, const double* weights) {
    residuals_ = residuals, weights_ = weights;
    job.for_each(lists_.n_blocks(), 6.0 * nodes_.size(), [&](Index block, int) {
      std::fill(&nodes_[lists_.first_row(block)], nodes_.data() + lists_.first_row(block + 1),
                kNoNode);
      lists_.list_root(block, weights);
      blocks_[block].sides[0] = enter(0, block);
      const auto is_whole = [=](Index row) { return weights[row] == std::floor(weights[row]); };
      blocks_[block].is_whole = !kIsWeighted || std::ranges::all_of(lists_.of(0, block), is_whole);
    });
    Spread spread;
    for (const Block& block : blocks_) spread += block.sides[0];
    return spread;
  }

  bool has_whole_weights() const { return std::ranges::all_of(blocks_, &Block::is_whole); }

  // Turns the root's residuals into fixed point. Returns false if their sums could overflow: a far
  // residual of next to no weight does not show in the variance that sets the precision.
  bool write_sums(Job& job, double mean, double precision, MassScale scale) {
    constexpr double kMostSizes = 0x1.8p60;
    job.for_each(lists_.n_blocks(), 6.0 * nodes_.size(), [=, this](Index block, int) {
      double sizes = 0;
      for (const Index row : lists_.of(0, block)) {
        const Mass mass = kIsWeighted ? scale.of(weights_[row]) : 1;
        const double amount = (residuals_[row] - mean) * precision * mass;
        if ((sizes += std::abs(amount)) > kMostSizes) break;
        sums_[row] = Sums::of_row(static_cast<Mass>(amount), mass);
      }
      blocks_[block].sizes = sizes;
    });
    double sizes = 0;
    for (const Block& block : blocks_) sizes += block.sizes;
    return sizes <= kMostSizes;
  }

  // Into the nodes `left` and `left + 1`.
  Children divide(Job& job, Index node, Index left, const Column& column, const Split& split) {
    bool is_left[Buckets::kMost + 1] = {};
    for (const Rank rank : split.left_ranks) is_left[rank] = true;
    job.for_each(lists_.n_blocks(), 10.0 * lists_.count(node), [&](Index block, int) {
      column.visit([&](const auto* ranks) {
        if (column.is_categorical) {
          lists_.divide(block, node, left, left + 1,
                        [&](Index row) { return is_left[ranks[row]]; });
        } else {
          divide_at_threshold(block, node, left, ranks, column, split);
        }
      });
      blocks_[block].sides = {enter(left, block), enter(left + 1, block)};
    });
    std::array<Spread, 2> sides;
    for (const Block& block : blocks_) sides[0] += block.sides[0], sides[1] += block.sides[1];
    if (column.is_categorical) return {{sides[0].n_rows, NAN}, sides};
    ThresholdTest test(column, split);
    for (const Block& block : blocks_) {
      if (block.sides[0].n_rows + block.sides[1].n_rows == 0) continue;
      for (const Rank rank : block.nearest) test(rank);
    }
    return {test.division(sides[0].n_rows), sides};
  }

  bool are_alike(Index node) const {
    const double first = residuals_[lists_.first(node)];
    return !lists_.any_of(node, [&](Index row) { return residuals_[row] != first; });
  }

  std::vector<Example> examples_of(Index node) const {
    std::vector<Example> examples;
    examples.reserve(lists_.count(node));
    lists_.for_each(node, [&](std::uint32_t row) {
      examples.push_back({row, row, kIsWeighted ? weights_[row] : 1});
    });
    return examples;
  }

 private:
  // What a task hands back.
  struct alignas(64) Block {
    std::array<Spread, 2> sides;
    std::array<Rank, 2> nearest;  // to the threshold, on each side that has rows
    double sizes;
    bool is_whole;
  };

  Spread enter(Index node, Index block) {
    const RowList rows = lists_.of(node, block);
    for (const Index row : rows) nodes_[row] = static_cast<NodeNumber>(node);
    return Spread::of<kIsWeighted>(rows, residuals_, weights_);
  }

  template <class R>
  void divide_at_threshold(Index block, Index node, Index left, const R* ranks,
                           const Column& column, const Split& split) {
    ThresholdTest goes_left(column, split);
    const Rank first_right = split.first_right;
    // The difference wraps round for ranks on the left, which so have the largest.
    Rank above = ~Rank{0}, below = 0;
    lists_.divide(block, node, left, left + 1, [&](Index row) {
      const Rank rank = ranks[row];
      above = std::min(above, rank - first_right), below = std::max(below, rank - first_right);
      return goes_left(rank);
    });
    blocks_[block].nearest = {first_right + below, first_right + above};
  }

  NodeRows lists_;
  Buffer<Sums> sums_;
  Buffer<NodeNumber> nodes_;
  std::vector<Block> blocks_;
  const double *residuals_ = nullptr, *weights_ = nullptr;
};

}  // namespace brisk::tree::gradient

// Moving rows, for the growers.
#pragma once

#include "tree/splitter.hpp"

namespace brisk::tree {

// The ranks of a branch's rows, side by side. Where they were, each lay in a cache line of its own.
// Only the `wanted` columns may be read afterwards.
class CompactColumns {
 public:
  CompactColumns(Job& job, std::span<const Column> source, std::span<const Index> wanted,
                 std::span<Example> examples)
      : columns_(source.begin(), source.end()) {
    const Index rows = std::ssize(examples), padded_rows = round_up(rows, 4);
    Index bytes = 0;
    for (const Index j : wanted) bytes += padded_rows * source[j].rank_bytes;
    char* next = ranks_.ensure(bytes);
    for (const Index j : wanted) {
      Column& column = columns_[j];
      if (rows > 1000) job.checkpoint();
      column.visit([=]<class R>(const R* ranks) {
        R* out = reinterpret_cast<R*>(next);
        for (Index i = 0; i < rows; ++i) out[i] = ranks[examples[i].row];
      });
      column.ranks = next;
      next += padded_rows * column.rank_bytes;
    }
    for (Index i = 0; i < rows; ++i) examples[i].row = static_cast<std::uint32_t>(i);
  }

  std::span<const Column> columns() const { return columns_; }

 private:
  std::vector<Column> columns_;
  Buffer<char> ranks_;
};

// Moves the rows for which goes_left(rank) to the front, in order, and returns their number.
template <class Test>
Index partition(const Column& column, std::span<Example> examples, Buffer<Example>& spare,
                Test goes_left) {
  Example* right = spare.ensure(std::ssize(examples));
  Index n_left = 0, n_right = 0;
  column.visit([&](const auto* ranks) {
    for (const Example example : examples) {
      const bool is_left = goes_left(ranks[example.row]);
      examples[n_left] = right[n_right] = example;
      n_left += is_left;
      n_right += !is_left;
    }
  });
  std::copy_n(right, n_right, examples.data() + n_left);
  return n_left;
}

struct Division {
  Index n_left;
  double threshold;
  bool parts_close_values = false;
};

// Carries out a numeric split.
inline Division divide_rows(const Column& column, const Split& split, std::span<Example> examples,
                            Buffer<Example>& spare) {
  const Rank gap = column.n_values, first_right = split.first_right;
  const Rank left_gap = split.gaps_left ? gap : ~Rank{0};
  // The difference wraps round for ranks on the left, which so have the largest.
  Rank nearest_above = gap - first_right, nearest_below = 0;
  const Index n_left = partition(column, examples, spare, [&](Rank rank) {
    nearest_above = std::min(nearest_above, rank - first_right);
    nearest_below = std::max(nearest_below, rank - first_right);
    return (rank < first_right) | (rank == left_gap);
  });
  const Rank below = first_right + nearest_below, above = first_right + nearest_above;
  if (!std::isnan(split.drawn_threshold)) return {n_left, split.drawn_threshold};
  // Only gaps go the other way.
  if (below >= first_right || above == gap) return {n_left, above == gap ? HUGE_VAL : -HUGE_VAL};
  const double low = column.value(below), high = column.value(above);
  return {n_left, threshold_between(low, high), are_close(low, high)};
}

}  // namespace brisk::tree

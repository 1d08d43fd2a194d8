// Moving rows, for the growers.
#pragma once

#include <bit>
#include <cstring>

#include "simd/tables/lanes.hpp"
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
    char* next = ranks_.ensure(bytes + simd::kRankPadding);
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

// Moves the rows for which goes_left(example) to the front, in order, and returns their number.
template <class Test>
[[gnu::always_inline]] inline Index partition(std::span<Example> examples, Buffer<Example>& spare,
                                              Test goes_left) {
  using Bytes = char __attribute__((vector_size(sizeof(Example))));  // moves in one register
  Example *left = examples.data(), *right = spare.ensure(std::ssize(examples));
  Index n_left = 0, n_right = 0;
  // Rows are tested 64 at a time before any moves, so that the tests wait for memory together.
  for (Index begin = 0; begin < std::ssize(examples); begin += 64) {
    const Index end = std::min<Index>(begin + 64, std::ssize(examples));
    std::uint64_t sides = 0;
    for (Index i = begin; i < end; ++i) sides = 2 * sides + goes_left(left[i]);
    sides <<= 64 - (end - begin);
    for (Index i = begin; i < end; ++i, sides *= 2) {
      const auto is_left = static_cast<Index>(sides >> 63);
      const auto example = std::bit_cast<Bytes>(left[i]);
      std::memcpy(right + n_right, &example, sizeof example);
      std::memcpy(left + n_left, &example, sizeof example);
      n_left += is_left, n_right += 1 - is_left;
    }
  }
  std::copy_n(right, n_right, examples.data() + n_left);
  return n_left;
}

// The same by goes_left(rank).
template <class Test>
Index partition(const Column& column, std::span<Example> examples, Buffer<Example>& spare,
                Test goes_left) {
  return column.visit([&](const auto* ranks) {
    return partition(examples, spare,
                     [&](const Example& example) { return goes_left(ranks[example.row]); });
  });
}

// Tells whether a rank goes left in a numeric split, and notes those nearest to the threshold.
class ThresholdTest {
 public:
  ThresholdTest(const Column& column, const Split& split)
      : column_(column),
        drawn_threshold_(split.drawn_threshold),
        first_right_(split.first_right),
        left_gap_(split.gaps_left ? column.n_values : ~Rank{0}),
        nearest_above_(column.n_values - first_right_) {}

  bool operator()(Rank rank) {
    // The difference wraps round for ranks on the left, which so have the largest.
    nearest_above_ = std::min(nearest_above_, rank - first_right_);
    nearest_below_ = std::max(nearest_below_, rank - first_right_);
    return (rank < first_right_) | (rank == left_gap_);
  }

  // Once all the node's ranks have been tested.
  Division division(Index n_left) const {
    if (!std::isnan(drawn_threshold_)) return {n_left, drawn_threshold_};
    const Rank below = first_right_ + nearest_below_, above = first_right_ + nearest_above_;
    // Only gaps go the other way.
    if (above == column_.n_values) return {n_left, HUGE_VAL};
    if (below >= first_right_) return {n_left, -HUGE_VAL};
    const double low = column_.value(below), high = column_.value(above);
    return {n_left, threshold_between(low, high), are_close(low, high)};
  }

 private:
  const Column& column_;
  double drawn_threshold_;
  Rank first_right_, left_gap_, nearest_above_, nearest_below_ = 0;
};

// Carries out a numeric split.
inline Division divide_rows(const Column& column, const Split& split, std::span<Example> examples,
                            Buffer<Example>& spare) {
  // Made in here, the test stays in registers.
  return column.visit([&](const auto* ranks) {
    ThresholdTest test(column, split);
    return test.division(partition(
        examples, spare, [&](const Example& example) { return test(ranks[example.row]); }));
  });
}

// The same with the column's ranks read at `ranks`, which are `stride` bytes apart.
inline Division divide_rows(const Column& column, const char* ranks, Index stride,
                            const Split& split, std::span<Example> examples,
                            Buffer<Example>& spare) {
  return column.visit([&]<class R>(const R*) {
    ThresholdTest test(column, split);
    return test.division(partition(examples, spare, [&](const Example& example) {
      R rank;
      std::memcpy(&rank, ranks + example.row * stride, sizeof rank);
      return test(rank);
    }));
  });
}

// Carries out a random split on a table without gaps.
inline Division divide_rows(const RealMatrix& table, const Split& split,
                            std::span<Example> examples, Buffer<Example>& spare) {
  const double threshold = split.drawn_threshold;
  return table.visit([&](auto X) {
    const auto* column = X.data + split.feature;
    const auto goes_left = [=](const Example& example) {
      return column[example.row * X.cols] <= threshold;
    };
    return Division{partition(examples, spare, goes_left), threshold};
  });
}

}  // namespace brisk::tree

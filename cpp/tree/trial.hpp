#pragma once

#include "tree/splitter.hpp"

namespace brisk::tree {

// One column in one node. `keys_` holds its ranks, which apart from gaps lie in [low, high].
// There are `rows` of them; in a sparse column, all the rows that are not listed count as one.
struct Splitter::Trial {
  const SplitRequest& request;
  const Column& column;
  Index feature;
  Index turn;
  Index rows;
  Rank low;
  Rank high;
  bool has_gaps = false;
  std::span<const std::uint32_t> listed = {};

  Rank gap() const { return column.n_values; }
  Trend trend() const { return request.trends ? request.trends[feature] : 0; }

  // A rank that divides the rows as a threshold does, which is at least their lowest value.
  Rank first_above(double threshold, const Key* keys) const {
    // A search in a long column waits for memory at each step; a few rows' values come together.
    constexpr Index kFewRows = 100, kFewValues = 256;
    return column.values.visit([&](auto values) {
      if (rows <= kFewRows && high - low > kFewValues) {
        Rank first = high + 1;
        for (Index i = 0; i < rows; ++i) {
          const Rank rank = std::min(keys[i], high);
          first = std::min(first, rank | -Rank{values.data[rank] <= threshold});
        }
        return first;
      }
      Rank last = low;
      for (Rank count = high - low + 1; count > 1; count -= count / 2) {
        last += values.data[last + count / 2] <= threshold ? count / 2 : 0;
      }
      return last + 1;
    });
  }
};

}  // namespace brisk::tree

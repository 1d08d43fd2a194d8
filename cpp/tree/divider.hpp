// Carries out the splits of a dense table, on whichever form of it is cheapest to read.
#pragma once

#include <utility>

#include "tree/partition.hpp"
#include "tree/row_copies.hpp"

namespace brisk::tree {

class Divider {
 public:
  Divider(std::span<const Column> columns, const RowCopies& copies, Index max_features)
      : columns_(columns), copies_(copies), max_features_(max_features) {}

  // The threshold of a split of categories is NaN.
  Division divide(const Split& split, std::span<Example> examples) {
    const Column& column = columns_[split.feature];
    if (column.is_categorical) return {divide_by_categories(column, split, examples), NAN};
    const auto& [ranks, values] = copies_;
    if (values) return divide_rows(values->matrix(), split, examples, spare_);
    if (!ranks || !ranks->suits(std::ssize(examples), max_features_)) {
      return divide_rows(column, split, examples, spare_);
    }
    return divide_rows(column, ranks->column(split.feature), ranks->stride(), split, examples,
                       spare_);
  }

  // Appends the sorted codes that one side of the last split has.
  void list_categories(const Column& column, std::span<const Example> side,
                       std::vector<std::int32_t>& codes) {
    std::vector<Rank> ranks;
    column.visit([&](const auto* rank_of) {
      for (const Example& example : side) {
        const Rank rank = rank_of[example.row];
        if (!std::exchange(is_left_[rank], true)) ranks.push_back(rank);
      }
    });
    std::ranges::sort(ranks);
    for (const Rank rank : ranks) {
      is_left_[rank] = false;
      codes.push_back(static_cast<std::int32_t>(column.value(rank)));
    }
  }

 private:
  Index divide_by_categories(const Column& column, const Split& split,
                             std::span<Example> examples) {
    if (is_left_.size() <= column.n_values) is_left_ = Buffer<bool>(column.n_values + 1, false);
    for (const Rank rank : split.left_ranks) is_left_[rank] = true;
    const Index n_left =
        partition(column, examples, spare_, [&](Rank rank) { return is_left_[rank]; });
    for (const Rank rank : split.left_ranks) is_left_[rank] = false;
    return n_left;
  }

  const std::span<const Column> columns_;
  const RowCopies& copies_;
  const Index max_features_;
  Buffer<Example> spare_;
  Buffer<bool> is_left_;  // by rank; all false between uses
};

}  // namespace brisk::tree

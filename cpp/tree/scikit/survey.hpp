// Scores many columns of a regression node at once, just as the splitter would one by one: those of
// two values always, and in a small node the other finite ones.
#pragma once

#include "tree/criterion.hpp"
#include "tree/scikit/table.hpp"

namespace brisk::tree::scikit {

class Survey {
 public:
  // Up to here, comparing every row with every other is faster than sorting them.
  static constexpr Index kMostSmallRows = 48;

  Survey(const ColumnsByKind& columns, Index n_columns);

  // Among the `wanted` columns, finds which vary, and the scores of those. `varies` answers for the
  // columns that get no score.
  template <class Varies>
  void take(std::span<const Example> examples, const simd::SquaredErrors& errors,
            std::span<const Index> wanted, Varies varies) {
    score_flags(examples, errors, wanted);
    const auto leave_unscored = [&](std::span<const Index> features) {
      for (const Index j : features) {
        varies_[j] = is_wanted_[j] == visit_ && varies(j);
        scores_[j] = HUGE_VAL;
      }
    };
    leave_unscored(columns_.not_finite);
    if (std::ssize(examples) > kMostSmallRows) return leave_unscored(columns_.numbers.features());
    score_numbers(examples, errors);
  }

  const bool* varies() const { return varies_.data(); }

  // Of columns that vary, keeps in order those without a score and the first with the best.
  void shortlist(std::vector<Index>& features) const;

 private:
  struct alignas(16) Cell {
    Mass mass, amount;
  };

  void score_flags(std::span<const Example> examples, const simd::SquaredErrors& errors,
                   std::span<const Index> wanted);
  void score_numbers(std::span<const Example> examples, const simd::SquaredErrors& errors);

  const ColumnsByKind& columns_;
  Index visit_ = 0;
  // By column.
  Buffer<Index> is_wanted_;  // at the visit of this number
  Buffer<bool> varies_;
  Buffer<double> scores_;
  Buffer<Cell> cells_;
  Buffer<std::uint32_t> row_counts_, mixed_;
  // By place among the numbers.
  Buffer<float> lows_, highs_;
  Buffer<double> best_;
};

}  // namespace brisk::tree::scikit

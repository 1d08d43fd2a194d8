// The columns that some trees test, numbered in order. Sparse rows are spread over these alone.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "runtime/matrix.hpp"
#include "tree/prediction/steps.hpp"

namespace brisk::tree {

class UsedColumns {
 public:
  UsedColumns(std::span<const WideStep> steps, Index n_columns)
      : words_(ceil_div(n_columns, kWordBits)), steps_(steps.begin(), steps.end()) {
    // Leaves name column 0, so it is always among them.
    for (const WideStep& step : steps) words_[step.feature / kWordBits].bits |= bit(step.feature);
    for (Word& word : words_) {
      word.used_before = static_cast<std::uint32_t>(size_);
      size_ += std::popcount(word.bits);
    }
    for (WideStep& step : steps_) step.feature = number_of(step.feature);
  }

  Index size() const { return size_; }
  bool has(std::uint32_t column) const { return words_[column / kWordBits].bits & bit(column); }
  std::uint32_t number_of(std::uint32_t column) const {
    const Word word = words_[column / kWordBits];
    return word.used_before + std::popcount(word.bits & (bit(column) - 1));
  }

  // The same steps, with these numbers as their features.
  const WideStep* steps() const { return steps_.data(); }

 private:
  static constexpr std::uint32_t kWordBits = 32;
  static std::uint32_t bit(std::uint32_t column) { return std::uint32_t{1} << column % kWordBits; }

  struct Word {
    std::uint32_t bits = 0, used_before = 0;
  };

  std::vector<Word> words_;
  std::vector<WideStep> steps_;
  Index size_ = 0;
};

}  // namespace brisk::tree

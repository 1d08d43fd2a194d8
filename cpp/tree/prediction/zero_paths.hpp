// Trees laid out for sparse rows: each node is followed by the child that a zero goes to, so that a
// row passes the tests of the columns that it lacks in one straight scan.
#pragma once

#include <bit>
#include <vector>

#include "runtime/matrix.hpp"
#include "tree/prediction/steps.hpp"

namespace brisk::tree {

class FlatTrees;

class ZeroPaths {
 public:
  explicit ZeroPaths(const FlatTrees& trees);

  // A step's jump leads to its other child, and its feature is a column's number, or 0 in a leaf.
  // The roots are where FlatTrees has them.
  const WideStep* steps() const { return steps_.data(); }
  Place flat_place(std::size_t place) const { return flat_places_[place]; }

  // The columns that some tree tests are numbered from 1 to this.
  Index n_tested() const { return n_tested_; }
  bool is_tested(std::uint32_t column) const {
    return words_[column / kWordBits].bits & bit(column);
  }
  std::uint32_t number_of(std::uint32_t column) const {
    const Word word = words_[column / kWordBits];
    return word.first_number + std::popcount(word.bits & (bit(column) - 1));
  }

 private:
  static constexpr std::uint32_t kWordBits = 32;
  static std::uint32_t bit(std::uint32_t column) { return std::uint32_t{1} << column % kWordBits; }

  struct Word {
    std::uint32_t bits = 0, first_number = 0;
  };

  void add_tree(const FlatTrees& trees, Index tree);

  std::vector<Word> words_;
  std::uint32_t n_tested_ = 0;
  std::vector<WideStep> steps_;
  std::vector<Place> flat_places_;
};

}  // namespace brisk::tree

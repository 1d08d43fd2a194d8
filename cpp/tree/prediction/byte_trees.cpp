#include "tree/prediction/byte_trees.hpp"

#include "tree/prediction/flat_trees.hpp"

namespace brisk::tree {
namespace {

constexpr Index kMostLines = 4096;  // a megabyte for each thread
constexpr Index kMostTableBytes = 1 << 24;
constexpr Index kSplitsPerLine = 8;

constexpr std::uint32_t four_times(Index byte) {
  return static_cast<std::uint8_t>(byte) * 0x01010101u;
}

// The places left over hold a key that none exceeds.
std::vector<std::uint64_t> search_tree(const std::vector<std::uint64_t>& sorted, int levels) {
  std::vector<std::uint64_t> keys(std::size_t{1} << levels, ~std::uint64_t{0});
  for (std::size_t rank = 1; rank <= sorted.size(); ++rank) {
    keys[(keys.size() + rank) >> (std::countr_zero(rank) + 1)] = sorted[rank - 1];
  }
  return keys;
}

}  // namespace

ByteTrees::ByteTrees(const FlatTrees& trees) {
  std::vector<Test> tests;
  for (Index tree = 0; tree < trees.n_trees(); ++tree) {
    add_branch(trees, tree, trees.root(tree), tests);
    starts_.push_back(std::ssize(splits_));
  }
  const auto column_of = [](const Test& test) { return 2 * test.feature + test.is_categorical; };
  std::ranges::sort(tests, {},
                    [&](const Test& test) { return std::pair(column_of(test), test.threshold); });
  for (auto first = tests.begin(); first != tests.end() && is_usable_;) {
    const auto last =
        std::ranges::upper_bound(first, tests.end(), column_of(*first), {}, column_of);
    if (first->is_categorical) {
      add_category_column(trees, {first, last});
    } else {
      add_number_column(trees, {first, last});
    }
    is_usable_ &= n_lines_ <= kMostLines;
    first = last;
  }
}

void ByteTrees::add_branch(const FlatTrees& trees, Index tree, Place place,
                           std::vector<Test>& tests) {
  const WideStep step = trees.wide_steps()[place];
  if (step.is_leaf()) {
    const Leaf leaf = leaves_.emplace_back(trees.first_leaf(tree) + step.leaf_number());
    values_.push_back(trees.leaf_values().of_leaves(leaf, leaf + 1)[0]);
    return;
  }
  const auto next_leaf = [&] { return four_times(std::ssize(leaves_) - trees.first_leaf(tree)); };
  const auto split = static_cast<std::uint32_t>(splits_.size());
  tests.push_back({step.feature, trees.is_categorical(place), step.threshold, place, split});
  splits_.emplace_back().first_leaf = next_leaf();
  add_branch(trees, tree, place + step.jump, tests);
  splits_[split].first_right_leaf = next_leaf();
  add_branch(trees, tree, place + step.jump + 1, tests);
}

void ByteTrees::add_number_column(const FlatTrees& trees, std::span<const Test> tests) {
  std::vector<std::uint64_t> distinct;
  for (const Test& test : tests) {
    if (distinct.empty() || distinct.back() != test.threshold) distinct.push_back(test.threshold);
    const Index rank = std::ssize(distinct) - 1;
    simd::ByteSplit& split = splits_[test.split];
    split.line = (n_lines_ + rank / kThresholdsPerLine) * simd::kTileRows;
    split.threshold = four_times(kLowest + rank % kThresholdsPerLine);
    split.mask = four_times(0xff);
    // One more turns the highest byte, that of a gap, into the lowest.
    split.shift = four_times(trees.are_gaps_left(test.place));
  }
  const Index n_lines = ceil_div(std::ssize(distinct), kThresholdsPerLine);
  const auto levels = static_cast<int>(std::bit_width(distinct.size()));
  number_columns_.push_back(
      {tests[0].feature, n_lines_, n_lines, levels, search_tree(distinct, levels)});
  n_lines_ += n_lines;
}

void ByteTrees::add_category_column(const FlatTrees& trees, std::span<const Test> tests) {
  std::vector<std::vector<std::int32_t>> lists;
  Index n_codes = 0;
  for (const Test& test : tests) {
    n_codes =
        std::max(n_codes, lists.emplace_back(trees.listed_codes(test.place)).back() + Index{1});
  }
  const Index n_lines = ceil_div(std::ssize(tests), kSplitsPerLine);
  is_usable_ &= (table_bytes_ += n_lines * (n_codes + 1)) <= kMostTableBytes;
  if (!is_usable_) return;
  std::vector<std::int8_t> bytes(n_lines * (n_codes + 1));
  for (Index i = 0; i < std::ssize(tests); ++i) {
    const auto bit = static_cast<std::int8_t>(1 << i % kSplitsPerLine);
    const std::span table(&bytes[i / kSplitsPerLine * (n_codes + 1)], n_codes + 1);
    if (!trees.are_gaps_left(tests[i].place)) {
      for (std::int8_t& byte : table) byte |= bit;
    }
    for (const std::int32_t code : lists[i]) table[code] ^= bit;
    simd::ByteSplit& split = splits_[tests[i].split];
    split.line = (n_lines_ + i / kSplitsPerLine) * simd::kTileRows;
    split.mask = four_times(bit);
    split.threshold = 0;
    split.shift = four_times(kLowest);  // so that the highest bit too makes a byte greater
  }
  category_columns_.push_back({tests[0].feature, n_lines_, n_lines, n_codes, std::move(bytes)});
  n_lines_ += n_lines;
}

}  // namespace brisk::tree

#include "tree/boosting/validation.hpp"

#include <cmath>
#include <numeric>
#include <span>

#include "tree/boosting/bins.hpp"

namespace brisk::tree::boosting {
namespace {

// So many rows stay in the second-level cache on their way down.
constexpr Index kBlockRows = 1024;

template <class Test>
Index divide(RowIndex* rows, Index count, Test goes_left) {
  RowIndex spare[kBlockRows];
  Index n_left = 0, n_right = 0;
  for (const RowIndex row : std::span(rows, count)) {
    const Index is_left = goes_left(row);
    rows[n_left] = spare[n_right] = row;
    n_left += is_left, n_right += 1 - is_left;
  }
  std::copy_n(spare, n_right, rows + n_left);
  return n_left;
}

template <class Read>
Index divide_by(const Tree& tree, const Node& node, RowIndex* rows, Index count, Read read) {
  const double threshold = node.threshold;
  const auto value = [read, column = node.feature](RowIndex row) { return read(row, column); };
  if (!std::isnan(threshold)) {
    return node.gaps_left
               ? divide(rows, count, [=](RowIndex row) { return !(value(row) > threshold); })
               : divide(rows, count, [=](RowIndex row) { return value(row) <= threshold; });
  }
  bool goes_left[kMostBins + 1];
  std::ranges::fill(goes_left, node.gaps_left);
  for (Index at = node.categories_begin; at < node.categories_end; ++at) {
    const std::int32_t code = tree.categories[at];
    if (code >= 0 && code < kMostBins) goes_left[code] = !node.gaps_left;
  }
  return divide(rows, count, [&](RowIndex row) {
    const double code = value(row);
    return goes_left[code >= 0 && code < kMostBins ? static_cast<Index>(code) : kMostBins];
  });
}

template <class Read>
void add_to_block(const Tree& tree, Read read, Index begin, Index end, double* scores) {
  struct Visit {
    Index node;
    RowIndex* rows;
    Index count;
  };
  RowIndex block[kBlockRows];
  std::iota(block, block + (end - begin), begin);
  for (std::vector<Visit> stack{{0, block, end - begin}}; !stack.empty();) {
    const auto [at, rows, count] = stack.back();
    stack.pop_back();
    const Node& node = tree.nodes[at];
    if (node.left < 0) {
      const double value = tree.values[at];
      for (Index i = 0; i < count; ++i) scores[rows[i]] += value;
      continue;
    }
    const Index n_left = divide_by(tree, node, rows, count, read);
    if (n_left > 0) stack.push_back({node.left, rows, n_left});
    if (n_left < count) stack.push_back({node.right, rows + n_left, count - n_left});
  }
}

}  // namespace

void add_leaf_values(Job& job, const Tree& tree, const Rows& X, double* scores) {
  job.for_ranges(X.rows, kBlockRows, X.is_sparse() ? 200 : 25, [&](Index begin, Index end, int) {
    const auto add = [&](auto read) { add_to_block(tree, read, begin, end, scores); };
    if (X.is_sparse()) return add([&](Index i, Index j) { return X.sparse().at(i, j); });
    X.dense().visit([&](auto matrix) {
      add([matrix](Index i, Index j) -> double { return matrix.row(i)[j]; });
    });
  });
}

}  // namespace brisk::tree::boosting

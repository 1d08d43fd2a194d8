#include "tree/planes.hpp"

#include <limits>

namespace brisk::tree {
namespace {

// The sum of term(j) over [begin, end), in NumPy's order: halves, down to runs that are added in
// eight lanes. The thresholds of stored trees were set on sums in this order.
template <class Term>
double pairwise_sum(Index begin, Index end, const Term& term) {
  constexpr Index kLanes = 8, kLongestRun = 128;
  if (end - begin > kLongestRun) {
    const Index middle = begin + (end - begin) / 2 / kLanes * kLanes;
    return pairwise_sum(begin, middle, term) + pairwise_sum(middle, end, term);
  }
  double lanes[kLanes] = {};
  for (; begin + kLanes <= end; begin += kLanes) {
    for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] += term(begin + lane);
  }
  double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
               ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  for (; begin < end; ++begin) sum += term(begin);
  return sum;
}

constexpr char kDamaged[] = "a fitted tree is damaged: a node points outside its arrays";

NodeTest test_at(const ObliqueArrays& tree, Index node) {
  NodeTest test{tree.threshold[node], tree.gaps_left[node] != 0, {}};
  if (!std::isnan(test.threshold)) return test;
  require(tree.category_starts, kDamaged);
  const Index begin = tree.category_starts[node], end = tree.category_starts[node + 1];
  require(0 <= begin && begin <= end && end <= std::ssize(tree.categories), kDamaged);
  test.listed = tree.categories.subspan(begin, end - begin);
  return test;
}

Index leaf_of(const ObliqueArrays& tree, RealMatrix X, Index row) {
  Index node = 0;
  while (tree.left[node] >= 0) {
    const Index feature = tree.feature[node];
    require(feature >= 0 && feature < X.cols + tree.centers.rows, kDamaged);
    const Index plane = feature - X.cols;
    const double value =
        plane < 0 ? X.at(row, feature)
                  : Plane{tree.centers.row(plane), tree.directions.row(plane)}.score(X, row);
    const Index child = test_at(tree, node).sends_left(value) ? tree.left[node] : tree.right[node];
    require(child > node && child < tree.size, kDamaged);
    node = child;
  }
  return node;
}

}  // namespace

double Plane::score(RealMatrix X, Index row) const {
  const double sum = X.visit([&](auto matrix) {
    const auto* cells = matrix.row(row);
    return pairwise_sum(0, X.cols, [&](Index j) {
      const double offset = cells[j] - center[j];
      return (std::isfinite(offset) ? offset : 0) * direction[j];
    });
  });
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::isnan(sum) ? 0 : std::clamp(sum, -kLargest, kLargest);
}

void find_oblique_leaves(Job& job, const ObliqueArrays& tree, RealMatrix X, Index* leaves) {
  require(tree.size >= 1 && tree.centers.rows == tree.directions.rows &&
              tree.centers.cols == X.cols && tree.directions.cols == X.cols,
          "a fitted tree is damaged: its planes do not match its columns");
  const double cycles = std::log2(tree.size + 1.0) * (30 + 2 * X.cols);
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) leaves[row] = leaf_of(tree, X, row);
  });
}

}  // namespace brisk::tree

#include "tree/predictor.hpp"

#include "runtime/tuning.hpp"
#include "tree/prediction/group_walker.hpp"
#include "tree/prediction/row_walker.hpp"

namespace brisk::tree {
namespace {

Index checked_size(Index size, Index limit) {
  require(size >= 1 && size < limit, "the fitted trees are damaged: their sizes are out of range");
  return size;
}

template <class T>
bool has_gap(const T* row, Index count) {
  int found = 0;
  for (Index j = 0; j < count; ++j) found |= row[j] != row[j];
  return found;
}

// Chooses the walker and the kind of steps.
template <class T, class Use>
void walk_block(Job& job, const FlatTrees& trees, std::span<const T* const> rows, Use use) {
  const auto has_gaps = [&](const T* row) { return has_gap(row, trees.n_features()); };
  const bool are_plain = !trees.has_categories() && std::ranges::none_of(rows, has_gaps);
  const auto walk_on = [&](const auto* steps) {
    if (are_plain && is_worth_grouping(trees, std::ssize(rows))) {
      return GroupWalker(trees, steps, rows).walk(job, use);
    }
    RowWalker(trees, steps, rows, are_plain).walk(job, use);
  };
  if constexpr (std::is_same_v<T, float>) {
    if (const NarrowStep* narrow = trees.narrow_steps()) return walk_on(narrow);
  }
  walk_on(trees.wide_steps());
}

// A block stays in the second-level cache while each tree in turn passes through it.
Index block_rows(const Job& job, Rows rows) {
  const Index batches = tuning::cache_percent(50) / rows.X.row_bytes() / Walks::kMost;
  const Index cached = std::clamp<Index>(batches, 1, 8) * Walks::kMost;
  return std::min(cached, ceil_div(rows.count + 1, job.threads()));
}

// Calls use(tree, first_row, leaves) for runs of rows; for any one row, in the order of the trees.
template <class Use>
void walk(Job& job, const FlatTrees& trees, Rows rows, Use use) {
  require(rows.X.cols == trees.n_features(), "the rows have the wrong number of columns");
  for (Index i = 0; rows.chosen && i < rows.count; ++i) {
    require(rows.chosen[i] >= 0 && rows.chosen[i] < rows.X.rows, "a row is out of range");
  }
  const double cycles = 60.0 * trees.n_trees() + trees.n_features();
  rows.X.visit([&]<class T>(Matrix<const T> X) {
    job.for_ranges(rows.count, block_rows(job, rows), cycles, [&](Index begin, Index end, int) {
      std::vector<const T*> block(end - begin);
      for (Index i = begin; i < end; ++i)
        block[i - begin] = X.row(rows.chosen ? rows.chosen[i] : i);
      walk_block<T>(job, trees, block, [=](Index tree, Index first, std::span<const Leaf> leaves) {
        use(tree, begin + first, leaves);
      });
    });
  });
}

}  // namespace

Predictor::Predictor(Job& job, std::span<const TreeArrays> trees, Index n_features, Index width,
                     Index groups)
    : groups_(checked_size(groups, 1 << 28)),
      trees_(job, trees, checked_size(n_features, 1 << 28), checked_size(width, 1 << 30)) {}

void Predictor::add_values(Job& job, Rows rows, double* outputs) const {
  const LeafValues& values = trees_.leaf_values();
  const Index stride = n_outputs(), groups = groups_;
  walk(job, trees_, rows, [=, &values](Index tree, Index first, std::span<const Leaf> leaves) {
    const Index group = groups > 1 ? tree % groups : 0;  // spares a forest the division
    values.add_to(leaves, outputs + first * stride + group * values.width(), stride);
  });
}

void Predictor::find_leaves(Job& job, Rows rows, Index* nodes) const {
  walk(job, trees_, rows, [&](Index tree, Index first, std::span<const Leaf> leaves) {
    for (Index i = 0; i < std::ssize(leaves); ++i) {
      nodes[(first + i) * n_trees() + tree] = trees_.node_of(leaves[i]);
    }
  });
}

}  // namespace brisk::tree

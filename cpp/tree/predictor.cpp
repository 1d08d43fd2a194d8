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

Index count_features(const Planes& planes) {
  const Index n_columns = checked_size(planes.n_columns(), 1 << 28);
  return checked_size(n_columns + planes.size(), 1 << 28);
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

// A plane's score is worked out only where a row meets it, so rows go one at a time.
template <class Use>
void walk_oblique(Job& job, const FlatTrees& trees, const Planes& planes, Rows rows, Use use) {
  const WideStep* steps = trees.wide_steps();
  const double step_cycles = 30 + 2 * rows.X.cols;
  const double cycles =
      trees.n_trees() * std::log2(trees.root(trees.n_trees()) + 1.0) * step_cycles;
  const Index steps_per_checkpoint = items_per_task(step_cycles);
  job.for_ranges(rows.count, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    Index steps_left = steps_per_checkpoint;
    for (Index i = begin; i < end; ++i) {
      const Index row = rows.chosen ? rows.chosen[i] : i;
      for (Index tree = 0; tree < trees.n_trees(); ++tree) {
        std::size_t place = trees.root(tree);
        while (!steps[place].is_leaf()) {
          if (--steps_left == 0) job.checkpoint(), steps_left = steps_per_checkpoint;
          const double value = planes.value(rows.X, row, steps[place].feature);
          place = trees.step_carefully(steps, place, value);
        }
        const Leaf leaf = trees.first_leaf(tree) + steps[place].leaf_number();
        use(tree, i, std::span(&leaf, 1));
      }
    }
  });
}

// A block stays in the second-level cache while each tree in turn passes through it.
Index block_rows(const Job& job, Rows rows) {
  const Index batches = tuning::cache_percent(50) / rows.X.row_bytes() / Walks::kMost;
  const Index cached = std::clamp<Index>(batches, 1, 8) * Walks::kMost;
  return std::min(cached, ceil_div(rows.count + 1, job.threads()));
}

// Calls use(tree, first_row, leaves) for runs of rows; for any one row, in the order of the trees.
template <class Use>
void walk(Job& job, const FlatTrees& trees, const Planes& planes, Rows rows, Use use) {
  require(rows.X.cols == planes.n_columns(), "the rows have the wrong number of columns");
  for (Index i = 0; rows.chosen && i < rows.count; ++i) {
    require(rows.chosen[i] >= 0 && rows.chosen[i] < rows.X.rows, "a row is out of range");
  }
  if (trees.n_features() > rows.X.cols) return walk_oblique(job, trees, planes, rows, use);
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

Predictor::Predictor(Job& job, std::span<const TreeArrays> trees, Planes planes, Index width,
                     Index groups)
    : groups_(checked_size(groups, 1 << 28)),
      planes_(std::move(planes)),
      trees_(job, trees, count_features(planes_), checked_size(width, 1 << 30)) {}

void Predictor::add_values(Job& job, Rows rows, double* outputs) const {
  const LeafValues& values = trees_.leaf_values();
  const Index stride = n_outputs(), groups = groups_;
  walk(job, trees_, planes_, rows,
       [=, &values](Index tree, Index first, std::span<const Leaf> leaves) {
         const Index group = groups > 1 ? tree % groups : 0;  // spares a forest the division
         values.add_to(leaves, outputs + first * stride + group * values.width(), stride);
       });
}

void Predictor::find_leaves(Job& job, Rows rows, Index* nodes) const {
  walk(job, trees_, planes_, rows, [&](Index tree, Index first, std::span<const Leaf> leaves) {
    for (Index i = 0; i < std::ssize(leaves); ++i) {
      nodes[(first + i) * n_trees() + tree] = trees_.node_of(leaves[i]);
    }
  });
}

}  // namespace brisk::tree

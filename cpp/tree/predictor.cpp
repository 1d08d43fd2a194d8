#include "tree/predictor.hpp"

#include "runtime/tuning.hpp"
#include "tree/prediction/group_walker.hpp"
#include "tree/prediction/row_walker.hpp"
#include "tree/prediction/sparse_walker.hpp"
#include "tree/prediction/tile_walker.hpp"

namespace brisk::tree {
namespace {

// Sparse rows up to this long are written out. Their paths turn off too often for the sparse
// walker.
constexpr Index kMostWrittenColumns = 256;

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
void walk_oblique(Job& job, const FlatTrees& trees, const Planes& planes, ChosenRows rows,
                  Use use) {
  require(!rows.X.is_sparse(), "an oblique tree takes dense rows");
  const WideStep* steps = trees.wide_steps();
  const double step_cycles = 30 + 2 * rows.X.cols;
  const double cycles =
      trees.n_trees() * std::log2(trees.root(trees.n_trees()) + 1.0) * step_cycles;
  const Index steps_per_checkpoint = items_per_task(step_cycles);
  job.for_ranges(rows.count, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    Index steps_left = steps_per_checkpoint;
    for (Index i = begin; i < end; ++i) {
      const Index row = rows[i];
      for (Index tree = 0; tree < trees.n_trees(); ++tree) {
        std::size_t place = trees.root(tree);
        while (!steps[place].is_leaf()) {
          if (--steps_left == 0) job.checkpoint(), steps_left = steps_per_checkpoint;
          const double value = planes.value(rows.X.dense(), row, steps[place].feature);
          place = trees.step_carefully(steps, place, value);
        }
        const Leaf leaf = trees.first_leaf(tree) + steps[place].leaf_number();
        use(tree, i, std::span(&leaf, 1));
      }
    }
  });
}

// A block stays in the second-level cache while each tree in turn passes through it.
Index block_rows(const Job& job, Index count, Index row_bytes) {
  const Index batches = tuning::cache_percent(50) / row_bytes / Walks::kMost;
  const Index cached = std::clamp<Index>(batches, 1, 8) * Walks::kMost;
  return std::min(cached, ceil_div(count + 1, job.threads()));
}

// Some of the rows, each in one piece. Sparse ones are written out.
template <class T>
struct Block {
  Block(ChosenRows chosen, Index begin, Index end)
      : rows(end - begin), cells(chosen.X.is_sparse() ? (end - begin) * chosen.X.cols : 0) {
    const Rows& X = chosen.X;
    for (Index i = 0; i < end - begin; ++i) {
      if (X.is_sparse()) {
        rows[i] = &cells[i * X.cols];
        X.sparse().spread_row(chosen[begin + i], &cells[i * X.cols]);
      } else {
        rows[i] = static_cast<const T*>(X.dense().row(chosen[begin + i]));
      }
    }
  }

  std::vector<const T*> rows;
  std::vector<T> cells;
};

// With `sums`, each row's one value is added there instead of being left to `use`.
template <class T, class Use>
void walk_tiles(Job& job, const ByteTrees& trees, ChosenRows rows, Use use, double* sums) {
  constexpr Index kRows = TileWalker::kRows;
  const double cycles = 4.0 * trees.n_trees() + 8.0 * rows.X.cols;
  std::vector<std::optional<TileWalker>> walkers(job.threads());
  job.for_ranges(rows.count, kRows, cycles, [&](Index begin, Index end, int worker) {
    TileWalker& walker = walkers[worker] ? *walkers[worker] : walkers[worker].emplace(trees);
    walker.load<T>(Block<T>(rows, begin, end).rows);
    if (sums) return walker.add_values(sums + begin);
    Leaf leaves[kRows];
    for (Index tree = 0; tree < trees.n_trees(); ++tree) {
      if (tree % 256 == 255) job.checkpoint();
      walker.walk(tree, leaves);
      use(tree, begin, std::span<const Leaf>(leaves, end - begin));
    }
  });
}

// For dense rows, and for sparse ones that are short enough to be written out.
template <class T, class Use>
void walk_whole_rows(Job& job, const FlatTrees& trees, ChosenRows rows, Use use, double* sums) {
  if (const ByteTrees* small = byte_trees_if_faster(job, trees, rows.count)) {
    return walk_tiles<T>(job, *small, rows, use, sums);
  }
  const Index cols = rows.X.cols, step = block_rows(job, rows.count, cols * sizeof(T));
  job.for_ranges(rows.count, step, 60.0 * trees.n_trees() + cols, [&](Index begin, Index end, int) {
    const Block<T> block(rows, begin, end);
    walk_block<T>(job, trees, block.rows,
                  [=](Index tree, Index first, std::span<const Leaf> leaves) {
                    use(tree, begin + first, leaves);
                  });
  });
}

template <class Use>
void walk_sparse_rows(Job& job, const FlatTrees& trees, ChosenRows rows, Use use) {
  constexpr Index kMost = SparseWalker::kMostRows;
  const ZeroPaths& paths = trees.zero_paths();
  const SparseMatrix& X = rows.X.sparse();
  const double cycles = 150.0 * trees.n_trees() + 20.0 * X.entries() / std::max<Index>(X.rows, 1);
  std::vector<std::optional<SparseWalker>> walkers(job.threads());
  job.for_ranges(rows.count, kMost, cycles, [&](Index begin, Index end, int worker) {
    SparseWalker& walker =
        walkers[worker] ? *walkers[worker] : walkers[worker].emplace(trees, paths);
    Index block[kMost];
    Leaf leaves[kMost];
    for (Index i = begin; i < end; ++i) block[i - begin] = rows[i];
    walker.load(X, std::span(block, end - begin));
    for (Index tree = 0; tree < trees.n_trees(); ++tree) {
      if (tree % 256 == 255) job.checkpoint();
      walker.walk(tree, leaves);
      use(tree, begin, std::span<const Leaf>(leaves, end - begin));
    }
  });
}

// Calls use(tree, first_row, leaves) for runs of rows; for any one row, in the order of the trees.
// Where `use` only adds one value for each row to `sums`, a walker may do that itself.
template <class Use>
void walk(Job& job, const FlatTrees& trees, const Planes& planes, ChosenRows rows, Use use,
          double* sums = nullptr) {
  require(rows.X.cols == planes.n_columns(), "the rows have the wrong number of columns");
  for (Index i = 0; rows.chosen && i < rows.count; ++i) {
    require(rows.chosen[i] >= 0 && rows.chosen[i] < rows.X.rows, "a row is out of range");
  }
  if (trees.n_features() > rows.X.cols) return walk_oblique(job, trees, planes, rows, use);
  if (!rows.X.is_sparse() || rows.X.cols <= kMostWrittenColumns) {
    if (rows.X.is_double()) return walk_whole_rows<double>(job, trees, rows, use, sums);
    return walk_whole_rows<float>(job, trees, rows, use, sums);
  }
  walk_sparse_rows(job, trees, rows, use);
}

}  // namespace

Predictor::Predictor(Job& job, std::span<const TreeArrays> trees, Planes planes, Index width,
                     Index groups)
    : groups_(checked_size(groups, 1 << 28)),
      planes_(std::move(planes)),
      trees_(job, trees, count_features(planes_), checked_size(width, 1 << 30)) {}

void Predictor::add_values(Job& job, ChosenRows rows, double* outputs) const {
  const LeafValues& values = trees_.leaf_values();
  const Index stride = n_outputs(), groups = groups_;
  const auto add = [=, &values](Index tree, Index first, std::span<const Leaf> leaves) {
    const Index group = groups > 1 ? tree % groups : 0;  // spares a forest the division
    values.add_to(leaves, outputs + first * stride + group * values.width(), stride);
  };
  walk(job, trees_, planes_, rows, add, stride == 1 ? outputs : nullptr);
}

void Predictor::find_leaves(Job& job, ChosenRows rows, Index* nodes) const {
  walk(job, trees_, planes_, rows, [&](Index tree, Index first, std::span<const Leaf> leaves) {
    for (Index i = 0; i < std::ssize(leaves); ++i) {
      nodes[(first + i) * n_trees() + tree] = trees_.node_of(leaves[i]);
    }
  });
}

}  // namespace brisk::tree

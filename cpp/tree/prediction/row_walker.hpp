// The walker for any rows, which it reads where they lie. It keeps enough walks going by taking
// many rows through one tree, or a few rows through many trees.
#pragma once

#include "tree/prediction/flat_trees.hpp"
#include "tree/prediction/walks.hpp"

namespace brisk::tree {

template <class AnyStep, class T>
class RowWalker {
 public:
  // Rows are plain if they have no gaps, and the trees no categories.
  RowWalker(const FlatTrees& trees, const AnyStep* steps, std::span<const T* const> rows,
            bool are_plain)
      : trees_(trees), steps_(steps), rows_(rows), are_plain_(are_plain) {}

  // Calls use(tree, first_row, leaves) for runs of rows; for any one row, in the order of the
  // trees.
  template <class Use>
  void walk(Job& job, Use use) {
    const Index n_rows = std::ssize(rows_), n_trees = trees_.n_trees();
    const Index rows_at_once = std::min(Walks::kMost, n_rows);
    const Index trees_at_once = Walks::kMost / rows_at_once;
    for (Index tree = 0; tree < n_trees; tree += trees_at_once) {
      if (n_rows >= Walks::kAbreast) job.checkpoint();
      for (Index row = 0; row < n_rows; row += rows_at_once) {
        const Batch batch{tree, std::min(trees_at_once, n_trees - tree), row,
                          std::min(rows_at_once, n_rows - row)};
        start(batch);
        finish(batch);
        report(batch, use);
      }
    }
  }

 private:
  // Fewer trees have so many rows each that they stay in the cache.
  static constexpr Index kFewestTreesByLevel = 8;

  // Each of some trees with each of some rows. Walk t * n_rows + i takes row i through tree t.
  struct Batch {
    Index first_tree, n_trees;
    Index first_row, n_rows;
  };

  void start(const Batch batch) {
    for (Index t = 0, walk = 0; t < batch.n_trees; ++t) {
      const Place root = trees_.root(batch.first_tree + t);
      for (Index i = 0; i < batch.n_rows; ++i, ++walk) {
        walks_.places[walk] = root;
        row_of_walk_[walk] = rows_[batch.first_row + i];
      }
    }
  }

  void finish(const Batch batch) {
    const auto plain_step = [steps = steps_](std::size_t place, const T* row) {
      return step_on(steps, place, key_of<typename AnyStep::Key>(row[steps[place].feature]));
    };
    const auto careful_step = [&trees = trees_, steps = steps_](std::size_t place, const T* row) {
      return trees.step_carefully(steps, place, row[steps[place].feature]);
    };
    are_plain_ ? finish(batch, plain_step) : finish(batch, careful_step);
  }

  template <class Next>
  void finish(const Batch batch, Next next) {
    const Index count = batch.n_trees * batch.n_rows;
    const int usual_depth = trees_.usual_depth(batch.first_tree);
    if (batch.n_trees < kFewestTreesByLevel) {
      walks_.list_all(count);
      return walks_.finish(steps_, row_of_walk_, usual_depth, next);
    }
    walks_.descend_levels(steps_, row_of_walk_, count, usual_depth, next);
    walks_.list_unfinished(steps_, count);
    walks_.finish(steps_, row_of_walk_, Walks::kStepsPerLook, next);
  }

  template <class Use>
  void report(const Batch batch, Use use) const {
    Leaf leaves[Walks::kMost];
    for (Index t = 0; t < batch.n_trees; ++t) {
      const Index tree = batch.first_tree + t;
      trees_.find_leaves(steps_, tree, walks_.places + t * batch.n_rows, batch.n_rows, leaves);
      use(tree, batch.first_row, std::span<const Leaf>(leaves, batch.n_rows));
    }
  }

  const FlatTrees& trees_;
  const AnyStep* const steps_;
  const std::span<const T* const> rows_;
  const bool are_plain_;
  Walks walks_;
  const T* row_of_walk_[Walks::kMost];
};

}  // namespace brisk::tree

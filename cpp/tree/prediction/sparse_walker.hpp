// The walker for sparse rows. It takes 64 at a time, as a set with a bit for each. A set runs down
// a path of zeros together, and a row leaves it only at a column in which it has an entry.
#pragma once

#include "runtime/sparse.hpp"
#include "tree/prediction/flat_trees.hpp"

namespace brisk::tree {

// One for each thread.
class alignas(64) SparseWalker {
 public:
  static constexpr Index kMostRows = 64;

  SparseWalker(const FlatTrees& trees, const ZeroPaths& paths)
      : trees_(trees), paths_(paths), holders_(paths.n_tested() + 1), lines_(std::ssize(holders_)) {
    holders_[0] = ~RowSet{0};  // so that all stop at a leaf
  }

  // Takes some rows in place of the last. Their entries may be in any order.
  void load(const SparseMatrix& X, std::span<const Index> rows) {
    for (const std::uint32_t number : held_) holders_[number] = 0;
    held_.clear();
    n_rows_ = std::ssize(rows);
    Index entries = 0;
    for (const Index row : rows) entries += X.entries(row);
    double* values = values_.ensure(std::min(entries, paths_.n_tested()) * n_rows_);
    are_plain_ = !trees_.has_categories();
    for (Index i = 0; i < n_rows_; ++i) {
      for (Index at = X.starts[rows[i]]; at < X.starts[rows[i] + 1]; ++at) {
        if (!paths_.is_tested(X.columns[at])) continue;
        const std::uint32_t number = paths_.number_of(X.columns[at]);
        if (!holders_[number]) {
          lines_[number] = values + std::ssize(held_) * n_rows_;
          held_.push_back(number);
        }
        holders_[number] |= RowSet{1} << i;
        are_plain_ &= !std::isnan(lines_[number][i] = X.values.at(0, at));
      }
    }
  }

  // Writes each row's leaf.
  void walk(Index tree, Leaf* leaves) const {
    const WideStep *steps = paths_.steps(), *flat = trees_.wide_steps();
    if (are_plain_) {
      return descend(tree, leaves, [=](std::size_t place, double value) {
        const WideStep::Key threshold = steps[place].threshold;
        return (key_of<WideStep::Key>(value) > threshold) != (key_of<WideStep::Key>(0) > threshold);
      });
    }
    descend(tree, leaves, [&](std::size_t place, double value) {
      return trees_.step_carefully(flat, paths_.flat_place(place), value) !=
             paths_.flat_place(place + 1);
    });
  }

 private:
  using RowSet = std::uint64_t;

  // turns_off(place, value) tells whether the value goes another way than zero.
  template <class Test>
  void descend(Index tree, Leaf* leaves, Test turns_off) const {
    struct Party {
      std::size_t place;
      RowSet rows;
    };
    // No row is in two parties. While one waits, its next steps are fetched.
    constexpr std::size_t kRoom = 2 * kMostRows;
    Party waiting[kRoom];
    waiting[0] = {trees_.root(tree), ~RowSet{0} >> (kMostRows - n_rows_)};
    const WideStep* steps = paths_.steps();
    const RowSet* holders = holders_.data();
    for (std::size_t next = 0, end = 1; next < end; ++next) {
      for (auto [place, rows] = waiting[next % kRoom]; rows; ++place) {
        while (!(holders[steps[place].feature] & rows)) ++place;
        const WideStep step = steps[place];
        if (step.is_leaf()) {
          const Leaf leaf = trees_.first_leaf(tree) + step.leaf_number();
          for (; rows; rows &= rows - 1) leaves[std::countr_zero(rows)] = leaf;
          break;
        }
        __builtin_prefetch(steps + place + step.jump);
        const double* values = lines_[step.feature];
        RowSet turned = 0;
        for (RowSet tested = holders[step.feature] & rows; tested; tested &= tested - 1) {
          const int i = std::countr_zero(tested);
          turned |= RowSet{turns_off(place, values[i])} << i;
        }
        waiting[end % kRoom] = {place + step.jump, turned};
        end += turned != 0;
        rows ^= turned;
      }
    }
  }

  const FlatTrees& trees_;
  const ZeroPaths& paths_;
  Index n_rows_ = 0;
  bool are_plain_ = true;  // without gaps, in trees without categories
  // By a column's number: the rows that have an entry, and if any do, a value for each of those.
  std::vector<RowSet> holders_;
  Buffer<double*> lines_;
  std::vector<std::uint32_t> held_;
  Buffer<double> values_;
};

}  // namespace brisk::tree

#include "tree/gradient/leaf_rows.hpp"

#include <cmath>

namespace brisk::tree::gradient {
namespace {

constexpr Rank kUnlisted = ~Rank{0};

Rank first_above(const Column& column, double value) {
  return column.values.visit([&](auto values) {
    const auto* first = values.data;
    return static_cast<Rank>(std::upper_bound(first, first + column.n_values, value) - first);
  });
}

}  // namespace

LeafRows::LeafRows(std::span<const Column> columns, const SparseTable* sparse, Index n_rows)
    : columns_(columns),
      sparse_(sparse),
      n_rows_(n_rows),
      rows_(n_rows),
      listed_ranks_(sparse ? n_rows : 0, kUnlisted) {}

// Each block turns every threshold and category into a rank, and its rows must repay that.
Index LeafRows::least_rows_per_block(const Tree& tree) const {
  Index rows = 64 * (tree.size() + std::ssize(tree.categories));
  for (const Node& node : tree.nodes) {
    if (sparse_ || node.left < 0 || !columns_[node.feature].is_categorical) continue;
    rows += columns_[node.feature].n_values / 16;
  }
  return rows;
}

template <class RankOf>
void LeafRows::divide(const Tree& tree, Index at, const Column& column, Index block,
                      RankOf rank_of) {
  const Node& node = tree.nodes[at];
  if (column.is_categorical) {
    std::vector<std::uint8_t> is_left(column.n_values + 1, node.gaps_left);
    for (Index i = node.categories_begin; i < node.categories_end; ++i) {
      is_left[first_above(column, tree.categories[i]) - 1] = !node.gaps_left;
    }
    return rows_.divide(block, at, node.left, node.right,
                        [&](Index row) { return is_left[rank_of(row)]; });
  }
  const Rank first_right = first_above(column, node.threshold);
  const Rank left_gap = node.gaps_left ? column.n_values : kUnlisted;
  rows_.divide(block, at, node.left, node.right, [=](Index row) {
    const Rank rank = rank_of(row);
    return (rank < first_right) | (rank == left_gap);
  });
}

void LeafRows::divide_sparse(const Tree& tree, Index at, Index block) {
  const Index j = tree.nodes[at].feature;
  const auto all = sparse_->rows(j);
  const auto first = std::lower_bound(all.begin(), all.end(), rows_.first_row(block));
  const std::span listed(first, std::lower_bound(first, all.end(), rows_.first_row(block + 1)));
  const Rank *rank = sparse_->ranks(j) + (first - all.begin()), zero = sparse_->zero_rank(j);
  for (const Index row : listed) listed_ranks_[row] = *rank++;
  divide(tree, at, sparse_->column(j), block,
         [&](Index row) { return listed_ranks_[row] == kUnlisted ? zero : listed_ranks_[row]; });
  for (const Index row : listed) listed_ranks_[row] = kUnlisted;
}

const NodeRows& LeafRows::find(Job& job, const Tree& tree) {
  rows_.cut_blocks(least_rows_per_block(tree));
  job.for_each(rows_.n_blocks(), 3 * std::log2(tree.size()) * n_rows_, [&](Index block, int) {
    rows_.list_root(block, nullptr);
    for (Index at = 0; at < tree.size(); ++at) {
      if (tree.nodes[at].left < 0) continue;
      if (rows_.of(at, block).size() > 100'000 || at % 1024 == 1023) job.checkpoint();
      if (sparse_) {
        divide_sparse(tree, at, block);
        continue;
      }
      const Column& column = columns_[tree.nodes[at].feature];
      column.visit([&](const auto* ranks) {
        divide(tree, at, column, block, [=](Index row) -> Rank { return ranks[row]; });
      });
    }
  });
  return rows_;
}

}  // namespace brisk::tree::gradient

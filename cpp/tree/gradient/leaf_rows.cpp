#include "tree/gradient/leaf_rows.hpp"

#include <numeric>

namespace brisk::tree::gradient {
namespace {

constexpr Rank kUnlisted = ~Rank{0};

template <class Test>
Index move_left(RowList rows, std::uint32_t* spare, Test goes_left) {
  Index n_left = 0, n_right = 0;
  for (const std::uint32_t row : rows) {
    const bool is_left = goes_left(row);
    rows[n_left] = spare[n_right] = row;
    n_left += is_left;
    n_right += !is_left;
  }
  std::copy_n(spare, n_right, rows.data() + n_left);
  return n_left;
}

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
      rows_(n_rows),
      spare_(n_rows),
      listed_ranks_(sparse ? n_rows : 0, kUnlisted) {}

template <class RankOf>
Index LeafRows::divide(const Tree& tree, const Node& node, const Column& column, RowList rows,
                       RankOf rank_of) {
  if (column.is_categorical) {
    std::vector<std::uint8_t> is_left(column.n_values + 1, node.gaps_left);
    for (Index i = node.categories_begin; i < node.categories_end; ++i) {
      is_left[first_above(column, tree.categories[i]) - 1] = !node.gaps_left;
    }
    return move_left(rows, spare_.data(), [&](Index row) { return is_left[rank_of(row)]; });
  }
  const Rank first_right = first_above(column, node.threshold);
  const Rank left_gap = node.gaps_left ? column.n_values : kUnlisted;
  return move_left(rows, spare_.data(), [=](Index row) {
    const Rank rank = rank_of(row);
    return (rank < first_right) | (rank == left_gap);
  });
}

std::span<const RowList> LeafRows::find(Job& job, const Tree& tree) {
  std::iota(rows_.begin(), rows_.end(), 0);
  by_node_.assign(tree.size(), rows_);
  for (Index i = 0; i < tree.size(); ++i) {
    const Node& node = tree.nodes[i];
    if (node.left < 0) continue;
    const RowList rows = by_node_[i];
    if (rows.size() > 100'000 || i % 1024 == 1023) job.checkpoint();
    Index n_left = 0;
    if (sparse_) {
      const Rank *rank = sparse_->ranks(node.feature), zero = sparse_->zero_rank(node.feature);
      for (const Index row : sparse_->rows(node.feature)) listed_ranks_[row] = *rank++;
      n_left = divide(tree, node, sparse_->column(node.feature), rows, [&](Index row) {
        return listed_ranks_[row] == kUnlisted ? zero : listed_ranks_[row];
      });
      for (const Index row : sparse_->rows(node.feature)) listed_ranks_[row] = kUnlisted;
    } else {
      const Column& column = columns_[node.feature];
      n_left = column.visit([&](const auto* ranks) {
        return divide(tree, node, column, rows, [=](Index row) -> Rank { return ranks[row]; });
      });
    }
    by_node_[node.left] = rows.first(n_left);
    by_node_[node.right] = rows.subspan(n_left);
  }
  return by_node_;
}

}  // namespace brisk::tree::gradient

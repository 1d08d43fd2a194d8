#include "tree/ranked_table.hpp"

namespace brisk::tree {
namespace {

// Up to here, trees grow faster on a rank for every cell, which takes about as much memory. On
// Adult, one-hot with its numbers (9 cells to an entry) that is so; without them (13) it is not.
constexpr double kMostCellsPerEntry = 10;

}  // namespace

SparseTable::SparseTable(Job& job, const SparseMatrix& X)
    : SparseRanks(job, X), row_starts_(X.rows + 1), entries_(X.entries()) {
  require(X.entries() < Index{1} << 31, "trees take fewer than 2^31 sparse entries");
  // Set one place late, each start moves to its own place as its row fills.
  for (Index i = 0; i < X.rows; ++i) {
    row_starts_[i + 1] = static_cast<std::uint32_t>(X.starts[i] - X.starts[0]);
  }
  for (std::uint32_t j = 0; j < X.cols; ++j) {
    if (j % 1024 == 0 || rows(j).size() > 1000) job.checkpoint();
    const Rank* rank = ranks(j);
    for (const std::int32_t row : rows(j)) entries_[row_starts_[row + 1]++] = {j, *rank++};
  }
}

RankedTable::RankedTable(Job& job, const Rows& X, const bool* is_categorical)
    : n_rows_(X.rows), n_columns_(X.cols) {
  if (X.is_sparse()) {
    require(!is_categorical || std::count(is_categorical, is_categorical + X.cols, true) == 0,
            "a sparse matrix cannot hold categories");
    if (static_cast<double>(X.rows) * X.cols > kMostCellsPerEntry * X.entries()) {
      sparse_.emplace(job, X.sparse());
      return;
    }
  }
  columns_.resize(X.cols);
  owners_.resize(X.cols);
  rank_columns(job, X, [&](Index j, RankedColumn& column) {
    columns_[j] = column.view;
    columns_[j].is_categorical = is_categorical && is_categorical[j];
    owners_[j] = std::move(column);
  });
}

}  // namespace brisk::tree

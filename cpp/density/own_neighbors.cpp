// No filter can tell the rows of a pile of copies apart, so a search would measure all their pairs.
// But a pile's rows have the same neighbours, and only its first k can be anyone's.
#include "density/own_neighbors.hpp"

#include <cstring>
#include <string_view>
#include <unordered_map>

#include "density/disjoint_sets.hpp"
#include "distance/neighbor_index.hpp"
#include "distance/sparse/search.hpp"

namespace brisk::density {
namespace {

using namespace distance;

// With fewer columns, a box tree passes over piles by itself.
constexpr Index kLeastPiledCols = 8;
// Rarer copies do not repay gathering the other rows.
constexpr Index kMostRowsPerCopy = 32;

// A row's values and, if it is sparse, their columns.
using RowBytes = std::pair<std::string_view, std::string_view>;

RowBytes bytes_of(const Rows& rows, Index row) {
  const auto part = [](const void* data, Index first, Index count, Index width) {
    return std::string_view(static_cast<const char*>(data) + first * width, count * width);
  };
  const Index width = rows.is_double() ? 8 : 4;
  if (!rows.is_sparse()) return {part(rows.dense().data, row * rows.cols, rows.cols, width), {}};
  const SparseMatrix& sparse = rows.sparse();
  const Index first = sparse.starts[row], count = sparse.entries(row);
  return {part(sparse.values.data, first, count, width), part(sparse.columns, first, count, 4)};
}

struct Piles {
  Piles(Job& job, const Rows& rows, Index k) : next(rows.rows, kNoItem) {
    struct Pile {
      Item last, size;
    };
    const auto hash = [](const RowBytes& bytes) {
      const std::hash<std::string_view> of;
      return 31 * of(bytes.first) + of(bytes.second);
    };
    std::unordered_map<RowBytes, Pile, decltype(hash)> seen(rows.rows);
    const Index rows_per_checkpoint = items_per_task(200 + 3.0 * rows.entries() / rows.rows);
    for (Item row = 0; row < rows.rows; ++row) {
      if (row % rows_per_checkpoint == 0) job.checkpoint();
      Pile& pile = seen[bytes_of(rows, row)];
      if (pile.size == 0) firsts.push_back(row);
      if (pile.size > 0) next[pile.last] = row;
      if (pile.size < k) findable.push_back(row);
      pile = {row, pile.size + 1};
    }
  }

  std::vector<Item> firsts, findable;
  std::vector<Item> next;  // for each row, the one after it in its pile
};

class GatheredRows {
 public:
  GatheredRows(Job& job, const Rows& rows, const std::vector<Item>& chosen) {
    const Index count = std::ssize(chosen), width = rows.is_double() ? 8 : 4;
    for (const Item row : chosen) {
      starts_.push_back(starts_.back() + std::ssize(bytes_of(rows, row).first) / width);
    }
    const Index entries = starts_.back();
    values_ = Buffer<char>(entries * width);
    columns_ = Buffer<std::int32_t>(rows.is_sparse() ? entries : 0);
    const double cycles = 20 + 2.0 * entries / count;
    job.for_ranges(count, items_per_task(cycles), cycles, [&](Index first, Index last, int) {
      for (Index i = first; i < last; ++i) {
        const auto [values, columns] = bytes_of(rows, chosen[i]);
        std::ranges::copy(values, values_.data() + starts_[i] * width);
        if (columns.empty()) continue;
        std::memcpy(&columns_[starts_[i]], columns.data(), columns.size());
      }
    });
    if (rows.is_sparse()) {
      const RealMatrix all{values_.data(), 1, entries, rows.is_double()};
      view_ = SparseMatrix{starts_.data(), columns_.data(), all, count, rows.cols};
    } else {
      view_ = RealMatrix{values_.data(), count, rows.cols, rows.is_double()};
    }
  }

  const Rows& view() const { return view_; }

 private:
  std::vector<Index> starts_ = {0};
  Buffer<char> values_;
  Buffer<std::int32_t> columns_;
  Rows view_;
};

void search(Job& job, const Rows& rows, const Rows& queries, Metric metric, Index k,
            NeighborSink sink) {
  if (rows.is_sparse()) {
    const SparseSearch index(job, rows.sparse(), metric);
    run_search(job, index, index.measure(), rows.rows, queries, {.count = k}, sink);
  } else {
    NeighborIndex(rows.dense(), metric, Algorithm::automatic)
        .search(job, queries.dense(), {.count = k}, sink);
  }
}

}  // namespace

void find_own_neighbors(Job& job, const Rows& rows, Metric metric, Index k, NeighborSink sink) {
  if (!rows.is_sparse() && rows.cols < kLeastPiledCols) {
    return search(job, rows, rows, metric, k, sink);
  }
  const Piles piles(job, rows, k);
  const Index n_copies = rows.rows - std::ssize(piles.firsts);
  if (n_copies * kMostRowsPerCopy < rows.rows) return search(job, rows, rows, metric, k, sink);

  const GatheredRows findable(job, rows, piles.findable), firsts(job, rows, piles.firsts);
  search(job, findable.view(), firsts.view(), metric, k,
         [&](Index pile, const std::vector<Neighbor>& among_findable) {
           std::vector<Neighbor> found = among_findable;
           for (Neighbor& neighbor : found) neighbor.index = piles.findable[neighbor.index];
           for (Item row = piles.firsts[pile]; row != kNoItem; row = piles.next[row]) {
             sink(row, found);
           }
         });
  job.advance(n_copies);
}

}  // namespace brisk::density

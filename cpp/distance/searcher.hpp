// The frame that all search algorithms share: queries are cut into blocks, and an algorithm offers
// rows to each query's NeighborSet.
#pragma once

#include <numeric>
#include <vector>

#include "distance/neighbor_set.hpp"
#include "runtime/sparse.hpp"

namespace brisk::distance {

struct QueryBlock {
  Matrix<const double> queries;
  NeighborSet* sets;
  // The rows to look at: all, unless threads share a few queries.
  Index begin;
  Index end;
  SparseMatrix sparse_queries = {};  // in place of `queries`, among sparse rows
};

// A better order to take the queries in. Either part may be empty.
struct QueryOrder {
  std::vector<Index> numbers;
  std::vector<Index> group_ends;  // no block reaches across one
};

class Searcher {
 public:
  virtual ~Searcher() = default;

  virtual const char* name() const = 0;
  // An estimate for one thread, by which algorithms are chosen.
  virtual double cycles(Index n_queries, Index n_neighbors) const = 0;
  // Blocks are best a multiple of the first number, and no longer than the second.
  virtual std::pair<Index, Index> block_sizes() const = 0;
  virtual bool can_split_rows() const { return true; }
  virtual QueryOrder order(Job&, const RealMatrix&) const { return {}; }
  virtual void search(Job& job, const QueryBlock& block) const = 0;
};

using NeighborSink = Callback<Index, const std::vector<Neighbor>&>;

// Calls sink(query, neighbours), from any thread, once for each query. The queries are of the
// kind that the searcher takes.
void run_search(Job& job, const Searcher& searcher, const Measure& measure, Index n_rows,
                const Rows& queries, const Wanted& wanted, NeighborSink sink);

// Calls visit(begin, end) on blocks of rows in a scattered order. In their own order, sorted rows
// would each be nearer than the last, and every one would have to be kept for a moment.
template <class Visit>
void for_scattered_blocks(Index begin, Index end, Index step, Visit visit) {
  const Index blocks = ceil_div(end - begin, step);
  Index stride = static_cast<Index>(0.618 * static_cast<double>(blocks));
  while (blocks > 1 && std::gcd(stride, blocks) != 1) ++stride;
  for (Index i = 0, block = 0; i < blocks; ++i, block = (block + stride) % blocks) {
    visit(begin + block * step, std::min(end, begin + (block + 1) * step));
  }
}

// About how many rows enter a set of k when n are offered in random order.
inline double expected_entries(Index n_rows, Index k) {
  return k * (1 + std::log(std::max(1.0, static_cast<double>(n_rows) / k)));
}

// The k to assume in cost estimates.
inline Index expected_count(const Wanted& wanted, Index n_rows) {
  return wanted.count <= n_rows ? wanted.count : std::min<Index>(n_rows, 10);
}

}  // namespace brisk::distance

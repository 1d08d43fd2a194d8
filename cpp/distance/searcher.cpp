#include "distance/searcher.hpp"

#include "runtime/buffer.hpp"
#include "runtime/tuning.hpp"

namespace brisk::distance {
namespace {

// Each thread takes a share of the rows for all queries, and the shares' findings are merged.
void search_by_rows(Job& job, const Searcher& searcher, const Measure& measure, Index n_rows,
                    const RealMatrix& queries, const Wanted& wanted, int threads,
                    NeighborSink sink) {
  std::vector<double> values(queries.rows * queries.cols);
  for (Index i = 0; i < queries.rows; ++i) queries.copy_row(i, &values[i * queries.cols]);
  std::vector<std::vector<NeighborSet>> shares(threads);
  job.for_each(threads, kInfinity, [&](Index share, int) {
    shares[share].assign(queries.rows, NeighborSet(measure));
    for (NeighborSet& set : shares[share]) set.reset(wanted);
    searcher.search(job, {{values.data(), queries.rows, queries.cols},
                          shares[share].data(),
                          n_rows * share / threads,
                          n_rows * (share + 1) / threads});
  });
  for (Index i = 0; i < queries.rows; ++i) {
    job.checkpoint();
    for (int share = 1; share < threads; ++share) {
      for (const Neighbor& neighbor : shares[share][i].sorted()) shares[0][i].offer(neighbor);
    }
    sink(i, shares[0][i].sorted());
  }
  job.advance(queries.rows);
}

// Where each block starts, and then where the last ends. A group is cut into even blocks.
std::vector<Index> block_starts(const std::vector<Index>& group_ends, Index most, Index unit) {
  std::vector<Index> starts = {0};
  for (const Index end : group_ends) {
    const Index size = end - starts.back();
    if (size == 0) continue;
    const Index step = round_up(ceil_div(size, ceil_div(size, most)), unit);
    while (starts.back() < end) starts.push_back(std::min(end, starts.back() + step));
  }
  return starts;
}

}  // namespace

void run_search(Job& job, const Searcher& searcher, const Measure& measure, Index n_rows,
                const Rows& queries, const Wanted& wanted, NeighborSink sink) {
  if (queries.rows == 0) return;
  const Index k = expected_count(wanted, n_rows);
  const double cycles = searcher.cycles(queries.rows, k);
  const int threads = job.threads_for(cycles);
  const auto [unit, longest] = searcher.block_sizes();
  // Each share keeps neighbours of its own, which costs little beside many rows, or long ones.
  const Index least_share = (queries.cols < 500 ? 100 : 10) * k;
  if (threads > 1 && searcher.can_split_rows() && queries.rows < 2 * unit * threads &&
      n_rows > least_share * threads) {
    return search_by_rows(job, searcher, measure, n_rows, queries.dense(), wanted, threads, sink);
  }

  // Dense queries are copied as float64, and sparse ones read in place.
  const Index copied = queries.is_sparse() ? 0 : queries.cols;
  const Index most =
      std::max(unit, std::min({longest, tuning::kMostQueryValues / std::max<Index>(copied, 1),
                               tuning::kMostBlockNeighbors / k}));
  const Index blocks = round_up(ceil_div(queries.rows, most), threads);
  const Index step = round_up(ceil_div(queries.rows, blocks), unit);
  QueryOrder plan = searcher.order(job, queries.dense());
  if (plan.group_ends.empty()) plan.group_ends = {queries.rows};
  const std::vector<Index>& order = plan.numbers;
  const std::vector<Index> starts = block_starts(plan.group_ends, step, unit);

  struct Scratch {
    Buffer<double> values;
    std::vector<NeighborSet> sets;
  };
  std::vector<Scratch> scratch(job.threads());
  job.for_each(std::ssize(starts) - 1, cycles, [&](Index task, int worker) {
    const Index begin = starts[task], end = starts[task + 1], count = end - begin;
    const auto query_at = [&](Index i) { return order.empty() ? begin + i : order[begin + i]; };
    double* values = scratch[worker].values.ensure(count * copied);
    std::vector<NeighborSet>& sets = scratch[worker].sets;
    sets.resize(count, NeighborSet(measure));
    for (Index i = 0; i < count && copied > 0; ++i) {
      if (!order.empty()) queries.dense().prefetch_row(query_at(std::min(i + 12, count - 1)));
      queries.copy_row(query_at(i), values + i * copied);
    }
    for (NeighborSet& set : sets) set.reset(wanted);
    QueryBlock block{{values, count, copied}, sets.data(), 0, n_rows};
    if (queries.is_sparse()) block.sparse_queries = queries.sparse().slice(begin, end);
    searcher.search(job, block);
    for (Index i = 0; i < count; ++i) {
      if (k > 1000) job.checkpoint();
      sink(query_at(i), sets[i].sorted());
    }
    job.advance(count);
  });
}

}  // namespace brisk::distance

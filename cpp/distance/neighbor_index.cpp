#include "distance/neighbor_index.hpp"

namespace brisk::distance {

NeighborIndex::NeighborIndex(const RealMatrix& rows, Metric metric, Algorithm algorithm)
    : direct_(rows, Measure(metric, rows.cols)), algorithm_(algorithm) {
  require(rows.rows > 0 && rows.cols > 0, "there are no rows to search");
}

const char* NeighborIndex::search(Job& job, const RealMatrix& queries, const Wanted& wanted,
                                  NeighborSink sink) {
  require(queries.cols == rows().cols && queries.rows > 0, "the queries have the wrong shape");
  std::unique_lock lock(history_mutex_);
  history_.queries_seen += queries.rows;
  history_.calls_seen += 1;
  SearchHistory copy = history_;
  lock.unlock();

  const Searcher& searcher = SearchPlan(job, direct_, algorithm_, queries, wanted, copy).choose();

  lock.lock();
  history_.merge(copy);
  lock.unlock();

  run_search(job, searcher, direct_.measure(), rows().rows, queries, wanted, sink);
  return searcher.name();
}

}  // namespace brisk::distance

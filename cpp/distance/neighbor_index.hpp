// Answers any number of searches among the same rows, and keeps what they build; see SearchPlan.
#pragma once

#include <mutex>

#include "distance/search_plan.hpp"

namespace brisk::distance {

class NeighborIndex {
 public:
  // The rows must be finite, and must outlive the index unchanged.
  NeighborIndex(const RealMatrix& rows, Metric metric, Algorithm algorithm);

  const RealMatrix& rows() const { return direct_.rows(); }

  // Safe to call from several threads. Returns the name of the algorithm used.
  const char* search(Job& job, const RealMatrix& queries, const Wanted& wanted, NeighborSink sink);

 private:
  DirectSearch direct_;
  Algorithm algorithm_;
  // A search works on a copy of the history, so one that builds never keeps another from stopping.
  std::mutex history_mutex_;
  SearchHistory history_;
};

}  // namespace brisk::distance

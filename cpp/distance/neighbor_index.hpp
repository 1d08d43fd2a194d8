// Chooses a search algorithm for each call by its estimated cost, building included. An index is
// built once the queries seen so far would have paid for it, and is then kept. All algorithms give
// the same answer, so the choice may depend on anything.
#pragma once

#include <memory>
#include <mutex>

#include "distance/direct_search.hpp"
#include "distance/grid_search.hpp"
#include "distance/kd_tree.hpp"

namespace brisk::distance {

// `brute` chooses between direct and grid, `automatic` among all. The others force an algorithm
// wherever it applies.
enum class Algorithm { automatic, brute, direct, grid, projection, cells, kd_tree };

class NeighborIndex {
 public:
  // The rows must be finite, and must outlive the index unchanged.
  NeighborIndex(const RealMatrix& rows, Metric metric, Algorithm algorithm);

  const RealMatrix& rows() const { return rows_; }

  // Safe to call from several threads. Returns the name of the algorithm used.
  const char* search(Job& job, const RealMatrix& queries, const Wanted& wanted, NeighborSink sink);

 private:
  struct Built {
    std::shared_ptr<const GridSearch> grid;
    std::shared_ptr<const GridSearch> projected;
    std::shared_ptr<const GridSearch> celled;
    std::shared_ptr<const KdTree> tree;
    Index next_projection_trial = 0;  // in queries seen
    Index next_cell_trial = 0;
    double tree_cycles = 0;  // per query, at the last trial
    Index queries_seen = 0;
    Index calls_seen = 0;
  };

  const Searcher& choose(Job& job, const RealMatrix& queries, const Wanted& wanted, Built& built);
  bool tree_wins(Job& job, const RealMatrix& queries, const Wanted& wanted, double rival_cycles,
                 Built& built);
  const Searcher& best_grid(Job& job, Index n_queries, const Wanted& wanted, Built& built);
  const GridSearch& best_screen(Job& job, Index n_queries, const Wanted& wanted, Built& built);

  RealMatrix rows_;
  Measure measure_;
  Algorithm algorithm_;
  DirectSearch direct_;
  // Held only to copy `built_`, so a search that builds never blocks another from being stopped.
  std::mutex mutex_;
  Built built_;
};

}  // namespace brisk::distance

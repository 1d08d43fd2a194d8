// Euclidean search by filter, then verify: grid distances rule out nearly all pairs, and the rest
// are measured directly; see shortlists.hpp.
#pragma once

#include <memory>
#include <optional>

#include "distance/cells.hpp"
#include "distance/grid.hpp"
#include "distance/projection.hpp"
#include "distance/searcher.hpp"

namespace brisk::distance {

class GridSearch : public Searcher {
 public:
  GridSearch(Job& job, const RealMatrix& rows);

  static double build_cycles(const RealMatrix& rows);
  static double search_cycles(const RealMatrix& rows, Index n_queries, Index n_neighbors);
  // What with_projection costs when it finds nothing.
  static double projection_trial_cycles(const RealMatrix& rows, Index n_neighbors);

  // The same search behind a filter on principal directions, or null if a trial on a few rows
  // shows that it would not pay over `n_queries` and it is not forced.
  std::shared_ptr<const GridSearch> with_projection(Job& job, const Wanted& wanted, Index n_queries,
                                                    bool is_forced) const;

  // Likewise with cells, which spare whole runs of pairs the filter.
  double cell_trial_cycles(Index n_neighbors) const;
  std::shared_ptr<const GridSearch> with_cells(Job& job, const Wanted& wanted, Index n_queries,
                                               Index queries_seen, bool is_forced) const;

  const char* name() const override {
    return cells_ ? "cells" : projection_ ? "projection" : "grid";
  }
  double cycles(Index n_queries, Index n_neighbors) const override;
  std::pair<Index, Index> block_sizes() const override;
  bool can_split_rows() const override { return !cells_; }
  QueryOrder order(Job& job, const RealMatrix& queries) const override;
  void search(Job& job, const QueryBlock& block) const override;

 private:
  // Rows as the filter kernel takes them.
  struct Screen {
    explicit Screen(GridRows grid_rows);
    GridRows rows;
    Buffer<std::int32_t> offsets;
  };
  // A few of the rows as queries, and how far each has to look, in grid units.
  struct Trial {
    GridRows queries;
    std::vector<double> reaches;
  };
  class Scan;

  Trial make_trial(Job& job, const Wanted& wanted) const;
  GridRows screened(Job& job, GridRows grid_rows) const;
  double screen_slack() const { return projection_ ? projection_->slack() : 0; }

  RealMatrix rows_;
  Grid grid_;
  std::shared_ptr<const Screen> full_;
  // What the filter kernel reads: summaries if there is a projection, else the full rows.
  std::shared_ptr<const Screen> screen_;
  std::shared_ptr<const Projection> projection_;
  double survival_ = 0;                 // the share of pairs that the projection lets through
  std::shared_ptr<const Cells> cells_;  // of the screen's rows
  double cell_survival_ = 0;
};

}  // namespace brisk::distance

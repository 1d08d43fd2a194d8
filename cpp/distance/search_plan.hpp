// Chooses the algorithm for one call by its estimated cycles, and builds what that needs. All
// algorithms give the same answer, so the choice may depend on anything.
//
// There is a scan and there is a k-d tree. The scan is direct, or goes over the grid; the grid may
// be screened by a projection, and cut into cells. Three rules decide among them:
//   - Building is charged to all the queries seen so far, so an index is built once they would
//     together have paid for it. It is then kept.
//   - What a tree, a projection or cells save depends on the data, and only a trial tells. A trial
//     may cost a small share of what the search would cost without it.
//   - A trial that fails is repeated only after several times as many queries.
#pragma once

#include <memory>

#include "distance/direct_search.hpp"
#include "distance/grid_search.hpp"
#include "distance/kd_tree.hpp"

namespace brisk::distance {

// `brute` chooses between direct and grid, `automatic` among all. The others force an algorithm
// wherever it applies.
enum class Algorithm { automatic, brute, direct, grid, projection, cells, kd_tree };

// A form of the grid search that is built only after a trial.
struct Refinement {
  std::shared_ptr<const GridSearch> search;  // null until a trial has succeeded
  Index next_trial = 0;                      // in queries seen

  bool is_due(Index queries_seen) const { return !search && queries_seen >= next_trial; }
  void record_trial(std::shared_ptr<const GridSearch> result, Index queries_seen) {
    search = std::move(result);
    next_trial = 4 * queries_seen;
  }
};

// What the calls so far have built and learned. It is cheap to copy.
struct SearchHistory {
  Index queries_seen = 0;
  Index calls_seen = 0;
  std::shared_ptr<const GridSearch> grid;
  Refinement projection;
  Refinement cells;
  std::shared_ptr<const KdTree> tree;
  double tree_cycles_per_query = 0;  // at the last trial

  // Takes over what a call has added to its copy, and keeps what others have built meanwhile.
  void merge(const SearchHistory& copy);
};

class SearchPlan {
 public:
  // The history must already count this call.
  SearchPlan(Job& job, const DirectSearch& direct, Algorithm algorithm, const RealMatrix& queries,
             const Wanted& wanted, SearchHistory& history);

  // The result lives as long as `direct` and the history do.
  const Searcher& choose();

 private:
  bool can_use_grid() const;
  bool can_use_tree() const;
  bool is_automatic() const { return algorithm_ == Algorithm::automatic; }
  // The queries seen so far, counted in calls like this one.
  double calls_like_this() const {
    return static_cast<double>(history_.queries_seen) / queries_.rows;
  }
  double cycles_of(const Searcher& searcher) const { return searcher.cycles(queries_.rows, k_); }

  const Searcher& cheapest();
  double grid_cycles() const;
  const GridSearch& best_grid();
  const GridSearch& projected_if_it_pays(const GridSearch& plain);
  const GridSearch& celled_if_it_pays(const GridSearch& plain);

  const KdTree& built_tree();
  double worst_tree_cycles_per_query() const;
  bool is_tree_worth_building(double rival_per_query) const;
  bool is_tree_trial_due(double rival_cycles) const;
  bool tree_beats(double rival_cycles);

  Job& job_;
  const DirectSearch& direct_;
  const RealMatrix& rows_;
  const Algorithm algorithm_;
  const RealMatrix& queries_;
  const Wanted& wanted_;
  const Index k_;  // the number of neighbours to assume
  SearchHistory& history_;
};

}  // namespace brisk::distance

#include "distance/search_plan.hpp"

#include <bit>

#include "runtime/tuning.hpp"

namespace brisk::distance {

using tuning::kTrialShare;

void SearchHistory::merge(const SearchHistory& copy) {
  if (copy.grid) grid = copy.grid;
  if (copy.projection.search || !projection.search) projection = copy.projection;
  if (copy.cells.search || !cells.search) cells = copy.cells;
  if (copy.tree) tree = copy.tree, tree_cycles_per_query = copy.tree_cycles_per_query;
}

SearchPlan::SearchPlan(Job& job, const DirectSearch& direct, Algorithm algorithm,
                       const RealMatrix& queries, const Wanted& wanted, SearchHistory& history)
    : job_(job),
      direct_(direct),
      rows_(direct.rows()),
      algorithm_(algorithm),
      queries_(queries),
      wanted_(wanted),
      k_(expected_count(wanted, rows_.rows)),
      history_(history) {}

bool SearchPlan::can_use_grid() const {
  return direct_.measure().is_euclidean() && rows_.cols <= kMostGridCols;
}

bool SearchPlan::can_use_tree() const { return KdTree::can_hold(rows_, direct_.measure()); }

const Searcher& SearchPlan::choose() {
  const bool asks_for_grid = algorithm_ == Algorithm::grid || algorithm_ == Algorithm::projection ||
                             algorithm_ == Algorithm::cells;
  if (algorithm_ == Algorithm::direct) return direct_;
  if (asks_for_grid && can_use_grid()) return best_grid();
  if (algorithm_ == Algorithm::kd_tree && can_use_tree()) return built_tree();
  return cheapest();
}

const Searcher& SearchPlan::cheapest() {
  const double direct = cycles_of(direct_), grid = grid_cycles();
  const auto best_scan = [&]() -> const Searcher& {
    if (direct <= grid) return direct_;
    return best_grid();
  };
  if (!is_automatic() || !can_use_tree()) return best_scan();

  // Unless a tree is sure to win by far, the grid's cheaper trials come first.
  double scan = std::min(direct, grid);
  const bool may_be_close = worst_tree_cycles_per_query() * queries_.rows > scan / 4;
  if (!history_.tree && may_be_close) scan = std::min(scan, cycles_of(best_scan()));
  if (tree_beats(scan)) return *history_.tree;
  return best_scan();
}

// ---- The grid ----

// Of its best form so far, without building or trying anything.
double SearchPlan::grid_cycles() const {
  if (!can_use_grid()) return kInfinity;
  const auto &projected = history_.projection.search, &celled = history_.cells.search;
  const double building = history_.grid ? 0 : GridSearch::build_cycles(rows_) / calls_like_this();
  const double without_cells = projected
                                   ? cycles_of(*projected)
                                   : GridSearch::search_cycles(rows_, queries_.rows, k_) + building;
  return celled ? std::min(without_cells, cycles_of(*celled)) : without_cells;
}

const GridSearch& SearchPlan::best_grid() {
  if (!history_.grid) history_.grid = std::make_shared<GridSearch>(job_, rows_);
  return celled_if_it_pays(projected_if_it_pays(*history_.grid));
}

const GridSearch& SearchPlan::projected_if_it_pays(const GridSearch& plain) {
  Refinement& projection = history_.projection;
  const Index seen = history_.queries_seen;
  const double trial = GridSearch::projection_trial_cycles(rows_, k_);
  const bool is_asked_for = algorithm_ == Algorithm::projection || algorithm_ == Algorithm::cells;
  const bool is_forced = is_asked_for && trial < kInfinity;
  const bool is_affordable =
      is_automatic() && trial < kTrialShare * cycles_of(plain) * calls_like_this();
  if (projection.is_due(seen) && (is_forced || is_affordable)) {
    projection.record_trial(plain.with_projection(job_, wanted_, seen, is_forced), seen);
  }
  return projection.search ? *projection.search : plain;
}

// Cells pay only where many queries come at once. So earlier calls do not help to afford their
// trial, and once built they must still win each call.
const GridSearch& SearchPlan::celled_if_it_pays(const GridSearch& plain) {
  Refinement& cells = history_.cells;
  const Index seen = history_.queries_seen;
  const double trial = plain.cell_trial_cycles(k_), rival = cycles_of(plain);
  const bool is_forced = algorithm_ == Algorithm::cells && trial < kInfinity;
  const bool is_affordable = is_automatic() && trial < kTrialShare / 2 * rival;
  if (cells.is_due(seen) && (is_forced || is_affordable)) {
    cells.record_trial(plain.with_cells(job_, wanted_, queries_.rows, seen, is_forced), seen);
  }
  const bool wins = cells.search && (is_forced || cycles_of(*cells.search) < rival);
  return wins ? *cells.search : plain;
}

// ---- The tree ----

const KdTree& SearchPlan::built_tree() {
  if (!history_.tree) {
    history_.tree = std::make_shared<KdTree>(job_, rows_, direct_.measure());
    history_.tree_cycles_per_query = worst_tree_cycles_per_query();
  }
  return *history_.tree;
}

double SearchPlan::worst_tree_cycles_per_query() const {
  return KdTree::isotropic_cycles(rows_, direct_.measure(), k_);
}

// Either it wins even at its worst, or it is cheap enough to count as a trial.
bool SearchPlan::is_tree_worth_building(double rival_per_query) const {
  // Doubled, because the top of the tree is built on few threads, and its memory is fresh.
  const double building = 2 * KdTree::build_cycles(rows_) / history_.queries_seen;
  return building + worst_tree_cycles_per_query() <= rival_per_query ||
         building <= kTrialShare * rival_per_query;
}

// When it is cheap beside this call, and ever more rarely in a stream of small calls.
bool SearchPlan::is_tree_trial_due(double rival_cycles) const {
  // A trial that goes badly stops after a few queries.
  const double trial = 4 * worst_tree_cycles_per_query();
  const auto calls = static_cast<std::uint64_t>(history_.calls_seen);
  return trial < kTrialShare * rival_cycles || (calls > 16 && std::has_single_bit(calls));
}

// Real rows often lie near a surface of few dimensions, where a tree does far better than its
// worst.
bool SearchPlan::tree_beats(double rival_cycles) {
  const double rival_per_query = rival_cycles / queries_.rows;
  if (!history_.tree && !is_tree_worth_building(rival_per_query)) return false;
  const KdTree& tree = built_tree();
  if (is_tree_trial_due(rival_cycles)) {
    history_.tree_cycles_per_query = tree.trial_cycles(job_, queries_, wanted_, rival_per_query);
  }
  return history_.tree_cycles_per_query < rival_per_query;
}

}  // namespace brisk::distance

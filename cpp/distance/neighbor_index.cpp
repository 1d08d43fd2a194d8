#include "distance/neighbor_index.hpp"

namespace brisk::distance {
namespace {

// The share of a search's cost that may go on trying an index that then turns out useless.
constexpr double kTrialShare = 0.06;

}  // namespace

NeighborIndex::NeighborIndex(const RealMatrix& rows, Metric metric, Algorithm algorithm)
    : rows_(rows), measure_(metric, rows.cols), algorithm_(algorithm), direct_(rows, measure_) {
  require(rows.rows > 0 && rows.cols > 0, "there are no rows to search");
}

const char* NeighborIndex::search(Job& job, const RealMatrix& queries, const Wanted& wanted,
                                  NeighborSink sink) {
  require(queries.cols == rows_.cols && queries.rows > 0, "the queries have the wrong shape");
  std::unique_lock lock(mutex_);
  built_.queries_seen += queries.rows;
  built_.calls_seen += 1;
  Built built = built_;
  lock.unlock();

  const Searcher& searcher = choose(job, queries, wanted, built);

  lock.lock();
  if (built.grid) built_.grid = built.grid;
  if (built.projected) built_.projected = built.projected;
  if (built.celled) built_.celled = built.celled;
  if (built.tree) built_.tree = built.tree;
  built_.tree_cycles = built.tree_cycles;
  built_.next_projection_trial = built.next_projection_trial;
  built_.next_cell_trial = built.next_cell_trial;
  lock.unlock();

  run_search(job, searcher, measure_, rows_.rows, queries, wanted, sink);
  return searcher.name();
}

const Searcher& NeighborIndex::choose(Job& job, const RealMatrix& queries, const Wanted& wanted,
                                      Built& built) {
  const Norm norm = measure_.metric().norm;
  const bool fits_grid = norm == Norm::euclidean && rows_.cols <= kMostGridCols;
  const bool fits_tree =
      norm != Norm::hamming && rows_.cols <= KdTree::kMostCols && rows_.rows < Index{1} << 32;
  if (algorithm_ == Algorithm::direct) return direct_;
  if (fits_grid && (algorithm_ == Algorithm::grid || algorithm_ == Algorithm::projection ||
                    algorithm_ == Algorithm::cells)) {
    return best_grid(job, queries.rows, wanted, built);
  }
  if (fits_tree && algorithm_ == Algorithm::kd_tree) {
    if (!built.tree) built.tree = std::make_shared<KdTree>(job, rows_, measure_);
    return *built.tree;
  }

  // Building is spread over as many calls like this one as the queries seen so far would make.
  const double calls = static_cast<double>(built.queries_seen) / queries.rows;
  const Index k = expected_count(wanted, rows_.rows);
  const double direct = direct_.cycles(queries.rows, k);
  double grid = kInfinity;
  if (built.projected) {
    grid = built.projected->cycles(queries.rows, k);
  } else if (fits_grid) {
    grid = GridSearch::search_cycles(rows_, queries.rows, k) +
           (built.grid ? 0 : GridSearch::build_cycles(rows_) / calls);
  }
  if (built.celled) grid = std::min(grid, built.celled->cycles(queries.rows, k));
  const auto best_scan = [&]() -> const Searcher& {
    return direct <= grid ? direct_ : best_grid(job, queries.rows, wanted, built);
  };
  if (!fits_tree || algorithm_ != Algorithm::automatic) return best_scan();
  // Unless a tree is sure to win by far, the grid's cheaper trials come first.
  double rival = std::min(direct, grid);
  if (!built.tree && KdTree::isotropic_cycles(rows_, measure_, k) * queries.rows > rival / 4) {
    rival = std::min(rival, best_scan().cycles(queries.rows, k));
  }
  return tree_wins(job, queries, wanted, rival, built) ? *built.tree : best_scan();
}

bool NeighborIndex::tree_wins(Job& job, const RealMatrix& queries, const Wanted& wanted,
                              double rival_cycles, Built& built) {
  const double rival = rival_cycles / queries.rows;
  const double worst =
      KdTree::isotropic_cycles(rows_, measure_, expected_count(wanted, rows_.rows));
  if (!built.tree) {
    // The top of the tree is built on few threads, and its memory is fresh.
    const double building = 2 * KdTree::build_cycles(rows_) / built.queries_seen;
    if (building + worst > rival && building > kTrialShare * rival) return false;
    built.tree = std::make_shared<KdTree>(job, rows_, measure_);
    built.tree_cycles = worst;
  }
  // Real rows often lie near a surface of few dimensions, which only a trial reveals. It is made
  // when it is cheap beside this call, and ever more rarely in a stream of small calls.
  const bool is_due = (built.calls_seen & (built.calls_seen - 1)) == 0 && built.calls_seen > 16;
  if (4 * worst < kTrialShare * rival_cycles || is_due) {
    built.tree_cycles = built.tree->trial_cycles(job, queries, wanted, rival);
  }
  return built.tree_cycles < rival;
}

const Searcher& NeighborIndex::best_grid(Job& job, Index n_queries, const Wanted& wanted,
                                         Built& built) {
  const GridSearch& plain = best_screen(job, n_queries, wanted, built);
  const Index k = expected_count(wanted, rows_.rows);
  const double trial = plain.cell_trial_cycles(k), rival = plain.cycles(n_queries, k);
  const bool is_forced = algorithm_ == Algorithm::cells && trial < kInfinity;
  // Cells pay only where many queries come at once, so earlier calls do not count here.
  const bool is_affordable = algorithm_ == Algorithm::automatic && trial < kTrialShare / 2 * rival;
  if (!built.celled && built.queries_seen >= built.next_cell_trial &&
      (is_forced || is_affordable)) {
    built.celled = plain.with_cells(job, wanted, n_queries, built.queries_seen, is_forced);
    built.next_cell_trial = 4 * built.queries_seen;
  }
  const bool wins = built.celled && (is_forced || built.celled->cycles(n_queries, k) < rival);
  return wins ? *built.celled : plain;
}

const GridSearch& NeighborIndex::best_screen(Job& job, Index n_queries, const Wanted& wanted,
                                             Built& built) {
  if (!built.grid) built.grid = std::make_shared<GridSearch>(job, rows_);
  const Index k = expected_count(wanted, rows_.rows);
  const double trial = GridSearch::trial_cycles(rows_, k);
  const bool is_forced =
      (algorithm_ == Algorithm::projection || algorithm_ == Algorithm::cells) && trial < kInfinity;
  const bool is_affordable =
      algorithm_ == Algorithm::automatic &&
      trial < kTrialShare * built.grid->cycles(n_queries, k) * built.queries_seen / n_queries;
  if (!built.projected && built.queries_seen >= built.next_projection_trial &&
      (is_forced || is_affordable)) {
    built.projected = built.grid->with_projection(job, wanted, built.queries_seen, is_forced);
    built.next_projection_trial = 4 * built.queries_seen;
  }
  return built.projected ? *built.projected : *built.grid;
}

}  // namespace brisk::distance

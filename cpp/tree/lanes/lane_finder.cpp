#include "tree/lanes/lane_finder.hpp"

namespace brisk::tree {
namespace {

// Sorting costs more for each row as a node grows, and screening less. A screen also costs more
// with many classes, and with few columns, since the best of them is searched in any case.
constexpr Index kSortedRows = 768, kSortedRowsPerClass = 64, kSortedRowsOfOneColumn = 4096;
constexpr Index kMostSortedRows = 8192;
// Where rows cannot be sorted in lanes, a screen pays from here on.
constexpr Index kLeastScreenedRows = 10, kLeastScreenedColumns = 3;
// In a node of so many rows, a column is counted faster than it is sorted if each of its cells has
// so many.
constexpr Index kLeastCountedRows = 48, kRowsPerCoarseCell = 2;

}  // namespace

LaneFinder::LaneFinder(Job& job, const Objective& objective, std::span<const Column> columns,
                       const RowCopies& copies, std::span<Splitter> splitters)
    : job_(job),
      copies_(copies),
      splitters_(splitters),
      node_{objective, columns},
      workers_(splitters.size()) {}

bool LaneFinder::load(const SplitRequest& request, Index max_features) {
  node_.examples = request.examples;
  node_.by_row =
      copies_.ranks && copies_.ranks->suits(node_.size(), max_features) ? &*copies_.ranks : nullptr;
  return request.criterion.describe(node_.sums);
}

void LaneFinder::search(const SplitRequest& request, std::span<const Lane> lanes) {
  if (request.is_random) return search_randomly(request, lanes);
  const Index rows = node_.size(), width = std::max<Index>(2, node_.sums.n_classes);
  const Index most_sorted =
      kSortedRows + kSortedRowsPerClass * width + kSortedRowsOfOneColumn / std::ssize(lanes);
  if (rows > std::min(most_sorted, kMostSortedRows)) return search_screened(request, lanes);
  if (rows >= kLeastCountedRows) {
    coarse_.clear(), others_.clear();
    for (const Lane lane : lanes) {
      const Index cells = width * node_.columns[lane.feature].n_values;
      (kRowsPerCoarseCell * cells <= rows ? coarse_ : others_).push_back(lane);
    }
    if (others_.empty()) return search_screened(request, lanes);
    if (count_batches(others_) < count_batches(lanes) && std::ssize(coarse_) >= kColumnLanes) {
      if (!search_sorted(others_)) return search_screened(request, lanes);
      return search_screened(request, coarse_);
    }
  }
  if (!search_sorted(lanes)) search_screened(request, lanes);
}

// search(batch, worker) gives a batch's best split.
template <class Search>
void LaneFinder::search_batches(std::span<const Lane> lanes, double cycles_per_row, Search search) {
  const Index batches = count_batches(lanes);
  if (batches == 1 || workers_.size() == 1) {
    for (Index b = 0; b < batches; ++b) {
      if (node_.size() > 1000) job_.checkpoint();
      search(batch_of(lanes, b), workers_[0]).improve(splitters_[0].best);
    }
    return;
  }
  for (Worker& worker : workers_) worker.best = {};
  job_.for_each(batches, batches * (cycles_per_row * node_.size() + 300), [&](Index b, int w) {
    const LaneSplit found = search(batch_of(lanes, b), workers_[w]);
    if (found.beats(workers_[w].best)) workers_[w].best = found;
  });
  std::ranges::min_element(workers_, &LaneSplit::beats, &Worker::best)
      ->best.improve(splitters_[0].best);
}

void LaneFinder::search_randomly(const SplitRequest& request, std::span<const Lane> lanes) {
  search_batches(lanes, 20, [&](std::span<const Lane> batch, Worker& worker) {
    if (copies_.values) return worker.random.search(node_, *copies_.values, batch, request.seed);
    return worker.random.search(node_, batch, request.seed, worker.left_out);
  });
  for (Worker& worker : workers_) {
    if (!worker.left_out.empty()) search_singly(request, worker.left_out);
    worker.left_out.clear();
  }
}

std::span<const std::uint32_t> LaneFinder::best_columns(const SplitRequest& request) {
  const Index n_columns = std::ssize(node_.columns), padded = round_up(n_columns, kColumnLanes);
  double *thresholds = thresholds_.ensure(padded), *scores = scores_.ensure(padded);
  const double cycles = 1.5 * node_.size() + 15;
  const auto try_range = [&](Index begin, Index end, int) {
    try_adjacent_columns(node_, *copies_.values, request.seed, begin, end, thresholds, scores);
  };
  if (cycles * n_columns < tuning::kCyclesPerTask) {
    try_range(0, n_columns, 0);
  } else {
    job_.for_ranges(n_columns, round_up(items_per_task(cycles), kColumnLanes), cycles, try_range);
  }
  double best = -HUGE_VAL;
  for (Index j = 0; j < n_columns; ++j) best = std::max(best, scores[j]);
  std::uint32_t* leaders = leaders_.ensure(n_columns);
  std::size_t count = 0;
  for (std::uint32_t j = 0; j < n_columns; ++j) leaders[count] = j, count += scores[j] == best;
  return {leaders, best > -HUGE_VAL ? count : 0};
}

bool LaneFinder::search_sorted(std::span<const Lane> lanes) {
  Rank most_values = 0;
  bool has_gaps = false;
  for (const Lane lane : lanes) {
    const Column& column = node_.columns[lane.feature];
    most_values = std::max(most_values, column.n_values), has_gaps |= column.has_gaps;
  }
  if (!sorted_.prepare(node_, most_values + 1)) return false;
  if (has_gaps) {
    doubled_.clear();
    for (const Lane lane : lanes) {
      doubled_.push_back(lane);
      if (node_.columns[lane.feature].has_gaps) doubled_.push_back({lane.feature, lane.turn, true});
    }
    lanes = doubled_;
  }
  search_batches(lanes, 60, [&](std::span<const Lane> batch, Worker& worker) {
    return sorted_.search(node_, batch, worker.items);
  });
  return true;
}

void LaneFinder::search_screened(const SplitRequest& request, std::span<const Lane> lanes) {
  if (node_.size() < kLeastScreenedRows || std::ssize(lanes) < kLeastScreenedColumns ||
      !Screen::takes(node_)) {
    return search_singly(request, lanes);
  }
  auto ceilings = screen_.ceilings(job_, node_, lanes);
  // Each round gives every thread a column, and raises the bar for the next.
  const Index threads = job_.threads_for(12.0 * node_.size() * job_.threads());
  while (true) {
    double bar = -HUGE_VAL;
    for (const Splitter& splitter : splitters_) bar = std::max(bar, splitter.best.score);
    Index count = 0;
    while (count < std::min<Index>(threads, std::ssize(ceilings)) && ceilings[count].score >= bar)
      ++count;
    if (count == 0) return;
    job_.for_each(count, 12.0 * node_.size() * count,
                  [&](Index i, int worker) { try_lane(request, ceilings[i].lane, worker); });
    ceilings = ceilings.subspan(count);
  }
}

void LaneFinder::search_singly(const SplitRequest& request, std::span<const Lane> lanes) {
  job_.for_each(std::ssize(lanes), std::ssize(lanes) * (8.0 * node_.size() + 50),
                [&](Index i, int worker) { try_lane(request, lanes[i], worker); });
}

// A splitter takes only a higher score, but an earlier turn also wins with an equal one.
void LaneFinder::try_lane(const SplitRequest& request, Lane lane, int worker) {
  Split& best = splitters_[worker].best;
  const double score = best.score;
  if (lane.turn < best.turn) best.score = std::nextafter(score, -HUGE_VAL);
  splitters_[worker].try_column(request, node_.columns[lane.feature], lane.feature, lane.turn);
  if (best.feature != lane.feature) best.score = score;
}

}  // namespace brisk::tree

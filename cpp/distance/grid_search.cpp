#include "distance/grid_search.hpp"

#include <ranges>
#include <utility>

#include "distance/shortlists.hpp"
#include "runtime/tuning.hpp"

namespace brisk::distance {
namespace {

using tuning::kTrialQueries;

constexpr Index kTrialRows = 1000;
constexpr Index kSummarySizes[] = {16, 32, 48, 64, 96, 128};
// While a search runs its reach is longer than at the end, so more pairs survive than in a trial.
constexpr double kSurvivalFactor = 2.5;

double survivor_cycles(Index cols) { return 40 + cols / 8.0; }

Index longest_summary(Index cols) {
  Index longest = 0;
  for (Index size : kSummarySizes) longest = 3 * size <= cols ? size : longest;
  return longest;
}

RealMatrix sample_of(const RealMatrix& rows, Index count, std::vector<double>& values) {
  values.resize(count * rows.cols);
  for (Index i = 0; i < count; ++i) {
    rows.copy_row(sample_row(i, count, rows.rows), &values[i * rows.cols]);
  }
  return RealMatrix::of(values.data(), count, rows.cols);
}

}  // namespace

GridSearch::Screen::Screen(GridRows grid_rows)
    : rows(std::move(grid_rows)), offsets(rows.rows() + kGridTileRows) {
  for (Index i = 0; i < offsets.size(); ++i) offsets[i] = filter_offset(rows.norm(i));
}

GridSearch::GridSearch(Job& job, const RealMatrix& rows)
    : rows_(rows),
      grid_(rows),
      full_(std::make_shared<Screen>(grid_.quantize(job, rows))),
      screen_(full_) {}

double GridSearch::build_cycles(const RealMatrix& rows) {
  return rows.rows * (45 + 2.0 * rows.cols) + 5e4 + 900.0 * rows.cols;
}

double GridSearch::search_cycles(const RealMatrix& rows, Index n_queries, Index n_neighbors) {
  const double lanes = round_up(n_queries, simd::kernels().grid.lanes);
  const double listed = expected_entries(rows.rows, n_neighbors) * 1.3 + 12;
  return (lanes + 4) * rows.rows * filter_cycles(rows.cols) +
         n_queries * (listed * 80 + (n_neighbors + 3) * (80 + 0.5 * rows.cols));
}

double GridSearch::projection_trial_cycles(const RealMatrix& rows, Index n_neighbors) {
  const Index size = longest_summary(rows.cols);
  if (size == 0 || rows.rows < 2 * kTrialRows) return kInfinity;
  return search_cycles(rows, kTrialQueries, n_neighbors) +
         principal_directions_cycles(rows.cols, size) +
         4 * kTrialRows * size * (rows.cols / 20.0 + 8);
}

double GridSearch::cell_trial_cycles(Index n_neighbors) const {
  if (rows_.rows < Cells::kSampleRows) return kInfinity;
  return cycles(kTrialQueries, n_neighbors) + Cells::sample_cycles(screen_->rows.cols());
}

double GridSearch::cycles(Index n_queries, Index n_neighbors) const {
  const Index cols = screen_->rows.cols();
  const double pairs = 1.0 * rows_.rows * round_up(n_queries, simd::kernels().grid.lanes);
  const double filtering = cells_
                               ? Cells::search_cycles(rows_.rows, cols, n_queries, cell_survival_)
                               : pairs * filter_cycles(cols);
  return search_cycles(rows_, n_queries, n_neighbors) + filtering +
         pairs * (survival_ * survivor_cycles(rows_.cols) - filter_cycles(rows_.cols));
}

std::pair<Index, Index> GridSearch::block_sizes() const {
  return {simd::kernels().grid.panel_rows, cells_ ? 1024 : 512};
}

GridRows GridSearch::screened(Job& job, GridRows grid_rows) const {
  return projection_ ? projection_->summarize(job, grid_rows) : std::move(grid_rows);
}

QueryOrder GridSearch::order(Job& job, const RealMatrix& queries) const {
  if (!cells_) return {};
  return cells_->order(job, screened(job, grid_.quantize(job, queries)));
}

GridSearch::Trial GridSearch::make_trial(Job& job, const Wanted& wanted) const {
  std::vector<double> values;
  const RealMatrix queries = sample_of(rows_, kTrialQueries, values);
  Trial trial{grid_.quantize(job, queries), std::vector(kTrialQueries, grid_.reach(wanted.radius))};
  if (wanted.count > rows_.rows) return trial;
  // A row finds itself, hence one more neighbour.
  const Index done = job.done();
  run_search(job, *this, Measure({}, rows_.cols), rows_.rows, queries, {wanted.count + 1},
             [&](Index q, const std::vector<Neighbor>& found) {
               trial.reaches[q] = grid_.reach(found.back().distance);
             });
  job.advance(done - job.done());
  return trial;
}

std::shared_ptr<const GridSearch> GridSearch::with_cells(Job& job, const Wanted& wanted,
                                                         Index n_queries, Index queries_seen,
                                                         bool is_forced) const {
  Trial trial = make_trial(job, wanted);
  for (double& reach : trial.reaches) reach += screen_slack();
  const Cells sample = Cells::of_sample(job, screen_->rows);
  auto result = std::make_shared<GridSearch>(*this);
  result->cell_survival_ =
      sample.share_within(screened(job, std::move(trial.queries)), trial.reaches.data());
  const Index cols = screen_->rows.cols();
  const double cost = Cells::search_cycles(rows_.rows, cols, n_queries, result->cell_survival_) +
                      Cells::build_cycles(rows_.rows, cols) * n_queries / queries_seen;
  if (!is_forced && cost > 0.9 * filter_cycles(cols) * rows_.rows * n_queries) return nullptr;
  result->cells_ = std::make_shared<Cells>(job, screen_->rows, sample);
  return result;
}

std::shared_ptr<const GridSearch> GridSearch::with_projection(Job& job, const Wanted& wanted,
                                                              Index n_queries,
                                                              bool is_forced) const {
  const Index cols = rows_.cols;
  const Trial trial = make_trial(job, wanted);
  const GridRows trial_rows = full_->rows.sample(kTrialRows);

  const GridRows directions = principal_directions(job, full_->rows, longest_summary(cols) - 1);
  auto best = std::make_shared<GridSearch>(*this);
  double least_cycles = is_forced ? kInfinity : 0.9 * filter_cycles(cols);
  for (Index size : kSummarySizes) {
    if (size > longest_summary(cols)) break;
    const double building = size * (cols / 25.0 + 4) * (1.0 / n_queries + 1.0 / rows_.rows);
    if (filter_cycles(size) + building > least_cycles) break;
    auto projection = std::make_shared<Projection>(directions, size);
    const GridRows a = projection->summarize(job, trial.queries);
    const GridRows b = projection->summarize(job, trial_rows);
    std::atomic<Index> survivors = 0;
    job.for_each(kTrialQueries, kTrialQueries * kTrialRows * (20 + size / 8.0), [&](Index q, int) {
      const std::int32_t limit = squared_reach(trial.reaches[q] + projection->slack());
      Index count = 0;
      for (Index i = 0; i < kTrialRows; ++i) count += a.squared_distance(q, b, i) <= limit;
      survivors += count;
    });
    const double survival = kSurvivalFactor * survivors / (kTrialQueries * kTrialRows);
    const double cycles = filter_cycles(size) + building + survival * survivor_cycles(cols);
    if (cycles < least_cycles) {
      least_cycles = cycles;
      best->projection_ = projection;
      best->survival_ = survival;
    }
  }
  if (!best->projection_) return nullptr;
  best->screen_ = std::make_shared<Screen>(best->projection_->summarize(job, full_->rows));
  return best;
}

// One block of queries on its way through the rows.
class GridSearch::Scan {
 public:
  Scan(Job& job, const GridSearch& index, const QueryBlock& block)
      : index_(index),
        block_(block),
        full_(index.grid_.quantize(
            job, RealMatrix::of(block.queries.data, block.queries.rows, block.queries.cols))),
        summaries_(index.projection_ ? index.projection_->summarize(job, full_) : GridRows()),
        screened_(index.projection_ ? summaries_ : full_),
        lists_(index.grid_, index.rows_, block),
        reaches_(block.queries.rows),
        thresholds_(block.queries.rows),
        hits_(kRunRows * simd::kernels().grid.panel_rows) {
    for (Index q = 0; q < block.queries.rows; ++q) tighten(q);
  }

  void through_all_rows(Job& job) {
    const Screen& screen = *index_.screen_;
    const GridPanels panels(screened_);
    std::uint16_t in_order[kRunRows];
    std::iota(in_order, in_order + kRunRows, 0);
    Index seen = 0;
    for_scattered_blocks(block_.begin, block_.end, kRunRows, [&](Index begin, Index end) {
      job.checkpoint();
      for (Index count; begin < end; begin += count, seen += count) {
        count = std::min(end - begin, run_length(seen));
        for (Index panel = 0; panel < panels.count(); ++panel) {
          const Index first = panel * panels.width();
          filter(
              {screen.rows.row(begin), screened_.stride(), &screen.offsets[begin], in_order, count},
              std::views::iota(begin), panels.panel(panel),
              std::views::iota(first, std::min(first + panels.width(), screened_.rows())));
        }
      }
    });
  }

  void through_cells(Job& job) {
    index_.cells_->pair_up(job, screened_, reaches_.data(), [&](const Pairing& pairing) {
      job.checkpoint();
      const auto& [rows, offsets, numbers, places, panel, queries] = pairing;
      const Index seen = reaches_[queries[0]] < kBeyondGrid ? kRunRows : 0;
      const auto n_rows = static_cast<Index>(places.size());
      for (Index at = 0, count; at < n_rows; at += count) {
        count = std::min(n_rows - at, run_length(seen + at));
        filter({rows, screened_.stride(), offsets, &places[at], count}, numbers, panel, queries);
      }
    });
  }

  void finish(Job& job) { lists_.finish(job); }

 private:
  static constexpr Index kRunRows = 32 * kGridTileRows;
  static constexpr Index kMostLanes = 64;
  // Full rows are seldom in the cache, so they are asked for this many hits before their turn.
  static constexpr Index kHitsAhead = 6;
  // The hardware follows a longer row by itself.
  static constexpr Index kMostFetchedCols = 1024;

  // Runs start short, since nearly every row passes until the sets have filled.
  static Index run_length(Index seen) { return std::clamp(seen, 2 * kGridTileRows, kRunRows); }

  template <class RowNumbers, class QueryNumbers>
  void filter(const simd::ListedRows& rows, RowNumbers numbers, const simd::GridPanel& panel,
              QueryNumbers queries) {
    std::int32_t thresholds[kMostLanes];
    std::fill_n(thresholds, panel.width, std::numeric_limits<std::int32_t>::max());
    std::ranges::transform(queries, thresholds, [&](Index q) { return thresholds_[q]; });
    const Index n_hits = simd::kernels().grid.filter_listed(rows, panel, thresholds, hits_.data());
    const auto row_of = [&](Index hit) -> Index {
      return numbers[rows.places[std::min<Index>(hits_[hit].row, rows.count - 1)]];
    };
    const bool is_projected = index_.projection_ != nullptr;
    for (Index hit = 0, fetched = 0; hit < n_hits; ++hit) {
      for (; is_projected && fetched < std::min(n_hits, hit + kHitsAhead); ++fetched) {
        fetch(row_of(fetched));
      }
      const auto [at, lane, score] = hits_[hit];
      // An earlier hit may have raised the threshold since the kernel read it.
      const Index q = queries[lane];
      if (at >= rows.count || score <= thresholds_[q]) continue;
      if (is_projected) {
        compare_in_full(q, row_of(hit));
      } else {
        // An offset has lost the last bit of the row's norm.
        const std::int64_t squared = full_.norm(q) - 2 * std::int64_t{score};
        list(q, row_of(hit), static_cast<std::int32_t>(std::max<std::int64_t>(squared, 0)),
             1 - 2 * rows.offsets[rows.places[at]]);
      }
    }
  }

  [[gnu::always_inline]] void fetch(Index row) {
    if (std::exchange(last_fetched_, row) == row) return;
    const GridRows& rows = index_.full_->rows;
    __builtin_prefetch(rows.norms() + row);
    const Index length = std::min(rows.stride(), kMostFetchedCols);
    for (Index j = 0; j < length; j += 32) __builtin_prefetch(rows.row(row) + j);
  }

  void compare_in_full(Index q, Index row) {
    if (block_.sets[q].is_closed_to(row)) return;
    const GridRows& rows = index_.full_->rows;
    const std::int32_t squared = full_.squared_distance(q, rows, row);
    if (squared <= lists_.limit(q)) list(q, row, squared, rows.norm(row));
  }

  void list(Index q, Index row, std::int32_t squared, std::int32_t row_norm) {
    const bool are_inside = index_.grid_.is_inside(std::max(row_norm, full_.norm(q)));
    if (lists_.add(q, row, squared, are_inside)) tighten(q);
  }

  void tighten(Index q) {
    reaches_[q] = lists_.reach(q) + index_.screen_slack();
    thresholds_[q] = score_threshold(screened_.norm(q), reaches_[q]);
  }

  const GridSearch& index_;
  const QueryBlock& block_;
  const GridRows full_;
  const GridRows summaries_;
  const GridRows& screened_;
  Shortlists lists_;
  std::vector<double> reaches_;           // among the screen's rows
  std::vector<std::int32_t> thresholds_;  // on the filter kernel's scores
  Buffer<simd::GridHit> hits_;
  Index last_fetched_ = -1;
};

void GridSearch::search(Job& job, const QueryBlock& block) const {
  Scan scan(job, *this, block);
  cells_ ? scan.through_cells(job) : scan.through_all_rows(job);
  scan.finish(job);
}

}  // namespace brisk::distance

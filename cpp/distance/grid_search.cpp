#include "distance/grid_search.hpp"

namespace brisk::distance {
namespace {

constexpr Index kTrialQueries = 16;
constexpr Index kTrialRows = 1000;
constexpr Index kSummarySizes[] = {16, 32, 48, 64, 96, 128};
// While a search runs its reach is longer than at the end, so more pairs survive than in a trial.
constexpr double kSurvivalFactor = 2.5;

double filter_cycles(Index cols) { return cols / simd::kernels().grid.products_per_cycle + 0.12; }
double survivor_cycles(Index cols) { return 40 + cols / 8.0; }

Index longest_summary(Index cols) {
  Index longest = 0;
  for (Index size : kSummarySizes) longest = 3 * size <= cols ? size : longest;
  return longest;
}

// An upper bound on |a|^2 + |b|^2 - 2 a.b becomes a lower bound on a.b - floor(|a|^2 / 2).
std::int32_t score_threshold(std::int32_t query_norm, double reach) {
  return static_cast<std::int32_t>(((std::int64_t{query_norm} - squared_reach(reach)) >> 1) - 1);
}

}  // namespace

GridSearch::Screen::Screen(GridRows grid_rows)
    : rows(std::move(grid_rows)), offsets(rows.rows() + kGridTileRows) {
  for (Index i = 0; i < offsets.size(); ++i) offsets[i] = -(rows.norm(i) / 2);
}

GridSearch::GridSearch(Job& job, const RealMatrix& rows)
    : rows_(rows),
      grid_(rows),
      full_(std::make_shared<Screen>(grid_.quantize(job, rows))),
      screen_(full_) {}

double GridSearch::build_cycles(const RealMatrix& rows) {
  return rows.rows * (45 + 1.2 * rows.cols) + 5e4 + 900.0 * rows.cols;
}

double GridSearch::search_cycles(const RealMatrix& rows, Index n_queries, Index n_neighbors) {
  const double lanes = round_up(n_queries, simd::kernels().grid.lanes);
  const double verified = expected_entries(rows.rows, n_neighbors) * 1.3 + 12;
  return (lanes + 4) * rows.rows * filter_cycles(rows.cols) +
         n_queries * verified * (110 + 0.5 * rows.cols);
}

double GridSearch::trial_cycles(const RealMatrix& rows, Index n_neighbors) {
  const Index size = longest_summary(rows.cols);
  if (size == 0 || rows.rows < 2 * kTrialRows) return kInfinity;
  return search_cycles(rows, kTrialQueries, n_neighbors) +
         principal_directions_cycles(rows.cols, size) +
         4 * kTrialRows * size * (rows.cols / 20.0 + 8);
}

double GridSearch::cycles(Index n_queries, Index n_neighbors) const {
  const double plain = search_cycles(rows_, n_queries, n_neighbors);
  if (!projection_) return plain;
  const double saved = filter_cycles(rows_.cols) - filter_cycles(projection_->cols()) -
                       survival_ * survivor_cycles(rows_.cols);
  return plain - saved * rows_.rows * round_up(n_queries, simd::kernels().grid.lanes);
}

std::pair<Index, Index> GridSearch::block_sizes() const {
  return {simd::kernels().grid.panel_rows, 512};
}

std::shared_ptr<const GridSearch> GridSearch::with_projection(Job& job, const Wanted& wanted,
                                                              Index n_queries,
                                                              bool is_forced) const {
  const Index cols = rows_.cols;
  const auto sample = [&](Index count, std::vector<double>& values) {
    values.resize(count * cols);
    for (Index i = 0; i < count; ++i) {
      rows_.copy_row(sample_row(i, count, rows_.rows), &values[i * cols]);
    }
    return RealMatrix::of(values.data(), count, cols);
  };
  std::vector<double> query_values, row_values;
  const RealMatrix queries = sample(kTrialQueries, query_values);
  const GridRows trial_queries = grid_.quantize(job, queries);
  const GridRows trial_rows = grid_.quantize(job, sample(kTrialRows, row_values));

  // A row finds itself, hence one more neighbour.
  std::vector<double> reaches(kTrialQueries, wanted.radius);
  if (wanted.count <= rows_.rows) {
    const Index done = job.done();
    run_search(
        job, *this, Measure({}, cols), rows_.rows, queries, {wanted.count + 1},
        [&](Index q, const std::vector<Neighbor>& found) { reaches[q] = found.back().distance; });
    job.advance(done - job.done());
  }

  const GridRows directions = principal_directions(job, full_->rows, longest_summary(cols) - 1);
  auto best = std::make_shared<GridSearch>(*this);
  double least_cycles = is_forced ? kInfinity : 0.9 * filter_cycles(cols);
  for (Index size : kSummarySizes) {
    if (size > longest_summary(cols)) break;
    const double building = size * (cols / 25.0 + 4) * (1.0 / n_queries + 1.0 / rows_.rows);
    if (filter_cycles(size) + building > least_cycles) break;
    auto projection = std::make_shared<Projection>(directions, size);
    const GridRows a = projection->summarize(job, trial_queries);
    const GridRows b = projection->summarize(job, trial_rows);
    Index survivors = 0;
    for (Index q = 0; q < kTrialQueries; ++q) {
      const std::int32_t limit = squared_reach(grid_.reach(reaches[q]) + projection->slack());
      for (Index i = 0; i < kTrialRows; ++i) survivors += a.squared_distance(q, b, i) <= limit;
    }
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
        panels_(screened_),
        thresholds_(panels_.padded_rows(), std::numeric_limits<std::int32_t>::max()),
        limits_(block.queries.rows),
        hits_(kRunRows * panels_.width()) {
    for (Index q = 0; q < block.queries.rows; ++q) tighten(q);
  }

  static constexpr Index kRunRows = 32 * kGridTileRows;

  void visit(Index begin, Index end) {
    const Screen& screen = *index_.screen_;
    for (Index panel = 0; panel < panels_.count(); ++panel) {
      const Index first_query = panel * panels_.width();
      const Index n_hits = simd::kernels().grid.filter(
          screen.rows.row(begin), screen.rows.stride(), &screen.offsets[begin], end - begin,
          panels_.panel(panel), &thresholds_[first_query], hits_.data());
      for (Index i = 0; i < n_hits; ++i) {
        const Index row = begin + hits_[i].row, q = first_query + hits_[i].lane;
        // An earlier hit may have raised the threshold since the kernel read it.
        if (row < end && hits_[i].score > thresholds_[q]) verify(q, row);
      }
    }
  }

 private:
  void verify(Index q, Index row) {
    NeighborSet& set = block_.sets[q];
    if (set.is_closed_to(row)) return;
    if (index_.projection_ && full_.squared_distance(q, index_.full_->rows, row) > limits_[q]) {
      return;
    }
    if (set.offer_sum(squared_distance(block_.queries.row(q), index_.rows_, row), row)) tighten(q);
  }

  void tighten(Index q) {
    const double reach = index_.grid_.reach(block_.sets[q].reach());
    const double slack = index_.projection_ ? index_.projection_->slack() : 0;
    limits_[q] = squared_reach(reach);
    thresholds_[q] = score_threshold(screened_.norm(q), reach + slack);
  }

  const GridSearch& index_;
  const QueryBlock& block_;
  const GridRows full_;
  const GridRows summaries_;
  const GridRows& screened_;
  const GridPanels panels_;
  std::vector<std::int32_t> thresholds_;  // on the filter kernel's scores
  std::vector<std::int32_t> limits_;      // on squared distances between full grid rows
  Buffer<simd::GridHit> hits_;
};

void GridSearch::search(Job& job, const QueryBlock& block) const {
  Scan scan(job, *this, block);
  // Runs start short, since nearly every row passes until the sets have filled.
  Index seen = 0;
  for_scattered_blocks(block.begin, block.end, Scan::kRunRows, [&](Index begin, Index end) {
    job.checkpoint();
    while (begin < end) {
      const Index count = std::min(end - begin, std::max(2 * kGridTileRows, seen));
      scan.visit(begin, begin + count);
      begin += count;
      seen += count;
    }
  });
}

}  // namespace brisk::distance

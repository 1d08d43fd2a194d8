#include "distance/cells.hpp"

#include <cstring>
#include <utility>

#include "runtime/tuning.hpp"

namespace brisk::distance {
namespace {

constexpr Index kCount = Cells::kCount;
constexpr int kLloydSteps = 8;
constexpr int kMostDepth = 255;

double score_cycles(Index cols) { return 40 + kCount * filter_cycles(cols); }

// Calls use(row, scores, nearest centre). A score is the squared distance less the row's norm.
template <class Use>
void score_rows(const GridRows& rows, Index begin, Index end, const GridRows& centres,
                const GridPanels& panels, Use use) {
  const simd::GridKernels& kernels = simd::kernels().grid;
  alignas(64) std::int32_t scores[kGridTileRows * kCount];
  simd::NearestTwo nearest[kGridTileRows];
  const std::int16_t* tile[kGridTileRows];
  for (Index first = begin; first < end; first += kGridTileRows) {
    const Index count = std::min(kGridTileRows, end - first);
    for (Index i = 0; i < kGridTileRows; ++i) tile[i] = rows.row(first + std::min(i, count - 1));
    kernels.scores(tile, panels.panel(0), panels.count(), centres.norms(), scores);
    kernels.nearest_two(scores, kCount, nearest);
    for (Index i = 0; i < count; ++i) use(first + i, scores + i * kCount, nearest[i].index);
  }
}

Buffer<std::uint8_t> nearest_cells(Job& job, const GridRows& rows, const GridRows& centres) {
  const GridPanels panels(centres);
  const double cycles = score_cycles(rows.cols());
  Buffer<std::uint8_t> cells(rows.rows());
  job.for_ranges(rows.rows(), items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    score_rows(rows, begin, end, centres, panels,
               [&](Index row, const std::int32_t*, int cell) { cells[row] = cell; });
  });
  return cells;
}

std::array<Index, kCount + 1> starts_of(const Buffer<std::uint8_t>& cells) {
  std::array<Index, kCount + 1> starts{};
  for (Index i = 0; i < cells.size(); ++i) ++starts[cells[i] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

// Rows are too short to repay a call of memcpy.
void copy_values(const std::int16_t* from, Index count, std::int16_t* to) {
  if (count < 8) return put_in_lane(from, count / 2, to, 1);
  for (Index j = 0; j < count; j += 8) {
    const Index at = std::min(j, count - 8);
    std::memcpy(to + at, from + at, 16);
  }
}

void copy_row(const GridRows& from, Index i, GridRows& to, Index j) {
  copy_values(from.row(i), from.stride(), to.row(j));
  to.norm(j) = from.norm(i);
}

void move_to_means(Job& job, const GridRows& sample, GridRows& centres) {
  const Buffer<std::uint8_t> cells = nearest_cells(job, sample, centres);
  const auto starts = starts_of(cells);
  const Index stride = sample.stride();
  std::vector<std::int32_t> sums(kCount * stride);
  for (Index i = 0; i < sample.rows(); ++i) {
    std::int32_t* sum = &sums[cells[i] * stride];
    for (Index j = 0; j < stride; ++j) sum[j] += sample.row(i)[j];
  }
  for (Index cell = 0; cell < kCount; ++cell) {
    const auto size = static_cast<std::int32_t>(starts[cell + 1] - starts[cell]);
    std::int16_t* centre = centres.row(cell);
    // Rounded toward zero, a mean is no longer than the longest row.
    for (Index j = 0; size > 0 && j < stride; ++j) centre[j] = sums[cell * stride + j] / size;
    centres.norm(cell) = simd::kernels().grid.dot(centre, centre, sample.cols());
  }
}

}  // namespace

Cells Cells::of_sample(Job& job, const GridRows& rows) {
  const GridRows sample = rows.sample(kSampleRows);
  auto centres = std::make_shared<GridRows>(sample.sample(kCount));
  for (int step = 0; step < kLloydSteps; ++step) move_to_means(job, sample, *centres);
  return Cells(job, sample, std::move(centres));
}

Cells::Cells(Job& job, const GridRows& rows, std::shared_ptr<const GridRows> centres)
    : centres_(std::move(centres)),
      centre_panels_(*centres_),
      rows_(rows.rows(), rows.cols()),
      offsets_(rows.rows()),
      numbers_(rows.rows()),
      depths_(kCount * rows.rows()) {
  for (Index pair = 0; pair < kCount * kCount; ++pair) {
    const double squared = centres_->squared_distance(pair / kCount, *centres_, pair % kCount);
    gaps_.push_back(static_cast<float>(std::sqrt(squared)));
    scales_.push_back(squared > 0 ? static_cast<float>(64 / squared) : 0);
  }
  const Buffer<std::uint8_t> cells = nearest_cells(job, rows, *centres_);
  Starts next = starts_ = starts_of(cells);
  for_scattered_blocks(0, rows.rows(), 64, [&](Index begin, Index end) {
    if (begin % 65536 == 0) job.checkpoint();
    for (Index i = begin; i < end; ++i) numbers_[next[cells[i]]++] = i;
  });
  const double cycles = score_cycles(rows.cols()) + 2 * kCount;
  job.for_ranges(rows.rows(), items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      __builtin_prefetch(rows.row(numbers_[std::min(i + 16, end - 1)]));
      copy_row(rows, numbers_[i], rows_, i);
      offsets_[i] = filter_offset(rows_.norm(i));
    }
    for (Index cell = 0; cell < kCount; ++cell) {
      measure_depths(cell, std::max(begin, starts_[cell]), std::min(end, starts_[cell + 1]));
    }
  });
}

void Cells::measure_depths(Index cell, Index begin, Index end) {
  constexpr Index kRun = 16 * kGridTileRows;
  const float* scales = &scales_[cell * kCount];
  std::uint8_t found[kRun][kCount];
  for (Index first = begin; first < end; first += kRun) {
    const Index count = std::min(kRun, end - first);
    const auto measure = [&](Index row, const std::int32_t* scores, int) {
      for (Index a = 0; a < kCount; ++a) {
        const float depth = static_cast<float>(scores[a] - scores[cell]) * scales[a];
        found[row - first][a] = static_cast<std::uint8_t>(depth < kMostDepth ? depth : kMostDepth);
      }
    };
    score_rows(rows_, first, first + count, *centres_, centre_panels_, measure);
    for (Index a = 0; a < kCount; ++a) {
      std::uint8_t* out = &depths_[a * rows_.rows() + first];
      for (Index i = 0; i < count; ++i) out[i] = found[i][a];
    }
  }
}

int Cells::deepest(const std::int32_t* query_scores, double reach, Index a, Index b) const {
  const double g = query_scores[a] - query_scores[b];
  // The gap and a row's depth were rounded to float32, which the two margins cover.
  const double most = g + 2.000001 * gaps_[a * kCount + b] * std::min(reach, kBeyondGrid);
  return static_cast<int>(std::clamp(most * scales_[a * kCount + b] + 1.001, 0.0, 256.0)) - 1;
}

double Cells::sample_cycles(Index cols) {
  return kLloydSteps * kSampleRows * (score_cycles(cols) + cols) + build_cycles(kSampleRows, cols);
}

double Cells::build_cycles(Index n_rows, Index cols) {
  return n_rows * (2 * score_cycles(cols) + 4 * kCount + cols);
}

double Cells::search_cycles(Index n_rows, Index cols, Index n_queries, double share) {
  const double groups = std::min(kCount, n_queries), lanes = simd::kernels().grid.lanes;
  // Several times as many rows are within reach of some query of a cell as of a given one.
  const double gathered = std::min(1.0, 5 * share);
  const double lanes_used = 1.3 * share * n_queries + 2 * gathered * groups * lanes;
  return n_rows * (lanes_used * filter_cycles(cols) + groups * (2 + gathered * (8 + cols / 16.0))) +
         n_queries * (2 * score_cycles(cols) + kCount * (20 + gathered * cols));
}

QueryOrder Cells::order(Job& job, const GridRows& queries) const {
  const Buffer<std::uint8_t> cells = nearest_cells(job, queries, *centres_);
  const Starts starts = starts_of(cells);
  const auto size_of = [&](Index cell) { return starts[cell + 1] - starts[cell]; };
  std::array<Index, kCount> fullest, next;
  std::iota(fullest.begin(), fullest.end(), 0);
  std::ranges::sort(fullest, std::greater(), size_of);
  QueryOrder order{std::vector<Index>(queries.rows()), {}};
  for (Index end = 0; const Index cell : fullest) {
    next[cell] = end;
    order.group_ends.push_back(end += size_of(cell));
  }
  for (Index q = 0; q < queries.rows(); ++q) order.numbers[next[cells[q]]++] = q;
  return order;
}

double Cells::share_within(const GridRows& queries, const double* reaches) const {
  double passed = 0;
  const auto count = [&](Index q, const std::int32_t* scores, int a) {
    const std::uint8_t* depths = &depths_[a * rows_.rows()];
    for (Index b = 0; b < kCount; ++b) {
      const int limit = deepest(scores, reaches[q], a, b);
      passed += std::count_if(depths + starts_[b], depths + starts_[b + 1],
                              [&](int depth) { return depth <= limit; });
    }
  };
  score_rows(queries, 0, queries.rows(), *centres_, centre_panels_, count);
  return passed / queries.rows() / rows_.rows();
}

// The scratch space of one block of queries.
class Cells::Sweep {
 public:
  Sweep(const Cells& cells, const GridRows& queries, const double* reaches)
      : run_rows(std::clamp<Index>(tuning::cache_percent(60) / (2 * queries.stride()), 256, 8192)),
        cells_(cells),
        queries_(queries),
        reaches_(reaches),
        scores_(queries.rows() * kCount),
        kept_(run_rows),
        places_(run_rows + kGridTileRows),
        panel_(simd::kernels().grid.panel_rows * queries.stride(), 0) {
    const auto keep = [&](Index q, const std::int32_t* scores, int cell) {
      std::copy_n(scores, kCount, &scores_[q * kCount]);
      members[cell].push_back(q);
    };
    score_rows(queries, 0, queries.rows(), *cells.centres_, cells.centre_panels_, keep);
  }

  // Pairs the queries of cell a with some rows of cell b.
  void meet(Index a, Index b, Index begin, Index end, Callback<const Pairing&> visit) {
    const std::uint8_t* depths = &cells_.depths_[a * cells_.rows_.rows() + begin];
    std::uint8_t least = kMostDepth;
    for (Index i = 0; i < end - begin; ++i) least = std::min(least, depths[i]);
    sort_queries(a, b, least);
    if (sorted_.empty()) return;
    sort_rows(depths, begin, end - begin, limits_[0]);

    // Narrow panels are slower per lane, but follow the staircase more closely.
    const simd::GridKernels& kernels = simd::kernels().grid;
    const Index n_queries = std::ssize(sorted_), pairs = queries_.stride() / 2;
    const Index usual = n_queries < 3 * kernels.panel_rows ? kernels.lanes : kernels.panel_rows;
    for (Index first = 0; first < n_queries; first += usual) {
      const Index count = std::min(usual, n_queries - first);
      const Index width = count <= kernels.lanes ? kernels.lanes : usual;
      if (count < width) std::fill_n(panel_.data(), 2 * pairs * width, 0);
      for (Index lane = 0; lane < count; ++lane) {
        put_in_lane(queries_.row(sorted_[first + lane]), pairs, &panel_[2 * lane], width);
      }
      visit({cells_.rows_.row(begin),
             &cells_.offsets_[begin],
             &cells_.numbers_[begin],
             {places_.data(), static_cast<std::size_t>(ends_[limits_[first]])},
             {panel_.data(), width, pairs},
             {&sorted_[first], static_cast<std::size_t>(count)}});
    }
  }

  const Index run_rows;  // as many as stay in the second-level cache
  std::vector<Index> members[kCount];

 private:
  // Those that reach any row, the deepest first.
  void sort_queries(Index a, Index b, int least) {
    std::int32_t next[kMostDepth + 1] = {}, total = 0;
    own_limits_.clear();
    for (const Index q : members[a]) {
      own_limits_.push_back(cells_.deepest(&scores_[q * kCount], reaches_[q], a, b));
      if (own_limits_.back() >= least) ++next[own_limits_.back()];
    }
    for (int depth = kMostDepth; depth >= least; --depth)
      total += std::exchange(next[depth], total);
    sorted_.resize(total);
    limits_.resize(total);
    for (Index i = 0; i < std::ssize(own_limits_); ++i) {
      if (own_limits_[i] < least) continue;
      const Index at = next[own_limits_[i]]++;
      sorted_[at] = members[a][i];
      limits_[at] = own_limits_[i];
    }
  }

  // Lists those no deeper than `limit`, the shallowest first.
  void sort_rows(const std::uint8_t* depths, Index begin, Index count, int limit) {
    // Locals, which the compiler need not read again after each store.
    std::uint16_t *const kept = kept_.data(), *const places = places_.data();
    const std::int16_t* const rows = cells_.rows_.row(begin);
    const Index stride = queries_.stride();
    Index n_kept = 0;
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) {
      kept[n_kept] = static_cast<std::uint16_t>(i);
      n_kept += depths[i] <= limit;
    }
    // The kernel jumps among the rows, so they are fetched here, in their own order.
    const auto fetch = [&](Index i, Index first) __attribute__((always_inline)) {
      for (Index j = first; j < stride; j += 64)
        __builtin_prefetch(rows + kept[i] * stride + j, 0, 2);
    };
    std::fill_n(ends_, limit + 1, 0);
    for (Index i = 0; i < n_kept; ++i) fetch(i, 32), ++ends_[depths[kept[i]]];
    std::exclusive_scan(ends_, ends_ + limit + 1, ends_, 0);
    for (Index i = 0; i < n_kept; ++i) fetch(i, 0), places[ends_[depths[kept[i]]]++] = kept[i];
    // The kernel reads whole tiles.
    std::fill_n(places + n_kept, kGridTileRows, 0);
  }

  const Cells& cells_;
  const GridRows& queries_;
  const double* reaches_;
  Buffer<std::int32_t> scores_;
  std::vector<int> own_limits_, limits_;
  std::vector<Index> sorted_;
  std::int32_t ends_[kMostDepth + 1];  // of the rows of each depth
  Buffer<std::uint16_t> kept_, places_;
  Buffer<std::int16_t> panel_;
};

void Cells::pair_up(Job& job, const GridRows& queries, const double* reaches,
                    Callback<const Pairing&> visit) const {
  Sweep sweep(*this, queries, reaches);
  std::array<Index, kCount> nearest;
  std::iota(nearest.begin(), nearest.end(), 0);
  for (Index a = 0; a < kCount; ++a) {
    if (sweep.members[a].empty()) continue;
    std::ranges::sort(nearest, {}, [&](Index b) { return gaps_[a * kCount + b]; });
    for (const Index b : nearest) {
      for (Index begin = starts_[b]; begin < starts_[b + 1]; begin += sweep.run_rows) {
        job.checkpoint();
        sweep.meet(a, b, begin, std::min(begin + sweep.run_rows, starts_[b + 1]), visit);
      }
    }
  }
}

}  // namespace brisk::distance

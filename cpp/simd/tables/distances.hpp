// The kernels of distances. Plain data only; see simd/kernels.hpp.
#pragma once

#include <cstdint>

namespace brisk::simd {

using Index = std::int64_t;

// ---- Exact distances: the same bits at every level ----

struct Metric {
  int norm = 0;  // its place in `Norms` of norms.hpp; the first is the Euclidean
  double p = 2;
};

// An exact panel holds this many rows, column by column.
constexpr Index kExactPanelRows = 8;

// `cross_sums` takes up to this many rows on each side, and works on this many at once.
constexpr Index kCrossRows = 24, kCrossTileRows = 3;

// The entries of a run of sparse rows, in the order of their columns; see
// distance/sparse/tiles.hpp.
constexpr Index kMostSweptRows = 256;
struct SweptEntry {
  std::int32_t column;
  std::int32_t partial;  // column mod 8, times `kMostSweptRows`, plus the row
  double term;           // against a zero
};
// The entries end with this many that lie past every column.
constexpr Index kSweepPadding = 4;
struct SweptRows {
  const SweptEntry* entries;
  const double* values;
  Index n_rows;
};

// A "sum" is a distance before its last step, such as the square root. Column j adds to partial
// sum j mod 8, and these combine as ((0+1)+(2+3))+((4+5)+(6+7)), in float64 with no fused step.
struct ExactKernels {
  double (*pair_sum)(const Metric& metric, const double* query, const void* row, bool is_double,
                     Index cols);
  // Writes the sums for up to eight panels. Bit i of the result says that sums[i] <= limit.
  std::uint64_t (*panel_sums)(const Metric& metric, const double* query, const double* panels,
                              Index n_panels, Index cols, double limit, double* sums);
  // sums[i * kCrossRows + j] is that of query i and row j. For long rows it beats panels.
  void (*cross_sums)(const Metric& metric, const double* queries, Index n_queries, const void* rows,
                     bool is_double, Index n_rows, Index cols, double* sums);
  // From a sparse query to each row. It writes whole vectors, and returns at most the
  // least sum.
  double (*swept_sums)(const Metric& metric, const std::int32_t* columns, const double* values,
                       Index n_entries, const SweptRows& rows, double* sums);
  // The distances for sums that are in range.
  void (*roots)(const Metric& metric, const double* sums, Index count, Index cols, double* out);
  // total += weight * (row - anchor). Returns the L1 length of row - anchor.
  double (*add_offset)(const void* row, bool is_double, const double* anchor, double weight,
                       Index cols, double* total);
};

// ---- Integer geometry on rows rounded to a 16-bit grid; see distance/grid.hpp ----

// Kernels read whole tiles, so an array of grid rows needs this many readable rows past its end.
constexpr Index kGridTileRows = 6;

// `width` rows side by side: columns 2j and 2j + 1 of row i are at 2 * (j * width + i).
struct GridPanel {
  const std::int16_t* values;
  Index width;  // `lanes` or `panel_rows`
  Index pairs;
};

// Some rows of a run, and the offsets of the whole run. Places are read in whole tiles.
struct ListedRows {
  const std::int16_t* values;
  Index stride;
  const std::int32_t* offsets;
  const std::uint16_t* places;
  Index count;
};

struct GridHit {
  std::int32_t row;
  std::int32_t lane;
  std::int32_t score;
};

struct NearestTwo {
  std::int32_t index;
  std::int32_t least;
  std::int32_t second;
};

struct GridKernels {
  Index lanes;
  Index panel_rows;
  double products_per_cycle;  // roughly, for choosing among algorithms
  // Writes (row - centre) * scale, pulled in to `radius` grid units if longer, and rounded.
  // Returns its squared length.
  std::int32_t (*quantize)(const void* row, bool is_double, const double* centre, double scale,
                           double radius, Index cols, std::int16_t* out);
  std::int32_t (*dot)(const std::int16_t* a, const std::int16_t* b, Index cols);
  // Lists each (row, lane) whose score, offsets[row] + dot product, is above thresholds[lane].
  // It may list rows of the last tile that are past `n_rows`.
  Index (*filter)(const std::int16_t* rows, Index stride, const std::int32_t* offsets, Index n_rows,
                  const GridPanel& panel, const std::int32_t* thresholds, GridHit* hits);
  // The same for the listed rows. A hit's row counts along the list.
  Index (*filter_listed)(const ListedRows& rows, const GridPanel& panel,
                         const std::int32_t* thresholds, GridHit* hits);
  // out[i][j] = bases[j] - 2 * dot product, for one tile of rows and consecutive panels.
  void (*scores)(const std::int16_t* const* rows, const GridPanel& first, Index n_panels,
                 const std::int32_t* bases, std::int32_t* out);
  // The two least of each row of a tile of scores; `count` is a multiple of `lanes`.
  void (*nearest_two)(const std::int32_t* scores, Index count, NearestTwo* out);
  // bounds[j] = a whole number no more than sqrt(scores[j] + norm).
  void (*root_bounds)(const std::int32_t* scores, std::int32_t norm, Index count,
                      std::uint16_t* bounds);
};

}  // namespace brisk::simd

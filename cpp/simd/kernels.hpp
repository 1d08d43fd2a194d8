// The table through which the algorithms reach the vector kernels.
//
// This header is compiled under several instruction sets, so it holds only plain data: an inline
// function here could be merged by the linker into a version that the CPU cannot run.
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

// A "sum" is a distance before its last step, such as the square root. Column j adds to partial
// sum j mod 8, and these combine as ((0+1)+(2+3))+((4+5)+(6+7)), in float64 with no fused step.
struct ExactKernels {
  double (*pair_sum)(const Metric& metric, const double* query, const void* row, bool is_double,
                     Index cols);
  // Writes the sums for up to eight panels. Bit i of the result says that sums[i] <= limit.
  std::uint64_t (*panel_sums)(const Metric& metric, const double* query, const double* panels,
                              Index n_panels, Index cols, double limit, double* sums);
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

struct GridHit {
  std::int32_t row;
  std::int32_t lane;
  std::int32_t score;
};

// Rows that the `leads` kernel takes at once, and the most columns that they may have.
constexpr Index kLeadRows = 64, kMostLeadCols = 96;
// Below any centre's score, and still a squared distance that fits. It is the padding's offset.
constexpr std::int32_t kWorstLeadScore = -805'000'000;

// Some rows and all centres. A score is offsets[centre] + dot product; the highest is the nearest.
struct LeadQuery {
  const std::int16_t* rows;
  const std::int32_t* norms;
  const Index* chosen;  // `kLeadRows` of them
  const std::int16_t* centres;
  const std::int32_t* offsets;
  Index n_centres;
  Index stride;
  std::int32_t inside_norm;  // a row with this norm or more gets no lead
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
  // out[i][j] = bases[j] - 2 * dot product, for one tile of rows and consecutive panels.
  void (*scores)(const std::int16_t* const* rows, const GridPanel& first, Index n_panels,
                 const std::int32_t* bases, std::int32_t* out);
  // The two least of each row of a tile of scores; `count` is a multiple of `lanes`.
  void (*nearest_two)(const std::int32_t* scores, Index count, NearestTwo* out);
  // Each row's nearest centre, and a whole number no more than its lead over the second.
  void (*leads)(const LeadQuery& query, std::int32_t* nearest, std::int32_t* leads);
  // bounds[j] = a whole number no more than sqrt(scores[j] + norm).
  void (*root_bounds)(const std::int32_t* scores, std::int32_t norm, Index count,
                      std::uint16_t* bounds);
  // Lowers each bound by its drift, and lists those now at most `limit`.
  Index (*decay_bounds)(std::uint16_t* bounds, const std::uint16_t* drifts, Index count,
                        std::int32_t limit, std::int32_t* listed);
};

// ---- Floating-point products ----

enum class Activation { identity, logistic, tanh, relu };

// Memory that will be needed next. A kernel fetches some of it while it multiplies, and moves on.
struct Lookahead {
  const char* next;
  const char* end;
};

// The values of a row or a column that are not zero, in the order of their places.
template <class T>
struct SparseLine {
  const std::int32_t* places;
  const T* values;
  Index count;
};

// A (rows x depth) times B (depth x cols). B is read in panels of `panel_cols` columns, and up to
// the next multiple of `lanes` columns; results are written as far. Each result is summed in the
// order of depth, however the work is cut.
template <class T>
struct Product {
  const T* a;
  Index a_row_stride;
  Index a_depth_stride;
  const T* b;
  Index b_depth_stride;
  Index b_panel_stride;
  Index rows;
  Index cols;
  Index depth;
  Lookahead* lookahead = nullptr;
  const SparseLine<T>* sparse_a = nullptr;  // A's rows, to be read in place of `a`
};

// Each row of A dotted with each row of B. Rows are read up to the next multiple of `lanes`.
template <class T>
struct Dots {
  const T* a;
  Index a_stride;
  Index a_rows;
  const T* b;
  Index b_stride;
  Index b_rows;
  Index depth;
  Lookahead* lookahead = nullptr;
};

// Maps x to (x - high - low) * scale. Two parts let a float32 centre be as good as a float64 one.
template <class T>
struct Shift {
  const T* high;
  const T* low;
  const T* scale;
};

// A layer's outputs, and optionally their dropout mask of 0 and 1 / keep, laid out alike.
template <class T>
struct Units {
  T* values;
  const T* mask;
  Index stride;
  Activation activation;
  T keep;
};

enum class Solver { gradient, momentum, nesterov, adam };

template <class T>
struct Step {
  Solver solver;
  T rate;
  T momentum;  // Adam's first decay
  T second_decay;
  T epsilon;
  T l2;
  T l1;
};

// One panel of weights and the optimiser's state, each with rows `panel_cols` apart.
template <class T>
struct Parameters {
  T* weights;
  T* velocity;  // Solver::gradient adds the gradient here and changes nothing else
  T* second_moment;
  T* carry;  // null, or a gradient from earlier rows, which is used up and cleared
};

template <class T>
struct DenseKernels {
  Index lanes;
  Index panel_cols;
  void (*multiply)(const Product<T>& product, bool accumulate, T* out, Index stride);
  // units = activation(product + bias)
  void (*forward)(const Product<T>& product, const T* bias, const Units<T>& units);
  // deltas = product * slope of the activation at the units
  void (*backward)(const Product<T>& product, const Units<T>& units, T* deltas);
  // Takes a step along the gradient that `product` gives for one panel. Returns the penalty of
  // the weights before the step.
  double (*update)(const Product<T>& product, const Step<T>& step, const Parameters<T>& panel);
  void (*transpose)(const T* in, Index in_stride, Index rows, Index cols, T* out, Index out_stride);
  void (*dots)(const Dots<T>& dots, T* out, Index stride);
  // out = factor * the shifted row. A float64 row needs T to be float64.
  void (*standardize)(const void* row, bool is_double, const Shift<T>& shift, T factor, Index cols,
                      T* out);
  // These two work in place, up to the next multiple of `lanes`.
  void (*exponentiate)(T* values, Index count);
  void (*take_logarithms)(T* values, Index count);
};

// ---- Sparse rows ----

struct SparseRow {
  const std::int32_t* columns;
  const double* values;
  Index count;
};

// `gather_rows` reads and writes up to this many items past the end.
constexpr Index kSparsePadding = 8;

// ---- Trees ----

// A group holds this many rows, column by column, as unsigned integers in the order of the values.
constexpr Index kGroupRows = 64;

// The top levels of a tree, complete and numbered from 1, with node n above 2n and 2n + 1.
template <class T>
struct Crown {
  T thresholds[64];
  Index offsets[64];  // of each node's column in a group
  std::int32_t exits[64];
};

template <class T>
struct CrownKernel {
  int levels;
  // Writes the exit that each row of a group reaches.
  void (*descend)(const Crown<T>& crown, const T* group, std::uint32_t* nodes);
};

constexpr Index kBandColumns = 16, kMostComparedRows = 64;

// Some rows, at least one, of a table without gaps. `stride` is a multiple of `kBandColumns`.
struct NodeRows {
  const float* values;
  Index stride;
  const std::uint32_t* rows;
  Index count;
};

// Each row's mass and amount (see tree/squared_error.cpp), and the least that a side must hold.
struct SquaredErrors {
  const std::int64_t* rows;
  Index least_rows;
  std::int64_t least_mass;
};

struct SplitKernels {
  void (*ranges)(const NodeRows& node, float* lows, float* highs);
  // The rows come in runs, which `runs` numbers. For each run and column it writes the weight of
  // the rows so far that are at most the threshold, and for each column the number of all such.
  void (*weigh_left)(const NodeRows& node, const std::uint32_t* weights, const std::uint32_t* runs,
                     const float* thresholds, std::uint32_t* left_weights,
                     std::uint32_t* left_rows);
  // The score of each column's best cut, or minus infinity, for up to `kMostComparedRows` rows.
  void (*best_scores)(const NodeRows& node, Index cols, const SquaredErrors& errors,
                      double* scores);
};

// A node whose bins are to be cut in two. The sums are of its rows.
struct CutRules {
  double gradient, hessian, loss;
  double l2, least_hessian;
  double lowest, highest;  // of a side's value
  double trend;            // 1 if the right value may not be below the left, -1 if not above, or 0
};

// After the cell `last`, with the sums up to there.
struct Cut {
  double gain;
  Index last;
  double gradient, hessian;
};

// A split of a tree whose leaves are numbered from the left.
struct BinTest {
  Index column;
  std::uint8_t first_leaf, first_right_leaf;
  bool is_categorical;
  std::uint8_t first_right_bin, n_right_bins;  // of quantities
  std::uint8_t right_bins[32];                 // of categories, a bit for each
};

constexpr Index kBinTileRows = 256;

// For each of a group of flags, the sums over the rows that have it set.
constexpr Index kGroupFlags = 32;
struct alignas(64) FlagSums {
  double gradients[kGroupFlags], hessians[kGroupFlags], counts[kGroupFlags];
};

struct BinKernels {
  // Adds the listed rows, in their order. Each has a bit for each flag, `stride` bytes after the
  // last row's, and a gradient and a hessian.
  void (*add_flags)(const std::uint8_t* bits, Index stride, const std::uint32_t* rows, Index count,
                    const float* derivatives, bool has_unit_hessians, FlagSums& sums);
  // Cells are pairs of a gradient and a hessian, at most 256, read rightwards or with a `step` of
  // -1 leftwards. Gives the first best cut in [begin, end), or a gain of 0 if none reaches
  // `wanted`.
  Cut (*best_cut)(const double* cells, Index step, Index begin, Index end, const CutRules& rules,
                  double wanted);
  // The tests are in preorder, and the tile's columns `stride` apart.
  void (*find_leaves)(const BinTest* tests, Index n_tests, const std::uint8_t* tile, Index stride,
                      std::uint8_t* leaves);
  // The weighted derivatives of the sigmoid's entropy, for targets of 0 or 1 and a multiple of 8
  // rows. Returns false unless the C library's exponential would surely give the same.
  bool (*sigmoid_derivatives)(const double* scores, const double* targets, const double* weights,
                              Index count, float* gradients, float* hessians);
};

// `sorted_places` reads and writes up to this many items past the end.
constexpr Index kPlacesPadding = 32;

struct Kernels {
  const char* name;
  // NaN if there is one.
  double (*largest_magnitude)(const void* values, bool is_double, Index count);
  // Where each key, from 0 to below 2^30, stands after a stable sort.
  void (*sorted_places)(const std::int32_t* keys, Index count, std::int32_t* places);
  // Adds the weighted first and second powers of row - anchor.
  void (*add_moments)(const void* row, bool is_double, const double* anchor, double weight,
                      Index cols, double* sums, double* squares);
  // out = row * matrix
  void (*gather_rows)(SparseRow row, const double* matrix, Index cols, double* out);
  // matrix += row' * factors
  void (*scatter_rows)(SparseRow row, const double* factors, Index cols, double* matrix);
  ExactKernels exact;
  GridKernels grid;
  DenseKernels<float> dense32;
  DenseKernels<double> dense64;
  CrownKernel<std::uint32_t> crown32;
  CrownKernel<std::uint64_t> crown64;
  SplitKernels splits;
  BinKernels bins;
};

}  // namespace brisk::simd

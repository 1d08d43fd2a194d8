// The kernels of boosting on bins. Plain data only; see simd/kernels.hpp.
#pragma once

#include <cstdint>

namespace brisk::simd {

using Index = std::int64_t;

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

// A node's sums in the units of the high halves of its cells; see tree/boosting/ceilings.cpp.
struct CoarseNode {
  std::uint32_t count_mask, least_rows, most_rows;  // the latter two of a cut's left side
  std::int32_t first_gradient;
  float mean, l2, hessian, slack;
};

constexpr int kCutLanes = 8;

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

  // From here on, a cell is two 64-bit integers: a gradient, and a hessian above a count.
  // Each of kCutLanes lanes sums one cell from `starts`, and then `length` from `cells`. It gets
  // the greatest ((g - mean h)^2 + slack) / ((h + l2) (hessian - h)) of those sums whose count is
  // allowed: 0 if there is none, and infinity if a divisor is not positive.
  void (*bound_cuts)(const void* const* starts, const void* const* cells, Index length,
                     const CoarseNode& node, float* scores);
  // Adds or subtracts a multiple of four cells.
  void (*combine_cells)(void* cells, const void* others, Index count, bool subtracts);
  // The sigmoid's entropy and its derivatives, written in whole vectors. `losses` may be null.
  void (*sigmoid_terms)(const double* scores, const double* targets, Index count, double* losses,
                        double* gradients, double* hessians);
  // Writes weighted pairs of a gradient and a hessian, and the sums of the two's magnitudes.
  void (*weigh_derivatives)(const double* gradients, const double* hessians, const double* weights,
                            Index count, float* pairs, double* masses);
};

}  // namespace brisk::simd

// The kernels of k-means. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/tables/distances.hpp"

namespace brisk::simd {

// Rows on the 16-bit grid, followed by a tile of zero rows.
struct GridView {
  const std::int16_t* values;
  const std::int32_t* norms;
  Index stride;
};

// Rows as the user gave them.
struct RealView {
  const void* values;
  Index cols;
  bool is_double;
};

// `find_leads` takes this many rows at once, of at most so many columns.
constexpr Index kLeadBatch = 64, kWidestLeadRow = 192;
// Below any centre's score, and still a squared distance that fits. It is the padding's offset.
constexpr std::int32_t kLowestLeadScore = -805'000'000;

// A score is offsets[centre] + dot product; the highest is the nearest.
struct LeadSearch {
  GridView rows;
  const std::int16_t* centres;
  const std::int32_t* offsets;
  Index n_centres;
  std::int32_t margin;       // is taken from each lead
  std::int32_t inside_norm;  // a row with this norm or more gets no lead
};

// Bit i stands for row i of the batch.
struct LeadFindings {
  std::uint64_t undecided;  // their nearest centres mean nothing
  std::uint64_t changed;    // of the others, those whose nearest centre is not their label
};

// Kernels that list things may write this many items past the end.
constexpr Index kListPadding = 8;

// What puts rows on the grid; see GridKernels::quantize.
struct GridMap {
  const double* centre;
  double scale;
  double radius;
};
constexpr Index kWidestStripRow = 32;

// A row's lower bounds are padded with kNoBound to a multiple of this many.
constexpr Index kBoundsStep = 32;
constexpr std::uint16_t kNoBound = 0xffff;

// A row that joins or leaves a cluster.
struct Transfer {
  Index row;
  Index cluster;
  double weight;  // negative if it leaves
};

// A vector for each cluster.
struct ClusterSums {
  const double* anchors;
  double* totals;
  Index stride;
};

struct KMeansKernels {
  // ---- On the grid ----

  // For a batch of chosen rows, the nearest centre and a whole number no more than its lead over
  // the second. `labels` is by row, and may be null. Prefetches the next batch.
  LeadFindings (*find_leads)(const LeadSearch& search, const Index* chosen,
                             const std::int32_t* labels, std::int32_t* nearest,
                             std::int32_t* leads);
  // Takes from each row's lead the loss of its label, and lists the rows that have none left.
  Index (*wear_leads)(std::int32_t* leads, const std::int32_t* labels, const std::int32_t* losses,
                      Index begin, Index end, Index* listed);
  // Lists the scores that are at most `limit`. `count` is a multiple of GridKernels::lanes.
  Index (*list_scores)(const std::int32_t* scores, Index count, std::int32_t limit,
                       std::int32_t* listed);
  // Lowers each bound by its drift, and counts those that are then at most `limit`.
  Index (*wear_bounds)(std::uint16_t* bounds, const std::uint16_t* drifts, Index count,
                       std::uint16_t limit);
  // Lists the bounds that are at most `limit`, in no order. Gives up once there are over `most`,
  // and then returns a number that is.
  Index (*list_bounds)(const std::uint16_t* bounds, Index count, std::uint16_t limit, Index most,
                       std::int32_t* listed);
  // The squared distances from a row to the listed centres. Writes up to three more.
  void (*listed_distances)(const GridView& rows, Index row, const GridView& centres,
                           const std::int32_t* listed, Index count, std::int32_t* squared);

  // ---- In float64 ----

  Index strip_rows;
  // GridKernels::quantize for rows of at most `kWidestStripRow` columns. A row that lies outside
  // the ball is left undone, with a norm of -1.
  void (*quantize_narrow)(const RealView& rows, Index count, const GridMap& map, std::int16_t* out,
                          std::int32_t* norms);
  // Each row's nearest centre, or -1 if rounding could decide it. `strip` has room for the columns
  // of `strip_rows` rows.
  void (*clearly_nearest)(const RealView& rows, Index count, const double* centres, Index n_centres,
                          double* strip, std::int32_t* nearest);
  // ExactKernels::pair_sum for each row and its centre; without labels, the first centre.
  void (*own_squared)(const RealView& rows, Index count, const double* centres,
                      const std::int32_t* labels, double* squared);
  // ExactKernels::add_offset for each transfer in turn.
  void (*add_transfers)(const RealView& rows, const Transfer* transfers, Index count,
                        const ClusterSums& sums, double* lengths);
};

}  // namespace brisk::simd

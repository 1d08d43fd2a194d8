// The filter of a search among rows with missing values. Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// A panel holds this many donors in float32, column by column, with NaN for what is missing.
constexpr Index kDonorPanelRows = 64;

// A row that lacks values. Its `columns` are first the present ones, and then the missing ones.
struct Receiver {
  const std::int32_t* columns;
  const float* values;  // of the present columns
  // For each missing column, the mean squared difference below which a donor may be of use.
  const float* limits;
  float widest_limit;
  Index n_present;
  Index n_missing;
};

struct DonorHits {
  Index panel;
  std::uint64_t rows;  // a bit for each; none if no panel had any
};

struct DonorKernels {
  // Finds the first of the panels [begin, end) with donors that have a missing column and are below
  // its limit, and writes their mean squared differences. `counts` are the donors' present values.
  DonorHits (*next_hits)(const Receiver& receiver, const float* panels, const std::int32_t* counts,
                         Index begin, Index end, float* means);
};

}  // namespace brisk::simd

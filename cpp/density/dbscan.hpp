// DBSCAN in memory linear in the rows: no list of neighbours is ever kept.
#pragma once

#include "runtime/sparse.hpp"
#include "runtime/wide_sum.hpp"
#include "simd/kernels.hpp"

namespace brisk::density {

// A row is a core row if those within the radius, itself included, weigh at least `least_weight`.
struct Density {
  double radius;
  double least_weight;
  const double* weights;  // of any sign; null for ones

  double weight(Index row) const { return weights ? weights[row] : 1; }
  bool is_enough(WideSum sum) const { return sum.high + sum.low >= least_weight; }
};

// Clusters are numbered in the order of their first core rows. Any other row takes the least label
// among the core rows within the radius, or -1. Advances the job by two for each row.
void dbscan(Job& job, const Rows& rows, simd::Metric metric, const Density& density, Index* labels,
            bool* is_core);

}  // namespace brisk::density

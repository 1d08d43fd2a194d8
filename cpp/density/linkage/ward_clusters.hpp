// The sizes and means from which Ward's costs follow.
//
// A cluster is named by one of its rows, and its mean is kept as the way from that row. So the gap
// between two means starts from a difference of the user's own values, and no offset costs digits.
#pragma once

#include <cmath>

#include "density/disjoint_sets.hpp"
#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "simd/dispatch.hpp"
#include "simd/tables/linkage.hpp"

namespace brisk::density {

class WardClusters {
 public:
  // Each row starts as a cluster.
  WardClusters(Job& job, const RealMatrix& rows);

  Index n_rows() const { return rows_.rows; }
  Index cols() const { return rows_.cols; }
  double widest_gap() const { return widest_; }  // from the first row, in any column
  double size(Item cluster) const { return sizes_[cluster]; }

  // What merging two would add to the sum of squares, in scaled units.
  double cost(Item a, Item b) const {
    const double gap = kernels_.mean_gap(mean(a), mean(b), rows_.is_double, scale_, rows_.cols);
    return gap * (size(a) * size(b) / (size(a) + size(b)));
  }

  // The cost of two single rows at this distance, or a finite one below it.
  double cost_of_rows(double distance) const {
    return std::pow(std::min(distance * scale_, 0x1p450), 2) / 2;
  }

  // The cluster that a row, or a former cluster, is now part of.
  Item holder_of(Item row) const {
    while (holders_[row] != kNoItem) row = holders_[row];
    return row;
  }

  // SciPy's height for a cost, in the user's units.
  double height(double cost) const;

  // Returns the name of the union: that of the larger, or else `a`.
  Item merge(Item a, Item b);

  // The mean, scaled and seen from near the data. It is rounded, so it only serves filters.
  void write_position(Item cluster, double* out) const;

 private:
  simd::AnchoredMean mean(Item cluster) const {
    return {rows_.row(cluster), offsets_.data() + places_[cluster] * rows_.cols};
  }

  const simd::LinkageKernels& kernels_ = *simd::kernels().linkage;
  RealMatrix rows_;
  std::vector<double> origin_;
  double widest_ = 0, scale_ = 1;
  std::vector<Item> sizes_;
  std::vector<Item> holders_;  // the name of the union that took each in
  std::vector<Item> places_;   // in `offsets_`, whose first row is the zeros that single rows share
  Item n_places_ = 1;
  Buffer<double> offsets_;
};

}  // namespace brisk::density

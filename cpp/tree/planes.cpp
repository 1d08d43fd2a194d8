#include "tree/planes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace brisk::tree {
namespace {

// The sum of term(j) over [begin, end), in NumPy's order: halves, down to runs that are added in
// eight lanes. The thresholds of stored trees were set on sums in this order.
template <class Term>
double pairwise_sum(Index begin, Index end, const Term& term) {
  constexpr Index kLanes = 8, kLongestRun = 128;
  if (end - begin > kLongestRun) {
    const Index middle = begin + (end - begin) / 2 / kLanes * kLanes;
    return pairwise_sum(begin, middle, term) + pairwise_sum(middle, end, term);
  }
  double lanes[kLanes] = {};
  for (; begin + kLanes <= end; begin += kLanes) {
    for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] += term(begin + lane);
  }
  double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
               ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  for (; begin < end; ++begin) sum += term(begin);
  return sum;
}

}  // namespace

double Plane::score(RealMatrix X, Index row) const {
  const double sum = X.visit([&](auto matrix) {
    const auto* cells = matrix.row(row);
    return pairwise_sum(0, X.cols, [&](Index j) {
      const double offset = cells[j] - center[j];
      return (std::isfinite(offset) ? offset : 0) * direction[j];
    });
  });
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::isnan(sum) ? 0 : std::clamp(sum, -kLargest, kLargest);
}

Index Planes::add(Plane plane) {
  centers_.insert(centers_.end(), plane.center, plane.center + n_columns_);
  directions_.insert(directions_.end(), plane.direction, plane.direction + n_columns_);
  return n_columns_ + size() - 1;
}

double Planes::value(RealMatrix X, Index row, Index feature) const {
  if (feature < n_columns_) return X.at(row, feature);
  const Index first = (feature - n_columns_) * n_columns_;
  return Plane{&centers_[first], &directions_[first]}.score(X, row);
}

}  // namespace brisk::tree

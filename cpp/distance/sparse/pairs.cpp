#include "distance/sparse/pairs.hpp"

namespace brisk::distance {

double pair_sum(const Measure& measure, SparseRow a, SparseRow b) {
  return measure.with_norm([&, p = measure.metric().p]<class Norm>(Norm) {
    double partials[8] = {};
    for_each_difference(a, b, [&](std::int32_t column, double difference) {
      partials[column & 7] = joined<Norm>(partials[column & 7], kernel_term<Norm>(difference, p));
    });
    return joined_partials<Norm>(partials);
  });
}

double rescaled_distance(const Measure& measure, SparseRow a, SparseRow b) {
  if (measure.least_sum() == 0) return kInfinity;
  double largest = 0;
  for_each_difference(a, b, [&](std::int32_t, double difference) {
    largest = std::max(largest, std::abs(difference));
  });
  if (largest == 0 || largest == kInfinity) return largest;
  const double unit = measure.with_norm([=](auto norm) { return norm.unit(largest); });
  double partials[8] = {};
  for_each_difference(a, b, [&](std::int32_t column, double difference) {
    partials[column & 7] += measure.term(difference / unit);
  });
  return unit * measure.root(joined_partials<simd::Manhattan>(partials));
}

}  // namespace brisk::distance

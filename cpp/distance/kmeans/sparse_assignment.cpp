#include "distance/kmeans/sparse_assignment.hpp"

namespace brisk::distance {

Moves SparseAssignment::update(Job& job, Matrix<const double> centres) {
  centres_.set(job, centres, steps_);
  const bool has_labels = !steps_.empty();
  // Rounded outwards, here and below, by more than a direct distance or an update can be off.
  const double more = 1 + centres_.error_share(), less = 1 - centres_.error_share();
  double longest = 0, second = 0;
  for (double& step : steps_) {
    step = step < kInfinity ? more * step + kUnderflow : kInfinity;
    second = std::max(second, std::min(longest, step));
    longest = std::max(longest, step);
  }

  const double cycles = centres_.cycles_per_row();
  const Index step = items_per_task(2 * cycles);
  moves_.clear(ceil_div(n_rows_, step));
  job.for_ranges(n_rows_, step, cycles, [&](Index begin, Index end, int) {
    Buffer<Index> doubtful(end - begin);
    Index count = 0;
    for (Index row = begin; row < end; ++row) {
      doubtful[count] = row;
      if (has_labels) {
        auto& [own, others] = bounds_[row];
        const double own_step = steps_[labels_[row]];
        own = more * (own + own_step);
        others = less * (others - (own_step == longest ? second : longest));
      }
      count += !(has_labels && bounds_[row].own < bounds_[row].others);
    }
    Buffer<double> scores(centres_.n_scores());
    for (Index i = 0; i < count; ++i) {
      if (i % 64 == 63) job.checkpoint();
      const Index row = doubtful[i];
      const Label old = has_labels ? labels_[row] : 0;
      labels_[row] = centres_.nearest(row, old, scores.data(), bounds_[row]);
      if (has_labels && labels_[row] != old) moves_.of(begin / step).push_back({row, old});
    }
  });
  return moves_.join(job);
}

Buffer<double> SparseAssignment::farthest_squared(Job& job, const double* weights,
                                                  Index count) const {
  Buffer<double> squared(n_rows_);  // first their upper bounds
  std::vector<double> lower(n_rows_);
  const double cycles = 3 * centres_.cycles_per_row();
  job.for_ranges(n_rows_, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      const SparseCentres::Estimate close = centres_.estimate(row, labels_[row]);
      const bool counts = !weights || weights[row] > 0, is_known = close.margin < kInfinity;
      squared[row] = !counts ? -kInfinity : is_known ? close.squared + close.margin : kInfinity;
      lower[row] = counts && is_known ? close.squared - close.margin : 0;
    }
  });
  const auto last = lower.begin() + std::min(count, n_rows_) - 1;
  std::ranges::nth_element(lower, last, std::greater());
  job.for_ranges(n_rows_, 64, cycles, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      squared[row] = squared[row] >= *last ? centres_.direct_squared(row, labels_[row]) : 0;
    }
  });
  return squared;
}

}  // namespace brisk::distance

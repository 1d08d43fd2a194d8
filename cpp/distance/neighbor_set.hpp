#pragma once

#include <algorithm>
#include <vector>

#include "distance/exact.hpp"
#include "runtime/tuning.hpp"

namespace brisk::distance {

struct Neighbor {
  double distance;
  Index index;

  bool operator<(const Neighbor& other) const {
    return distance < other.distance || (distance == other.distance && index < other.index);
  }
};

// The nearest `count` rows within `radius`.
struct Wanted {
  Index count = std::numeric_limits<Index>::max();
  double radius = kInfinity;
};

// What one query has found so far. Ordering by (distance, index) makes the final set independent
// of the order in which rows are offered, and so of the algorithm and the threads.
class NeighborSet {
 public:
  explicit NeighborSet(const Measure& measure) : measure_(measure) {}

  void reset(const Wanted& wanted) {
    found_.clear();
    capacity_ = wanted.count;
    set_worst({wanted.radius, std::numeric_limits<Index>::max()});
  }

  Index capacity() const { return capacity_; }

  // No row farther than this, or with a sum above sum_limit(), can enter.
  double reach() const { return worst_.distance; }
  double sum_limit() const { return sum_limit_; }

  // True where a row need not even be measured: enough exact copies come before it.
  bool is_closed_to(Index index) const { return worst_.distance == 0 && index > worst_.index; }

  // `sum` is that of `query` and the row `index` of `rows`.
  bool offer_sum(double sum, const double* query, const RealMatrix& rows, Index index) {
    if (sum > sum_limit_) return false;
    if (measure_.is_in_range(sum)) return offer({measure_.root(sum), index});
    return !is_closed_to(index) && offer({measure_.rescaled_distance(query, rows, index), index});
  }

  [[gnu::always_inline]] bool offer(Neighbor neighbor) {
    if (!(neighbor < worst_)) return false;
    if (capacity_ <= tuning::kMostSortedNeighbors) {
      insert_sorted(neighbor);
    } else {
      insert_unsorted(neighbor);
    }
    return true;
  }

  // Nearest first. Nothing may be offered afterwards.
  const std::vector<Neighbor>& sorted() {
    if (capacity_ > tuning::kMostSortedNeighbors) {
      if (size() > capacity_) keep_nearest();
      std::sort(found_.begin(), found_.end());
    }
    return found_;
  }

 private:
  Index size() const { return static_cast<Index>(found_.size()); }

  void set_worst(Neighbor worst) {
    worst_ = worst;
    sum_limit_ = measure_.sum_limit(worst.distance);
  }

  void insert_sorted(Neighbor neighbor) {
    if (size() < capacity_) found_.emplace_back();
    Neighbor* at = &found_.back();
    for (; at > found_.data() && neighbor < at[-1]; --at) *at = at[-1];
    *at = neighbor;
    if (size() == capacity_) set_worst(found_.back());
  }

  // Selecting now and then costs a constant per row, where a heap costs a logarithm.
  void insert_unsorted(Neighbor neighbor) {
    found_.push_back(neighbor);
    if (size() - capacity_ >= capacity_ / 2) keep_nearest();
  }

  void keep_nearest() {
    std::nth_element(found_.begin(), found_.begin() + capacity_ - 1, found_.end());
    found_.resize(capacity_);
    set_worst(found_.back());
  }

  Measure measure_;
  std::vector<Neighbor> found_;
  Index capacity_ = 0;
  Neighbor worst_{};
  double sum_limit_ = 0;
};

}  // namespace brisk::distance

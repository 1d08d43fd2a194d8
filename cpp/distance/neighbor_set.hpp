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
    most_spare_ = usual_spare();
    set_worst({wanted.radius, std::numeric_limits<Index>::max()});
  }

  Index capacity() const { return capacity_; }
  bool is_full() const { return size() >= capacity_; }

  // For a caller who expects few more rows than fit: they are kept as they come and sorted once,
  // which spares each a search for its place. Rows beyond `distance` are turned away from here on.
  void gather_within(double distance) {
    if (distance < reach()) set_worst({distance, std::numeric_limits<Index>::max()});
    most_spare_ = std::min(capacity_, kMostSpare) + 24;
  }

  // Makes the reach as short as the rows so far allow.
  void settle() {
    if (most_spare_ > 0 && is_full()) keep_nearest();
  }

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
    if (most_spare_ == 0) {
      insert_sorted(neighbor);
    } else {
      insert_unsorted(neighbor);
    }
    return true;
  }

  // Nearest first. Nothing may be offered afterwards.
  const std::vector<Neighbor>& sorted() {
    if (most_spare_ > 0) keep_nearest();
    return found_;
  }

 private:
  static constexpr Index kMostSpare = Index{1} << 60;

  Index size() const { return static_cast<Index>(found_.size()); }
  Index usual_spare() const {
    return capacity_ <= tuning::kMostSortedNeighbors ? 0 : capacity_ / 2;
  }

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
  [[gnu::always_inline]] void insert_unsorted(Neighbor neighbor) {
    found_.push_back(neighbor);
    if (size() - capacity_ >= most_spare_) keep_nearest();
  }

  // Sorts, and drops those that do not fit.
  void keep_nearest();

  Measure measure_;
  std::vector<Neighbor> found_;
  Index capacity_ = 0;
  Index most_spare_ = 0;  // rows beyond the capacity; 0 while the set is kept sorted
  Neighbor worst_{};
  double sum_limit_ = 0;
};

}  // namespace brisk::distance

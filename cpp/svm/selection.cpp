#include "svm/selection.hpp"

#include <utility>

namespace brisk::svm {
namespace {

// The places of the greatest values above a floor, among those offered. Of equals, the first win.
class Greatest {
 public:
  Greatest(Index wanted, double floor) : wanted_(wanted), floor_(floor) {}

  void offer(double value, Index place) {
    if (!(value > floor_)) return;
    held_.emplace_back(-value, place);
    if (std::ssize(held_) >= 2 * wanted_) trim();
  }

  std::vector<Index> sorted() {
    if (std::ssize(held_) > wanted_) trim();
    std::ranges::sort(held_);
    std::vector<Index> places;
    for (const auto& [_, place] : held_) places.push_back(place);
    return places;
  }

 private:
  void trim() {
    std::ranges::nth_element(held_, held_.begin() + wanted_ - 1);
    held_.resize(wanted_);
    floor_ = -held_.back().first;
  }

  Index wanted_;
  double floor_;
  std::vector<std::pair<double, Index>> held_;
};

}  // namespace

void Selection::renew(std::vector<Index>& members, Index size, const Coefficients& all,
                      std::span<const Index> active, double top, double bottom) {
  if (std::ssize(active) <= size + size / 4) return members.assign(active.begin(), active.end());
  // The newest free members stay, or the rounds would undo each other's work.
  std::erase_if(members, [&](Index i) { return !all.is_free(i); });
  const Index kept = std::min<Index>(std::ssize(members), size / 2), wanted = size - kept;
  members.erase(members.begin(), members.end() - kept);
  is_member_.resize(all.size());
  for (const Index i : members) is_member_[i] = true;
  Greatest risers(wanted, bottom), fallers(wanted, -top);
  for (const Index i : active) risers.offer(all.rise(i), i), fallers.offer(-all.fall(i), i);
  const std::vector<Index> sides[] = {risers.sorted(), fallers.sorted()};
  for (Index rank = 0; rank < wanted; ++rank) {
    for (const std::vector<Index>& side : sides) {
      if (rank >= std::ssize(side) || std::ssize(members) == size) continue;
      if (!std::exchange(is_member_[side[rank]], true)) members.push_back(side[rank]);
    }
  }
  for (const Index i : members) is_member_[i] = false;
}

}  // namespace brisk::svm

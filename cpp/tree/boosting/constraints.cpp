#include "tree/boosting/constraints.hpp"

#include <cmath>

namespace brisk::tree::boosting {

Constraints::Constraints(const Stripes& stripes, std::span<const std::int8_t> trends,
                         const std::vector<std::vector<Index>>& groups, Index most_combined)
    : n_slots_(stripes.n_slots()), most_combined_(most_combined) {
  const Index n_cols = stripes.bins().n_cols();
  require(trends.empty() || std::ssize(trends) == n_cols, "each column needs a trend");
  std::vector<Index> slot_of(n_cols, -1);
  for (Index at = 0; at < n_slots_; ++at) {
    const Slot& slot = stripes.slot(at);
    slot_of[slot.column] = at;
    if (!trends.empty()) trends_.push_back(slot.is_categorical ? 0 : trends[slot.column]);
  }
  for (const std::vector<Index>& columns : groups) {
    std::vector<Index>& group = groups_.emplace_back();
    for (const Index j : columns) {
      require(j >= 0 && j < n_cols, "no such column");
      if (slot_of[j] >= 0) group.push_back(slot_of[j]);
    }
    std::ranges::sort(group);
  }
}

void Constraints::draw(std::span<const Index> path, double share, Random random,
                       std::vector<char>& is_drawn) const {
  const bool is_full = std::ssize(path) >= most_combined_;
  is_drawn.assign(n_slots_, !is_full && (path.empty() || groups_.empty()));
  for (const Index slot : path) is_drawn[slot] = true;
  for (Index g = 0; !is_full && !path.empty() && g < std::ssize(groups_); ++g) {
    const auto is_member = [&](Index slot) { return std::ranges::binary_search(groups_[g], slot); };
    if (!std::ranges::all_of(path, is_member)) continue;
    for (const Index slot : groups_[g]) is_drawn[slot] = true;
  }
  if (share >= 1) return;
  Index left = std::ranges::count(is_drawn, true);
  auto wanted = static_cast<Index>(std::ceil(share * left));
  for (char& flag : is_drawn) {
    if (!flag) continue;
    flag = random.below(left--) < wanted;
    wanted -= flag;
  }
}

}  // namespace brisk::tree::boosting

#include "svm/selection.hpp"

#include <utility>

namespace brisk::svm {

void Selection::renew(Job& job, std::vector<Index>& members, Index size, const Coefficients& all,
                      std::span<const Index> active, const Survey& survey) {
  if (std::ssize(active) <= size + size / 4) return members.assign(active.begin(), active.end());
  // The newest free members stay, or the rounds would undo each other's work.
  std::erase_if(members, [&](Index i) { return !all.is_free(i); });
  const Index kept = std::min<Index>(std::ssize(members), size / 2), wanted = size - kept;
  members.erase(members.begin(), members.end() - kept);
  is_member_.resize(all.size());
  for (const Index i : members) is_member_[i] = true;
  std::vector<Index> sides[2];
  job.for_each(2, 300.0 * wanted, [&](Index side, int) {
    sides[side] = survey.steepest(static_cast<Survey::Side>(side), wanted);
    for (Index& at : sides[side]) at = active[at];
  });
  for (Index rank = 0; rank < wanted; ++rank) {
    for (const std::vector<Index>& side : sides) {
      if (rank >= std::ssize(side) || std::ssize(members) == size) continue;
      if (!std::exchange(is_member_[side[rank]], true)) members.push_back(side[rank]);
    }
  }
  for (const Index i : members) is_member_[i] = false;
}

}  // namespace brisk::svm

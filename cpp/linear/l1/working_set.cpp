#include "linear/l1/working_set.hpp"

namespace brisk::linear::l1 {
namespace {

// So many zeros may join in a round, or one for so many rows, or this multiple of the others.
constexpr Index kFewestJoining = 100;
constexpr Index kRowsPerJoining = 8;
constexpr Index kGrowth = 2;
// Zeros whose pull is nearly enough join too, since one that is missed costs another round.
constexpr Index kJoiningPerViolator = 2, kSpare = 16;
constexpr double kNearlyEnough = 0.7;

}  // namespace

WorkingSet::WorkingSet(const Penalty& penalty, std::span<const double> pulls,
                       const double* coefficients, Index n_rows, Index rounds_left) {
  std::vector<std::pair<double, Index>> candidates;
  for (Index j = 0; j < std::ssize(pulls); ++j) {
    const double found = penalty.violation(j, pulls[j], coefficients[j]);
    violation = std::max(violation, found);
    if (coefficients[j] != 0 || (found > 0 && !penalty.has_kink(j))) {
      members.push_back(j);
    } else if (found > (kNearlyEnough - 1) * penalty.l1[j]) {
      candidates.emplace_back(-found, j), n_violators += found > 0;
    }
  }
  const Index hurried = n_violators >> std::clamp<Index>(rounds_left - 1, 0, 62);
  const Index most = std::max<Index>(
      {kFewestJoining, n_rows / kRowsPerJoining, kGrowth * Index(members.size()), hurried});
  const Index count =
      std::min<Index>({most, kJoiningPerViolator * n_violators + kSpare, std::ssize(candidates)});
  std::ranges::nth_element(candidates, candidates.begin() + count);
  for (Index at = 0; at < count; ++at) members.push_back(candidates[at].second);
  std::ranges::sort(members);
  n_left_out = std::max<Index>(n_violators - count, 0);
}

}  // namespace brisk::linear::l1

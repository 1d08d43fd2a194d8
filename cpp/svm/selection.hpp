// Choosing the rows of a working set.
#pragma once

#include <span>

#include "svm/coefficients.hpp"

namespace brisk::svm {

class Selection {
 public:
  // Replaces the last round's members by about `size` of the active places. `top` is the steepest
  // rise among those, and `bottom` the gentlest fall.
  void renew(std::vector<Index>& members, Index size, const Coefficients& all,
             std::span<const Index> active, double top, double bottom);

 private:
  std::vector<char> is_member_;  // all false between calls
};

}  // namespace brisk::svm

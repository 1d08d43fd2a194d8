// Choosing the rows of a working set.
#pragma once

#include <span>

#include "svm/survey.hpp"

namespace brisk::svm {

class Selection {
 public:
  // Replaces the last round's members by about `size` of the active places.
  void renew(Job& job, std::vector<Index>& members, Index size, const Coefficients& all,
             std::span<const Index> active, const Survey& survey);

 private:
  std::vector<char> is_member_;  // all false between calls
};

}  // namespace brisk::svm

// Trees as scikit-learn lays them out, for the accelerator.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::tree::scikit {

// A record of its NODE_DTYPE.
struct Node {
  Index left = -1;
  Index right = -1;
  Index feature = -2;
  double threshold = -2;
  double impurity = 0;
  Index n_rows = 0;
  double weight = 0;
  std::uint8_t gaps_left = 0;
  std::uint8_t padding[7] = {};  // zero, so that equal trees have equal pickles
};

struct Tree {
  std::vector<Node> nodes;
  std::vector<double> values;
  Index depth = 0;
};

}  // namespace brisk::tree::scikit

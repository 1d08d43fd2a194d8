// The nodes that a grower has yet to finish.
#pragma once

#include "tree/splitter.hpp"

namespace brisk::tree {

// A node that has its rows and is yet to be examined.
struct Bud {
  Index node;  // its parent, until it is attached
  std::span<Example> examples;
  Index depth;
  std::uint64_t seed;
  Bounds bounds = {};
  Index Node::* link = nullptr;  // from its parent
};

// A part that is grown apart, and then stands in for its bud's node in the `stock`.
struct Shoot {
  Bud bud;
  Tree* stock;
  Tree grown = {};
};

// A leaf and its best split, in growth best first.
struct Candidate {
  Bud bud;
  Split split;
  WideReal gain;
  SparseDivision division;  // if the table is sparse

  // Of equal gains, the older node is split first.
  bool operator<(const Candidate& other) const {
    return gain < other.gain || (gain == other.gain && bud.node > other.bud.node);
  }
};

}  // namespace brisk::tree

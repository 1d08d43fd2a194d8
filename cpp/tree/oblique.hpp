// Grows a classification tree whose nodes may test a hyperplane in place of a column.
//
// Every cut is an ordinary tree of depth one, on the columns or on the rows' scores along some
// directions, and so is exact. Finding a good direction takes factorisations and an optimiser, and
// is left to a PlaneSearch.
#pragma once

#include "tree/forest.hpp"
#include "tree/planes.hpp"

namespace brisk::tree {

// A plane weighs at most so many columns.
constexpr Index kMostPlaneColumns = 1024;

// It is called from the job's own thread, in an order that does not depend on the thread count.
// The views that it returns are valid until `starts` is called again.
class PlaneSearch {
 public:
  struct Starts {
    std::span<const Index> sample;  // some of the node's rows; none if no plane is possible
    RealMatrix scores;              // of each, along each of some directions
  };

  virtual ~PlaneSearch() = default;

  // The next number of the fit's one random stream. It decides between equally good cuts.
  virtual std::uint64_t draw_seed() = 0;

  // Begins the search in a node with these rows, among the columns that are flagged.
  virtual Starts starts(const std::vector<Index>& rows,
                        const std::vector<std::uint8_t>& is_usable) = 0;

  // The planes worth trying, given the best cut of those scores.
  virtual std::vector<Plane> climb(Index start, double threshold) = 0;
};

struct ObliqueTree {
  Tree tree;
  Planes planes;
};

// By entropy, depth first. Progress counts the rows that have reached their leaves.
ObliqueTree grow_oblique_tree(Job& job, RealMatrix X, const bool* is_categorical,
                              const Training& training, const Growth& growth, PlaneSearch& search);

}  // namespace brisk::tree

// Puts off measuring the rows that pass the grid's filter, since most are displaced by nearer ones.
//
// Inside the ball, a grid distance also bounds the true one from above. So the k least grid
// distances so far tell a query how far it has to look, and only the rows still within that reach
// at the end are measured. Where the grid cannot tell rows apart, a list fills and is measured
// early.
#pragma once

#include <vector>

#include "distance/grid.hpp"
#include "distance/searcher.hpp"

namespace brisk::distance {

class Shortlists {
 public:
  Shortlists(const Grid& grid, const RealMatrix& rows, const QueryBlock& block);

  // No row farther than this on the grid can be a neighbour, nor one with a square above limit().
  double reach(Index q) const { return lists_[q].reach; }
  std::int32_t limit(Index q) const { return lists_[q].limit; }

  // The squared grid distance is `squared` or one more. Returns whether the reach may have shrunk.
  bool add(Index q, Index row, std::int32_t squared, bool are_both_inside) {
    List& list = lists_[q];
    entries_[q * room_ + list.count++] = {row, squared};
    const bool is_nearer = are_both_inside && squared + 1 < heaps_[q * heap_size_ + 1];
    if (is_nearer) replace_farthest(q, squared + 1);
    if (list.count < room_) return is_nearer;
    make_room(q);
    return true;
  }

  // Offers what is left to the block's sets.
  void finish(Job& job);

 private:
  struct Entry {
    Index row;
    std::int32_t squared;
  };
  struct List {
    double reach = kInfinity;
    std::int32_t limit = 0;
    Index count = 0;
  };

  void shorten(Index q, double reach);
  void replace_farthest(Index q, std::int32_t squared);
  void make_room(Index q);
  void drop_far(Index q);
  void measure(Index q);

  const Grid& grid_;
  const RealMatrix& rows_;
  const QueryBlock& block_;
  Index k_;  // 0 in a search by radius
  Index room_;
  Index heap_size_;
  std::vector<List> lists_;
  Buffer<Entry> entries_;
  // Each holds the k least squares from place 1 on, the greatest first, and -1 in its other places.
  Buffer<std::int32_t> heaps_;
};

}  // namespace brisk::distance

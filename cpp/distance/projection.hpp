// A short summary of each grid row: its coordinates along the leading principal directions, and the
// length of what is left. For any matrix A of norm at most 1, the map
//
//     x -> (Ax, sqrt(|x|^2 - |Ax|^2))
//
// never lengthens a distance. So the directions need not be accurate or even orthogonal: they are
// rounded to integers, and divided by a proven bound on their norm.
#pragma once

#include "distance/grid.hpp"

namespace brisk::distance {

// Approximate principal directions of a sample of the rows, the leading ones first.
GridRows principal_directions(Job& job, const GridRows& rows, Index count);
double principal_directions_cycles(Index cols, Index count);

class Projection {
 public:
  // Summaries have `cols` columns: all but one of them come from the first directions.
  Projection(const GridRows& directions, Index cols);

  Index cols() const { return cols_; }
  // What rounding the summaries can add to a distance.
  double slack() const { return std::sqrt(static_cast<double>(cols_)) + 1; }

  GridRows summarize(Job& job, const GridRows& rows) const;

 private:
  Index cols_;
  GridPanels directions_;
  double inverse_norm_;
};

}  // namespace brisk::distance

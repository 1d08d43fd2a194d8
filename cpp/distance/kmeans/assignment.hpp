// Gives each row its exact nearest centre, the first of equals, again and again as centres move.
//
// A row passes through up to three stages, each dearer than the last, until one decides it:
//   1. its bounds from earlier updates (bounds.hpp)
//   2. its lead, found for many narrow rows at once; or its products with the few centres that
//      its bounds leave
//   3. a comparison with every centre, measured directly where it is close (centre_search.hpp)
// Which stage decides never changes the answer.
#pragma once

#include <variant>

#include "distance/kmeans/bounds.hpp"
#include "distance/kmeans/moves.hpp"

namespace brisk::distance {

// NoBounds, LeadBounds and CentreBounds.
enum class BoundsKind { none, gap, per_centre };

class Assignment {
 public:
  Assignment(const GriddedRows& rows, Index n_centres, BoundsKind kind, Label* labels);

  static BoundsKind best_bounds(const RealMatrix& rows, Index n_centres);

  // Updates the labels and, from the second call on, returns the changes in the rows' order.
  Moves update(Job& job, Matrix<const double> centres);

  // Sets a label that is not the nearest centre's; the next update looks at the row afresh.
  void relabel(Index row, Label label);

 private:
  const GriddedRows& rows_;
  Label* labels_;
  bool has_labels_ = false;
  GriddedCentres centres_;
  std::variant<NoBounds, LeadBounds, CentreBounds> bounds_;
  MoveLists moves_;
};

void nearest_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres, Label* labels);

}  // namespace brisk::distance

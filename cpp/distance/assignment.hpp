// Gives each row its exact nearest centre, the first of equals, and skips most of the work when
// the centres have moved little. All bounds are whole numbers about grid distances, so they gather
// no rounding error; a row whose two best centres are within the grid's slack is measured directly.
#pragma once

#include <optional>
#include <vector>

#include "distance/grid.hpp"

namespace brisk::distance {

struct Move {
  Index row;
  std::int32_t from;
};

// What is remembered about a row between iterations.
enum class Bounds {
  none,
  gap,         // Hamerly's: how far its centre leads the second nearest
  per_centre,  // Elkan's: a lower bound for every centre
};

// The rows to cluster, with their grid form unless they are too wide for one.
struct GriddedRows {
  GriddedRows(Job& job, const RealMatrix& real_rows, bool use_grid = true);

  RealMatrix real;
  std::optional<Grid> grid;
  GridRows quantized;
};

class Assignment {
 public:
  Assignment(const GriddedRows& rows, Index n_centres, Bounds bounds, std::int32_t* labels);

  static Bounds best_bounds(const RealMatrix& rows, Index n_centres);

  // Updates the labels and, from the second call on, returns the changes in the rows' order.
  const std::vector<Move>& update(Job& job, Matrix<const double> centres);

  // Sets a label that is not the nearest centre's; the next update looks at the row afresh.
  void relabel(Index row, std::int32_t label);

 private:
  class Pass;

  void take_centres(Job& job, Matrix<const double> centres);

  const GriddedRows& rows_;
  Index n_centres_;
  Bounds bounds_;
  std::int32_t* labels_;
  bool is_first_ = true;

  Matrix<const double> centres_;
  GridRows grid_centres_;
  GridPanels panels_;
  std::vector<std::int32_t> centre_norms_;  // by lane
  std::vector<std::int32_t> lead_offsets_;
  std::vector<std::uint16_t> drifts_;     // how far each centre has just moved, rounded up
  std::vector<std::int32_t> gap_losses_;  // what that can take from the gap of a row it owns

  // By row. With Bounds::gap the lead, less the slack; with per_centre, an upper bound on the
  // distance to its centre. Negative where nothing is known.
  Buffer<std::int32_t> state_;
  Buffer<std::uint16_t> lower_;
  std::vector<std::vector<Move>> task_moves_;
  std::vector<Move> moves_;
};

void nearest_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres,
                     std::int32_t* labels);
void squared_distances_to_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres,
                                  const std::int32_t* labels, double* squared);

}  // namespace brisk::distance

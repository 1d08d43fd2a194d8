// The rows of one fit, with what all its starts share.
#pragma once

#include "distance/kmeans/gridded.hpp"
#include "runtime/sparse.hpp"

namespace brisk::distance {

struct PreparedRows {
  PreparedRows(Job& job, const Rows& rows) : all(rows) {
    if (!rows.is_sparse()) gridded.emplace(job, rows.dense());
  }

  Rows all;
  std::optional<GriddedRows> gridded;  // of dense rows
};

}  // namespace brisk::distance

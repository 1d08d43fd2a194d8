// The direct sums from one sparse row to many, several times faster than pair by pair.
//
// A tile holds the entries of a run of rows in the order of their columns, so one sweep gives every
// row its terms in the right order. The tile's entries each add to one row's partial sum, and the
// query's each add to those of all rows at once.
#pragma once

#include <mutex>
#include <vector>

#include "distance/sparse/pairs.hpp"

namespace brisk::distance {

// Their partial sums take half of the first-level cache.
constexpr Index kTileRows = simd::kMostSweptRows;

// Each tile is made when it is first needed, by whichever thread needs it.
class SparseTiles {
 public:
  SparseTiles(const SparseMatrix& rows, const Measure& measure);

  Index count() const { return std::ssize(tiles_); }
  Index begin(Index tile) const { return tile * kTileRows; }
  Index end(Index tile) const { return std::min(rows_.rows, begin(tile + 1)); }

  // About what one call of sums() costs.
  double cycles(Index tile, Index query_entries) const;

  // Writes the sum of the query and each of the tile's rows, in room for `kTileRows`. Returns a
  // number that none is below.
  double sums(Index tile, SparseRow query, double* out) const;

  // The same for some of those rows, in whichever way is cheaper.
  void listed_sums(Index tile, SparseRow query, const Index* listed, Index n_listed,
                   double* out) const;

 private:
  struct Tile {
    std::once_flag is_made;
    std::vector<simd::SweptEntry> entries;
    std::vector<double> values;
  };

  void make(Index tile) const;

  SparseRows rows_;
  Measure measure_;
  mutable std::vector<Tile> tiles_;
};

// As for dense rows in exact.hpp.
void pairwise_distances(Job& job, Metric metric, const SparseMatrix& a, const SparseMatrix& b,
                        bool takes_roots, double* out);

// For two matrices of the same kind.
void pairwise_distances(Job& job, Metric metric, const Rows& a, const Rows& b, bool takes_roots,
                        double* out);

}  // namespace brisk::distance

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

// Their partial sums take a quarter of the first-level cache.
constexpr Index kTileRows = 128;

// Each tile is made when it is first needed, by whichever thread needs it.
class SparseTiles {
 public:
  SparseTiles(const SparseMatrix& rows, const Measure& measure);

  Index count() const { return std::ssize(tiles_); }
  Index begin(Index tile) const { return tile * kTileRows; }
  Index end(Index tile) const { return std::min(rows_.rows, begin(tile + 1)); }

  // About what one call of sums() costs.
  double cycles(Index tile, Index query_entries) const;

  // Writes the sum of the query and each of the tile's rows.
  void sums(Index tile, SparseRow query, double* out) const;

  // The same for some of those rows, in whichever way is cheaper.
  void listed_sums(Index tile, SparseRow query, const Index* listed, Index n_listed,
                   double* out) const;

 private:
  struct Entry {
    std::int32_t column;
    std::int32_t partial;  // its place among the tile's partial sums
    double term;           // against a zero
  };
  struct Tile {
    std::once_flag is_made;
    std::vector<Entry> entries;  // ended by a few that lie past every column
    std::vector<double> values;
  };

  void make(Index tile) const;
  template <class Norm>
  void sweep(const Tile& tile, Index width, SparseRow query, double* out) const;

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

// A matrix of any real type and layout, read as float64 in tiles that stay in the first cache.
//
// A tile of a narrow matrix holds several whole rows. With each column's operand repeated to match,
// one flat vector loop serves it however few columns there are.
#pragma once

#include "runtime/matrix.hpp"

namespace brisk::table {

// Seven arrays of this many float64 fit in 32 KB, and do not lie a multiple of 4 KB apart.
constexpr Index kTileCells = 480;

struct Tile {
  Index row, height, column, width;

  Index cells() const { return height * width; }
};

struct NumberMatrix {
  using Reader = const double* (*)(const NumberMatrix&, Tile, double* buffer);

  const char* data;
  Index rows, cols;
  Index row_stride, column_stride;  // in bytes; every cell is aligned
  Reader reader;

  Index tile_width() const { return std::clamp<Index>(cols, 1, kTileCells); }
  Index tile_height() const {
    return std::max<Index>(1, std::min(rows, kTileCells / tile_width()));
  }

  // The tile's cells, row after row: in `buffer`, unless they lie so in the matrix itself.
  const double* read(Tile tile, double* buffer) const { return reader(*this, tile, buffer); }
};

// For float, double and the integers of 8 to 64 bits.
template <class T>
const double* read_tile(const NumberMatrix& X, Tile tile, double* buffer);

// Writes `width` values `height` times over.
inline void repeat_row(const double* values, Index width, Index height, double* out) {
  for (Index i = 0; i < height; ++i) std::copy_n(values, width, out + i * width);
}

}  // namespace brisk::table

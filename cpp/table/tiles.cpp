#include "table/tiles.hpp"

#include <type_traits>

namespace brisk::table {

template <class T>
const double* read_tile(const NumberMatrix& X, Tile tile, double* __restrict buffer) {
  constexpr Index kSize = sizeof(T);
  const char* corner = X.data + tile.row * X.row_stride + tile.column * X.column_stride;
  const bool are_rows_flat = tile.width == 1 || X.column_stride == kSize;
  if (are_rows_flat && (tile.height == 1 || X.row_stride == tile.width * kSize)) {
    const T* cells = reinterpret_cast<const T*>(corner);
    if constexpr (std::is_same_v<T, double>) return cells;
    std::copy_n(cells, tile.cells(), buffer);
    return buffer;
  }
  for (Index i = 0; i < tile.height; ++i) {
    const char* cell = corner + i * X.row_stride;
    for (Index j = 0; j < tile.width; ++j, cell += X.column_stride) {
      buffer[i * tile.width + j] = static_cast<double>(*reinterpret_cast<const T*>(cell));
    }
  }
  return buffer;
}

template const double* read_tile<float>(const NumberMatrix&, Tile, double*);
template const double* read_tile<double>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::int8_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::int16_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::int32_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::int64_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::uint8_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::uint16_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::uint32_t>(const NumberMatrix&, Tile, double*);
template const double* read_tile<std::uint64_t>(const NumberMatrix&, Tile, double*);

}  // namespace brisk::table

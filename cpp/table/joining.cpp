#include "table/joining.hpp"

#include <algorithm>

namespace brisk::table {

Index count_entries(std::span<const Block> blocks, Index n_rows) {
  Index count = 0;
  for (const Block& block : blocks) {
    count += block.starts ? block.starts[n_rows] - block.starts[0]
                          : std::count_if(block.values, block.values + n_rows * block.width,
                                          [](double value) { return value != 0; });
  }
  return count;
}

void join_blocks(std::span<const Block> blocks, Index n_rows, Index n_entries, double* values,
                 std::int32_t* columns, std::int32_t* starts) {
  Index count = 0;
  const auto put = [&](double value, Index column) {
    if (count == n_entries) return;  // Another thread has written to a block.
    values[count] = value;
    columns[count++] = static_cast<std::int32_t>(column);
  };
  starts[0] = 0;
  for (Index row = 0; row < n_rows; ++row) {
    Index first = 0;
    for (const Block& block : blocks) {
      if (block.starts) {
        for (Index at = block.starts[row]; at < block.starts[row + 1]; ++at) {
          put(block.values[at], first + block.columns[at]);
        }
      } else {
        const double* cells = block.values + row * block.width;
        for (Index at = 0; at < block.width; ++at) {
          if (cells[at] != 0) put(cells[at], first + at);
        }
      }
      first += block.width;
    }
    starts[row + 1] = static_cast<std::int32_t>(count);
  }
}

}  // namespace brisk::table

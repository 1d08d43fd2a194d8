// Putting dense and sparse blocks of columns side by side, as one CSR matrix.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/matrix.hpp"

namespace brisk::table {

// CSR, or without `starts` a C-ordered matrix.
struct Block {
  const double* values;
  const std::int32_t* columns;
  const std::int32_t* starts;
  Index width;
};

// A dense block's zeros are left out, and a sparse block's entries all kept.
Index count_entries(std::span<const Block> blocks, Index n_rows);

// `values` and `columns` have room for `n_entries`, from count_entries.
void join_blocks(std::span<const Block> blocks, Index n_rows, Index n_entries, double* values,
                 std::int32_t* columns, std::int32_t* starts);

}  // namespace brisk::table

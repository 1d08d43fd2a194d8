// The products of a wide table's rows with each other, in square tiles on and below the diagonal.
#include <cmath>

#include "linear/design.hpp"

namespace brisk::linear {

void row_products(Job& job, const Design& design, Matrix<double> out) {
  // A tile's sums stay in the first-level cache. Its steps fit every height of register tile.
  constexpr Index kSide = 48, kStep = 12, kColsPerCheckpoint = 16384;
  const Index rows = design.X.rows, cols = design.X.cols;
  // Rows that are a power of two apart would share a few sets of the cache.
  const Index stride = round_up(cols, 16) + 8;
  const Standardizer<double> standardizer(design);
  Buffer<double> Z(rows * stride);
  job.for_ranges(rows, items_per_task(4.0 * cols), 2.0 * cols, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      standardizer.write(i, 0, cols, std::sqrt(design.weight(i)), &Z[i * stride]);
      std::fill_n(&Z[i * stride + cols], stride - cols, 0);
    }
  });
  std::vector<std::pair<Index, Index>> tiles;
  for (Index i = 0; i < rows; i += kSide) {
    for (Index j = 0; j < i; j += kSide) tiles.emplace_back(i, j);
  }
  // These are the shortest, so they come last.
  for (Index i = 0; i < rows; i += kSide) tiles.emplace_back(i, i);
  const auto score = block_kernels<double>().score;
  job.for_each(std::ssize(tiles), 0.07 * rows * rows * cols, [&](Index task, int) {
    const Index top = tiles[task].first, left = tiles[task].second;
    const Index height = std::min(kSide, rows - top), width = std::min(kSide, rows - left);
    const Index step = top == left ? kStep : kSide;
    double found[kSide * kSide];
    for (Index col = 0; col < cols; col += kColsPerCheckpoint, job.checkpoint()) {
      const auto block = [&](Index first, Index count) -> simd::Block<double> {
        return {&Z[first * stride + col], stride, count, std::min(kColsPerCheckpoint, cols - col)};
      };
      for (Index j = 0; j < width; j += step) {
        score(block(left + j, std::min(step, width - j)), block(top + j, height - j), nullptr,
              found + j * kSide + j, kSide);
      }
      for (Index i = 0; i < height; ++i) {
        for (Index j = 0; j < (top == left ? i + 1 : width); ++j) {
          double& sum = out.row(top + i)[left + j];
          out.row(left + j)[top + i] = sum = (col ? sum : 0) + found[i * kSide + j];
        }
      }
    }
  });
}

}  // namespace brisk::linear

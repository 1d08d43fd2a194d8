// The positions of dense rows along some directions.
#include <cstring>

#include "linear/packed_lines.hpp"
#include "linear/pairs.hpp"

namespace brisk::linear {
namespace {

using simd::kPairDepth;
using simd::kProjectionRows;

// Directions beyond the second-level cache are fetched anew for each block, which is then taller.
constexpr Index kMostCachedBytes = tuning::cache_percent(50), kTallBlockRows = 4 * kProjectionRows;
// The sums for so many directions stay in the cache from one layer to the next.
constexpr Index kMostDirections = 8 * simd::kPairTileLines;

// A call to copy a few values would cost more than computing them. So each row is copied in whole
// pieces, which the next overwrites, except for the last few.
template <class T>
void copy_out(Matrix<T> sums, Index count, T* out, Index stride) {
  constexpr Index kPiece = 16 / sizeof(T);
  const Index n_whole = count == stride && count < 64 ? sums.rows - ceil_div(kPiece, count) : 0;
  Index i = 0;
  for (; i < n_whole; ++i) {
    for (Index j = 0; j < count; j += kPiece)
      std::memcpy(out + i * stride + j, sums.row(i) + j, 16);
  }
  for (; i < sums.rows; ++i) std::copy_n(sums.row(i), count, out + i * stride);
}

// `out` may be wider than the directions are many.
template <class T>
void along_packed(Job& job, RealMatrix X, const double* centre, RealMatrix directions,
                  Matrix<T> out) {
  const Range cols{0, X.cols}, all{0, directions.rows};
  PackedLines<T> lines(all.count, X.cols);
  lines.pack_rows(job, Patches<T>(directions, nullptr, nullptr), cols);
  const Patches<T> patches(X, centre, nullptr);
  const bool is_cached = all.count * X.cols * Index{sizeof(T)} <= kMostCachedBytes;
  const Index height = is_cached ? kProjectionRows * (X.cols < 32 ? 2 : 1) : kTallBlockRows;
  const Index width = round_up(std::min(all.count, kMostDirections), lines.kernels.lanes);
  const Index n_layers = ceil_div(X.cols, kPairDepth),
              n_groups = ceil_div(all.count, kMostDirections);
  const double cycles = 10 + X.cols * (0.5 + width * sizeof(T) / 64.0);
  const Index run = round_up(items_per_task(cycles / 2), height), n_runs = ceil_div(X.rows, run);
  std::vector<Buffer<T>> scratch(job.threads());

  job.for_each(n_runs * n_groups, cycles * X.rows * n_groups, [&](Index task, int worker) {
    const Range own = Range{0, X.rows}.piece(task % n_runs, run);
    const Range along = all.piece(task / n_runs, kMostDirections);
    const Index most = std::min(height, round_up(X.rows, kProjectionRows));
    if (scratch[worker].size() == 0) {
      scratch[worker] = Buffer<T>(most * (simd::kProjectionStride + width), 0);
    }
    T *copy = scratch[worker].data(), *sums = copy + most * simd::kProjectionStride;
    for (Index number = 0; number * height < own.count; ++number) {
      const Range rows = own.piece(number, height);
      const char* next = patches.start_of(rows.end());
      const Index next_rows = std::min(height, own.end() - rows.end());
      for (Index layer = 0; layer < n_layers; ++layer) {
        if (layer % 64 == 63) job.checkpoint();
        const Range steps = cols.piece(layer, kPairDepth);
        lines.kernels.copy_rows(patches(rows, steps), copy);
        simd::PairBlock<T> block{copy,        lines.at(steps.begin, along.begin),
                                 rows.count,  along.count,
                                 steps.count, lines.panel_stride(),
                                 false,       layer > 0,
                                 {},          sums,
                                 width};
        const Index share = next_rows * (X.is_double ? 8 : 4);
        fetch_meanwhile(block, next + steps.begin * share, next + steps.end() * share);
        lines.kernels.project(block);
      }
      copy_out<T>({sums, rows.count, width}, along.count, out.row(rows.begin) + along.begin,
                  out.cols);
    }
  });
}

}  // namespace

template <class T>
void dense_positions(Job& job, RealMatrix X, const double* centre, RealMatrix directions,
                     Matrix<T> out) {
  if (directions.rows < std::max(X.rows / 2, kMostDirections / 2)) {
    return along_packed(job, X, centre, directions, out);
  }
  // Where the directions outweigh the rows, each task packs its own. The cut changes no result.
  const Index even = round_up(ceil_div(directions.rows, 4 * job.threads()), simd::kPairTileLines);
  const double cycles = X.cols * (2 + X.rows / 8.0);
  job.for_ranges(directions.rows, std::min(even, kMostDirections), cycles,
                 [&](Index begin, Index end, int) {
                   along_packed<T>(job, X, centre, directions.slice(begin, end),
                                   {out.data + begin, out.rows, out.cols});
                 });
}

template void dense_positions(Job&, RealMatrix, const double*, RealMatrix, Matrix<float>);
template void dense_positions(Job&, RealMatrix, const double*, RealMatrix, Matrix<double>);

}  // namespace brisk::linear

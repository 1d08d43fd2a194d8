// The products of all pairs of a design's columns or rows. Only those on and below the diagonal are
// computed.
//
// With few columns, each task takes a part of the rows and has sums of its own. With many, such
// sums would outgrow the caches, so threads pack a slab together and then share out the result.
#include <cmath>

#include "linear/packed_lines.hpp"
#include "linear/pairs.hpp"

namespace brisk::linear {
namespace {

using simd::kPairDepth;
using simd::kPairTileLines;

// A layer of so many columns, and their sums, stay in the second-level cache. Orders sums.
constexpr Index kMostColumnsInParts = 192;
// Sums of more layers than this pass from the type of the products into float64.
constexpr Index kMostLayers = 20;
// A slab should stay in the shared cache, but be deep enough to repay a pass over the result. Both
// order sums.
constexpr Index kSlabBytes = 5'000'000, kFewestLayers = 3;
// A task packs so many rows.
constexpr Index kRowsToPack = 48;

template <class T>
void pack_columns(const Design& design, const Patches<T>& patches, Range rows, Index step,
                  PackedLines<T>& lines) {
  T roots[kPairDepth];
  for (Index i = 0; design.weights && i < rows.count; ++i) {
    roots[i] = static_cast<T>(std::sqrt(design.weights[rows.begin + i]));
  }
  lines.pack_columns(patches(rows, {0, design.X.cols}), design.weights ? roots : nullptr, step);
}

template <class T>
void add_triangle(Matrix<T> sums, Range down, Range across, bool is_first, Matrix<double> out) {
  for (Index i = 0; i < down.count; ++i) {
    double* total = out.row(down.begin + i) + across.begin;
    const T* row = sums.row(i);
    const Index count = down.begin == across.begin ? i + 1 : across.count;
    if (is_first) {
      std::copy_n(row, count, total);
    } else {
      for (Index j = 0; j < count; ++j) total[j] += row[j];
    }
  }
}

void mirror(Job& job, Matrix<double> out) {
  job.for_ranges(out.rows, 32, out.rows, [&](Index begin, Index end, int) {
    for (Index j = 0; j < end; ++j) {
      for (Index i = std::max(begin, j + 1); i < end; ++i) out.row(j)[i] = out.row(i)[j];
    }
  });
}

template <class T>
void sum_by_parts(Job& job, const Design& design, const Patches<T>& patches, Matrix<double> out) {
  const Index cols = out.cols, side = round_up(cols, pair_sums<T>().lines);
  const Parts parts(design.X.rows, 10 + cols * (1 + cols / 32.0), cols * cols / 4);
  add_up(job, parts, out, [&](Index part, Matrix<double> total) {
    const Range all{parts.begin(part), parts.end(part) - parts.begin(part)};
    PackedLines<T> lines(cols, std::min(kPairDepth, all.count));
    Buffer<T> sums(side * side);
    for (Index layer = 0; layer * kPairDepth < all.count; ++layer) {
      const Range rows = all.piece(layer, kPairDepth);
      pack_columns(design, patches, rows, 0, lines);
      simd::PairBlock<T> block{lines.at(0, 0),
                               lines.at(0, 0),
                               cols,
                               cols,
                               rows.count,
                               lines.panel_stride(),
                               true,
                               layer % kMostLayers > 0,
                               {},
                               sums.data(),
                               side};
      fetch_meanwhile(block, patches.start_of(rows.end()),
                      patches.start_of(std::min(rows.end() + kPairDepth, all.end())));
      lines.kernels.add_products(block);
      if ((layer + 1) % kMostLayers > 0 && rows.end() < all.end()) continue;
      add_triangle<T>({sums.data(), side, side}, {0, cols}, {0, cols}, false, total);
      job.checkpoint();
    }
    return 0.0;
  });
}

// The squares on and below the diagonal, the dearest first. Their size changes no result, so it
// may follow the number of threads.
std::vector<std::pair<Range, Range>> squares_of(Index n_lines, Index side) {
  const Range all{0, n_lines};
  std::vector<std::pair<Range, Range>> squares;
  for (Index i = 0; i * side < n_lines; ++i) {
    for (Index j = 0; j <= i; ++j) squares.emplace_back(all.piece(i, side), all.piece(j, side));
  }
  std::ranges::stable_sort(squares, std::greater{}, [](const auto& square) {
    const auto [down, across] = square;
    return down.count * across.count / (down.begin == across.begin ? 2 : 1);
  });
  return squares;
}

// pack(steps, lines) lays out a slab, or returns false to give up.
template <class T, class Pack>
bool sum_by_slabs(Job& job, Index depth, Pack pack, Matrix<double> out) {
  const Index n_lines = out.cols, layer_bytes = n_lines * kPairDepth * sizeof(T);
  const Index slab = kPairDepth * std::clamp(kSlabBytes / layer_bytes, kFewestLayers, kMostLayers);
  Index side = 4 * kPairTileLines * 4 / sizeof(T);
  while (side > kPairTileLines && n_lines * n_lines < 8 * job.threads() * side * side) side /= 2;
  const auto squares = squares_of(n_lines, side);
  PackedLines<T> lines(n_lines, std::min(slab, depth));
  std::vector<Buffer<T>> scratch(job.threads());
  for (Index number = 0; number * slab < depth; ++number) {
    const Range steps = Range{0, depth}.piece(number, slab);
    if (!pack(steps, lines)) return false;
    const double cycles = n_lines * n_lines * (1 + steps.count * sizeof(T) / 128.0);
    job.for_each(std::ssize(squares), cycles, [&](Index task, int worker) {
      const auto [down, across] = squares[task];
      const Matrix<T> sums{scratch[worker].ensure(side * side), side, side};
      sum_pairs(lines.kernels.add_products, lines, down, lines, across, steps.count, sums);
      add_triangle(sums, down, across, number == 0, out);
    });
  }
  return true;
}

template <class T>
bool sum_whole_numbers(Job& job, RealMatrix X, const double* scale, const double* centres,
                       simd::PackWhole<T> pack_whole, Matrix<double> out) {
  static_assert(2 * kMostLayers * kPairDepth * simd::kLargestWhole * simd::kLargestWhole <=
                INT32_MAX);
  const Patches<T> patches(X, nullptr, scale);
  Buffer<T> padded(X.cols + kPairTileLines, 0);
  std::copy_n(centres, X.cols, padded.data());
  const auto pack = [&](Range steps, PackedLines<std::int32_t>& lines) {
    std::atomic<bool> is_whole = true;
    job.for_ranges(steps.count, kRowsToPack, 2.0 * X.cols, [&](Index begin, Index end, int) {
      const Index first = 2 * (steps.begin + begin);
      const Range rows{first, std::min(2 * (end - begin), X.rows - first)};
      if (!pack_whole(patches(rows, {0, X.cols}), padded.data(), lines.at(begin, 0),
                      lines.panel_stride()))
        is_whole = false;
    });
    return is_whole.load();
  };
  return sum_by_slabs<std::int32_t>(job, ceil_div(X.rows, 2), pack, out);
}

}  // namespace

void gram(Job& job, const Design& design, Matrix<double> out) {
  design.with_precision([&]<class T>(T) {
    const Patches<T> patches(design.X, design.centre, design.scale);
    if (out.cols <= kMostColumnsInParts) return sum_by_parts(job, design, patches, out);
    const auto pack = [&](Range rows, PackedLines<T>& lines) {
      job.for_ranges(rows.count, kRowsToPack, out.cols, [&](Index begin, Index end, int) {
        pack_columns(design, patches, {rows.begin + begin, end - begin}, begin, lines);
      });
      return true;
    };
    sum_by_slabs<T>(job, design.X.rows, pack, out);
  });
  mirror(job, out);
}

bool whole_gram(Job& job, RealMatrix X, const double* scale, const double* centres,
                Matrix<double> out) {
  const simd::PairKernels& kernels = *simd::kernels().pairs;
  if (!kernels.whole.add_products) return false;
  const bool is_whole = X.is_double
                            ? sum_whole_numbers(job, X, scale, centres, kernels.pack_whole64, out)
                            : sum_whole_numbers(job, X, scale, centres, kernels.pack_whole32, out);
  if (is_whole) mirror(job, out);
  return is_whole;
}

void row_gram(Job& job, const Design& design, Matrix<double> out) {
  design.with_precision([&]<class T>(T) {
    const Patches<T> patches(design.X, design.centre, design.scale);
    const auto pack = [&](Range cols, PackedLines<T>& lines) {
      lines.pack_rows(job, patches, cols);
      return true;
    };
    sum_by_slabs<T>(job, design.X.cols, pack, out);
  });
  mirror(job, out);
}

}  // namespace brisk::linear

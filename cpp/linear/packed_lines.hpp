// The columns or rows of a design, in the layout that the kernels of pairs read.
#pragma once

#include "linear/design.hpp"
#include "simd/tables/pairs.hpp"

namespace brisk::linear {

struct Range {
  Index begin, count;

  Index end() const { return begin + count; }
  // Its piece of this number, if it is cut into pieces of `length`.
  Range piece(Index number, Index length) const {
    return {begin + number * length, std::min(length, count - number * length)};
  }
};

template <class T>
const simd::PairSums<T>& pair_sums() {
  if constexpr (std::is_integral_v<T>) {
    return simd::kernels().pairs->whole;
  } else if constexpr (sizeof(T) == 4) {
    return simd::kernels().pairs->sums32;
  } else {
    return simd::kernels().pairs->sums64;
  }
}

// Hands out rectangles of (X - centre) * scale. Null stands for zeros or for ones.
template <class T>
class Patches {
 public:
  Patches(RealMatrix table, const double* centre, const double* scale)
      : X(table), stride_(X.cols + simd::kPairTileLines), shift_(3 * stride_, 0) {
    for (Index j = 0; centre && j < X.cols; ++j) {
      shift_[j] = static_cast<T>(centre[j]);
      shift_[stride_ + j] = static_cast<T>(centre[j] - shift_[j]);
    }
    for (Index j = 0; j < X.cols; ++j)
      shift_[2 * stride_ + j] = scale ? static_cast<T>(scale[j]) : 1;
  }

  simd::Patch<T> operator()(Range rows, Range cols) const {
    const T* high = &shift_[cols.begin];
    return {start_of(rows.begin) + cols.begin * (X.is_double ? 8 : 4),
            start_of(X.rows),
            X.is_double,
            X.cols,
            rows.count,
            cols.count,
            {high, high + stride_, high + 2 * stride_}};
  }

  const char* start_of(Index row) const { return static_cast<const char*>(X.row(row)); }

  const RealMatrix X;

 private:
  Index stride_;
  Buffer<T> shift_;
};

// Has a kernel fetch this memory, half by each of its lookaheads.
template <class T>
void fetch_meanwhile(simd::PairBlock<T>& block, const char* begin, const char* end) {
  const char* middle = begin + (end - begin) / 2;
  block.next[0] = {begin, middle}, block.next[1] = {middle, end};
}

// Lines in layers of `kPairDepth` steps. Within a layer, neighbouring lines lie in one piece.
template <class T>
class PackedLines {
 public:
  PackedLines(Index n_lines, Index depth)
      : n_lines_(n_lines),
        padded_(round_up(n_lines, kernels.lines)),
        // The extra steps keep the panels out of each other's sets in the cache.
        steps_(round_up(std::min(depth, simd::kPairDepth), 4) + 4),
        values_(ceil_div(depth, simd::kPairDepth) * padded_ * steps_) {
    // A tile may read further lines than packing fills.
    const Index filled = n_lines - n_lines % kernels.lanes;
    for (Index step = 0; step < depth; step += simd::kPairDepth) {
      std::fill_n(at(step, filled), (padded_ - filled) * steps_, 0);
    }
  }

  // Each of these fills one layer, or a part of one, from `step` on.
  void pack_columns(const simd::Patch<T>& patch, const T* factors, Index step) {
    kernels.pack_columns(patch, factors, at(step, 0), panel_stride());
  }
  void pack_rows(const simd::Patch<T>& patch, Index step, Index line) {
    kernels.pack_rows(patch, at(step, line), panel_stride());
  }

  // The table's rows become the lines, and these of its columns the steps.
  void pack_rows(Job& job, const Patches<T>& patches, Range cols) {
    job.for_ranges(n_lines_, kernels.lines, 2.0 * cols.count, [&](Index begin, Index end, int) {
      for (Index layer = 0; layer * simd::kPairDepth < cols.count; ++layer) {
        pack_rows(patches({begin, end - begin}, cols.piece(layer, simd::kPairDepth)),
                  layer * simd::kPairDepth, begin);
      }
    });
  }

  T* at(Index step, Index line) { return values_.data() + offset(step, line); }
  const T* at(Index step, Index line) const { return values_.data() + offset(step, line); }
  Index panel_stride() const { return steps_ * kernels.lanes; }

  simd::Lookahead memory_of(Index step, Range lines) const {
    const char* first = reinterpret_cast<const char*>(at(step, lines.begin));
    return {first, first + lines.count * steps_ * sizeof(T)};
  }

  const simd::PairSums<T>& kernels = pair_sums<T>();

 private:
  Index offset(Index step, Index line) const {
    return (step / simd::kPairDepth * padded_ + line) * steps_ +
           step % simd::kPairDepth * kernels.lanes;
  }

  Index n_lines_, padded_, steps_;
  Buffer<T> values_;
};

// Has `add` sum each pair of a line of `left` and one of `right` over the first `depth` steps.
template <class T>
void sum_pairs(void (*add)(const simd::PairBlock<T>&), const PackedLines<T>& left, Range down,
               const PackedLines<T>& right, Range across, Index depth, Matrix<T> out) {
  const bool is_diagonal = &left == &right && down.begin == across.begin;
  for (Index step = 0; step < depth; step += simd::kPairDepth) {
    simd::PairBlock<T> block{left.at(step, down.begin),
                             right.at(step, across.begin),
                             down.count,
                             across.count,
                             std::min(simd::kPairDepth, depth - step),
                             left.panel_stride(),
                             is_diagonal,
                             step > 0,
                             {},
                             out.data,
                             out.cols};
    if (const Index next = step + simd::kPairDepth; next < depth) {
      block.next[0] = left.memory_of(next, down), block.next[1] = right.memory_of(next, across);
    }
    add(block);
  }
}

}  // namespace brisk::linear

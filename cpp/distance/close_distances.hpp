// Euclidean distances whose squares are right to a relative 2^-41, for sums that need no more.
//
// They come from |a|^2 + |b|^2 - 2 a.b, with one of the rows as the origin. That is one operation a
// term, where the direct distance has three. A pair for which it would cancel is measured directly.
#pragma once

#include <bit>

#include "distance/exact.hpp"
#include "runtime/buffer.hpp"
#include "simd/tables/pairs.hpp"

namespace brisk::distance {

// One thread's.
class CloseDistances {
 public:
  // The most rows on each side.
  static constexpr Index kSide = 4 * simd::kPairTileLines;

  static bool would_pay(Index cols) { return cols >= kFewestCols && least_share(cols) < 0.5; }

  // As pairwise_distances(). Returns false, with `out` unfinished, if so many pairs cancel that
  // measuring all of them directly is the faster.
  bool measure(Job& job, const RealMatrix& a, const RealMatrix& b, bool takes_roots, double* out) {
    const bool is_symmetric = a.data == b.data;
    multiply(job, a, b, is_symmetric);
    const double share = least_share(a.cols), *b_norms = (is_symmetric ? down_ : across_).norms;
    Index n_direct = 0;
    for (Index i = 0; i < a.rows; ++i) {
      const Index count = is_symmetric ? i : b.rows;
      const double norm = down_.norms[i], *products = &products_[i * kSide];
      double squares[kSide], spare[kSide], *row = out + i * b.rows;
      // The sign of `spare` says whether a pair cancels, or may have underflowed.
      std::int64_t signs = 0;
      for (Index j = 0; j < count; ++j) {
        const double norms = norm + b_norms[j];
        squares[j] = norms - 2 * products[j];
        spare[j] = squares[j] - (share * norms + kLeastSquare);
        signs |= std::bit_cast<std::int64_t>(spare[j]);
      }
      if (takes_roots) {
        simd::kernels().exact.roots({}, squares, count, a.cols, row);
      } else {
        std::copy_n(squares, count, row);
      }
      if (signs >= 0) continue;
      if (n_direct > a.rows * b.rows / (is_symmetric ? 16 : 8)) return false;
      job.checkpoint();
      a.copy_row(i, point_.data());
      for (Index j = 0; j < count; ++j) {
        if (spare[j] >= 0) continue;
        ++n_direct;
        row[j] = takes_roots ? euclidean_distance(point_.data(), b, j)
                             : squared_distance(point_.data(), b, j);
      }
    }
    for (Index i = 0; is_symmetric && i < a.rows; ++i) {
      for (Index j = 0; j < i; ++j) out[j * a.rows + i] = out[i * a.rows + j];
      out[i * a.rows + i] = 0;
    }
    return true;
  }

 private:
  static constexpr Index kFewestCols = 32, kDepth = simd::kPairDepth;
  // The extra steps keep the panels out of each other's sets in the cache.
  static constexpr Index kSteps = kDepth + 4;
  // Beside a square this large, whatever underflowed is far below the error allowed.
  static constexpr double kLeastSquare = 0x1p-900;

  // Each sum rounds at most this often, so a square errs by under 2^-52 times that times
  // |a|^2 + |b|^2. Returns the share of that total below which a square is not trusted.
  static double least_share(Index cols) {
    const Index roundings = std::min(cols, kDepth) + ceil_div(cols, kDepth) + 8;
    return 0x1p-11 * static_cast<double>(roundings);
  }

  struct Side {
    Buffer<double> panels;
    double norms[kSide];
  };

  void multiply(Job& job, const RealMatrix& a, const RealMatrix& b, bool is_symmetric) {
    if (products_.size() == 0) {
      // The kernels read whole tiles and vectors.
      for (Side* side : {&down_, &across_}) side->panels = Buffer<double>(kSide * kSteps, 0.0);
      products_ = Buffer<double>(kSide * kSide, 0.0);
      point_ = Buffer<double>(a.cols + simd::kPairTileLines, 0.0);
      ones_ = Buffer<double>(kDepth, 1.0);
    }
    a.copy_row(a.rows / 2, point_.data());
    const simd::PairSums<double>& kernels = simd::kernels().pairs->sums64;
    for (Index first = 0; first < a.cols; first += kDepth) {
      job.checkpoint();
      pack(a, first, down_);
      if (!is_symmetric) pack(b, first, across_);
      kernels.add_products({.down = down_.panels.data(),
                            .across = (is_symmetric ? down_ : across_).panels.data(),
                            .n_down = a.rows,
                            .n_across = b.rows,
                            .depth = std::min(kDepth, a.cols - first),
                            .panel_stride = kSteps * kernels.lanes,
                            .is_diagonal = is_symmetric,
                            .accumulates = first > 0,
                            .next = {},
                            .out = products_.data(),
                            .out_stride = kSide});
    }
  }

  // Lays out one layer of columns, less the origin, and adds them to the norms.
  void pack(const RealMatrix& rows, Index first, Side& side) const {
    const Index depth = std::min(kDepth, rows.cols - first);
    const double* origin = &point_[first];
    const auto start = [&](Index i) {
      return static_cast<const char*>(rows.row(i)) + first * (rows.is_double ? 8 : 4);
    };
    const simd::Kernels& kernels = simd::kernels();
    const Index lanes = kernels.pairs->sums64.lanes;
    for (Index top = 0; top < rows.rows; top += lanes) {
      const Index count = std::min(lanes, rows.rows - top);
      // Rows of float64 have no use for a shift's low part.
      kernels.pairs->sums64.pack_rows({start(top),
                                       rows.row(rows.rows),
                                       rows.is_double,
                                       rows.cols,
                                       count,
                                       depth,
                                       {origin, origin, ones_.data()}},
                                      &side.panels[top * kSteps], kSteps * lanes);
      for (Index i = top; i < top + count; ++i) {
        const double part = kernels.exact.pair_sum({}, origin, start(i), rows.is_double, depth);
        side.norms[i] = first > 0 ? side.norms[i] + part : part;
      }
    }
  }

  Side down_, across_;
  Buffer<double> products_, ones_;
  Buffer<double> point_;  // the origin, and then each row that is measured directly
};

}  // namespace brisk::distance

// Covariances that fall with distance. Squared distances are sums of squared differences, so close
// rows keep their digits.
#include "linear/packed_lines.hpp"
#include "linear/pairs.hpp"

namespace brisk::linear {
namespace {

constexpr Index kDown = simd::kPairTileLines, kAcross = 4 * kDown;
// For the root and the exponential.
constexpr double kCyclesPerValue = 8;

Index first_pair(Index row, Index n_rows) { return row * (2 * n_rows - row - 1) / 2; }

PackedLines<double> packed(Job& job, const RadialSpace& space, RealMatrix X) {
  PackedLines<double> lines(X.rows, X.cols);
  lines.pack_rows(job, Patches<double>(X, space.centre, space.scale), {0, X.cols});
  return lines;
}

// Calls use(row, range of other rows, their squared distances) for each row of `left`. If that is
// `right` too, the other rows are the later ones.
template <class Use>
void for_distances(Job& job, const PackedLines<double>& left, Index n_left,
                   const PackedLines<double>& right, Index n_right, Index depth, Use use) {
  const bool is_triangle = &left == &right;
  const Index n_tasks = ceil_div(n_left, kDown);
  const double cycles = (kCyclesPerValue + depth / 4.0) * n_left * n_right / (1 + is_triangle);
  const auto add = simd::kernels().pairs->add_squared_gaps;
  job.for_each(n_tasks, cycles, [&](Index task, int) {
    const Range down = Range{0, n_left}.piece(task, kDown);
    Buffer<double> storage(kDown * kAcross, 0);
    const Matrix<double> squares{storage.data(), kDown, kAcross};
    if (is_triangle) {
      sum_pairs(add, left, down, left, down, depth, squares);
      for (Index i = 0; i + 1 < down.count; ++i) {
        const Range later{down.begin + i + 1, down.count - i - 1};
        for (Index j = 0; j < later.count; ++j) squares.row(0)[j] = squares.row(i + 1 + j)[i];
        use(down.begin + i, later, squares.row(0));
      }
    }
    const Index first = is_triangle ? down.end() : 0;
    for (Index number = 0; first + number * kAcross < n_right; ++number) {
      job.checkpoint();
      const Range across = Range{first, n_right - first}.piece(number, kAcross);
      sum_pairs(add, left, down, right, across, depth, squares);
      for (Index i = 0; i < down.count; ++i) use(down.begin + i, across, squares.row(i));
    }
  });
}

}  // namespace

void radial_within(Job& job, const RadialSpace& space, RealMatrix X, bool per_square,
                   double* values, double* slopes) {
  const PackedLines<double> lines = packed(job, space, X);
  const auto radial = simd::kernels().pairs->radial;
  for_distances(job, lines, X.rows, lines, X.rows, X.cols,
                [&](Index row, Range others, const double* squares) {
                  const Index at = first_pair(row, X.rows) + others.begin - row - 1;
                  radial(space.kind, squares, others.count, per_square, values + at, slopes + at);
                });
}

void radial_between(Job& job, const RadialSpace& space, RealMatrix X, RealMatrix Y,
                    Matrix<double> out) {
  const auto radial = simd::kernels().pairs->radial;
  for_distances(job, packed(job, space, X), X.rows, packed(job, space, Y), Y.rows, X.cols,
                [&](Index row, Range others, const double* squares) {
                  radial(space.kind, squares, others.count, false, out.row(row) + others.begin,
                         nullptr);
                });
}

void unfold_pairs(const double* pairs, Matrix<double> out) {
  for (Index i = 0; i < out.rows; ++i) {
    std::fill_n(out.row(i), i + 1, 0);
    std::copy_n(pairs + first_pair(i, out.rows), out.rows - i - 1, out.row(i) + i + 1);
  }
}

void fold_pairs(Matrix<const double> square, double* pairs) {
  for (Index i = 0; i < square.rows; ++i) {
    pairs = std::copy(square.row(i) + i + 1, square.row(i + 1), pairs);
  }
}

}  // namespace brisk::linear

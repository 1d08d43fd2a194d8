// The Gram matrix, in square blocks on and below the diagonal. A task is one block over one part of
// the rows, so that both tall and wide data keep every thread busy.
#include <cmath>

#include "linear/design.hpp"
#include "runtime/tuning.hpp"

namespace brisk::linear {
namespace {

constexpr Index kBlockSide = 1024;
constexpr Index kBlockBytes = tuning::cache_percent(80);
// Sums of more rows than this pass from the type of the products into float64.
constexpr Index kRowsPerSum = 4096;

struct Range {
  Index begin, count;
};

// Some rows and columns of Z in panels, each of which lies in one piece.
template <class T>
class Panels {
 public:
  Panels(Range cols, Index depth)
      : cols_(cols), depth_(depth), values_(round_up(cols.count, width) * depth, 0) {}

  void fill(const Design& design, const Standardizer<T>& standardizer, Range rows) {
    for (Index i = 0; i < rows.count; ++i) {
      const T root = static_cast<T>(std::sqrt(design.weight(rows.begin + i)));
      for (Index col = 0; col < cols_.count; col += width) {
        standardizer.write(rows.begin + i, cols_.begin + col, std::min(width, cols_.count - col),
                           root, &values_[col * depth_ + i * width]);
      }
    }
  }

  const T* at(Index col) const { return &values_[col * depth_]; }

  const Index width = simd::dense_kernels<T>().panel_cols;

 private:
  Range cols_;
  Index depth_;
  Buffer<T> values_;
};

template <class T>
void add_block(Job& job, const Design& design, const Standardizer<T>& standardizer, Range rows,
               Range down, Range across, Matrix<double> out) {
  const auto& kernels = simd::dense_kernels<T>();
  const bool is_diagonal = down.begin == across.begin;
  const Index row_bytes = (down.count + !is_diagonal * across.count) * sizeof(T);
  const Index depth = std::min(std::clamp<Index>(kBlockBytes / row_bytes, 128, 256), rows.count);
  Panels<T> left(down, depth), other(across, is_diagonal ? 0 : depth);
  const Panels<T>& right = is_diagonal ? left : other;
  const Index width = left.width, stride = simd::padded<T>(across.count);
  Buffer<T> sums(down.count * stride);

  for (Index done = 0, pending = 0; done < rows.count; done += depth) {
    job.checkpoint();
    const Range block{rows.begin + done, std::min(depth, rows.count - done)};
    left.fill(design, standardizer, block);
    if (!is_diagonal) other.fill(design, standardizer, block);
    for (Index i = 0; i < down.count; i += width) {
      // On the diagonal the narrow last panel serves as rows, where it wastes less.
      const Index height = std::min(width, down.count - i);
      const Index cols = is_diagonal ? i + height : across.count;
      kernels.multiply(
          {left.at(i), 1, width, right.at(0), width, width * depth, height, cols, block.count},
          pending > 0, &sums[i * stride], stride);
    }
    pending += block.count;
    if (pending < kRowsPerSum && done + depth < rows.count) continue;
    for (Index i = 0; i < down.count; ++i) {
      double* total = out.row(down.begin + i) + across.begin;
      const Index cols = is_diagonal ? i + 1 : across.count;
      for (Index j = 0; j < cols; ++j) total[j] += sums[i * stride + j];
    }
    pending = 0;
  }
}

template <class T>
void gram_as(Job& job, const Design& design, Matrix<double> out) {
  const Index cols = design.X.cols;
  const Index side = cols <= kBlockSide ? cols : kBlockSide / 2;
  std::vector<std::pair<Range, Range>> blocks;
  for (Index i = 0; i < cols; i += side) {
    for (Index j = 0; j <= i; j += side) {
      blocks.push_back({{i, std::min(side, cols - i)}, {j, std::min(side, cols - j)}});
    }
  }
  const Parts parts(design.X.rows, 20 + cols * (1 + cols / 32.0), cols * cols);
  std::vector<Buffer<double>> sums;
  for (Index part = 1; part < parts.count; ++part) sums.emplace_back(cols * cols, 0);
  job.for_ranges(cols, 64, cols,
                 [&](Index begin, Index end, int) { std::fill(out.row(begin), out.row(end), 0); });
  const Standardizer<T> standardizer(design);
  job.for_each(parts.count * std::ssize(blocks), parts.cycles, [&](Index task, int) {
    const Index part = task % parts.count;
    const auto [down, across] = blocks[task / parts.count];
    add_block(job, design, standardizer, {parts.begin(part), parts.end(part) - parts.begin(part)},
              down, across, {part ? sums[part - 1].data() : out.data, cols, cols});
  });
  job.for_ranges(cols, 32, 2.0 * cols, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      for (const Buffer<double>& sum : sums) {
        for (Index j = 0; j <= i; ++j) out.row(i)[j] += sum[i * cols + j];
      }
    }
    for (Index j = 0; j < end; ++j) {
      for (Index i = std::max(begin, j + 1); i < end; ++i) out.row(j)[i] = out.row(i)[j];
    }
  });
}

}  // namespace

void gram(Job& job, const Design& design, Matrix<double> out) {
  design.with_precision([&]<class T>(T) { gram_as<T>(job, design, out); });
}

}  // namespace brisk::linear

#include "linear/design.hpp"

#include <cmath>
#include <numeric>

#include "runtime/tuning.hpp"

namespace brisk::linear {
namespace {

template <class T, class Out>
void project_as(Job& job, const Design& design, Matrix<const double> directions, Matrix<Out> out) {
  const auto& kernels = simd::dense_kernels<T>();
  const Index cols = design.X.cols, stride = simd::padded<T>(cols);
  const Index count = directions.rows, width = simd::padded<T>(count);
  const Index block_rows = rows_per_block(stride * sizeof(T)) / 16 * 18;
  // Padding the directions to whole vectors wastes work when they are few.
  const bool by_dots = count < kernels.lanes || (count < width && cols >= 32 * kernels.lanes);
  Buffer<T> factors = padded_copy<T>(directions);
  if (!by_dots) {
    Buffer<T> transposed(cols * width, 0);
    kernels.transpose(factors.data(), stride, count, cols, transposed.data(), width);
    factors = std::move(transposed);
  }
  const Standardizer<T> standardizer(design);
  std::vector<Buffer<T>> scratch(job.threads());
  const double cycles = cols * (1 + count / 16.0);
  const Index step = block_rows * ceil_div(items_per_task(cycles / 4), block_rows);
  job.for_ranges(out.rows, step, cycles, [&](Index first, Index end, int worker) {
    const Index most = std::min(block_rows, out.rows);
    if (scratch[worker].size() == 0) scratch[worker] = Buffer<T>(most * (stride + width), 0);
    for (Index begin = first; begin < end; begin += most) {
      const Matrix<T> block{scratch[worker].data(), std::min(most, end - begin), stride};
      const Matrix<T> result{block.row(most), block.rows, width};
      standardizer.write_rows(begin, block);
      simd::Lookahead next = standardizer.lookahead(begin + most, most * (begin + most < end));
      if (by_dots) {
        kernels.dots({block.data, stride, block.rows, factors.data(), stride, count, cols, &next},
                     result.data, width);
      } else {
        simd::multiply<T>({block.data, stride, 1}, {factors.data(), cols, width}, result, false,
                          &next);
      }
      for (Index i = 0; i < block.rows; ++i) std::copy_n(result.row(i), count, out.row(begin + i));
    }
  });
}

template <class T>
void combine_rows_as(Job& job, const Design& design, Matrix<const double> factors,
                     Matrix<double> out) {
  constexpr Index kBlockRows = 128, kBlockCols = 1024;
  const Index count = factors.cols, cols = design.X.cols;
  const Parts parts(factors.rows, cols * (1 + count / 16.0), count * cols);
  const Index n_strips = ceil_div(cols, kBlockCols);
  const Standardizer<T> standardizer(design);
  Buffer<double> sums(parts.count * count * cols, 0);
  job.for_each(parts.count * n_strips, parts.cycles, [&](Index task, int) {
    const Index part = task / n_strips, col = task % n_strips * kBlockCols;
    const Index width = std::min(kBlockCols, cols - col), stride = simd::padded<T>(width);
    Buffer<T> block(kBlockRows * stride, 0), left(kBlockRows * count), product(count * stride);
    for (Index row = parts.begin(part); row < parts.end(part); row += kBlockRows) {
      job.checkpoint();
      const Index rows = std::min(kBlockRows, parts.end(part) - row);
      for (Index i = 0; i < rows; ++i) {
        standardizer.write(row + i, col, width, design.weight(row + i), &block[i * stride]);
      }
      std::copy_n(factors.row(row), rows * count, left.data());
      simd::multiply<T>({left.data(), 1, count}, {block.data(), rows, stride},
                        {product.data(), count, stride});
      for (Index k = 0; k < count; ++k) {
        double* sum = &sums[(part * count + k) * cols + col];
        for (Index j = 0; j < width; ++j) sum[j] += product[k * stride + j];
      }
    }
  });
  std::fill_n(out.data, count * cols, 0);
  for (Index part = 0; part < parts.count; ++part) {
    for (Index at = 0; at < count * cols; ++at) out.data[at] += sums[part * count * cols + at];
  }
}

}  // namespace

bool Design::fits_float() const {
  const auto is_tame = [](double value) { return value == 0 || (value > 1e-20 && value < 1e20); };
  return is_single && !X.is_double && std::all_of(scale, scale + X.cols, is_tame);
}

Parts::Parts(Index n_rows, double cycles_per_row, Index sums_per_part)
    : rows(n_rows), cycles(n_rows * cycles_per_row) {
  const double worth = cycles / (2e5 + 40.0 * sums_per_part);
  const Index most =
      std::min({tuning::kMostParts, rows, tuning::kMostPartialSums / (sums_per_part + 1)});
  // A power of two shares out evenly among the usual numbers of threads.
  for (count = 1; 2 * count <= std::min<double>(worth, most);) count *= 2;
}

void column_moments(Job& job, RealMatrix X, const double* weights, double* means,
                    double* variances) {
  const Index cols = X.cols;
  const Parts parts(X.rows, 10 + cols / 2.0, 3 * cols);
  // Each part measures from its heaviest row, which takes out any offset. A light one may lie far
  // from the mean.
  std::vector<Buffer<double>> found(parts.count);
  const Index stride = round_up(cols, 8);
  std::vector<double> totals(parts.count);
  const auto add_moments = simd::kernels().add_moments;
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    Buffer<double> own(3 * stride, 0);
    const Index begin = parts.begin(part), end = parts.end(part);
    if (begin < end) {
      X.copy_row(weights ? std::max_element(weights + begin, weights + end) - weights : begin,
                 own.data());
    }
    double total = 0;
    for (Index i = begin; i < end; ++i) {
      if (i % 1024 == 0) job.checkpoint();
      const double weight = weights ? weights[i] : 1;
      if (weight == 0) continue;
      total += weight;
      add_moments(X.row(i), X.is_double, own.data(), weight, cols, &own[stride], &own[2 * stride]);
    }
    found[part] = std::move(own);
    totals[part] = total;
  });
  std::vector<Index> order(parts.count);
  std::iota(order.begin(), order.end(), 0);
  if (weights) std::swap(order[0], order[std::ranges::max_element(totals) - totals.begin()]);
  for (Index j = 0; j < cols; ++j) {
    double origin = 0, mean = 0, squares = 0, total = 0;
    for (const Index part : order) {
      if (totals[part] == 0) continue;
      const double anchor = found[part][j], sum = found[part][stride + j];
      if (total == 0) origin = anchor;
      const double offset = sum / totals[part], gap = (anchor - origin) + offset - mean;
      const double share = totals[part] / (total + totals[part]);
      squares +=
          std::max(found[part][2 * stride + j] - sum * offset, 0.0) + total * share * gap * gap;
      mean += share * gap;
      total += totals[part];
    }
    means[j] = origin + mean;
    variances[j] = squares / total;
  }
}

template <class Out>
void project(Job& job, const Design& design, Matrix<const double> directions, Matrix<Out> out) {
  design.with_precision([&]<class T>(T) { project_as<T>(job, design, directions, out); });
}

template void project(Job&, const Design&, Matrix<const double>, Matrix<float>);
template void project(Job&, const Design&, Matrix<const double>, Matrix<double>);

void combine_rows(Job& job, const Design& design, Matrix<const double> factors,
                  Matrix<double> out) {
  design.with_precision([&]<class T>(T) { combine_rows_as<T>(job, design, factors, out); });
}

}  // namespace brisk::linear

// Z times some directions, and what a prediction does with that while it is in the cache.
#include <cmath>

#include "linear/blocks.hpp"
#include "linear/predictions.hpp"

namespace brisk::linear {
namespace {

// Calls use(first row, count, products), in which a step of depth leads to the next direction.
template <class T, class Use>
void for_projected(Job& job, const Design& design, Matrix<const double> directions, Use use) {
  const auto& kernels = simd::dense_kernels<T>();
  const Index rows = design.X.rows, cols = design.X.cols, stride = simd::padded<T>(cols);
  const Index count = directions.rows, width = simd::padded<T>(count);
  const Index block_rows = rows_per_block(std::max(stride, width) * sizeof(T)) / 16 * 12;
  // Padding the directions to whole vectors wastes work when they are few.
  const bool by_dots = count < kernels.lanes || (count < width && cols >= 32 * kernels.lanes);
  Buffer<T> factors = padded_copy<T>(directions);
  if (!by_dots) {
    Buffer<T> transposed(cols * width, 0);
    kernels.transpose(factors.data(), stride, count, cols, transposed.data(), width);
    factors = std::move(transposed);
  }
  Blocks<T> blocks(design, job.threads());
  std::vector<Buffer<T>> scratch(job.threads());
  const double cycles = 3 * count + cols * (1 + count / 16.0);
  const Index step = block_rows * ceil_div(items_per_task(cycles / 2), block_rows);
  const Index most = round_up(std::min(block_rows, rows), 4);
  job.for_ranges(rows, step, cycles, [&](Index first, Index end, int worker) {
    T* result = scratch[worker].ensure(most * width);
    for (Index begin = first; begin < end; begin += most) {
      const simd::Block<T> Z = blocks.read(begin, std::min(most, end - begin), worker);
      const Index after = begin + Z.rows;
      if (by_dots) {
        simd::NextBlock next = blocks.from(after, 1);
        block_kernels<T>().score(Z, {factors.data(), stride, count, cols}, &next, result, most);
        use(begin, Z.rows, simd::Strided<T>{result, 1, most});
      } else {
        simd::Lookahead next{static_cast<const char*>(design.X.row(after)),
                             static_cast<const char*>(design.X.row(std::min(after + most, end)))};
        simd::multiply<T>({Z.values, Z.stride, 1}, {factors.data(), cols, width},
                          {result, Z.rows, width}, false, &next);
        use(begin, Z.rows, simd::Strided<T>{result, width, 1});
      }
    }
  });
}

// Calls write(first row, count, products) too, and returns whether all products are finite.
template <class Write>
bool for_scores(Job& job, RealMatrix X, Matrix<const double> coefficients, Write write) {
  const std::vector<double> zeros(X.cols, 0), ones(X.cols, 1);
  std::atomic<bool> are_finite = true;
  const auto use = [&](Index first, Index count, simd::Strided<double> products) {
    const bool by_rows = products.depth_stride == 1;
    const Index n_runs = by_rows ? 1 : coefficients.rows;
    for (Index k = 0; k < n_runs; ++k) {
      const double* run = products.data + k * products.depth_stride;
      if (std::isfinite(
              simd::kernels().largest_magnitude(run, true, count * products.row_stride))) {
        continue;
      }
      are_finite.store(false, std::memory_order_relaxed);
    }
    write(first, count, products);
  };
  for_projected<double>(job, {X, zeros.data(), ones.data(), nullptr, false}, coefficients, use);
  return are_finite;
}

// out[i][k] = finish(k, products[i][k]), with the loop along whichever lies side by side innermost.
template <class T, class Out, class Finish>
void write_rows(simd::Strided<T> products, Matrix<Out> out, Finish finish) {
  if (products.depth_stride == 1) {
    for (Index i = 0; i < out.rows; ++i) {
      const T* from = products.data + i * products.row_stride;
      for (Index k = 0; k < out.cols; ++k) out.row(i)[k] = static_cast<Out>(finish(k, from[k]));
    }
    return;
  }
  for (Index k = 0; k < out.cols; ++k) {
    const T* from = products.data + k * products.depth_stride;
    for (Index i = 0; i < out.rows; ++i) out.row(i)[k] = static_cast<Out>(finish(k, from[i]));
  }
}

}  // namespace

template <class Out>
void project(Job& job, const Design& design, Matrix<const double> directions, Matrix<Out> out) {
  design.with_precision([&]<class T>(T) {
    for_projected<T>(job, design, directions,
                     [&](Index first, Index count, simd::Strided<T> found) {
                       write_rows<T, Out>(found, {out.row(first), count, out.cols},
                                          [](Index, T x) { return x; });
                     });
  });
}

template void project(Job&, const Design&, Matrix<const double>, Matrix<float>);
template void project(Job&, const Design&, Matrix<const double>, Matrix<double>);

bool write_scores(Job& job, RealMatrix X, Boundaries model, Matrix<double> out) {
  const auto write = [&](Index first, Index count, simd::Strided<double> products) {
    write_rows<double, double>(products, {out.row(first), count, out.cols},
                               [&](Index k, double x) { return x + model.intercepts[k]; });
  };
  return for_scores(job, X, model.coefficients, write);
}

bool write_best_classes(Job& job, RealMatrix X, Boundaries model, Index* out) {
  const Index n_scores = model.coefficients.rows;
  const auto write = [&](Index first, Index count, simd::Strided<double> products) {
    for (Index i = 0; i < count; ++i) {
      const double* own = products.data + i * products.row_stride;
      double top = own[0] + model.intercepts[0];
      Index best = n_scores == 1 && top > 0;
      for (Index k = 1; k < n_scores; ++k) {
        const double score = own[k * products.depth_stride] + model.intercepts[k];
        // Without a branch, which would often be guessed wrong.
        best += (k - best) & -Index{score > top};
        top = std::max(top, score);
      }
      out[first + i] = best;
    }
  };
  return for_scores(job, X, model.coefficients, write);
}

}  // namespace brisk::linear

#include "linear/design.hpp"

#include <cmath>
#include <numeric>

#include "runtime/tuning.hpp"

namespace brisk::linear {
namespace {

template <class T>
void combine_rows_as(Job& job, const Design& design, Matrix<const double> factors,
                     Matrix<double> out) {
  // Sums of more rows than the last pass from the type of the products into float64.
  constexpr Index kWidestStrip = 4000 / sizeof(T), kStripOfMany = 240, kRowsPerSum = 512;
  const Index count = factors.cols, cols = design.X.cols;
  const Parts parts(factors.rows, 5 + cols * (1 + count / 16.0), count * cols);
  const Index n_strips = ceil_div(cols, count > 32 ? kStripOfMany : kWidestStrip);
  const Index strip = simd::padded<T>(ceil_div(cols, n_strips));
  // Rows that are a power of two apart would share a few sets of the cache.
  const Index stride = strip + (strip % 64 ? 0 : 16);
  const Index block_rows = std::min<Index>(rows_per_block(stride * sizeof(T)), 112);
  const Standardizer<T> standardizer(design);
  Buffer<double> sums((parts.count - 1) * count * cols);
  std::vector<Buffer<T>> scratch(job.threads());
  job.for_each(parts.count * ceil_div(cols, strip), parts.cycles, [&](Index task, int worker) {
    const Index part = task % parts.count, col = task / parts.count * strip;
    const Index width = std::min(strip, cols - col), end = parts.end(part);
    if (scratch[worker].size() == 0) {
      scratch[worker] = Buffer<T>((block_rows + count) * stride + count * block_rows, 0);
    }
    T *block = scratch[worker].data(), *recent = block + block_rows * stride;
    T* lines = recent + count * stride;
    const Matrix<double> own{part ? &sums[(part - 1) * count * cols] : out.data, count, cols};
    for (Index k = 0; k < count; ++k) std::fill_n(own.row(k) + col, width, 0);
    for (Index row = parts.begin(part), pending = 0; row < end; row += block_rows) {
      const Index rows = std::min(block_rows, end - row);
      standardizer.write_block(row, col, width, {block, rows, stride});
      for (Index k = 0; k < count; ++k) {
        for (Index i = 0; i < rows; ++i) {
          lines[k * block_rows + i] =
              static_cast<T>(factors.row(row + i)[k] * design.weight(row + i));
        }
      }
      simd::NextBlock next{reinterpret_cast<std::uintptr_t>(design.X.row(row + rows)), 1};
      block_kernels<T>().combine({block, stride, rows, width}, {lines, block_rows, count, rows},
                                 n_strips == 1 ? &next : nullptr, recent, stride);
      if ((pending += rows) < kRowsPerSum && row + rows < end) continue;
      for (Index k = 0; k < count; ++k) {
        for (Index j = 0; j < width; ++j) own.row(k)[col + j] += recent[k * stride + j];
      }
      std::fill_n(recent, count * stride, 0);
      pending = 0;
      job.checkpoint();
    }
  });
  job.for_ranges(count * cols, 1024, parts.count - 1, [&](Index begin, Index end, int) {
    for (Index part = 1; part < parts.count; ++part) {
      const double* from = &sums[(part - 1) * count * cols];
      for (Index at = begin; at < end; ++at) out.data[at] += from[at];
    }
  });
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
  const Index stride = round_up(cols, 8), block_rows = std::clamp<Index>(2048 / (cols + 1), 4, 128);
  std::vector<double> totals(parts.count);
  const auto add_moments = simd::kernels().add_moments;
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    Buffer<double> own(3 * stride, 0);
    const Index begin = parts.begin(part), end = parts.end(part);
    if (begin < end) {
      X.copy_row(weights ? std::max_element(weights + begin, weights + end) - weights : begin,
                 own.data());
    }
    const auto weight = [&](Index i) { return weights ? weights[i] : 1; };
    // The kernel for blocks reads past the end of a row, which the last rows do not allow.
    const Index split =
        std::clamp(X.rows - ceil_div(stride - cols, std::max<Index>(cols, 1)), begin, end);
    for (Index i = begin, blocks = 0; i < split; i += block_rows) {
      if (++blocks % 64 == 0) job.checkpoint();
      simd::kernels().linear->add_moments(
          {X.row(i), X.is_double, cols, std::min(block_rows, split - i), cols}, own.data(),
          weights ? weights + i : nullptr, &own[stride], &own[2 * stride]);
    }
    for (Index i = split; i < end; ++i) {
      if (weight(i) == 0) continue;
      add_moments(X.row(i), X.is_double, own.data(), weight(i), cols, &own[stride],
                  &own[2 * stride]);
    }
    const double total = weights ? std::accumulate(weights + begin, weights + end, 0.0)
                                 : static_cast<double>(end - begin);
    found[part] = std::move(own);
    totals[part] = total;
  });
  std::vector<Index> order(parts.count);
  std::iota(order.begin(), order.end(), 0);
  if (weights) std::swap(order[0], order[std::ranges::max_element(totals) - totals.begin()]);
  const auto merge = [&](Index j) {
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
  };
  job.for_ranges(cols, 64, 20.0 * parts.count, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j) merge(j);
  });
}

void combine_rows(Job& job, const Design& design, Matrix<const double> factors,
                  Matrix<double> out) {
  design.with_precision([&]<class T>(T) { combine_rows_as<T>(job, design, factors, out); });
}

}  // namespace brisk::linear

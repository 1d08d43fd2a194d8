#include "distance/projection.hpp"

#include <cstring>

#include "simd/product.hpp"

namespace brisk::distance {
namespace {

constexpr Index kSampleRows = 1024;
constexpr int kPowerIterations = 2;
// As long as the grid kernels allow: twice its product with a grid row fits int32.
constexpr float kDirectionLength = 32000;

// Of padded rows. Compilers keep a plain loop's sums in one register, where each waits for the
// last.
float dot(const float* a, const float* b, Index count) {
  using Four [[gnu::vector_size(16), gnu::may_alias]] = float;
  const Four *x = reinterpret_cast<const Four*>(a), *y = reinterpret_cast<const Four*>(b);
  Four sums[4] = {};
  Index j = 0;
  for (; j + 4 <= count / 4; j += 4) {
    for (int s = 0; s < 4; ++s) sums[s] += x[j + s] * y[j + s];
  }
  for (; j < count / 4; ++j) sums[0] += x[j] * y[j];
  const Four total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return (total[0] + total[1]) + (total[2] + total[3]);
}

// Gram-Schmidt on the rows. One that adds nothing new becomes zero.
void orthonormalize(Job& job, Matrix<float> vectors) {
  for (Index i = 0; i < vectors.rows; ++i) {
    job.checkpoint();
    float* row = vectors.row(i);
    const float before = dot(row, row, vectors.cols);
    for (Index earlier = 0; earlier < i; ++earlier) {
      const float* other = vectors.row(earlier);
      const float along = dot(row, other, vectors.cols);
#pragma GCC unroll 4
      for (Index j = 0; j < vectors.cols; ++j) row[j] -= along * other[j];
    }
    const float after = dot(row, row, vectors.cols);
    const float factor = after > 1e-8f * before && after > 1e-30f ? 1 / std::sqrt(after) : 0;
    for (Index j = 0; j < vectors.cols; ++j) row[j] *= factor;
  }
}

}  // namespace

double principal_directions_cycles(Index cols, Index count) {
  const double products = 2.0 * kPowerIterations * kSampleRows / 12;
  return static_cast<double>(cols) * count * (products + 0.5 * (kPowerIterations + 1) * count);
}

GridRows principal_directions(Job& job, const GridRows& rows, Index count) {
  const Index n_sample = std::min(kSampleRows, rows.rows());
  const Index cols = simd::padded<float>(rows.cols()), width = simd::padded<float>(count);
  Buffer<float> sample(n_sample * cols, 0), directions(count * cols, 0);
  for (Index i = 0; i < n_sample; ++i) {
    const std::int16_t* row = rows.row(sample_row(i, n_sample, rows.rows()));
    for (Index j = 0; j < rows.cols(); ++j) sample[i * cols + j] = row[j] / float{kGridRadius};
  }
  for (Index i = 0; i < std::min(count, n_sample); ++i) {
    const Index pick = sample_row(i, std::min(count, n_sample), n_sample);
    std::copy_n(&sample[pick * cols], cols, &directions[i * cols]);
  }
  orthonormalize(job, {directions.data(), count, cols});

  Buffer<float> columns(cols * width, 0), along(n_sample * width);
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    simd::kernels().dense32.transpose(directions.data(), cols, count, cols, columns.data(), width);
    simd::multiply<float>(job, {sample.data(), cols, 1}, {columns.data(), cols, width},
                          {along.data(), n_sample, width});
    simd::multiply<float>(job, {along.data(), 1, width}, {sample.data(), n_sample, cols},
                          {directions.data(), count, cols});
    orthonormalize(job, {directions.data(), count, cols});
  }

  GridRows result(count, rows.cols());
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < result.stride(); ++j) {
      const float value = directions[i * cols + j] * kDirectionLength;
      result.row(i)[j] = static_cast<std::int16_t>(std::lround(value));
    }
  }
  return result;
}

Projection::Projection(const GridRows& directions, Index cols) : cols_(cols) {
  GridRows used(cols - 1, directions.cols());
  std::copy_n(directions.row(0), used.rows() * used.stride(), used.row(0));
  directions_ = GridPanels(used);
  // Gershgorin: no eigenvalue of the Gram matrix exceeds its largest absolute row sum.
  double largest = 1;
  for (Index i = 0; i < used.rows(); ++i) {
    double sum = 0;
    for (Index j = 0; j < used.rows(); ++j) {
      sum += std::abs(simd::kernels().grid.dot(used.row(i), used.row(j), used.cols()));
    }
    largest = std::max(largest, sum);
  }
  inverse_norm_ = 1 / std::sqrt(largest + 1);
}

GridRows Projection::summarize(Job& job, const GridRows& rows) const {
  const simd::GridKernels& kernels = simd::kernels().grid;
  GridRows result(rows.rows(), cols_);
  const Index width = directions_.padded_rows();
  const std::vector<std::int32_t> zeros(width, 0);
  const auto nearest = [](double value) {
    return static_cast<std::int16_t>(static_cast<std::int32_t>(value + 32768.5) - 32768);
  };
  const double cycles = width * (rows.cols() / 32.0 + 3);
  const Index step = round_up(items_per_task(cycles), kGridTileRows);
  job.for_ranges(rows.rows(), step, cycles, [&](Index begin, Index end, int) {
    std::vector<std::int32_t> scores(kGridTileRows * width);
    for (Index first = begin; first < end; first += kGridTileRows) {
      const std::int16_t* tile[kGridTileRows];
      for (Index i = 0; i < kGridTileRows; ++i) tile[i] = rows.row(first + i);
      kernels.scores(tile, directions_.panel(0), directions_.count(), zeros.data(), scores.data());
      for (Index row = first; row < std::min(end, first + kGridTileRows); ++row) {
        const std::int32_t* score = &scores[(row - first) * width];
        std::int16_t* summary = result.row(row);
        double explained = 0;
#pragma omp simd reduction(+ : explained)
        for (Index j = 0; j < cols_ - 1; ++j) {
          const double along = score[j] * (-0.5 * inverse_norm_);
          explained += along * along;
          summary[j] = nearest(along);
        }
        summary[result.stride() - 1] = 0;
        summary[cols_ - 1] = nearest(std::sqrt(std::max(0.0, rows.norm(row) - explained)));
        result.norm(row) = kernels.dot(summary, summary, cols_);
      }
    }
  });
  return result;
}

}  // namespace brisk::distance

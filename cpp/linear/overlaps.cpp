#include "linear/overlaps.hpp"

#include "runtime/buffer.hpp"
#include "simd/product.hpp"

namespace brisk::linear {
namespace {

// So many columns of a block stay in the first-level cache. It orders sums.
constexpr Index kFewestColumns = 1024;
// The processor fetches ahead along no more rows than these at once.
constexpr Index kRowsAtOnce = 12;

}  // namespace

void remove_overlaps(Job& job, Matrix<const double> basis, Matrix<double> block,
                     Matrix<double> overlaps) {
  const auto& kernels = simd::dense_kernels<double>();
  const Index side = basis.cols, width = block.rows, size = basis.rows * width;
  // The kernels take whole vectors of columns, and plain loops the rest.
  const Index whole = side - side % kernels.lanes;
  const Index step = round_up(side / tuning::kMostParts + 1, kFewestColumns);
  const double cycles = basis.rows * (1 + width / 4.0);

  Buffer<double> parts(ceil_div(whole, step) * size), factors(size);
  job.for_ranges(whole, step, cycles, [&](Index begin, Index end, int) {
    kernels.dots(
        {basis.data + begin, side, basis.rows, block.data + begin, side, width, end - begin},
        &parts[begin / step * size], width);
  });
  for (Index at = 0; at < size; ++at) {
    const double *along = basis.row(at / width), *vector = block.row(at % width);
    double sum = 0;
    for (Index part = at; part < parts.size(); part += size) sum += parts[part];
    for (Index j = whole; j < side; ++j) sum += along[j] * vector[j];
    overlaps.data[at] = sum, factors[at] = -sum;
  }

  job.for_ranges(whole, kFewestColumns, cycles, [&](Index begin, Index end, int) {
    for (Index i = 0; i < basis.rows; i += kRowsAtOnce) {
      kernels.multiply(
          {&factors[i * width], 1, width, basis.row(i) + begin, side, kernels.panel_cols, width,
           end - begin, std::min(kRowsAtOnce, basis.rows - i)},
          true, block.data + begin, side);
    }
  });
  for (Index at = 0; at < size; ++at) {
    for (Index j = whole; j < side; ++j) {
      block.row(at % width)[j] += factors[at] * basis.row(at / width)[j];
    }
  }
}

}  // namespace brisk::linear

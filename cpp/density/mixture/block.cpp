#include "density/mixture/block.hpp"

#include <cmath>
#include <cstring>

#include "simd/product.hpp"

namespace brisk::mixture {

Block::Block(Index cols, Index components)
    : cols_(cols),
      components_(components),
      strips_(kBlockRows * cols),
      values_(kBlockRows * components),
      scratch_(kBlockRows * simd::padded<double>(cols)) {}

void Block::load(const RealMatrix& rows) {
  const Index step = kernels().strip_rows;
  size_ = rows.rows, n_strips_ = ceil_div(size_, step);
  if (rows.is_double) {
    rows_ = static_cast<const double*>(rows.data);
  } else {
    rows_ = widened_.ensure(kBlockRows * cols_);
    std::copy_n(static_cast<const float*>(rows.data), size_ * cols_, widened_.data());
  }
  for (Index top = 0; top < size_; top += step) {
    double* strip = strips_.data() + top * cols_;
    const Index count = std::min(step, size_ - top);
    if (count < step) std::fill_n(strip, step * cols_, 0.0);
    simd::kernels().dense64.transpose(row(top), cols_, count, cols_, strip, step);
  }
}

simd::Strips Block::gather(const Index* rows, Index count) {
  const Index step = kernels().strip_rows, n_strips = ceil_div(count, step);
  // Strips are of even length. Lanes past the end repeat the last row.
  for (Index lane = 0; lane < n_strips * step; lane += 2) {
    const double* first = row(rows[std::min(lane, count - 1)]);
    const double* second = row(rows[std::min(lane + 1, count - 1)]);
    double* out = scratch() + (lane - lane % step) * cols_ + lane % step;
    for (Index j = 0, cols = cols_; j < cols; ++j, out += step) {
      const double pair[] = {first[j], second[j]};
      std::memcpy(out, pair, sizeof pair);
    }
  }
  return {scratch(), n_strips, cols_};
}

void Block::exponentiate() {
  kernels().exponentiate(values_.data(), components_, n_strips_, log_densities_, scales_);
  ignore_padding();
}

void Block::keep_roots() {
  std::fill_n(scales_, size_, 1.0);
  ignore_padding();
}

void Block::ignore_padding() {
  std::fill(scales_ + size_, scales_ + n_strips_ * kernels().strip_rows, 0.0);
}

simd::Membership Block::settle(Index component, double least) {
  const double least_root = std::sqrt(std::max(least, kLeastShare));
  return kernels().settle(of(component), scales_, least_root, n_strips_);
}

}  // namespace brisk::mixture

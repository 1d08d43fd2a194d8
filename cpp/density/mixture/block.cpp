#include "density/mixture/block.hpp"

#include <cmath>

#include "simd/product.hpp"

namespace brisk::mixture {
namespace {

// Just above where the kernel cuts its exponentials off.
constexpr double kLeastShare = 1e-300;

}  // namespace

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

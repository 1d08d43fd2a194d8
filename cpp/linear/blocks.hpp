// A design's rows, a block at a time, in the form that the kernels read.
#pragma once

#include "linear/design.hpp"

namespace brisk::linear {

template <class T>
class Blocks {
 public:
  Blocks(const Design& design, int threads)
      : X_(design.X), standardizer_(design), copies_(threads) {
    const auto all_are = [&](const double* values, double wanted) {
      return std::all_of(values, values + X_.cols, [=](double value) { return value == wanted; });
    };
    is_in_place_ =
        X_.is_double == (sizeof(T) == 8) && all_are(design.centre, 0) && all_are(design.scale, 1);
  }

  // Whether Z is X, whose rows then need no copy.
  bool is_in_place() const { return is_in_place_; }

  // Valid until that worker asks again. A row's padding holds zeros or the start of the next row.
  simd::Block<T> read(Index first, Index count, int worker) {
    const Index cols = X_.cols, stride = simd::padded<T>(cols);
    if (is_in_place_ && (X_.rows - first - count) * cols >= stride - cols) {
      return {static_cast<const T*>(X_.row(first)), cols, count, cols};
    }
    Buffer<T>& copy = copies_[worker];
    if (copy.size() < count * stride) copy = Buffer<T>(count * stride, 0);
    standardizer_.write_rows(first, {copy.data(), count, stride});
    return {copy.data(), stride, count, cols};
  }

  simd::NextBlock from(Index row, Index n_products) const {
    return {reinterpret_cast<std::uintptr_t>(X_.row(row)), n_products};
  }

 private:
  RealMatrix X_;
  Standardizer<T> standardizer_;
  std::vector<Buffer<T>> copies_;
  bool is_in_place_;
};

}  // namespace brisk::linear

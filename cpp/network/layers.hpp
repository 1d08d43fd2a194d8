// A network's parameters in the layout that the register tile reads, and prediction with them.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "runtime/sparse.hpp"
#include "simd/product.hpp"
#include "simd/tables/network.hpp"

namespace brisk::network {

// Panels that are multiplied in one call, and so share the search for the zeros of their inputs.
constexpr Index kPanelsAtOnce = 8;

// A layer's weights lie in panels, each of `inputs` rows and `panel_cols` columns, and are followed
// by its biases. Columns that only fill up a panel are zero.
struct Layer {
  Index inputs, outputs;
  simd::Activation activation;
  Index panel_cols, start;

  Index n_panels() const { return ceil_div(outputs, panel_cols); }
  Index panel(Index p) const { return start + p * inputs * panel_cols; }
  Index bias(Index p) const { return panel(n_panels()) + p * panel_cols; }
  Index width(Index p, Index count = 1) const {
    return std::min(count * panel_cols, outputs - p * panel_cols);
  }
  // A huge layer goes panel by panel, so that a call stays short enough to interrupt.
  Index panels_at_once() const { return inputs < 1 << 15 ? kPanelsAtOnce : 1; }
  Index end() const { return bias(n_panels()); }
};

struct Architecture {
  std::vector<Index> sizes;                   // of the input and of each layer
  std::vector<simd::Activation> activations;  // of each layer
};

// The distance between rows of units: an odd number of cache lines, so that they do not all compete
// for the same cache sets.
template <class T>
Index row_stride(Index cols) {
  constexpr Index kLine = 64 / sizeof(T);
  const Index lines = ceil_div(cols, kLine);
  return kLine * (lines > 4 ? lines | 1 : lines);
}

template <class T>
simd::TrySkippingZeros<T> zero_skipping_kernel() {
  if constexpr (sizeof(T) == 4) {
    return simd::kernels().network->try_skipping32;
  } else {
    return simd::kernels().network->try_skipping64;
  }
}

template <class T>
class Layout {
 public:
  explicit Layout(const Architecture& architecture);

  const Layer& operator[](Index l) const { return layers_[l]; }
  Index n_layers() const { return std::ssize(layers_); }
  Index size() const { return layers_.back().end(); }

  // Python's form is flat: each layer's weights row by row, and then its biases.
  Index flat_size() const { return flat_size_; }
  void from_flat(const T* flat, T* panels) const;
  void to_flat(const T* panels, T* flat) const;

  // Rows [begin, end) of some panels of a layer's units. `sparse` replaces the inputs.
  void forward(Index l, Index p, Index n_panels, const T* parameters, const T* inputs, Index begin,
               Index end, T* units, const T* mask = nullptr,
               const simd::SparseLine<T>* sparse = nullptr) const;

  // What is left to do of a product whose sums are known.
  simd::Product<T> summed(const simd::Product<T>& product, const T* sums, Index stride) const {
    return {nullptr,      0, 0, sums, stride, kernels.panel_cols, product.rows, product.cols,
            simd::kSummed};
  }
  // If skipping its zeros is faster, sums the product into `room` and makes it `summed`.
  void skip_zeros(simd::Product<T>& product, T* room, Index stride) const {
    if (product.sparse_a || product.rows < simd::kLeastToSkipZeros) return;
    if (try_skipping_zeros(product, room, stride)) product = summed(product, room, stride);
  }

  const simd::DenseKernels<T>& kernels = simd::dense_kernels<T>();
  const simd::TrySkippingZeros<T> try_skipping_zeros = zero_skipping_kernel<T>();

 private:
  template <class Copy>
  void for_each_run(Copy copy) const;

  std::vector<Layer> layers_;
  Index flat_size_ = 0;
};

template <class T>
class Network {
 public:
  Network(const Architecture& architecture, const T* flat, Index flat_size);

  const Layout<T>& layout() const { return layout_; }

  // Passes X through the layers from `first` to before `last`. Throws if a result is not finite.
  void forward(Job& job, const Rows& X, Index first, Index last, Matrix<T> out) const;

 private:
  Layout<T> layout_;
  Buffer<T> parameters_;
};

}  // namespace brisk::network

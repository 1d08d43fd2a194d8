// A network's parameters in the layout that the register tile reads, and prediction with them.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "runtime/sparse.hpp"
#include "simd/product.hpp"

namespace brisk::network {

// A layer's weights lie in panels, each of `inputs` rows and `panel_cols` columns, and are followed
// by its biases. Columns that only fill up a panel are zero.
struct Layer {
  Index inputs, outputs;
  simd::Activation activation;
  Index panel_cols, start;

  Index n_panels() const { return ceil_div(outputs, panel_cols); }
  Index panel(Index p) const { return start + p * inputs * panel_cols; }
  Index bias(Index p) const { return panel(n_panels()) + p * panel_cols; }
  Index width(Index p) const { return std::min(panel_cols, outputs - p * panel_cols); }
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

  // Rows [begin, end) of one panel of a layer's units. `sparse` replaces the inputs.
  void forward(Index l, Index p, const T* parameters, const T* inputs, Index begin, Index end,
               T* units, const T* mask = nullptr,
               const simd::SparseLine<T>* sparse = nullptr) const;

  const simd::DenseKernels<T>& kernels = simd::dense_kernels<T>();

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

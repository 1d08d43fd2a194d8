#include "network/layers.hpp"

#include <cmath>

namespace brisk::network {
namespace {

// Describes each row of X, with its values converted into `room` if they are not of type T.
template <class T>
void list_lines(const SparseMatrix& X, Buffer<T>& room, simd::SparseLine<T>* lines) {
  X.visit([&]<class Given>(CompressedMatrix<Given> matrix) {
    const T* values = nullptr;
    if constexpr (std::is_same_v<Given, T>) {
      values = matrix.values + X.starts[0];
    } else {
      std::copy_n(matrix.values + X.starts[0], X.entries(), room.ensure(X.entries()));
      values = room.data();
    }
    for (Index i = 0; i < X.rows; values += X.entries(i++)) {
      lines[i] = {X.columns + X.starts[i], values, X.entries(i)};
    }
  });
}

}  // namespace

template <class T>
Layout<T>::Layout(const Architecture& architecture) {
  const auto& [sizes, activations] = architecture;
  require(sizes.size() >= 2 && activations.size() + 1 == sizes.size(), "a network needs layers");
  for (const Index size : sizes) require(size > 0 && size < 1 << 28, "a layer's size is absurd");
  for (std::size_t l = 0; l < activations.size(); ++l) {
    layers_.push_back({sizes[l], sizes[l + 1], activations[l], kernels.panel_cols, l ? size() : 0});
    flat_size_ += (sizes[l] + 1) * sizes[l + 1];
    require(size() < Index{1} << 56, "a network's size is absurd");
  }
}

// Calls copy(flat position, position in panels, count) for each run that both forms keep together.
template <class T>
template <class Copy>
void Layout<T>::for_each_run(Copy copy) const {
  Index flat = 0;
  for (const Layer& layer : layers_) {
    for (Index i = 0; i <= layer.inputs; ++i) {
      for (Index p = 0; p < layer.n_panels(); flat += layer.width(p++)) {
        const Index at = i < layer.inputs ? layer.panel(p) + i * layer.panel_cols : layer.bias(p);
        copy(flat, at, layer.width(p));
      }
    }
  }
}

template <class T>
void Layout<T>::from_flat(const T* flat, T* panels) const {
  std::fill_n(panels, size(), 0);
  for_each_run([&](Index from, Index to, Index n) { std::copy_n(flat + from, n, panels + to); });
}

template <class T>
void Layout<T>::to_flat(const T* panels, T* flat) const {
  for_each_run([&](Index to, Index from, Index n) { std::copy_n(panels + from, n, flat + to); });
}

template <class T>
void Layout<T>::forward(Index l, Index p, Index n_panels, const T* parameters, const T* inputs,
                        Index begin, Index end, T* units, const T* mask,
                        const simd::SparseLine<T>* sparse) const {
  const Layer& layer = layers_[l];
  const Index in_stride = row_stride<T>(layer.inputs), stride = row_stride<T>(layer.outputs);
  const Index at = begin * stride + p * layer.panel_cols;
  simd::Product<T> product{sparse ? nullptr : inputs + begin * in_stride,
                           in_stride,
                           1,
                           parameters + layer.panel(p),
                           layer.panel_cols,
                           layer.inputs * layer.panel_cols,
                           end - begin,
                           layer.width(p, n_panels),
                           layer.inputs,
                           nullptr,
                           sparse ? sparse + begin : nullptr};
  skip_zeros(product, units + at, stride);
  kernels.forward(product, parameters + layer.bias(p),
                  {units + at, mask ? mask + at : nullptr, stride, layer.activation, 1});
}

template <class T>
Network<T>::Network(const Architecture& architecture, const T* flat, Index flat_size)
    : layout_(architecture) {
  require(flat_size == layout_.flat_size(), "the weights do not match the layers");
  parameters_ = Buffer<T>(layout_.size());
  layout_.from_flat(flat, parameters_.data());
}

template <class T>
void Network<T>::forward(Job& job, const Rows& X, Index first, Index last, Matrix<T> out) const {
  constexpr Index kMostRows = 96, kFewestRows = 24;
  require(X.cols == layout_[first].inputs, "the columns do not match the network");
  Index widest = X.is_sparse() ? 0 : X.cols;
  double products = layout_[first].outputs * (1.0 + X.entries() / std::max<Index>(X.rows, 1));
  for (Index l = first; l < last; ++l) {
    widest = std::max(widest, layout_[l].outputs);
    if (l > first) products += layout_[l].inputs * layout_[l].outputs;
  }
  // Each panel of weights reads all of a block's inputs, so those should stay in the cache.
  const Index fitting = tuning::cache_percent(40) / (widest * Index{sizeof(T)});
  const Index block_rows = std::clamp(fitting - fitting % kFewestRows, kFewestRows, kMostRows);
  const Index room = std::min(block_rows, X.rows) * row_stride<T>(widest);
  struct Scratch {
    Buffer<T> units, entries;
  };
  std::vector<Scratch> scratch(job.threads());
  const double cycles = products * sizeof(T) / (X.is_sparse() ? 16 : 48);
  job.for_ranges(X.rows, block_rows, cycles, [&](Index begin, Index end, int worker) {
    T *inputs = scratch[worker].units.ensure(2 * room), *units = inputs + room;
    const Index rows = end - begin, stride = row_stride<T>(out.cols);
    simd::SparseLine<T> lines[kMostRows];
    if (X.is_sparse()) {
      list_lines(X.sparse().slice(begin, end), scratch[worker].entries, lines);
    } else {
      for (Index i = 0; i < rows; ++i) X.copy_row(begin + i, inputs + i * row_stride<T>(X.cols));
    }
    for (Index l = first; l < last; ++l, std::swap(inputs, units)) {
      const Index at_once = layout_[l].panels_at_once();
      for (Index p = 0; p < layout_[l].n_panels(); p += at_once) {
        if (cycles > 1e5) job.checkpoint();
        layout_.forward(l, p, at_once, parameters_.data(), inputs, 0, rows, units, nullptr,
                        l == first && X.is_sparse() ? lines : nullptr);
      }
    }
    for (Index i = 0; i < rows; ++i) std::copy_n(inputs + i * stride, out.cols, out.row(begin + i));
    require(std::all_of(out.row(begin), out.row(end), [](T x) { return std::isfinite(x); }),
            "X holds values so large that the network's outputs overflow. Scale it as in fit.");
  });
}

template class Layout<float>;
template class Layout<double>;
template class Network<float>;
template class Network<double>;

}  // namespace brisk::network

// One register tile under every floating-point product. What is done with a finished tile (store,
// activate, update weights) happens while it is still in the first-level cache.
#pragma once

#include "simd/activations.hpp"
#include "simd/row_kernels.hpp"
#include "simd/tables/network.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kTileRows = 6;
template <class T>
constexpr int kPanelCols = kTileVectors * kLanes<T>;

template <class T>
using Tile = Vector<T>[kTileRows][kTileVectors];

template <class T, int Rows, int Vectors>
[[gnu::noinline]] void multiply_tile(const Product<T>& product, const T* a, const T* b,
                                     Tile<T>& out) {
  Vector<T> tile[Rows][Vectors] = {};
  const Index row_stride = product.a_row_stride;
  const Index a_step = product.a_depth_stride;
  const Index b_step = product.b_depth_stride;
  Fetcher fetcher(product.lookahead, product.depth, a);
#pragma GCC unroll 2
  for (Index k = product.depth; k > 0; --k, a += a_step, b += b_step) {
    fetcher.fetch();
    Vector<T> lanes[Vectors];
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) lanes[v] = load(b + v * kLanes<T>);
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vector<T> value = broadcast(a[i * row_stride]);
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) tile[i][v] = multiply_add(value, lanes[v], tile[i][v]);
    }
  }
  BRISK_UNROLL
  for (int i = 0; i < Rows; ++i) {
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) out[i][v] = tile[i][v];
  }
}

template <class T, int Vectors>
BRISK_INLINE void multiply_rows(int rows, const Product<T>& product, const T* a, const T* b,
                                Tile<T>& out) {
  if (rows == 6) return multiply_tile<T, 6, Vectors>(product, a, b, out);
  if (rows == 5) return multiply_tile<T, 5, Vectors>(product, a, b, out);
  if (rows == 4) return multiply_tile<T, 4, Vectors>(product, a, b, out);
  if (rows == 3) return multiply_tile<T, 3, Vectors>(product, a, b, out);
  if (rows == 2) return multiply_tile<T, 2, Vectors>(product, a, b, out);
  multiply_tile<T, 1, Vectors>(product, a, b, out);
}

// Rows are taken in pairs for as long as both last, since one alone would wait for its own sums.
template <class T, int Vectors>
[[gnu::noinline]] void multiply_sparse_rows(int rows, const SparseLine<T>* lines, const T* b,
                                            Index b_step, Tile<T>& out) {
  const auto add = [=](const SparseLine<T>& line, Index k, Vector<T>* sums) {
    const Vector<T> value = broadcast(line.values[k]);
    const T* lanes = b + line.places[k] * b_step;
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      sums[v] = multiply_add(value, load(lanes + v * kLanes<T>), sums[v]);
    }
  };
  for (int i = 0; i < rows; i += 2) {
    const SparseLine<T> upper = lines[i], lower = i + 1 < rows ? lines[i + 1] : SparseLine<T>{};
    Vector<T> sums[2][Vectors] = {};
    const Index shared = lesser(upper.count, lower.count);
    for (Index k = 0; k < shared; ++k) add(upper, k, sums[0]), add(lower, k, sums[1]);
    for (Index k = shared; k < upper.count; ++k) add(upper, k, sums[0]);
    for (Index k = shared; k < lower.count; ++k) add(lower, k, sums[1]);
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) out[i][v] = sums[0][v], out[i + 1][v] = sums[1][v];
  }
}

// Calls before(row, rows) ahead of each tile of a panel, and use(row, col, vector) on its results.
template <class T, int Vectors, class Before, class Use>
BRISK_INLINE void multiply_panel(const Product<T>& product, const T* b, Index col, Before& before,
                                 Use& use) {
  for (Index row = 0; row < product.rows;) {
    // Two tiles of four rows keep the multipliers busier than one of six and one of two.
    const Index left = product.rows - row;
    const int rows = left == 7 || left == 8 ? 4 : static_cast<int>(lesser<Index>(left, kTileRows));
    before(row, rows);
    Tile<T> tile;
    if (const SparseLine<T>* lines = product.sparse_a) {
      multiply_sparse_rows<T, Vectors>(rows, lines + row, b, product.b_depth_stride, tile);
    } else if (product.depth == kSummed) {
      for (int i = 0; i < rows; ++i) {
        const T* sums = b + (row + i) * product.b_depth_stride;
        BRISK_UNROLL
        for (int v = 0; v < Vectors; ++v) tile[i][v] = load(sums + v * kLanes<T>);
      }
    } else {
      multiply_rows<T, Vectors>(rows, product, product.a + row * product.a_row_stride, b, tile);
    }
    for (int i = 0; i < rows; ++i, ++row) {
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) use(row, col + v * kLanes<T>, tile[i][v]);
    }
  }
}

template <class T, class Before, class Use>
BRISK_INLINE void for_each_result(const Product<T>& product, Before before, Use use) {
  const T* panel = product.b;
  for (Index col = 0; col < product.cols; col += kPanelCols<T>, panel += product.b_panel_stride) {
    const Index cols = product.cols - col;
    if (cols > kPanelCols<T> - kLanes<T>) {
      multiply_panel<T, kTileVectors>(product, panel, col, before, use);
      continue;
    }
    for (Index lane = 0; lane < cols; lane += kLanes<T>) {
      multiply_panel<T, 1>(product, panel + lane, col + lane, before, use);
    }
  }
}

template <class T, class Use>
BRISK_INLINE void for_each_result(const Product<T>& product, Use use) {
  for_each_result(product, [](Index, int) {}, use);
}

// The same results for one panel of depth 1, where setting up a tile costs more than filling it.
template <class T, class Use>
BRISK_INLINE void for_each_outer_result(const Product<T> product, Use use) {
  for (Index row = 0; row < product.rows; ++row) {
    const Vector<T> value = broadcast(product.a[row * product.a_row_stride]);
    BRISK_UNROLL
    for (Index col = 0; col < kPanelCols<T>; col += kLanes<T>) {
      if (col < product.cols)
        use(row, col, multiply_add(value, load(product.b + col), Vector<T>{}));
    }
  }
}

// Makes `value` a compile-time constant inside `function`, so that its tests leave the loops.
template <auto Value>
struct Constant {
  static constexpr auto value = Value;
};

template <auto First, auto... Rest, class Function>
BRISK_INLINE void with_constant(decltype(First) value, Function function) {
  if constexpr (sizeof...(Rest) > 0) {
    if (value != First) return with_constant<Rest...>(value, function);
  }
  function(Constant<First>{});
}

template <class Function>
BRISK_INLINE void with_activation(Activation activation, Function function) {
  using enum Activation;
  with_constant<relu, identity, logistic, tanh>(activation, function);
}

template <class T>
void multiply(const Product<T>& product, bool accumulate, T* out, Index stride) {
  for_each_result(product, [=](Index row, Index col, Vector<T> result) {
    T* at = out + row * stride + col;
    store(at, accumulate ? load(at) + result : result);
  });
}

template <class T>
void forward(const Product<T>& product, const T* bias, const Units<T>& units) {
  with_activation(units.activation, [&](auto activation) {
    for_each_result(product, [=](Index row, Index col, Vector<T> result) {
      const Index at = row * units.stride + col;
      const Vector<T> output = activate<T>(activation.value, result + load(bias + col));
      store(units.values + at, units.mask ? output * load(units.mask + at) : output);
    });
  });
}

template <class T>
void backward(const Product<T>& product, const Units<T>& units, T* deltas) {
  with_activation(units.activation, [&](auto activation) {
    for_each_result(product, [=](Index row, Index col, Vector<T> gradient) {
      const Index at = row * units.stride + col;
      Vector<T> output = load(units.values + at);
      if (units.mask) {
        gradient *= load(units.mask + at);
        output *= units.keep;
      }
      store(deltas + at, times_slope<T>(activation.value, output, gradient));
    });
  });
}

template <class T, Solver S, bool HasL1>
double typed_update(const Product<T>& product, const Step<T> step, const Parameters<T> panel) {
  using V = Vector<T>;
  // Separate sums for each vector of a row keep these off the critical path.
  V squares[kTileVectors] = {}, magnitudes[kTileVectors] = {};
  const auto prefetch = [=](Index row, int rows) {
    if (product.depth < 16) return;
    for (Index at = row * kPanelCols<T>; at < (row + rows) * kPanelCols<T>; at += 64 / sizeof(T)) {
      __builtin_prefetch(panel.weights + at, 1);
      __builtin_prefetch(panel.velocity + at, 1);
      if (panel.carry) __builtin_prefetch(panel.carry + at, 1);
      if (S == Solver::adam) __builtin_prefetch(panel.second_moment + at, 1);
    }
  };
  const auto apply = [&](Index row, Index col, V gradient) __attribute__((always_inline)) {
    const Index at = row * kPanelCols<T> + col;
    const Index slot = col / kLanes<T> % kTileVectors;
    const V weight = load(panel.weights + at);
    if (panel.carry) {
      gradient += load(panel.carry + at);
      store(panel.carry + at, V{});
    }
    squares[slot] = multiply_add(weight, weight, squares[slot]);
    gradient = multiply_add(broadcast(step.l2), weight, gradient);
    if constexpr (HasL1) {
      magnitudes[slot] += magnitude(weight);
      gradient += (weight > 0 ? broadcast(step.l1) : V{}) - (weight < 0 ? broadcast(step.l1) : V{});
    }
    V velocity = load(panel.velocity + at);
    if constexpr (S == Solver::gradient) {
      velocity += gradient;
    } else if constexpr (S == Solver::adam) {
      velocity = multiply_add(broadcast(step.momentum), velocity, (1 - step.momentum) * gradient);
      const V second = multiply_add(broadcast(step.second_decay), load(panel.second_moment + at),
                                    (1 - step.second_decay) * gradient * gradient);
      store(panel.second_moment + at, second);
      store(panel.weights + at,
            weight - step.rate * velocity / (square_root(second) + step.epsilon));
    } else {
      const V push = -step.rate * gradient;
      velocity = multiply_add(broadcast(step.momentum), velocity, push);
      const V change =
          S == Solver::nesterov ? multiply_add(broadcast(step.momentum), velocity, push) : velocity;
      store(panel.weights + at, weight + change);
    }
    store(panel.velocity + at, velocity);
  };
  if (product.depth == 1 && !product.sparse_a) {
    for_each_outer_result(product, apply);
  } else {
    for_each_result(product, prefetch, apply);
  }
  V penalty = {};
  BRISK_UNROLL
  for (int v = 0; v < kTileVectors; ++v) {
    penalty += step.l2 / 2 * squares[v] + step.l1 * magnitudes[v];
  }
  return lane_sum(penalty);
}

template <class T>
double update(const Product<T>& product, const Step<T>& step, const Parameters<T>& panel) {
  using enum Solver;
  double penalty = 0;
  with_constant<nesterov, adam, momentum, gradient>(step.solver, [&](auto solver) {
    penalty = step.l1 != 0 ? typed_update<T, solver.value, true>(product, step, panel)
                           : typed_update<T, solver.value, false>(product, step, panel);
  });
  return penalty;
}

template <class T>
void transpose(const T* in, Index in_stride, Index rows, Index cols, T* out, Index out_stride) {
  constexpr Index kSide = 16 / sizeof(T);
  const Index whole_rows = rows - rows % kSide;
  for (Index j = 0; j < cols; j += kSide) {
    const bool is_whole = j + kSide <= cols;
    for (Index i = 0; is_whole && i < whole_rows; i += kSide) {
      const auto row = [&](Index k) { return in + (i + k) * in_stride + j; };
      transpose_square(row, out + j * out_stride + i, out_stride);
    }
    for (Index col = j; col < lesser(cols, j + kSide); ++col) {
      for (Index i = is_whole ? whole_rows : 0; i < rows; ++i) {
        out[col * out_stride + i] = in[i * in_stride + col];
      }
    }
  }
}

template <class T>
constexpr DenseKernels<T> kDenseKernels = {
    .lanes = kLanes<T>,
    .panel_cols = kPanelCols<T>,
    .multiply = multiply<T>,
    .forward = forward<T>,
    .backward = backward<T>,
    .update = update<T>,
    .transpose = transpose<T>,
    .dots = dot_products<T>,
    .standardize = standardize<T>,
    .exponentiate = exponentiate<T>,
    .take_logarithms = take_logarithms<T>,
};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

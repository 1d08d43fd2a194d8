// Sums of the loss's derivatives over each bin of each column.
//
// The sums are fixed-point integers. They are therefore the same in any order and on any number of
// threads, and a parent's minus one child's are exactly the other child's.
#pragma once

#include <algorithm>
#include <span>

#include "tree/boosting/bins.hpp"

namespace brisk::tree::boosting {

using RowIndex = std::uint32_t;

struct Derivatives {
  float gradient, hessian;
};

struct Sums {
  std::int64_t gradient = 0, hessian = 0, count = 0;

  Sums& operator+=(const Sums& other) {
    gradient += other.gradient, hessian += other.hessian, count += other.count;
    return *this;
  }
  Sums operator-(const Sums& other) const {
    return {gradient - other.gradient, hessian - other.hessian, count - other.count};
  }
};

// One tree's derivatives, and the powers of two that turn them into integers.
struct Gradients {
  Gradients(const Derivatives* of_rows, Derivatives largest, Index n_rows);

  // No row's hessian rounds to zero, so that a step is always finite.
  Sums of(RowIndex row) const {
    const auto [gradient, hessian] = rows[row];
    return {static_cast<std::int64_t>(gradient * gradient_scale),
            std::max<std::int64_t>(1, static_cast<std::int64_t>(hessian * hessian_scale)), 1};
  }

  // The finest scales that hold these rows.
  Gradients narrowed_to(std::span<const RowIndex> some) const;

  const Derivatives* rows;
  double gradient_scale, hessian_scale;
};

// One thread's scratch space.
class HistogramFiller {
 public:
  // Writes the cells of one stripe's columns.
  void fill(Job& job, const Bins& bins, Index stripe, const Gradients& gradients,
            std::span<const RowIndex> rows, Sums* histogram);

  // A gradient, and a hessian with a count in its low bits: one vector addition updates all three.
  using Cell = std::int64_t __attribute__((vector_size(16)));

 private:
  void flush(const Bins& bins, Index stripe, bool is_first, Sums* histogram);

  Buffer<Cell> cells_, terms_;
  Buffer<std::uint64_t> words_;
};

}  // namespace brisk::tree::boosting

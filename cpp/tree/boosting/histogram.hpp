// Sums of the loss's derivatives over each bin of each column.
//
// The sums are fixed-point integers. They are therefore the same in any order and on any number of
// threads, and a parent's minus one child's are exactly the other child's.
#pragma once

#include "runtime/job.hpp"
#include "tree/boosting/stripes.hpp"

namespace brisk::tree::boosting {

using RowList = std::span<const RowIndex>;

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

// The summed magnitudes of some rows' derivatives.
struct Masses {
  double gradient = 0, hessian = 0;
};

// A gradient, and a hessian with a count in its low bits: one vector addition updates all three.
using Cell = std::int64_t __attribute__((vector_size(16)));

// The finest powers of two that turn some rows' derivatives into integers whose sums fit a cell.
struct Scales {
  Scales(Masses masses, Index n_rows);

  // No row's hessian rounds to zero, so that a step is always finite.
  Cell term_of(Derivatives row) const {
    const auto rounded = static_cast<std::int64_t>(row.hessian * hessian + 0.5);
    return pack(
        {static_cast<std::int64_t>(row.gradient * gradient), std::max<Index>(rounded, 1), 1});
  }

  Cell pack(Sums sums) const {
    return Cell{sums.gradient, sums.hessian << count_bits | sums.count};
  }
  Sums unpack(Cell cell) const { return {cell[0], cell[1] >> count_bits, cell[1] & count_mask()}; }
  std::int64_t count_mask() const { return (std::int64_t{1} << count_bits) - 1; }

  int count_bits;
  double gradient, hessian;
};

// Sums of the products of some rows' derivatives.
struct Moments {
  static Moments of(const Derivatives* derivatives, RowList rows);

  Moments operator-(const Moments& other) const {
    return {gradients - other.gradients, mixed - other.mixed, hessians - other.hessians};
  }

  // The gradients' squared distances from their common step, for each unit of hessian: about what
  // a split gains if its rows are drawn at random. It is in the given scales.
  double dispersion(const Sums& total, const Scales& scales) const;

  double gradients = 0, mixed = 0, hessians = 0;
};

// One thread's scratch space.
class HistogramFiller {
 public:
  // Adds the rows' terms to a band's share of its stripe's cells, or takes them away. A listed
  // stripe's common bins are left to complete_common_bins().
  void add(Job& job, const Band& band, const Cell* terms, RowList rows, bool subtracts,
           Cell* cells);

 private:
  Buffer<Cell> terms_;
  Buffer<std::uint64_t> words_;
};

// Gives them what the other bins leave of the total.
void complete_common_bins(const Band& band, Cell total, Cell* cells);

}  // namespace brisk::tree::boosting

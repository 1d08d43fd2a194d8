// Blocks of kernel values in float64, as a matrix product of "sources" and "targets".
//
// A value depends on its two rows alone, never on the block that it is computed in. The RBF's
// exponent comes from |x|² - 2x·z + |z|² about a centre. Where the lengths are so large that this
// would cancel, the distance is measured directly instead.
#pragma once

#include <span>
#include <vector>

#include "svm/kernel.hpp"

namespace brisk::svm {

// The numbers of some rows.
using Ids = std::span<const Index>;

// The rows of a block, as the left side of the product.
class Sources {
 public:
  // Sparse rows must be float64. `terms` are the exponent_terms() of all X.
  void load(Job& job, const Kernel& kernel, const Rows& X, const double* terms, Ids ids,
            bool is_rough = false);

  // Replaces the rows by their weighted sum, which for the linear kernel can stand for them.
  void add_up(const double* weights);

  Index size() const { return std::ssize(ids_); }

 private:
  friend class Targets;
  struct Slot {
    std::int32_t column = -1;
    std::int32_t place = -1;
  };

  void load_sparse(double scale);
  // Where in `slots_` a column is, or would be.
  Index slot_of(std::int32_t column) const;

  Rows X_;
  std::vector<Index> ids_;
  std::vector<double> terms_;
  double least_term_ = 0;
  Index depth_ = 0;  // the columns; of sparse rows, only those in use
  bool is_rough_ = false;
  Buffer<double> values_;
  Buffer<float> rough_values_;
  std::vector<float> rough_terms_;
  Buffer<std::int32_t> places_;
  std::vector<simd::SparseLine<double>> lines_;
  std::vector<Slot> slots_;  // a hash table from columns to places
};

// The columns of a block, and room for its values. Each thread needs its own.
class Targets {
 public:
  // A block of this many rows and columns stays in the first-level cache.
  static constexpr Index kBlockRows = 36, kMostCols = 64;

  // The most targets to load at once beside such sources.
  static Index most(const Rows& sources);

  // The rows may be dense or sparse whatever the sources are. A precomputed kernel is read at
  // (target, source) if it `is_transposed`.
  void load(const Kernel& kernel, const Sources& sources, const Rows& X, const double* terms,
            Ids ids, bool is_transposed = false);

  // The number of targets, padded to whole vectors.
  Index width() const { return width_; }

  // The values for up to kBlockRows sources, in rows of width(). They last until the next call.
  const double* block(Index first, Index count);

  // sums[target] += weights[source] * value, for these sources in order. If the kernel is dear, the
  // bits are those of adding the rows of block() one by one.
  void add(Index first, Index count, const double* weights, double* sums);

 private:
  template <class T>
  void load_dense(const simd::RowLayout<T>& layout, Buffer<T>& panels);
  void load_sparse();
  void gather(Index first, Index count);
  void raise(Index first, Index count);
  double direct_exponent(Index source, Index target);

  const Kernel* kernel_ = nullptr;
  const Sources* sources_ = nullptr;
  Rows X_;
  Ids ids_;
  bool is_transposed_ = false;
  Index width_ = 0;
  double terms_[kMostCols];
  double least_term_ = 0;
  Buffer<double> panels_;
  std::vector<Index> filled_;  // the cells of a sparse panel that are not zero
  Buffer<double> plain_;       // the targets as dense rows, where they are needed so
  bool has_plain_ = false;
  std::vector<std::int32_t> columns_;  // the entries of dense targets beside sparse sources
  std::vector<double> entries_;
  std::vector<Entries<double>> lines_;
  Buffer<double> block_;
  float rough_terms_[kMostCols];
  Buffer<float> rough_panels_, rough_block_;
};

}  // namespace brisk::svm

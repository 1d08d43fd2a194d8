// The passes over X that linear support-vector machines need, dense or sparse.
#pragma once

#include <numeric>
#include <span>

#include "runtime/sparse.hpp"
#include "simd/dispatch.hpp"
#include "simd/tables/margins.hpp"

namespace brisk::margins {

using Picks = std::span<const Index>;

// Passes take rows in blocks of at most so many, whose lists fit on the stack. Orders sums.
constexpr Index kBlockRows = 256;

// The rows of X less a centre, each followed by a 1. Vectors have `width` values.
class Samples {
 public:
  // The centre may be null. A sparse X must have had it subtracted already.
  Samples(const Rows& X, const double* centre)
      : rows(X.rows), cols(X.cols), width(X.cols + 1), X_(X), centre_(centre) {}

  const Index rows, cols, width;

  double centre(Index j) const { return centre_ ? centre_[j] : 0; }
  double entries_per_row() const { return static_cast<double>(X_.entries()) / rows + 1; }
  // Of reading a row, and of adding its outer product to a matrix.
  double row_cycles() const { return 15 + entries_per_row() * (X_.is_sparse() ? 1.5 : 0.7); }
  double product_cycles() const;
  // A block that is short enough for the cache, and for Ctrl-C.
  Index block_rows() const {
    return static_cast<Index>(std::clamp<double>(2e4 / entries_per_row(), 4, kBlockRows));
  }

  // out[at] = row(picks[at]) . vector. Meanwhile a sparse row `next` is fetched.
  void multiply(Picks picks, const double* vector, double* out, Index next = 0) const {
    X_.is_sparse() ? kernels_.multiply_entries(entries(picks, next), vector, out)
                   : kernels_.multiply(picked(picks), vector, out);
    const double constant = vector[cols];
    for (Index at = 0; at < std::ssize(picks); ++at) out[at] += constant;
  }

  // sums += factors[at] * row(picks[at]), with `constant` in place of each row's 1.
  void combine(Picks picks, const double* factors, double* sums, double constant = 1) const {
    X_.is_sparse() ? kernels_.combine_entries(entries(picks, 0), factors, sums)
                   : kernels_.combine(picked(picks), factors, sums);
    sums[cols] += constant * std::accumulate(factors, factors + picks.size(), 0.0);
  }

  // Those two for one row. On short ones, a plain loop beats the kernels' calls and branches.
  double times(Index i, const double* vector, Index next) const {
    double sum = vector[cols];
    if (!are_short_) return multiply({&i, 1}, vector, &sum, next), sum;
    X_.sparse().visit([&](auto matrix) {
      const auto row = matrix.row(next);
      __builtin_prefetch(row.columns), __builtin_prefetch(row.values);
      __builtin_prefetch(row.values + row.count);
    });
    each_entry(i, [&](Index j, double value) { sum += value * vector[j]; });
    return sum;
  }

  void add_row(Index i, double factor, double* sums, double constant) const {
    if (!are_short_) return combine({&i, 1}, &factor, sums, constant);
    each_entry(i, [&](Index j, double value) { sums[j] += factor * value; });
    sums[cols] += constant * factor;
  }

  // Adds to the lower triangle the outer products of roots[at] * row(picks[at]). Its rows are
  // padded to whole vectors.
  void add_products(Job& job, Picks picks, const double* roots, Matrix<double> sums) const;

  // Calls visitor(column, value) for a row's entries, without the 1.
  template <class Visitor>
  void each_entry(Index i, Visitor visitor) const {
    if (X_.is_sparse()) {
      return X_.sparse().visit([&](auto matrix) {
        const auto row = matrix.row(i);
        for (Index at = 0; at < row.count; ++at) visitor(row.columns[at], double{row.values[at]});
      });
    }
    X_.dense().visit([&](auto matrix) {
      for (Index j = 0; j < cols; ++j) visitor(j, matrix.row(i)[j] - centre(j));
    });
  }

  // The squared length of each row, without the 1.
  Buffer<double> squared_lengths(Job& job) const;

  // Fetches the start of a dense row, or where a sparse one lies.
  [[gnu::always_inline]] void prefetch(Index i) const {
    X_.is_sparse() ? __builtin_prefetch(X_.sparse().starts + i) : X_.dense().prefetch_row(i);
  }

 private:
  simd::PickedRows picked(Picks picks) const {
    return {X_.dense().data, X_.is_double(), cols, cols, centre_, picks.data(), std::ssize(picks)};
  }

  simd::PickedEntries entries(Picks picks, Index next) const {
    const SparseMatrix& X = X_.sparse();
    return {X.starts,     X.columns,         X.values.data, X.values.is_double,
            picks.data(), std::ssize(picks), next};
  }

  Rows X_;
  const double* centre_;
  const bool are_short_ = X_.is_sparse() && entries_per_row() < 24;
  const simd::MarginKernels& kernels_ = *simd::kernels().margins;
};

}  // namespace brisk::margins

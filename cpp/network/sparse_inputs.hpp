// The inputs of a first layer that are mostly zero, in the two forms that its products read.
#pragma once

#include <vector>

#include "runtime/sparse.hpp"
#include "simd/kernels.hpp"

namespace brisk::network {

template <class T>
class SparseInputs {
 public:
  SparseInputs() = default;
  // Makes room for any `most_rows` rows of X, whose values must be of type T.
  SparseInputs(const SparseMatrix& X, Index most_rows);

  Index most_rows() const { return std::ssize(by_row_); }

  // Does one thread's share of listing these rows' values.
  void gather(int rank, int n_threads, const Index* rows, Index count);

  const simd::SparseLine<T>* by_row() const { return by_row_.data(); }
  const simd::SparseLine<T>* by_column() const { return by_column_.data(); }

 private:
  simd::SparseLine<T> line(Index row) const;

  SparseMatrix source_;
  std::vector<simd::SparseLine<T>> by_row_, by_column_;
  std::vector<Index> cursors_;
  std::vector<std::int32_t> places_;
  std::vector<T> values_;
};

}  // namespace brisk::network

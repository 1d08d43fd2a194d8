// Products with X'X for a sparse X, as an iteration for eigenvectors takes them by the hundred.
//
// Each row is read once: its product with the vectors goes straight back along the same entries,
// so nothing as long as a column is stored. Rows are sorted by length, which lets the processor
// foresee where each ends, and those with one entry become a diagonal.
#pragma once

#include <vector>

#include "runtime/sparse.hpp"

namespace brisk::linear {

class ImplicitGram {
 public:
  // Keeps a copy of X's entries.
  ImplicitGram(Job& job, const SparseMatrix& X);

  Index side() const { return diagonal_.size(); }

  // out = vectors X'X. The order of the sums depends on X alone.
  void multiply(Job& job, Matrix<const double> vectors, Matrix<double> out);

 private:
  // Two vectors' values for one column.
  typedef double Pair __attribute__((vector_size(16)));
  static constexpr int kMostPairs = 2;

  template <int Pairs>
  void add_part(Job& job, Index part, Pair* sums) const;
  template <int Pairs>
  void multiply_few(Job& job, Matrix<const double> vectors, Matrix<double> out);

  Buffer<Index> starts_;
  Buffer<std::int32_t> columns_;
  Buffer<double> values_, diagonal_;
  std::vector<Index> bounds_;  // of the parts' rows; each part has sums of its own
  Buffer<Pair> factors_, sums_;
};

}  // namespace brisk::linear

// The products of the entries of sparse rows, in the order of PolynomialFeatures.
#pragma once

#include <vector>

#include "runtime/sparse.hpp"

namespace brisk::table {

class SparseTerms {
 public:
  // `repeats` lets a term use a column twice. Throws unless 63 bits can number the terms.
  SparseTerms(const SparseMatrix& X, std::vector<int> degrees, bool repeats);

  // Where the terms of each row start, and where the last end.
  const std::vector<Index>& starts() const { return starts_; }
  Index n_columns() const { return ends_.back(); }

  // Writes values of the type of X, and columns of 64 bits if `is_wide`, else 32.
  void write(Job& job, void* values, void* columns, bool is_wide) const;

 private:
  template <class T, class Column>
  class Writer;

  SparseMatrix X_;
  std::vector<int> degrees_;
  bool repeats_;
  std::vector<Index> starts_;
  std::vector<Index> ends_;  // for each degree, the column after its last term
};

}  // namespace brisk::table

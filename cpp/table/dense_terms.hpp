// The products of the columns of dense rows, in the order of PolynomialFeatures.
#pragma once

#include <vector>

#include "runtime/job.hpp"

namespace brisk::table {

class DenseTerms {
 public:
  // `repeats` lets a term use a column twice.
  DenseTerms(Index cols, std::vector<int> degrees, bool repeats);

  Index n_columns() const { return n_columns_; }

  // Writes values of the type of X, by rows or else by columns. It skips and flags a row whose
  // products might leave that type's normal range.
  void write(Job& job, RealMatrix X, void* out, bool by_columns, bool* is_skipped) const;

 private:
  template <class T>
  bool expand(const T* row, T* terms) const;

  Index cols_;
  std::vector<int> degrees_;
  // For each term below the highest degree, the first column that may multiply it.
  std::vector<Index> first_factors_;
  // Where each degree's terms start among all, wanted or not, and where the last end.
  std::vector<Index> starts_;
  Index n_columns_ = 0;
};

}  // namespace brisk::table

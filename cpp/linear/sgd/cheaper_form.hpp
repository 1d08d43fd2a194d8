#pragma once

#include "runtime/sparse.hpp"

namespace brisk::sgd {

// A table in the form that is faster to learn from, dense or sparse. The choice depends on its
// values alone, so both forms of a table give the same bits. No sparse entry may be zero.
class CheaperForm {
 public:
  CheaperForm(Job& job, const Rows& X);

  const Rows& rows() const { return rows_; }

 private:
  template <class T>
  void compress_if_thin(Job& job, Matrix<const T> X);
  template <class T>
  void spread(Job& job, CompressedMatrix<T> X);

  Rows rows_;
  Buffer<Index> starts_;
  Buffer<std::int32_t> columns_;
  Buffer<char> values_;
};

}  // namespace brisk::sgd

#include "linear/sgd/cheaper_form.hpp"

#include <limits>

namespace brisk::sgd {
namespace {

// From this share of cells that are not zero, dense rows are faster. It decides results.
constexpr double kFullestSparse = 0.2;

bool is_full(Index entries, Index rows, Index cols) {
  return entries >= kFullestSparse * rows * cols;
}

}  // namespace

CheaperForm::CheaperForm(Job& job, const Rows& X) : rows_(X) {
  if (X.is_sparse()) {
    if (is_full(X.entries(), X.rows, X.cols)) X.sparse().visit([&](auto all) { spread(job, all); });
  } else if (X.cols <= std::numeric_limits<std::int32_t>::max()) {
    X.dense().visit([&](auto all) { compress_if_thin(job, all); });
  }
}

template <class T>
void CheaperForm::compress_if_thin(Job& job, Matrix<const T> X) {
  starts_ = Buffer<Index>(X.rows + 1);
  starts_[0] = 0;
  const Index step = items_per_task(X.cols);
  for (Index begin = 0; begin < X.rows; begin += step) {
    job.checkpoint();
    for (Index i = begin; i < std::min(X.rows, begin + step); ++i) {
      std::int32_t count = 0;
      for (Index j = 0; j < X.cols; ++j) count += X.row(i)[j] != 0;
      starts_[i + 1] = starts_[i] + count;
      if (is_full(starts_[i + 1], X.rows, X.cols)) return;
    }
  }
  const Index entries = starts_[X.rows];
  columns_ = Buffer<std::int32_t>(entries), values_ = Buffer<char>(entries * sizeof(T));
  T* values = reinterpret_cast<T*>(values_.data());
  job.for_ranges(X.rows, step, 2.0 * X.cols, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      // Writing every cell, and moving on only past those that count, needs no branch.
      const T* row = X.row(i);
      for (Index at = starts_[i], j = 0; at < starts_[i + 1] && j < X.cols; at += row[j++] != 0) {
        columns_[at] = static_cast<std::int32_t>(j), values[at] = row[j];
      }
    }
  });
  const RealMatrix all{values, 1, entries, sizeof(T) == 8};
  rows_ = SparseMatrix{starts_.data(), columns_.data(), all, X.rows, X.cols};
}

template <class T>
void CheaperForm::spread(Job& job, CompressedMatrix<T> X) {
  values_ = Buffer<char>(X.rows * X.cols * sizeof(T));
  const Matrix<T> cells{reinterpret_cast<T*>(values_.data()), X.rows, X.cols};
  job.for_ranges(X.rows, items_per_task(X.cols), X.cols, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) rows_.copy_row(i, cells.row(i));
  });
  rows_ = RealMatrix{cells.data, X.rows, X.cols, sizeof(T) == 8};
}

}  // namespace brisk::sgd

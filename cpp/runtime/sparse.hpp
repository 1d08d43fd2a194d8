// Sparse matrices, and `Rows`, through which an engine takes either kind of matrix.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"

namespace brisk {

// The entries of one row, in the order of their columns.
template <class T>
struct Entries {
  const std::int32_t* columns;
  const T* values;
  Index count;
};

template <class T>
struct CompressedMatrix {
  const Index* starts;
  const std::int32_t* columns;
  const T* values;
  Index rows, cols;

  Entries<T> row(Index i) const {
    return {columns + starts[i], values + starts[i], starts[i + 1] - starts[i]};
  }
};

// A view of SciPy's CSR form, float32 or float64, with the interface of RealMatrix.
struct SparseMatrix {
  const Index* starts = nullptr;  // a slice's first is not 0
  const std::int32_t* columns = nullptr;
  RealMatrix values;  // as one row
  Index rows = 0;
  Index cols = 0;

  // Throws std::invalid_argument unless every start and column is within its bounds. Returns
  // whether the columns of each row ascend.
  bool check() const;

  // Whether, besides, no entry is zero.
  bool is_canonical() const;

  Index entries() const { return starts[rows] - starts[0]; }
  Index entries(Index i) const { return starts[i + 1] - starts[i]; }

  SparseMatrix slice(Index begin, Index end) const {
    return {starts + begin, columns, values, end - begin, cols};
  }

  double at(Index i, Index j) const {
    const std::int32_t* end = columns + starts[i + 1];
    const std::int32_t* found = std::lower_bound(columns + starts[i], end, j);
    return found != end && *found == j ? values.at(0, found - columns) : 0;
  }

  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return values.visit([&]<class T>(Matrix<const T> all) -> decltype(auto) {
      return visitor(CompressedMatrix<T>{starts, columns, all.data, rows, cols});
    });
  }

  // Writes a row's entries among cells that are zero. `clear_row` makes them so again, so that a
  // loop that wants dense rows pays for their entries only.
  template <class T>
  void spread_row(Index i, T* cells) const {
    visit([&](auto matrix) {
      for (Index at = starts[i]; at < starts[i + 1]; ++at) cells[columns[at]] = matrix.values[at];
    });
  }

  template <class T>
  void clear_row(Index i, T* cells) const {
    for (Index at = starts[i]; at < starts[i + 1]; ++at) cells[columns[at]] = 0;
  }

  template <class T>
  void copy_row(Index i, T* out) const {
    std::fill_n(out, cols, T{0});
    spread_row(i, out);
  }
};

// A sparse matrix by columns: row j of the view is column j of the original.
class SparseColumns {
 public:
  SparseColumns(Job& job, const SparseMatrix& X);

  const SparseMatrix& view() const { return view_; }

 private:
  Buffer<Index> starts_;
  Buffer<std::int32_t> rows_;
  Buffer<char> values_;
  SparseMatrix view_;
};

// The user's data, dense or sparse. Only an engine's innermost passes need to ask which.
class Rows {
 public:
  Rows() = default;
  Rows(RealMatrix dense) : rows(dense.rows), cols(dense.cols), dense_(dense) {}
  Rows(SparseMatrix sparse) : rows(sparse.rows), cols(sparse.cols), sparse_(sparse) {}

  Index rows = 0;
  Index cols = 0;

  bool is_sparse() const { return sparse_.starts != nullptr; }
  bool is_double() const { return is_sparse() ? sparse_.values.is_double : dense_.is_double; }
  const RealMatrix& dense() const { return dense_; }
  const SparseMatrix& sparse() const { return sparse_; }

  // The values that a pass over all rows reads.
  Index entries() const { return is_sparse() ? sparse_.entries() : rows * cols; }

  Rows slice(Index begin, Index end) const {
    return is_sparse() ? Rows(sparse_.slice(begin, end)) : Rows(dense_.slice(begin, end));
  }

  double at(Index i, Index j) const { return is_sparse() ? sparse_.at(i, j) : dense_.at(i, j); }

  template <class T>
  void copy_row(Index i, T* out) const {
    is_sparse() ? sparse_.copy_row(i, out) : dense_.copy_row(i, out);
  }

 private:
  RealMatrix dense_;
  SparseMatrix sparse_;
};

}  // namespace brisk

// The passes of design.hpp over sparse rows, in time and memory that follow the entries.
#pragma once

#include "linear/design.hpp"
#include "runtime/sparse.hpp"

namespace brisk::linear {

using SparseRows = CompressedMatrix<double>;

// Z = (X - centre) * scale, held as `scaled` less `offsets` in every row.
struct SparseDesign {
  SparseRows X, scaled;
  const double* offsets;  // null if all are 0
  const double* centre;
  const double* scale;
  const double* weights;  // of rows, or null

  double weight(Index row) const { return weights ? weights[row] : 1; }
  double offset(Index col) const { return offsets ? offsets[col] : 0; }
};

// Owns what a SparseDesign needs beside X.
//
// Taking an offset from a sum loses the digits by which it exceeds the column's deviation. That can
// be many only if nearly all rows have an entry, so such a column is centred here, at little cost.
class ScaledRows {
 public:
  ScaledRows(Job& job, SparseRows X, const double* centre, const double* scale,
             const double* weights);

  const SparseDesign& design() const { return design_; }

 private:
  void fill_in(Job& job, const std::vector<std::int32_t>& full);

  Buffer<Index> starts_;
  Buffer<std::int32_t> columns_;
  Buffer<double> values_, offsets_;
  SparseDesign design_;
};

inline SparseMatrix as_matrix(SparseRows X) {
  return {X.starts, X.columns, RealMatrix::of(X.values, 1, X.starts[X.rows]), X.rows, X.cols};
}

// The values must be float64.
inline SparseRows as_rows(const SparseMatrix& X) {
  return {X.starts, X.columns, static_cast<const double*>(X.values.data), X.rows, X.cols};
}

inline simd::SparseRow kernel_row(SparseRows X, Index i) {
  const auto [columns, values, count] = X.row(i);
  return {columns, values, count};
}

// Of one product of a row with a matrix of this width.
inline double cycles_per_row(SparseRows X, Index width) {
  return 10 + (width == 1 ? 2 : 4 + width / 4.0) * X.starts[X.rows] / X.rows;
}

// Four partial sums do not wait on each other.
template <class T>
double dot(Entries<T> row, const double* vector) {
  double sums[4] = {};
  Index at = 0;
  for (; at + 4 <= row.count; at += 4) {
    for (int k = 0; k < 4; ++k) sums[k] += row.values[at + k] * vector[row.columns[at + k]];
  }
  for (; at < row.count; ++at) sums[0] += row.values[at] * vector[row.columns[at]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline void add_multiple(Entries<double> row, double factor, double* vector) {
#pragma GCC unroll 4
  for (Index at = 0; at < row.count; ++at) vector[row.columns[at]] += row.values[at] * factor;
}

// out = X factors
void multiply(Job& job, SparseRows X, Matrix<const double> factors, Matrix<double> out);

// out = X directions', reading only the directions' values that meet an entry.
void project(Job& job, const SparseMatrix& X, Matrix<const double> directions, Matrix<double> out);

// As for a Design. `gram` needs the entries of a row to be distinct.
void gram(Job& job, const SparseDesign& design, Matrix<double> out);
void project(Job& job, const SparseDesign& design, Matrix<const double> directions,
             Matrix<double> out);
void combine_rows(Job& job, const SparseDesign& design, Matrix<const double> factors,
                  Matrix<double> out);
void column_moments(Job& job, const SparseMatrix& X, const double* weights, double* means,
                    double* variances);

// By column, the sum of log2 |entry|, each to within 0.09, and the count of the entries.
void column_log_sizes(Job& job, const SparseMatrix& X, double* sums, double* counts);

// Writes each row's entries in the order of their columns, and those of one column as they came.
void sort_entries(Job& job, const SparseMatrix& X, std::int32_t* columns, void* values);

// Writes the running count of each row's values that are not zero, after a first 0.
void count_entries(Job& job, RealMatrix X, Index* starts);

// Writes those values and their columns, where `starts` says.
void copy_entries(Job& job, RealMatrix X, const Index* starts, std::int32_t* columns,
                  double* values);

}  // namespace brisk::linear

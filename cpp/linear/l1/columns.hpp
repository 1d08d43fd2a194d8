// The columns of a design, dense or sparse, with one of ones after them. Both classes have the same
// methods, so that code which takes either can inline its loops over a column.
#pragma once

#include "linear/l1/vectors.hpp"
#include "linear/sparse.hpp"

namespace brisk::linear::l1 {

// Copies a column out of the rows when it is first loaded, and leaves the others where they are.
class GatheredColumns {
 public:
  // Each row is multiplied by its `factors`, unless those are null. The design's weights are not
  // used.
  GatheredColumns(const Design& design, const double* factors);

  Index rows() const { return design_.X.rows; }
  Index cols() const { return design_.X.cols; }
  double offset(Index) const { return 0; }
  double cycles(Index) const { return 60 + 0.6 * rows(); }

  void load(Job& job, Picks columns);

  const double* column(Index j) const { return store().row(slots_[j]); }
  double dot(Index j, const double* vector) const { return inner(column(j), vector, rows()); }

  template <class Visitor>
  void visit(Index j, Visitor visitor) const {
    const double* values = column(j);
    for (Index i = 0, count = rows(); i < count; ++i) visitor(i, values[i]);
  }

  // Of term(row, value). Eight partial sums do not wait on each other.
  template <class Term>
  double sum(Index j, Term term) const {
    const double* values = column(j);
    double sums[8] = {};
    Index i = 0;
    for (; i + 8 <= rows(); i += 8) {
      for (int lane = 0; lane < 8; ++lane) sums[lane] += term(i + lane, values[i + lane]);
    }
    for (; i < rows(); ++i) sums[0] += term(i, values[i]);
    return std::accumulate(sums, sums + 8, 0.0);
  }

  // sums += columns values
  void combine(Job& job, Picks columns, const double* values, double* sums);
  // out = columns' vector
  void multiply(Job& job, Picks columns, const double* vector, double* out);
  // The same for all the design's columns, loaded or not.
  void multiply_all(Job& job, const double* vector, double* out);

 private:
  Matrix<const double> store() const { return {store_.data(), n_loaded_, rows()}; }
  Picks slots_of(Picks columns);
  Index columns_per_task(Index count) const;

  Design design_;
  const double* factors_;
  Buffer<double> store_;  // has room for all, but is touched only as far as it is filled
  Index n_loaded_ = 0;
  std::vector<Index> slots_, picked_, all_rows_;
  Buffer<double> partial_sums_, scaled_;
};

// Holds `scaled`, so each column still lacks its offset. Several threads may use one.
class CompressedColumns {
 public:
  CompressedColumns(Job& job, const SparseDesign& design);

  const SparseDesign& design() const { return design_; }
  Index rows() const { return design_.X.rows; }
  Index cols() const { return design_.X.cols; }
  double offset(Index j) const { return j < cols() ? design_.offset(j) : 0; }
  double entries(Index j) const { return column(j).count; }
  double cycles(Index j) const { return 80 + 3 * entries(j); }

  void load(Job&, Picks) const {}

  Entries<double> column(Index j) const {
    return j < cols() ? view_.row(j) : Entries<double>{all_rows_.data(), ones_.data(), rows()};
  }
  double dot(Index j, const double* vector) const { return linear::dot(column(j), vector); }

  template <class Visitor>
  void visit(Index j, Visitor visitor) const {
    const auto [places, values, count] = column(j);
    for (Index at = 0; at < count; ++at) visitor(places[at], values[at]);
  }

  template <class Term>
  double sum(Index j, Term term) const {
    double total = 0;
    visit(j, [&](Index i, double value) { total += term(i, value); });
    return total;
  }

  void combine(Job& job, Picks columns, const double* values, double* sums) const;
  void multiply(Job& job, Picks columns, const double* vector, double* out) const;
  void multiply_all(Job& job, const double* vector, double* out) const;

 private:
  SparseDesign design_;
  SparseColumns columns_;
  SparseRows view_;
  std::vector<std::int32_t> all_rows_;
  std::vector<double> ones_;
};

}  // namespace brisk::linear::l1

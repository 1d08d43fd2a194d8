// A checked view of a dense matrix or of SciPy's CSR form.
#pragma once

#include "bindings/common.hpp"
#include "runtime/sparse.hpp"

namespace brisk::bindings {

// It keeps the arrays behind the view alive, and must be destroyed with the GIL held.
class HeldRows : public Rows {
 public:
  enum Order { kSorted, kInAnyOrder };

  explicit HeldRows(const py::object& X, Order order = kSorted) {
    Rows& view = *this;
    if (py::isinstance<py::array>(X)) {
      values_ = X;
      view = real_matrix(X);
      return;
    }
    require(py::str(py::getattr(X, "format", py::none())).equal(py::str("csr")),
            "expected an array or a CSR matrix");
    const auto [n_rows, n_cols] = field<std::pair<Index, Index>>(X, "shape");
    const auto starts = field<Array<Index>>(X, "indptr");
    const Array<std::int32_t> columns = narrowed(X.attr("indices"));
    const py::array values = py::array::ensure(X.attr("data"), py::array::c_style | kAligned);
    require(values && n_rows >= 0 && starts.size() == n_rows + 1 && columns.size() == values.size(),
            "the sparse matrix is damaged: its arrays differ in length");
    const bool is_double = Array<double>::check_(values);
    require(is_double || Array<float>::check_(values), "expected float32 or float64 entries");
    starts_ = starts, columns_ = columns, values_ = values;
    const RealMatrix all{values.data(), 1, values.size(), is_double};
    view = SparseMatrix{starts.data(), columns.data(), all, n_rows, n_cols};
    require(sparse().check() || order == kInAnyOrder, "expected sorted, distinct entries");
  }

 private:
  static constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

  // An index that 32 bits do not hold becomes one that the check refuses.
  static Array<std::int32_t> narrowed(const py::object& indices) {
    if (Array<std::int32_t>::check_(indices)) return indices;
    const Array<Index> wide = indices;
    Array<std::int32_t> narrow(wide.size());
    std::transform(wide.data(), wide.data() + wide.size(), narrow.mutable_data(), [](Index j) {
      return j == static_cast<std::int32_t>(j) ? static_cast<std::int32_t>(j) : -1;
    });
    return narrow;
  }

  py::object starts_, columns_, values_;
};

}  // namespace brisk::bindings

#include "bindings/common.hpp"
#include "bindings/rows.hpp"
#include "table/dense_terms.hpp"
#include "table/polynomial.hpp"

namespace brisk::bindings {
namespace {

using namespace table;

py::tuple sparse_terms(const py::object& X, std::vector<int> degrees, bool repeats, int threads) {
  const HeldRows rows(X);
  require(rows.is_sparse(), "expected a CSR matrix");
  const SparseTerms terms(rows.sparse(), std::move(degrees), repeats);
  const Index count = terms.starts().back();
  const bool is_wide = std::max({count, terms.n_columns(), rows.rows}) > INT32_MAX;
  py::array values(py::dtype(rows.is_double() ? "f8" : "f4"), count);
  py::array columns(py::dtype(is_wide ? "i8" : "i4"), count);
  void *values_out = values.mutable_data(), *columns_out = columns.mutable_data();
  run_job(threads, [&](Job& job) { terms.write(job, values_out, columns_out, is_wide); });
  return py::make_tuple(values, columns, to_array(terms.starts()).attr("astype")(columns.dtype()));
}

py::tuple dense_terms(const py::array& X, std::vector<int> degrees, bool repeats, bool by_columns,
                      int threads) {
  const RealMatrix rows = real_matrix(X);
  const DenseTerms terms(rows.cols, std::move(degrees), repeats);
  const py::tuple shape = py::make_tuple(rows.rows, terms.n_columns());
  py::array result =
      py::module_::import("numpy").attr("empty")(shape, X.dtype(), by_columns ? "F" : "C");
  Array<bool> is_skipped(rows.rows);
  void* out = result.mutable_data();
  bool* flags = is_skipped.mutable_data();
  run_job(threads, [&](Job& job) { terms.write(job, rows, out, by_columns, flags); });
  return py::make_tuple(result, is_skipped);
}

}  // namespace

void register_terms(py::module_& module) {
  module.def("sparse_terms", &sparse_terms);
  module.def("dense_terms", &dense_terms);
}

}  // namespace brisk::bindings

#include "bindings/rows.hpp"
#include "linear/implicit_gram.hpp"

namespace brisk::bindings {
namespace {

using linear::ImplicitGram;

ImplicitGram make_gram(const py::object& X) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  require(rows.is_sparse(), "expected a CSR matrix");
  std::optional<ImplicitGram> gram;
  run_job(1, [&](Job& job) { gram.emplace(job, rows.sparse()); });
  return std::move(*gram);
}

Array<double> multiply(ImplicitGram& gram, const Array<double>& vectors, int threads) {
  const Matrix<const double> given = matrix(vectors);
  require(given.cols == gram.side(), "the vectors do not match the columns");
  Array<double> result({given.rows, given.cols});
  const Matrix<double> out = mutable_matrix(result);
  run_job(threads, [&](Job& job) { gram.multiply(job, given, out); });
  return result;
}

}  // namespace

void register_spectrum(py::module_& module) {
  py::class_<ImplicitGram>(module, "ImplicitGram")
      .def(py::init(&make_gram))
      .def("multiply", &multiply);
}

}  // namespace brisk::bindings

#include "bindings/rows.hpp"
#include "linear/implicit_gram.hpp"
#include "linear/overlaps.hpp"
#include "linear/sparse_panels.hpp"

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

py::tuple without_overlaps(const Array<double>& block, const Array<double>& basis, int threads) {
  const Matrix<const double> given = matrix(block), axes = matrix(basis);
  require(given.cols == axes.cols, "the vectors differ in length");
  Array<double> remainder({given.rows, given.cols}, given.data), overlaps({axes.rows, given.rows});
  const Matrix<double> rest = mutable_matrix(remainder), out = mutable_matrix(overlaps);
  run_job(threads, [&](Job& job) { linear::remove_overlaps(job, axes, rest, out); });
  return py::make_tuple(remainder, overlaps);
}

py::array shifted_gram_times(const py::object& X, const py::array& block, double shift,
                             int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  return real_matrix(block).visit([&]<class T>(Matrix<const T> given) -> py::array {
    require(rows.is_sparse() && given.rows == rows.cols, "the vectors do not match a CSR matrix");
    Array<T> result({given.rows, given.cols});
    const Matrix<T> out = mutable_matrix(result);
    run_job(threads, [&](Job& job) {
      linear::shifted_gram_times<T>(job, rows.sparse(), given, static_cast<T>(shift), out);
    });
    return result;
  });
}

py::array sparse_positions(const py::object& X, const Array<double>& directions, bool is_single,
                           int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  const Matrix<const double> given = matrix(directions);
  require(rows.is_sparse() && given.cols == rows.cols, "the vectors do not match a CSR matrix");
  const auto positions = [&]<class T>(T) -> py::array {
    Array<T> result({rows.rows, given.rows});
    const Matrix<T> out = mutable_matrix(result);
    run_job(threads, [&](Job& job) { linear::project_by_panels(job, rows.sparse(), given, out); });
    return result;
  };
  return is_single ? positions(float{}) : positions(double{});
}

}  // namespace

void register_spectrum(py::module_& module) {
  py::class_<ImplicitGram>(module, "ImplicitGram")
      .def(py::init(&make_gram))
      .def("multiply", &multiply);
  module.def("without_overlaps", &without_overlaps);
  module.def("shifted_gram_times", &shifted_gram_times);
  module.def("sparse_positions", &sparse_positions);
}

}  // namespace brisk::bindings

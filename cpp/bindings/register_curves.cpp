#include "bindings/common.hpp"
#include "table/curves.hpp"

namespace brisk::bindings {
namespace {

using table::Curves;

template <class T>
std::vector<T> copy_of(const py::object& record, const char* name) {
  const auto array = field<Array<T>>(record, name);
  return {array.data(), array.data() + array.size()};
}

Curves make_curves(const py::object& record) {
  Curves curves{copy_of<Index>(record, "sources"), copy_of<Index>(record, "starts"),
                copy_of<double>(record, "xs"), copy_of<double>(record, "ys"),
                copy_of<double>(record, "fills")};
  curves.check();
  return curves;
}

Array<float> apply(const Curves& curves, const py::array& X, int threads) {
  const RealMatrix rows = real_matrix(X);
  Array<float> result({rows.rows, curves.size()});
  const Matrix<float> out = mutable_matrix(result);
  run_job(threads, [&](Job& job) { curves.apply(job, rows, out); });
  return result;
}

}  // namespace

void register_curves(py::module_& module) {
  py::class_<Curves>(module, "Curves").def(py::init(&make_curves)).def("apply", &apply);
}

}  // namespace brisk::bindings

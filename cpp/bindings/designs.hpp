// What the bindings of the linear engine share.
#pragma once

#include "bindings/rows.hpp"
#include "linear/sparse.hpp"

namespace brisk::bindings {

using Doubles = Array<double>;

// A view, with whatever it points into.
template <class View>
struct Held {
  View view;
  int threads;
  py::tuple arrays;
  std::shared_ptr<const linear::ScaledRows> scaled = nullptr;
};
using Dense = Held<linear::Design>;
using Sparse = Held<linear::SparseDesign>;

// A new matrix, which write(job, matrix) fills.
template <class T = double, class Write>
Array<T> computed(int threads, Index rows, Index cols, Write write) {
  Array<T> result({rows, cols});
  const Matrix<T> out = mutable_matrix(result);
  run_job(threads, [&](Job& job) { write(job, out); });
  return result;
}

void register_linear_rows(py::module_& module);
void register_linear_solvers(py::module_& module, py::class_<Sparse>& sparse);

}  // namespace brisk::bindings

// The iterative solvers of least squares, ridge regression and the lasso.
#include "bindings/designs.hpp"
#include "linear/descent.hpp"
#include "linear/ridge.hpp"

namespace brisk::bindings {
namespace {

using namespace linear;

py::tuple solved(const Sparse& self, const Doubles& targets, const Doubles& ridge,
                 const py::object& plan) {
  const Matrix<const double> given = matrix(targets);
  const auto of_residual = field<Doubles>(plan, "residual_factors");
  const auto of_solution = field<Doubles>(plan, "solution_factors");
  const auto allowances = field<Doubles>(plan, "allowances");
  const auto shares = field<std::optional<Doubles>>(plan, "shares");
  const auto offsets = field<std::optional<Doubles>>(plan, "offsets");
  const Index cols = self.view.X.cols, n_tests = matrix(allowances).rows;
  require(given.cols == cols && n_tests > 0 && matrix(allowances).cols == given.rows,
          "the targets do not match the columns or the tests");
  const Convergence convergence{{items(of_residual, n_tests * cols), n_tests, cols},
                                {items(of_solution, n_tests * cols), n_tests, cols},
                                matrix(allowances),
                                field<Index>(plan, "most_steps")};
  NormalEquations equations{self.view, items(shares, self.view.X.rows), items(ridge, cols)};
  if (offsets) equations.design.offsets = items(offsets, cols);
  Doubles vectors({given.rows, cols}, given.data);
  Array<Index> steps(given.rows);
  Array<bool> has_converged(given.rows);
  const Matrix<double> out = mutable_matrix(vectors);
  Index* counts = steps.mutable_data();
  bool* flags = has_converged.mutable_data();
  run_job(self.threads,
          [&](Job& job) { conjugate_gradients(job, equations, convergence, out, counts, flags); });
  return py::make_tuple(vectors, steps, has_converged);
}

py::tuple swept(const Sparse& self, const Doubles& targets, double penalty, double tolerance,
                Index most_sweeps) {
  const Matrix<const double> given = matrix(targets);
  require(given.cols == self.view.X.rows, "the targets do not match the rows");
  require(penalty > 0 && most_sweeps > 0, "sweeps need a penalty and a limit above 0");
  Array<Index> sweeps(given.rows);
  Array<bool> has_converged(given.rows);
  Index* counts = sweeps.mutable_data();
  bool* flags = has_converged.mutable_data();
  const Doubles found =
      computed(self.threads, given.rows, self.view.X.cols, [&](Job& job, auto out) {
        sweep_rows(job, self.view, {penalty, tolerance, most_sweeps}, given, out, counts, flags);
      });
  return py::make_tuple(found, sweeps, has_converged);
}

py::tuple coordinate_descent(const Doubles& data, const Doubles& residuals, const Doubles& start,
                             const Doubles& l1, const Doubles& l2, bool is_positive,
                             Index most_sweeps, double tolerance) {
  const Matrix<const double> given = matrix(data);
  Doubles coefficients(given.rows, items(start, given.rows));
  Doubles left(given.cols, items(residuals, given.cols));
  const Descent descent{
      items(l1, given.rows),      items(l2, given.rows), is_positive, most_sweeps, tolerance,
      coefficients.mutable_data()};
  double* own = left.mutable_data();
  Index sweeps = 0;
  run_job(1, [&](Job& job) { sweeps = descend(job, descent, given, own); });
  return py::make_tuple(coefficients, sweeps);
}

}  // namespace

void register_l1(py::module_& module);

void register_linear_solvers(py::module_& module, py::class_<Sparse>& sparse) {
  sparse.def("conjugate_gradients", &solved).def("sweep_rows", &swept);
  module.def("coordinate_descent", &coordinate_descent);
  register_l1(module);
}

}  // namespace brisk::bindings

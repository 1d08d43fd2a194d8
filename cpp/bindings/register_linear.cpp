#include "bindings/common.hpp"
#include "linear/least_squares.hpp"
#include "linear/logistic.hpp"

namespace brisk::bindings {
namespace {

using namespace linear;
using Doubles = Array<double>;

// A view, with the arrays that it points into.
template <class View>
struct Held {
  View view;
  int threads;
  py::tuple arrays;
};
using Dense = Held<Design>;
using Sparse = Held<SparseDesign>;

Dense make_dense(const py::array& X, const Doubles& centre, const Doubles& scale,
                 const std::optional<Doubles>& weights, bool is_single, int threads) {
  const RealMatrix rows = real_matrix(X);
  require(rows.rows > 0 && rows.cols > 0, "X is empty");
  return {{rows, items(centre, rows.cols), items(scale, rows.cols), items(weights, rows.rows),
           is_single},
          threads,
          py::make_tuple(X, centre, scale, weights)};
}

Sparse make_sparse(const Array<Index>& starts, const Array<std::int32_t>& columns,
                   const Doubles& values, const Doubles& centre, const Doubles& scale,
                   const std::optional<Doubles>& weights, int threads) {
  const Index rows = starts.size() - 1, cols = centre.size();
  require(rows > 0 && cols > 0, "X is empty");
  const SparseDesign view{
      rows,          cols,          starts.data(),      items(columns, values.size()),
      values.data(), centre.data(), items(scale, cols), items(weights, rows)};
  view.check(values.size());
  return {view, threads, py::make_tuple(starts, columns, values, centre, scale, weights)};
}

template <class View>
py::tuple loss_of(const Held<View>& self, Index rows, Index cols, const Array<std::int32_t>& labels,
                  const Doubles& parameters) {
  const Matrix<const double> given = matrix(parameters);
  require(given.cols == cols + 1, "the parameters have the wrong width");
  Doubles gradient({given.rows, given.cols});
  const Matrix<double> out = mutable_matrix(gradient);
  const std::int32_t* codes = items(labels, rows);
  double loss = 0;
  run_job(self.threads, [&](Job& job) { loss = logistic_loss(job, self.view, codes, given, out); });
  return py::make_tuple(loss, gradient);
}

template <class View>
py::tuple fitted(const Held<View>& self, Index rows, Index cols, const Array<std::int32_t>& labels,
                 const Doubles& start, const py::object& plan) {
  const Matrix<const double> given = matrix(start);
  require(given.rows == cols + 1, "the parameters do not match the columns");
  Doubles parameters({given.rows, given.cols}, given.data);
  const Matrix<double> out = mutable_matrix(parameters);
  const LogisticFit fit{
      items(labels, rows),
      field<double>(plan, "total_weight"),
      field<double>(plan, "l2"),
      field<bool>(plan, "has_intercept"),
      {field<Index>(plan, "most_iterations"), field<Index>(plan, "most_evaluations"),
       field<Index>(plan, "most_probes"), field<double>(plan, "gradient_tolerance"),
       field<double>(plan, "value_tolerance")}};
  Minimum minimum;
  run_job(self.threads, [&](Job& job) { minimum = fit_logistic(job, self.view, fit, out); });
  return py::make_tuple(parameters, minimum.value, minimum.iterations,
                        static_cast<int>(minimum.ending));
}

Doubles sparse_product(const Sparse& self, const Doubles& factors) {
  const Matrix<const double> given = matrix(factors);
  require(given.rows == self.view.cols && given.cols > 0, "the factors do not match the columns");
  Doubles result({self.view.rows, given.cols});
  const Matrix<double> out = mutable_matrix(result);
  run_job(self.threads, [&](Job& job) { multiply(job, self.view, given, out); });
  return result;
}

py::tuple compress_rows(const py::array& X, int threads) {
  const RealMatrix rows = real_matrix(X);
  require(rows.cols <= INT32_MAX, "X has too many columns");
  Array<Index> starts(rows.rows + 1);
  Index* counts = starts.mutable_data();
  run_job(threads, [&](Job& job) { count_entries(job, rows, counts); });
  Array<std::int32_t> columns(counts[rows.rows]);
  Doubles values(counts[rows.rows]);
  std::int32_t* first = columns.mutable_data();
  double* second = values.mutable_data();
  run_job(threads, [&](Job& job) { copy_entries(job, rows, counts, first, second); });
  return py::make_tuple(starts, columns, values);
}

template <class Out>
py::array projected(const Dense& self, Matrix<const double> directions) {
  Array<Out> result({self.view.X.rows, directions.rows});
  const Matrix<Out> out = mutable_matrix(result);
  run_job(self.threads, [&](Job& job) { project(job, self.view, directions, out); });
  return result;
}

void register_dense(py::module_& module) {
  py::class_<Dense>(module, "Design")
      .def(py::init(&make_dense))
      .def("gram",
           [](const Dense& self) {
             Doubles result({self.view.X.cols, self.view.X.cols});
             const Matrix<double> out = mutable_matrix(result);
             run_job(self.threads, [&](Job& job) { gram(job, self.view, out); });
             return result;
           })
      .def("project",
           [](const Dense& self, const Doubles& directions) {
             const Matrix<const double> given = matrix(directions);
             require(given.rows > 0 && given.cols == self.view.X.cols,
                     "the coefficients do not match the columns");
             return self.view.is_single && !self.view.X.is_double ? projected<float>(self, given)
                                                                  : projected<double>(self, given);
           })
      .def("combine_rows",
           [](const Dense& self, const Doubles& factors) {
             const Matrix<const double> given = matrix(factors);
             require(given.cols > 0 && given.rows == self.view.X.rows,
                     "the factors do not match the rows");
             Doubles result({given.cols, self.view.X.cols});
             const Matrix<double> out = mutable_matrix(result);
             run_job(self.threads, [&](Job& job) { combine_rows(job, self.view, given, out); });
             return result;
           })
      .def("exact_residuals",
           [](const Dense& self, const Doubles& y, const Doubles& coefficients, double intercept) {
             const RealMatrix X = self.view.X;
             Doubles residuals(X.rows), gradient(X.cols + 1);
             double *first = residuals.mutable_data(), *second = gradient.mutable_data();
             const double *targets = items(y, X.rows), *given = items(coefficients, X.cols);
             run_job(self.threads, [&](Job& job) {
               exact_residuals(job, self.view, targets, given, intercept, first, second);
             });
             return py::make_tuple(residuals, gradient);
           })
      .def("fit_logistic",
           [](const Dense& self, const Array<std::int32_t>& labels, const Doubles& start,
              const py::object& plan) {
             return fitted(self, self.view.X.rows, self.view.X.cols, labels, start, plan);
           })
      .def("logistic_loss",
           [](const Dense& self, const Array<std::int32_t>& labels, const Doubles& parameters) {
             return loss_of(self, self.view.X.rows, self.view.X.cols, labels, parameters);
           });
}

py::tuple moments(const py::array& X, const std::optional<Doubles>& weights, int threads) {
  const RealMatrix rows = real_matrix(X);
  Doubles means(rows.cols), variances(rows.cols);
  double *first = means.mutable_data(), *second = variances.mutable_data();
  const double* given = items(weights, rows.rows);
  run_job(threads, [&](Job& job) { column_moments(job, rows, given, first, second); });
  return py::make_tuple(means, variances);
}

py::tuple coordinate_descent(const Doubles& data, bool is_gram, const Doubles& state,
                             const Doubles& start, const Doubles& l1, const Doubles& l2,
                             bool is_positive, Index most_sweeps, double tolerance) {
  const Matrix<const double> given = matrix(data);
  require(!is_gram || given.rows == given.cols, "a Gram matrix is square");
  Doubles coefficients(given.rows, items(start, given.rows));
  Doubles new_state(given.cols, items(state, given.cols));
  const Descent descent{given,
                        is_gram,
                        items(l1, given.rows),
                        items(l2, given.rows),
                        is_positive,
                        coefficients.mutable_data(),
                        new_state.mutable_data()};
  Index sweeps = 0;
  run_job(1, [&](Job& job) { sweeps = descend(job, descent, most_sweeps, tolerance); });
  return py::make_tuple(coefficients, new_state, sweeps);
}

}  // namespace

void register_linear(py::module_& module) {
  module.def("column_moments", &moments);
  module.def("coordinate_descent", &coordinate_descent);
  module.def("compress_rows", &compress_rows);
  register_dense(module);
  py::class_<Sparse>(module, "SparseDesign")
      .def(py::init(&make_sparse))
      .def("multiply", &sparse_product)
      .def("fit_logistic",
           [](const Sparse& self, const Array<std::int32_t>& labels, const Doubles& start,
              const py::object& plan) {
             return fitted(self, self.view.rows, self.view.cols, labels, start, plan);
           })
      .def("logistic_loss",
           [](const Sparse& self, const Array<std::int32_t>& labels, const Doubles& parameters) {
             return loss_of(self, self.view.rows, self.view.cols, labels, parameters);
           });
}

}  // namespace brisk::bindings

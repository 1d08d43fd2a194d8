// Dense and sparse designs, and the passes that they have in common.
#include "bindings/designs.hpp"
#include "linear/least_squares.hpp"
#include "linear/left_out.hpp"
#include "linear/logistic.hpp"

namespace brisk::bindings {
namespace {

using namespace linear;
using Labels = Array<std::int32_t>;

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
  const SparseMatrix X{starts.data(), items(columns, values.size()),
                       RealMatrix::of(values.data(), 1, values.size()), rows, cols};
  const double *centres = centre.data(), *scales = items(scale, cols),
               *given = items(weights, rows);
  std::shared_ptr<const ScaledRows> scaled;
  run_job(threads, [&](Job& job) {
    X.check();
    scaled = std::make_shared<ScaledRows>(job, as_rows(X), centres, scales, given);
  });
  return {scaled->design(), threads,
          py::make_tuple(starts, columns, values, centre, scale, weights), scaled};
}

template <class View>
Held<View> reweighted(const Held<View>& self, const Doubles& weights) {
  Held<View> other{self.view, self.threads, py::make_tuple(self.arrays, weights), self.scaled};
  other.view.weights = items(weights, self.view.X.rows);
  return other;
}

template <class View>
Doubles gram_of(const Held<View>& self) {
  const Index cols = self.view.X.cols;
  return computed(self.threads, cols, cols, [&](Job& job, auto out) { gram(job, self.view, out); });
}

template <class View>
py::array projected(const Held<View>& self, const Doubles& directions) {
  const Matrix<const double> given = matrix(directions);
  const Index rows = self.view.X.rows;
  require(given.rows > 0 && given.cols == self.view.X.cols,
          "the coefficients do not match the columns");
  const auto write = [&](Job& job, auto out) { project(job, self.view, given, out); };
  if constexpr (std::is_same_v<View, Design>) {
    if (self.view.is_single && !self.view.X.is_double) {
      return computed<float>(self.threads, rows, given.rows, write);
    }
  }
  return computed(self.threads, rows, given.rows, write);
}

template <class View>
Doubles combined(const Held<View>& self, const Doubles& factors) {
  const Matrix<const double> given = matrix(factors);
  require(given.cols > 0 && given.rows == self.view.X.rows, "the factors do not match the rows");
  return computed(self.threads, given.cols, self.view.X.cols,
                  [&](Job& job, auto out) { combine_rows(job, self.view, given, out); });
}

template <class View>
py::tuple residuals_of(const Held<View>& self, const Doubles& y, const Doubles& coefficients,
                       double intercept) {
  const auto X = self.view.X;
  Doubles residuals(X.rows), gradient(X.cols + 1);
  double *first = residuals.mutable_data(), *second = gradient.mutable_data();
  const double *targets = items(y, X.rows), *given = items(coefficients, X.cols);
  run_job(self.threads, [&](Job& job) {
    exact_residuals(job, self.view, targets, given, intercept, first, second);
  });
  return py::make_tuple(residuals, gradient);
}

template <class View>
py::tuple loss_of(const Held<View>& self, const Labels& labels, const Doubles& parameters) {
  const Matrix<const double> given = matrix(parameters);
  require(given.cols == self.view.X.cols + 1, "the parameters have the wrong width");
  const std::int32_t* codes = items(labels, self.view.X.rows);
  double loss = 0;
  const Doubles gradient = computed(self.threads, given.rows, given.cols, [&](Job& job, auto out) {
    loss = logistic_loss(job, self.view, codes, given, out);
  });
  return py::make_tuple(loss, gradient);
}

template <class View>
py::tuple fitted(const Held<View>& self, const Labels& labels, const Doubles& start,
                 const py::object& plan) {
  const Matrix<const double> given = matrix(start);
  require(given.rows == self.view.X.cols + 1 && given.cols > 0,
          "the parameters do not match the columns");
  Doubles variables({given.rows, given.cols}, given.data);
  const Matrix<double> out = mutable_matrix(variables);
  const auto l2 = field<Doubles>(plan, "l2");
  const auto stretch = field<std::optional<Doubles>>(plan, "stretch");
  const auto mixing = field<std::optional<Doubles>>(plan, "mixing");
  const LogisticFit fit{
      items(labels, self.view.X.rows),
      field<double>(plan, "total_weight"),
      items(l2, given.rows - 1),
      items(stretch, given.rows * given.cols),
      items(mixing, given.rows * given.rows),
      field<bool>(plan, "has_intercept"),
      {field<Index>(plan, "most_iterations"), field<Index>(plan, "most_evaluations"),
       field<Index>(plan, "most_probes"), field<double>(plan, "gradient_tolerance"),
       field<double>(plan, "value_tolerance"), field<Index>(plan, "most_pairs")}};
  Minimum minimum;
  run_job(self.threads, plan.attr("progress"),
          [&](Job& job) { minimum = fit_logistic(job, self.view, fit, out); });
  return py::make_tuple(variables, minimum.value, minimum.steepest_slope, minimum.iterations,
                        static_cast<int>(minimum.ending));
}

template <class View>
py::class_<Held<View>> register_passes(py::module_& module, const char* name) {
  return py::class_<Held<View>>(module, name)
      .def("reweighted", &reweighted<View>)
      .def("gram", &gram_of<View>)
      .def("project", &projected<View>)
      .def("combine_rows", &combined<View>)
      .def("exact_residuals", &residuals_of<View>)
      .def("logistic_loss", &loss_of<View>)
      .def("fit_logistic", &fitted<View>);
}

Doubles row_products_of(const Dense& self) {
  const Index rows = self.view.X.rows;
  return computed(self.threads, rows, rows,
                  [&](Job& job, auto out) { row_products(job, self.view, out); });
}

Doubles left_out_of(const Dense& self, const Doubles& directions, const Doubles& solutions,
                    const Doubles& leverages, const Doubles& targets, bool has_intercept,
                    double least_slack) {
  const RidgePath path{matrix(directions), matrix(solutions), matrix(leverages),
                       matrix(targets),    has_intercept,     least_slack};
  const Index rows = self.view.X.rows, n_axes = path.directions.rows;
  const Index width = path.targets.cols * (path.leverages.rows - 1);
  require(n_axes > 0 && width > 0 && path.directions.cols == self.view.X.cols &&
              path.solutions.cols == n_axes && path.leverages.cols == n_axes &&
              path.solutions.rows == path.targets.cols + width && path.targets.rows == rows,
          "the path does not match the table");
  return computed(self.threads, rows, width,
                  [&](Job& job, auto out) { left_out_errors(job, self.view, path, out); });
}

Doubles sparse_product(const Sparse& self, const Doubles& factors) {
  const Matrix<const double> given = matrix(factors);
  const SparseRows X = self.view.X;
  require(given.rows == X.cols && given.cols > 0, "the factors do not match the columns");
  return computed(self.threads, X.rows, given.cols,
                  [&](Job& job, auto out) { multiply(job, X, given, out); });
}

}  // namespace

void register_linear(py::module_& module) {
  register_linear_rows(module);
  register_passes<Design>(module, "Design")
      .def(py::init(&make_dense))
      .def("row_products", &row_products_of)
      .def("left_out_errors", &left_out_of);
  auto sparse = register_passes<SparseDesign>(module, "SparseDesign");
  sparse.def(py::init(&make_sparse)).def("multiply", &sparse_product);
  register_linear_solvers(module, sparse);
}

}  // namespace brisk::bindings

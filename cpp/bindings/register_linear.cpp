#include "bindings/rows.hpp"
#include "linear/descent.hpp"
#include "linear/least_squares.hpp"
#include "linear/logistic.hpp"
#include "linear/ridge.hpp"

namespace brisk::bindings {
namespace {

using namespace linear;
using Doubles = Array<double>;
using Labels = Array<std::int32_t>;

// A view, with whatever it points into.
template <class View>
struct Held {
  View view;
  int threads;
  py::tuple arrays;
  std::shared_ptr<const ScaledRows> scaled = nullptr;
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

// A new matrix, which write(job, matrix) fills.
template <class T = double, class Write>
Array<T> computed(int threads, Index rows, Index cols, Write write) {
  Array<T> result({rows, cols});
  const Matrix<T> out = mutable_matrix(result);
  run_job(threads, [&](Job& job) { write(job, out); });
  return result;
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

Doubles sparse_product(const Sparse& self, const Doubles& factors) {
  const Matrix<const double> given = matrix(factors);
  const SparseRows X = self.view.X;
  require(given.rows == X.cols && given.cols > 0, "the factors do not match the columns");
  return computed(self.threads, X.rows, given.cols,
                  [&](Job& job, auto out) { multiply(job, X, given, out); });
}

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

Doubles linear_scores(const py::object& X, const Doubles& coefficients, int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  const Matrix<const double> given = matrix(coefficients);
  require(rows.cols > 0 && given.rows > 0 && given.cols == rows.cols,
          "the coefficients do not match the columns");
  return computed(threads, rows.rows, given.rows, [&](Job& job, auto out) {
    if (rows.is_sparse()) return project(job, rows.sparse(), given, out);
    const std::vector<double> zeros(rows.cols, 0), ones(rows.cols, 1);
    project(job, Design{rows.dense(), zeros.data(), ones.data(), nullptr, false}, given, out);
  });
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

py::tuple sorted_entries(const py::object& X, int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  require(rows.is_sparse(), "expected a CSR matrix");
  Array<std::int32_t> columns(rows.entries());
  py::array values = rows.is_double() ? py::array(Doubles(rows.entries()))
                                      : py::array(Array<float>(rows.entries()));
  std::int32_t* first = columns.mutable_data();
  void* second = values.mutable_data();
  run_job(threads, [&](Job& job) { sort_entries(job, rows.sparse(), first, second); });
  return py::make_tuple(values, columns);
}

py::tuple moments(const py::object& X, const std::optional<Doubles>& weights, int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  Doubles means(rows.cols), variances(rows.cols);
  double *first = means.mutable_data(), *second = variances.mutable_data();
  const double* given = items(weights, rows.rows);
  run_job(threads, [&](Job& job) {
    rows.is_sparse() ? column_moments(job, rows.sparse(), given, first, second)
                     : column_moments(job, rows.dense(), given, first, second);
  });
  return py::make_tuple(means, variances);
}

Doubles log_sizes(const py::object& X) {
  const HeldRows rows(X);
  require(rows.is_sparse(), "expected a CSR matrix");
  return computed(1, 2, rows.cols, [&](Job& job, auto out) {
    column_log_sizes(job, rows.sparse(), out.row(0), out.row(1));
  });
}

py::tuple coordinate_descent(const Doubles& data, bool is_gram, const Doubles& state,
                             const Doubles& start, const Doubles& l1, const Doubles& l2,
                             bool is_positive, Index most_sweeps, double tolerance) {
  const Matrix<const double> given = matrix(data);
  require(!is_gram || given.rows == given.cols, "a Gram matrix is square");
  Doubles coefficients(given.rows, items(start, given.rows));
  Doubles new_state(given.cols, items(state, given.cols));
  const Descent descent{
      items(l1, given.rows),      items(l2, given.rows), is_positive, most_sweeps, tolerance,
      coefficients.mutable_data()};
  double* own = new_state.mutable_data();
  Index sweeps = 0;
  run_job(1, [&](Job& job) { sweeps = descend(job, descent, given, is_gram, own); });
  return py::make_tuple(coefficients, new_state, sweeps);
}

std::unique_ptr<DesignColumns> make_columns(const Sparse& design) {
  std::unique_ptr<DesignColumns> columns;
  run_job(1, [&](Job& job) { columns = std::make_unique<DesignColumns>(job, design.view); });
  return columns;
}

py::tuple sparse_descent(const DesignColumns& self, const Doubles& y, const Doubles& start,
                         const Doubles& l1, const Doubles& l2, bool is_positive, Index most_sweeps,
                         double tolerance) {
  const Index cols = self.cols();
  Doubles coefficients(cols, items(start, cols));
  const Descent descent{items(l1, cols), items(l2, cols), is_positive,
                        most_sweeps,     tolerance,       coefficients.mutable_data()};
  const double* targets = items(y, self.rows());
  Index sweeps = 0;
  run_job(1, [&](Job& job) { sweeps = self.descend(job, descent, targets); });
  return py::make_tuple(coefficients, sweeps);
}

}  // namespace

void register_linear(py::module_& module) {
  module.def("column_moments", &moments);
  module.def("column_log_sizes", &log_sizes);
  module.def("coordinate_descent", &coordinate_descent);
  module.def("compress_rows", &compress_rows);
  module.def("sorted_entries", &sorted_entries);
  module.def("linear_scores", &linear_scores);
  register_passes<Design>(module, "Design").def(py::init(&make_dense));
  register_passes<SparseDesign>(module, "SparseDesign")
      .def(py::init(&make_sparse))
      .def("multiply", &sparse_product)
      .def("conjugate_gradients", &solved)
      .def("sweep_rows", &swept);
  py::class_<DesignColumns>(module, "DesignColumns")
      .def(py::init(&make_columns), py::keep_alive<1, 2>())
      .def("descend", &sparse_descent);
}

}  // namespace brisk::bindings

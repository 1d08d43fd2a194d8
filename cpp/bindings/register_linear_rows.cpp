// Passes over a matrix as it is given, which need no design.
#include "bindings/designs.hpp"
#include "linear/predictions.hpp"

namespace brisk::bindings {
namespace {

using namespace linear;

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

py::object linear_predictions(const py::array& X, const Doubles& coefficients,
                              const Doubles& intercepts, bool wants_classes, int threads) {
  const RealMatrix rows = real_matrix(X);
  const Matrix<const double> given = matrix(coefficients);
  require(rows.cols > 0 && given.rows > 0 && given.cols == rows.cols,
          "the coefficients do not match the columns");
  std::vector<double> each(given.rows, intercepts.size() == 1 ? *intercepts.data() : 0);
  if (intercepts.size() != 1) std::copy_n(items(intercepts, given.rows), given.rows, each.begin());
  const Boundaries model{given, each.data()};
  bool is_finite = false;
  py::object result;
  if (wants_classes) {
    Array<Index> best(rows.rows);
    Index* out = best.mutable_data();
    run_job(threads, [&](Job& job) { is_finite = write_best_classes(job, rows, model, out); });
    result = best;
  } else {
    result = computed(threads, rows.rows, given.rows,
                      [&](Job& job, auto out) { is_finite = write_scores(job, rows, model, out); });
  }
  return is_finite ? result : py::none();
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

Doubles log_sizes(const py::object& X, int threads) {
  const HeldRows rows(X);
  require(rows.is_sparse(), "expected a CSR matrix");
  return computed(threads, 2, rows.cols, [&](Job& job, auto out) {
    column_log_sizes(job, rows.sparse(), out.row(0), out.row(1));
  });
}

}  // namespace

void register_linear_rows(py::module_& module) {
  module.def("column_moments", &moments);
  module.def("column_log_sizes", &log_sizes, py::arg(), py::arg() = 1);
  module.def("compress_rows", &compress_rows);
  module.def("sorted_entries", &sorted_entries);
  module.def("linear_scores", &linear_scores);
  module.def("linear_predictions", &linear_predictions);
}

}  // namespace brisk::bindings

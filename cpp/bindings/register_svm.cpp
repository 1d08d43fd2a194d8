#include "bindings/float64_rows.hpp"
#include "svm/fitting.hpp"
#include "svm/predictor.hpp"

namespace brisk::bindings {
namespace {

using svm::Kernel;
using svm::Predictor;

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

Kernel kernel_from(const py::object& record, const Array<double>& centre) {
  const auto kind = choose<Kernel::Kind>(field<std::string>(record, "name"),
                                         {"linear", "poly", "rbf", "sigmoid", "precomputed"});
  return {kind, field<double>(record, "gamma"), field<double>(record, "coef0"),
          field<Index>(record, "degree"), to_vector(centre)};
}

// Runs fit(job, rows, limits, bounds).
template <class Fitter>
py::tuple run_fit(const py::object& task, const Fitter& fitter) {
  const HeldRows X = rows_to_measure(task.attr("X"));
  const Kernel kernel = kernel_from(task.attr("kernel"), field<Array<double>>(task, "centre"));
  require(X.rows > 0 && X.cols > 0, "expected rows and columns");
  if (kernel.kind == Kernel::kPrecomputed) {
    require(!X.is_sparse() && X.rows == X.cols, "expected a dense, square kernel");
  } else {
    require(std::ssize(kernel.centre) == (X.is_sparse() ? 0 : X.cols), "the centre does not fit X");
  }
  const auto bounds = field<Array<double>>(task, "bounds");
  const double* each_bound = items(bounds, X.rows);
  const svm::Limits limits{field<double>(task, "tol"), field<Index>(task, "most_steps"),
                           field<double>(task, "cache_bytes"), field<bool>(task, "shrinking")};
  require(limits.cache_bytes >= 0, "the cache's size is negative");
  svm::Fit fit;
  run_job(field<int>(task, "threads"), task.attr("progress"), [&](Job& job) {
    fit = fitter(job, svm::TrainingRows(job, kernel, X), limits, each_bound);
  });
  constexpr const char* kStatuses[] = {"solved", "rounded", "out of steps", "overflow"};
  return py::make_tuple(to_array(fit.support), to_array(fit.counts), to_array(fit.coefficients),
                        to_array(fit.intercepts), to_array(fit.sigmoid_slopes),
                        to_array(fit.sigmoid_offsets), to_array(fit.steps),
                        kStatuses[static_cast<int>(fit.status)], fit.gap);
}

py::tuple fit_classes(const py::object& task, const Array<Index>& labels, Index n_classes,
                      std::optional<std::uint32_t> seed) {
  require(n_classes >= 2, "expected two classes or more");
  return run_fit(task, [&](Job& job, const auto& rows, auto limits, const double* bounds) {
    return svm::fit_classes(job, rows, limits, items(labels, rows.X.rows), n_classes, bounds, seed);
  });
}

py::tuple fit_regression(const py::object& task, const Array<double>& targets, double epsilon) {
  return run_fit(task, [&](Job& job, const auto& rows, auto limits, const double* bounds) {
    return svm::fit_regression(job, rows, limits, items(targets, rows.X.rows), bounds, epsilon);
  });
}

py::tuple fit_one_class(const py::object& task, double nu) {
  return run_fit(task, [&](Job& job, const auto& rows, auto limits, const double* bounds) {
    return svm::fit_one_class(job, rows, limits, bounds, nu);
  });
}

class HeldPredictor {
 public:
  HeldPredictor(const py::object& record, const py::object& vectors, const Array<double>& centre)
      : vectors_(rows_to_measure(vectors)) {
    svm::Machine machine{kernel_from(record.attr("kernel"), centre),
                         vectors_,
                         to_vector(field<Array<Index>>(record, "support")),
                         to_vector(field<Array<Index>>(record, "counts")),
                         to_vector(field<Array<double>>(record, "coefficients")),
                         to_vector(field<Array<double>>(record, "intercepts")),
                         {}};
    const auto slopes = field<Array<double>>(record, "sigmoid_slopes");
    const auto offsets = field<Array<double>>(record, "sigmoid_offsets");
    for (Index p = 0; p < slopes.size(); ++p) {
      machine.sigmoids.push_back({slopes.data()[p], items(offsets, slopes.size())[p]});
    }
    const auto n_columns = field<Index>(record, "n_columns");
    run_job(1, [&](Job& job) { predictor_.emplace(job, std::move(machine), n_columns); });
  }

  Array<double> predict(const py::object& X, const std::string& name, int threads) const {
    const HeldRows rows = rows_to_measure(X);
    const auto output =
        choose<Predictor::Output>(name, {"pairs", "winner", "votes", "probabilities"});
    Array<double> result({rows.rows, predictor_->width(output)});
    const Matrix<double> out = mutable_matrix(result);
    run_job(threads, [&](Job& job) { predictor_->predict(job, rows, output, out); });
    return result;
  }

 private:
  HeldRows vectors_;
  std::optional<Predictor> predictor_;
};

}  // namespace

void register_svm(py::module_& module) {
  module.def("fit_svm_classes", &fit_classes);
  module.def("fit_svm_regression", &fit_regression);
  module.def("fit_svm_one_class", &fit_one_class);
  module.attr("SVM_PROGRESS_PER_PROBLEM") = svm::kProgressPerProblem;
  py::class_<HeldPredictor>(module, "SvmPredictor")
      .def(py::init<py::object, py::object, Array<double>>())
      .def("predict", &HeldPredictor::predict);
}

}  // namespace brisk::bindings

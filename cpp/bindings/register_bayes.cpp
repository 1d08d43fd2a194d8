#include <cmath>

#include "bindings/rows.hpp"
#include "linear/bayes/scores.hpp"
#include "linear/bayes/statistics.hpp"
#include "simd/kernels.hpp"

namespace brisk::bindings {
namespace {

using Doubles = Array<double>;
using Codes = Array<std::int32_t>;

bayes::Labelled labelled(const Rows& X, const Codes& codes, const std::optional<Doubles>& weights,
                         Index n_classes) {
  require(X.rows > 0 && X.cols > 0, "X is empty");
  const std::int32_t* given = items(codes, X.rows);
  const auto is_class = [=](std::int32_t code) { return 0 <= code && code < n_classes; };
  require(std::all_of(given, given + X.rows, is_class), "a label is not among the classes");
  return {X, given, items(weights, X.rows), n_classes};
}

py::tuple class_counts(const py::object& X, const Codes& codes,
                       const std::optional<Doubles>& weights, Index n_classes,
                       std::optional<double> threshold, int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  const bayes::Labelled data = labelled(rows, codes, weights, n_classes);
  Doubles counts({n_classes, rows.cols});
  const Matrix<double> out = mutable_matrix(counts);
  bool has_negative = false;
  run_job(threads, [&](Job& job) {
    has_negative = count_features(job, data, threshold.value_or(NAN), out);
  });
  return py::make_tuple(counts, has_negative);
}

Doubles class_statistics(const py::object& X, const Codes& codes,
                         const std::optional<Doubles>& weights, Index n_classes, int threads) {
  const HeldRows rows(X);
  const bayes::Labelled data = labelled(rows, codes, weights, n_classes);
  Doubles statistics({Index{bayes::kStatistics}, n_classes, rows.cols});
  double* out = statistics.mutable_data();
  run_job(threads, [&](Job& job) { describe_classes(job, data, out); });
  return statistics;
}

Doubles log_shares(const Doubles& counts, const Doubles& alphas, const Doubles& totals,
                   int threads) {
  const Matrix<const double> given = matrix(counts);
  const double *by_column = items(alphas, given.cols), *by_row = items(totals, given.rows);
  Doubles logs({given.rows, given.cols});
  const Matrix<double> out = mutable_matrix(logs);
  run_job(threads, [&](Job& job) { bayes::log_shares(job, given, by_column, by_row, out); });
  return logs;
}

py::tuple bayes_answers(const py::object& X, const Doubles& factors,
                        const std::optional<Doubles>& centres, const Doubles& biases,
                        std::optional<double> threshold, const std::string& kind, int threads) {
  const HeldRows rows(X, HeldRows::kInAnyOrder);
  const Index n_classes = biases.size(), size = rows.cols * n_classes + simd::kSparsePadding;
  require(rows.cols > 0 && n_classes > 0, "the model is empty");
  const bayes::Model model{items(factors, size), items(centres, size), biases.data(), n_classes,
                           threshold.value_or(NAN)};
  Index first_bad = 0;
  if (kind == "best") {
    Array<Index> best(rows.rows);
    Index* out = best.mutable_data();
    run_job(threads, [&](Job& job) { first_bad = best_classes(job, rows, model, out); });
    return py::make_tuple(best, first_bad);
  }
  const auto wanted = choose<bayes::Answer>(kind, {"joint", "log_proba", "proba"});
  Doubles answers({rows.rows, n_classes});
  const Matrix<double> out = mutable_matrix(answers);
  run_job(threads, [&](Job& job) { first_bad = answer(job, rows, model, wanted, out); });
  return py::make_tuple(answers, first_bad);
}

}  // namespace

void register_bayes(py::module_& module) {
  module.attr("BAYES_PADDING") = simd::kSparsePadding;
  module.def("class_counts", &class_counts);
  module.def("class_statistics", &class_statistics);
  module.def("log_shares", &log_shares);
  module.def("bayes_answers", &bayes_answers);
}

}  // namespace brisk::bindings

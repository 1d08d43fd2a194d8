#include "bindings/common.hpp"
#include "tree/boosting/booster.hpp"

namespace brisk::bindings {
namespace {

using namespace tree::boosting;
using Weights = std::optional<Array<double>>;

Objective objective_of(const py::object& rules, const Array<double>& y, const Weights& weights,
                       const Array<double>& scores) {
  const Matrix<const double> lines = matrix(scores);
  const Loss log_loss = lines.rows > 1 ? Loss::softmax_entropy : Loss::sigmoid_entropy;
  const Loss loss = choose_among<Loss>(field<std::string>(rules, "loss"),
                                       {{"log_loss", log_loss},
                                        {"squared_error", Loss::squared_error},
                                        {"absolute_error", Loss::absolute_error},
                                        {"quantile", Loss::quantile},
                                        {"poisson", Loss::poisson},
                                        {"gamma", Loss::gamma}});
  const Objective objective{loss,
                            field<double>(rules, "quantile"),
                            lines.cols,
                            lines.rows,
                            items(y, lines.cols),
                            items(weights, lines.cols)};
  require(lines.rows >= 1 && objective.quantile > 0 && objective.quantile < 1, "no such loss");
  require(lines.rows == 1 || loss == log_loss, "only classes have several scores");
  for (Index i = 0; lines.rows > 1 && i < lines.cols; ++i) {
    require(objective.targets[i] >= 0 && objective.targets[i] < lines.rows, "no such class");
  }
  return objective;
}

struct Boosting {
  std::optional<Booster> booster;
  int threads;
  py::tuple arrays;
};

std::unique_ptr<Boosting> make_booster(const py::array& X, const Array<bool>& is_categorical,
                                       const Array<double>& y, const Weights& weights,
                                       Array<double>& scores, const py::object& rules, int threads,
                                       Index max_leaf_nodes, Index max_depth,
                                       Index min_samples_leaf, Index max_features, Index max_bins,
                                       double l2, double lightest_event) {
  const RealMatrix rows = real_matrix(X);
  const Objective objective = objective_of(rules, y, weights, scores);
  require(objective.n_rows == rows.rows, "the scores do not match the rows");
  const Limits limits{max_leaf_nodes,
                      max_depth,
                      min_samples_leaf,
                      max_features,
                      l2,
                      lightest_event,
                      objective.is_kinked() && !objective.is_outer_quantile()};
  const bool* flags = items(is_categorical, rows.cols);
  double* lines = scores.mutable_data();
  std::unique_ptr<Boosting> made(new Boosting{{}, threads, py::make_tuple(y, weights, scores)});
  run_job(threads, [&](Job& job) {
    made->booster.emplace(job, Bins(job, rows, flags, objective.weights, max_bins), objective,
                          limits, lines);
  });
  return made;
}

py::list add_round(Boosting& self, double rate, std::uint64_t seed, Index round) {
  std::vector<tree::Tree> trees;
  run_job(self.threads, [&](Job& job) { trees = self.booster->add_round(job, rate, seed, round); });
  return all_fields(std::move(trees));
}

double boosting_loss(const Array<double>& y, const Weights& weights, const Array<double>& scores,
                     const py::object& rules, int threads) {
  const Objective objective = objective_of(rules, y, weights, scores);
  const double* lines = scores.data();
  double loss = 0;
  run_job(threads, [&](Job& job) { loss = objective.evaluate(job, lines, nullptr, nullptr); });
  return loss;
}

}  // namespace

void register_boosting(py::module_& module) {
  py::class_<Boosting>(module, "Booster")
      .def(py::init(&make_booster), "X"_a, "is_categorical"_a, "y"_a, "weights"_a, "scores"_a,
           "objective"_a, "threads"_a, py::kw_only(), "max_leaf_nodes"_a, "max_depth"_a,
           "min_samples_leaf"_a, "max_features"_a, "max_bins"_a, "l2"_a, "lightest_event"_a)
      .def("add_round", &add_round)
      .def("loss", [](const Boosting& self) { return self.booster->loss(); });
  module.def("boosting_loss", &boosting_loss);
}

}  // namespace brisk::bindings

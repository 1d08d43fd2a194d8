#include <utility>

#include "bindings/rows.hpp"
#include "tree/boosting/booster.hpp"
#include "tree/boosting/validation.hpp"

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

double boosting_loss(const Array<double>& y, const Weights& weights, const Array<double>& scores,
                     const py::object& rules, int threads) {
  const Objective objective = objective_of(rules, y, weights, scores);
  const double* lines = scores.data();
  double loss = 0;
  run_job(threads, [&](Job& job) { loss = objective.loss_of(job, lines); });
  return loss;
}

std::shared_ptr<Bins> make_bins(const py::object& X, const Array<bool>& is_categorical,
                                const Weights& weights, Index max_bins, int threads) {
  const HeldRows rows(X);
  const bool* flags = items(is_categorical, rows.cols);
  const double* row_weights = items(weights, rows.rows);
  std::shared_ptr<Bins> bins;
  run_job(threads, [&](Job& job) {
    bins = std::make_shared<Bins>(job, rows, flags, row_weights, max_bins);
  });
  return bins;
}

// From Python's Tally, whose arrays it keeps alive.
struct Tally {
  explicit Tally(const py::object& tally)
      : y(field<Array<double>>(tally, "y")),
        weights(field<Weights>(tally, "weights")),
        lines(field<Array<double>>(tally, "scores")),
        objective(objective_of(tally.attr("objective"), y, weights, lines)),
        scores(lines.mutable_data()) {}

  Array<double> y;
  Weights weights;
  Array<double> lines;
  Objective objective;
  double* scores;
};

Settings settings_of(const py::object& rules, const Objective& objective) {
  const Limits limits{field<Index>(rules, "max_leaf_nodes"),
                      field<Index>(rules, "max_depth"),
                      field<Index>(rules, "min_samples_leaf"),
                      field<double>(rules, "max_features"),
                      field<double>(rules, "l2"),
                      field<double>(rules, "lightest_event"),
                      objective.is_kinked() && !objective.is_outer_quantile(),
                      field<bool>(rules, "doubts_categories")};
  return {limits,
          field<double>(rules, "subsample"),
          field<std::vector<std::int8_t>>(rules, "trends"),
          field<std::vector<std::vector<Index>>>(rules, "groups"),
          field<Index>(rules, "most_combined"),
          field<bool>(rules, "tracks_loss"),
          field<std::vector<double>>(rules, "baseline")};
}

class Boosting {
 public:
  Boosting(std::shared_ptr<Bins> bins, const py::object& training, const py::object& validation,
           const py::object& rules, int threads)
      : bins_(std::move(bins)),
        training_(training),
        score_unit_(field<double>(training.attr("objective"), "score_unit")),
        weight_unit_(field<double>(training.attr("objective"), "weight_unit")) {
    const Objective& objective = training_.objective;
    require(bins_ && objective.n_rows == bins_->n_rows(), "the scores do not match the rows");
    if (!validation.is_none()) {
      const Objective& other = validation_.emplace(validation).objective;
      const Rows& rows = validation_rows_.emplace(validation.attr("examples").attr("X"));
      require(rows.rows == other.n_rows && rows.rows < Index{1} << 32 &&
                  rows.cols == bins_->n_cols() && other.n_scores == objective.n_scores,
              "the validation rows do not match");
    }
    const Settings settings = settings_of(rules, objective);
    tracks_loss_ = settings.tracks_loss;
    run_job(threads, [&](Job& job) {
      booster_.emplace(job, *bins_, objective, settings, training_.scores);
      find_losses(job);
    });
  }

  void add_round(double rate, std::uint64_t seed, Index round) {
    run_job(booster_->threads_worth_having(), [&](Job& job) {
      job.expect_short_loops();
      const auto trees = booster_->add_round(job, rate, seed, round);
      for (Index k = 0; validation_ && k < std::ssize(trees); ++k) {
        const Rows& rows = *validation_rows_;
        add_leaf_values(job, trees[k], rows, validation_->scores + k * rows.rows);
      }
      find_losses(job);
      for (const tree::Tree& tree : trees) keep(tree);
    });
  }

  py::tuple take_trees() {
    Batch batch = std::exchange(batch_, {});
    const py::object fields = all_fields({std::move(batch.joined)})[0];
    fields["category_starts"] = to_array(batch.category_starts);
    return py::make_tuple(fields, batch.ends);
  }

  std::pair<double, double> losses() const { return {booster_->loss(), validation_loss_}; }

 private:
  // Trees end to end. Making arrays for each would take longer than growing a small one.
  struct Batch {
    tree::Tree joined;
    std::vector<Index> category_starts;
    std::vector<std::array<Index, 3>> ends;  // of each tree's nodes, starts and categories
  };

  void keep(const tree::Tree& tree) {
    auto& [joined, starts, ends] = batch_;
    for (Index at = 0; at < tree.size(); ++at) {
      joined.nodes.emplace_back(tree.nodes[at]).weight *= weight_unit_;
      require(std::isfinite(joined.values.emplace_back(tree.values[at] * score_unit_)),
              "Boosting diverged. Lower learning_rate, or rescale y.");
      if (!tree.categories.empty()) starts.push_back(tree.nodes[at].categories_begin);
    }
    if (!tree.categories.empty()) starts.push_back(std::ssize(tree.categories));
    joined.categories.insert(joined.categories.end(), tree.categories.begin(),
                             tree.categories.end());
    ends.push_back({joined.size(), std::ssize(starts), std::ssize(joined.categories)});
  }

  void find_losses(Job& job) {
    if (!validation_ || !tracks_loss_) return;
    validation_loss_ = validation_->objective.loss_of(job, validation_->scores);
  }

  std::shared_ptr<Bins> bins_;
  Tally training_;
  std::optional<Tally> validation_;
  std::optional<HeldRows> validation_rows_;
  double score_unit_, weight_unit_;
  bool tracks_loss_;
  double validation_loss_ = 0;
  std::optional<Booster> booster_;
  Batch batch_;
};

}  // namespace

void register_boosting(py::module_& module) {
  py::class_<Bins, std::shared_ptr<Bins>>(module, "BoostingBins").def(py::init(&make_bins));
  py::class_<Boosting>(module, "Booster")
      .def(py::init<std::shared_ptr<Bins>, const py::object&, const py::object&, const py::object&,
                    int>())
      .def("add_round", &Boosting::add_round)
      .def("take_trees", &Boosting::take_trees)
      .def("losses", &Boosting::losses);
  module.def("boosting_loss", &boosting_loss);
}

}  // namespace brisk::bindings

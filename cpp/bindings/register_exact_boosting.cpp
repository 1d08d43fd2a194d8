#include "bindings/common.hpp"
#include "tree/gradient/booster.hpp"
#include "tree/scikit/nodes.hpp"

namespace brisk::bindings {
namespace {

using namespace tree::gradient;
namespace scikit = tree::scikit;

// The bytes of scikit-learn's nodes, the values and the depth.
py::tuple scikit_fields(const tree::Tree& tree) {
  std::vector<scikit::Node> nodes;
  std::vector<Index> depths(tree.size());
  for (const tree::Node& node : tree.nodes) {
    if (node.left >= 0) depths[node.left] = depths[node.right] = depths[nodes.size()] + 1;
    nodes.push_back({node.left, node.right, node.feature, node.threshold, node.impurity,
                     node.n_rows, node.weight, node.gaps_left});
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(nodes.data());
  return py::make_tuple(Array<std::uint8_t>(nodes.size() * sizeof(scikit::Node), bytes),
                        to_array(tree.values), std::ranges::max(depths));
}

// A booster and the Python objects that it reads.
class HeldBooster {
 public:
  HeldBooster(const py::object& table, const py::object& task, const py::object& rules, int threads)
      : table_(table),
        targets_(task.attr("y")),
        scores_(task.attr("scores")),
        weights_(field<std::optional<Array<double>>>(task, "weights")),
        threads_(threads),
        is_ours_(py::isinstance<tree::RankedTable>(table)) {
    const auto* ours = is_ours_ ? &table.cast<const tree::RankedTable&>() : nullptr;
    auto* theirs = is_ours_ ? nullptr : &table.cast<scikit::Table&>();
    const Index n_rows = ours ? ours->n_rows() : theirs->rows();
    const Matrix<double> scores = mutable_matrix(scores_);
    require(scores.cols == n_rows, "an array has the wrong length");
    const auto loss = choose<Loss>(
        field<std::string>(task, "loss"),
        {"squared_error", "absolute_error", "quantile", "huber", "log_loss", "exponential"});
    const Problem problem{loss,
                          field<double>(task, "quantile"),
                          field<bool>(task, "spares_exact_rows"),
                          n_rows,
                          scores.rows,
                          items(targets_, n_rows),
                          items(weights_, n_rows),
                          scores.data};
    const tree::Growth growth = growth_from(rules);
    const auto ccp_alpha = field<double>(task, "ccp_alpha");
    const bool is_weighted =
        weights_ && std::any_of(problem.weights, problem.weights + n_rows,
                                [](double weight) { return weight != 0 && weight != 1; });
    run_job(threads, [&](Job& job) {
      if (ours) {
        booster_.emplace(problem, our_grower(job, *ours, growth, ccp_alpha, is_weighted),
                         LeafRows(ours->columns(), ours->sparse(), n_rows));
      } else {
        booster_.emplace(problem, scikit_grower(job, *theirs, growth, is_weighted),
                         LeafRows(theirs->columns(), theirs->sparse(), n_rows));
      }
      is_finite_ = booster_->residuals.measure(job);
    });
  }

  py::object add_round(double rate, const std::vector<std::uint64_t>& seeds,
                       const Array<std::uint8_t>& roles) {
    require(std::ssize(seeds) == scores_.shape(0), "each score needs a seed");
    const std::uint8_t* role_of = checked(roles);
    std::vector<tree::Tree> trees;
    run_job(threads_, [&](Job& job) {
      if (!is_finite_) return;
      trees = booster_->add_round(job, rate, seeds.data(), role_of);
      is_finite_ = booster_->residuals.measure(job);
    });
    if (!is_finite_) return py::none();
    if (is_ours_) return all_fields(std::move(trees));
    py::list fields;
    for (const tree::Tree& tree : trees) fields.append(scikit_fields(tree));
    return fields;
  }

  std::array<double, kRoles> mean_losses(const Array<std::uint8_t>& roles) const {
    const std::uint8_t* role_of = checked(roles);
    std::array<double, kRoles> means;
    run_job(threads_, [&](Job& job) { means = booster_->residuals.mean_losses(job, role_of); });
    return means;
  }

  double huber_threshold() const { return booster_->residuals.huber_threshold; }

  void set_huber_threshold(double threshold) {
    booster_->residuals.huber_threshold = threshold;
    run_job(threads_, [&](Job& job) { booster_->residuals.measure(job); });
  }

 private:
  const std::uint8_t* checked(const Array<std::uint8_t>& roles) const {
    const std::uint8_t* first = items(roles, scores_.shape(1));
    std::uint8_t most = 0;
    for (const std::uint8_t role : std::span(first, roles.size())) most = std::max(most, role);
    require(most < kRoles, "a role is out of range");
    return first;
  }

  py::object table_;
  Array<double> targets_, scores_;
  std::optional<Array<double>> weights_;
  int threads_;
  bool is_ours_, is_finite_ = true;
  std::optional<Booster> booster_;
};

}  // namespace

void register_exact_boosting(py::module_& module) {
  py::class_<HeldBooster>(module, "ExactBooster")
      .def(py::init<const py::object&, const py::object&, const py::object&, int>())
      .def("add_round", &HeldBooster::add_round)
      .def("mean_losses", &HeldBooster::mean_losses)
      .def_property("huber_threshold", &HeldBooster::huber_threshold,
                    &HeldBooster::set_huber_threshold);
}

}  // namespace brisk::bindings

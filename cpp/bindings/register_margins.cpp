// Linear support-vector machines.
#include "bindings/rows.hpp"
#include "svm/linear/problem.hpp"

namespace brisk::bindings {
namespace {

using namespace margins;
using Doubles = Array<double>;
using Codes = Array<std::int32_t>;

// With fewer boundaries than this for each thread, long passes are shared out instead.
constexpr Index kBoundariesPerThread = 4;
constexpr double kLongPassCycles = 3e6;

Plan plan_from(const py::object& plan) {
  const Plan read{field<bool>(plan, "is_squared"),  field<bool>(plan, "is_l1"),
                  field<double>(plan, "penalty"),   field<double>(plan, "constant"),
                  field<double>(plan, "tolerance"), field<Index>(plan, "most_iterations"),
                  field<bool>(plan, "may_give_up")};
  require(read.penalty > 0 && read.constant >= 0 && read.most_iterations >= 0 &&
              read.most_iterations <= INT32_MAX && (read.is_squared || !read.is_l1),
          "the plan is not valid");
  return read;
}

// Python's Goals. It keeps their arrays alive.
class HeldBands : public std::vector<Bands> {
 public:
  HeldBands(const py::object& goals, Index rows)
      : weights_(field<std::optional<Doubles>>(goals, "weights")),
        targets_(field<std::optional<Doubles>>(goals, "targets")),
        codes_(field<std::optional<Codes>>(goals, "codes")) {
    require(rows > 0 && targets_.has_value() != codes_.has_value(), "expected targets or codes");
    const Codes own = field<Codes>(goals, "own_codes");
    const Doubles costs = field<Doubles>(goals, "costs");
    const double *pairs = items(costs, 2 * own.size()), epsilon = field<double>(goals, "epsilon");
    for (Index k = 0; k < own.size(); ++k) {
      const Band other =
          targets_ ? Band{-epsilon, epsilon, pairs[2 * k]} : Band{-kInfinity, -1, pairs[2 * k]};
      push_back({items(weights_, rows),
                 items(targets_, rows),
                 items(codes_, rows),
                 own.data()[k],
                 {other, {1, kInfinity, pairs[2 * k + 1]}}});
    }
  }

 private:
  std::optional<Doubles> weights_, targets_;
  std::optional<Codes> codes_;
};

// Fills a row of `coefficients` for each boundary, and returns their iterations and convergence.
py::tuple fit_margins(const py::object& X, const std::optional<Doubles>& centre,
                      const py::object& goals, const py::object& settings, bool is_dual,
                      Doubles coefficients, int threads, const py::object& progress) {
  const HeldRows rows(X);
  const HeldBands bands(goals, rows.rows);
  const Plan plan = plan_from(settings);
  const Samples samples(rows, items(centre, rows.cols));
  const Matrix<double> out = mutable_matrix(coefficients);
  require(out.rows == std::ssize(bands) && out.cols == samples.width,
          "wrong shape of coefficients");
  std::vector<Index> iterations(out.rows), has_converged(out.rows);
  run_job(threads, progress, [&](Job& job) {
    const Buffer<double> squares = is_dual ? samples.squared_lengths(job) : Buffer<double>();
    const auto solve = [&](Index k, int) {
      const Outcome outcome =
          is_dual ? descend_dual(job, samples, squares.data(), bands[k], plan, out.row(k))
                  : solve_primal(job, samples, bands[k], plan, out.row(k));
      iterations[k] = outcome.iterations, has_converged[k] = outcome.has_converged;
      job.advance(outcome.has_converged || !is_dual);
    };
    const double of_pass = samples.rows * samples.row_cycles();
    const bool are_few = out.rows < kBoundariesPerThread * job.threads();
    if (out.rows == 1 || (!is_dual && are_few && of_pass > kLongPassCycles)) {
      for (Index k = 0; k < out.rows; ++k) solve(k, 0);
    } else {
      job.for_each(out.rows, 20 * of_pass * out.rows, solve);
    }
  });
  return py::make_tuple(to_array(iterations), to_array(has_converged).attr("astype")("bool"));
}

py::tuple fit_joint_margins(const py::object& X, const Codes& codes, const Doubles& costs,
                            Index classes, const py::object& settings, const py::object& progress) {
  const HeldRows rows(X);
  const Plan plan = plan_from(settings);
  const std::int32_t* labels = items(codes, rows.rows);
  const double* prices = items(costs, rows.rows);
  const auto is_known = [&](Index code) { return code >= 0 && code < classes; };
  require(rows.rows > 0 && std::all_of(labels, labels + rows.rows, is_known), "unknown class");
  Doubles coefficients({rows.cols + 1, classes});
  const Matrix<double> out = mutable_matrix(coefficients);
  Outcome outcome;
  run_job(1, progress, [&](Job& job) {
    outcome = descend_jointly(job, Samples(rows, nullptr), labels, prices, plan, out);
  });
  return py::make_tuple(coefficients, outcome.iterations, outcome.has_converged);
}

}  // namespace

void register_margins(py::module_& module) {
  module.def("fit_margins", &fit_margins);
  module.def("fit_joint_margins", &fit_joint_margins);
}

}  // namespace brisk::bindings

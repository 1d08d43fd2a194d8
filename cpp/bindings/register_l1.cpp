// The solvers for L1 penalties: the elastic net and logistic regression.
#include <functional>

#include "bindings/designs.hpp"
#include "linear/l1/cyclic.hpp"
#include "linear/l1/logistic.hpp"
#include "linear/l1/path.hpp"

namespace brisk::bindings {
namespace {

using namespace linear::l1;

std::unique_ptr<CompressedColumns> make_columns(const Sparse& design) {
  std::unique_ptr<CompressedColumns> columns;
  run_job(design.threads,
          [&](Job& job) { columns = std::make_unique<CompressedColumns>(job, design.view); });
  return columns;
}

// One of Python's PathPlan. The squares are made when their turn comes, since they take memory.
struct PathTask {
  explicit PathTask(const py::handle& given)
      : table(given.attr("table")),
        target(field<Doubles>(given, "target")),
        scale(field<Doubles>(given, "scale")),
        l1s(field<Doubles>(given, "l1s")),
        start(field<Doubles>(given, "start")),
        plan{{scale.data(), std::size_t(scale.size())},
             {l1s.data(), std::size_t(l1s.size())},
             field<double>(given, "l2"),
             field<bool>(given, "is_positive"),
             items(start, scale.size()),
             field<double>(given, "size"),
             field<Index>(given, "most_rounds"),
             field<double>(given, "tolerance")} {
    Index cols = 0;
    if (py::isinstance<Dense>(table)) {
      const linear::Design& design = table.cast<const Dense&>().view;
      make = [&design, y = items(target, design.X.rows)] { return squares_of(design, y); };
      cols = design.X.cols;
    } else if (py::isinstance<CompressedColumns>(table)) {
      const auto& columns = table.cast<const CompressedColumns&>();
      make = [&columns, y = items(target, columns.rows())] { return squares_of(columns, y); };
      cols = columns.cols();
    } else {
      const auto products = table.cast<Doubles>();
      const Matrix<const double> gram = matrix(products);
      require(gram.rows == gram.cols, "a Gram matrix is square");
      make = [gram, pulls = items(target, gram.cols), total = plan.size * plan.size] {
        return squares_of(gram, pulls, total);
      };
      table = products, cols = gram.cols;
    }
    require(cols == scale.size(), "the scales do not match the columns");
  }

  py::object table;
  Doubles target, scale, l1s, start;
  PathPlan plan;
  std::function<std::unique_ptr<Squares>()> make;
};

py::tuple fields_of(const std::vector<Solution>& solutions, Index cols) {
  std::vector<Index> places(cols, -1), used;
  for (const Solution& each : solutions) {
    for (const Index j : each.support) places[j] = 0;
  }
  for (Index j = 0; j < cols; ++j) {
    if (places[j] == 0) places[j] = std::ssize(used), used.push_back(j);
  }
  const Index count = std::ssize(solutions);
  Doubles values({count, Index(used.size())}), gaps(count), objectives(count);
  Array<Index> rounds(count);
  Array<bool> is_proven(count), is_stuck(count);
  const Matrix<double> out = mutable_matrix(values);
  std::fill_n(out.data, out.rows * out.cols, 0);
  for (Index i = 0; i < count; ++i) {
    const Solution& each = solutions[i];
    const double* value = each.values.data();
    for (const Index j : each.support) out.row(i)[places[j]] = *value++;
    gaps.mutable_data()[i] = each.gap, objectives.mutable_data()[i] = each.objective;
    rounds.mutable_data()[i] = each.rounds;
    is_proven.mutable_data()[i] = each.is_proven, is_stuck.mutable_data()[i] = each.is_stuck;
  }
  return py::make_tuple(to_array(used), values, gaps, objectives, rounds, is_proven, is_stuck);
}

py::list follow_paths(const py::list& plans, int threads, const py::object& progress) {
  std::vector<PathTask> tasks;
  double cycles = 0;
  for (const py::handle& plan : plans) {
    const PathTask& task = tasks.emplace_back(plan);
    cycles += 10.0 * task.l1s.size() * task.scale.size() * task.target.size();
  }
  std::vector<std::vector<Solution>> found(tasks.size());
  run_job(threads, progress, [&](Job& job) {
    if (tasks.size() == 1) job.expect_short_loops();
    job.for_each(std::ssize(tasks), cycles, [&](Index at, int) {
      found[at] = follow_path(job, *tasks[at].make(), tasks[at].plan);
    });
  });
  py::list results;
  for (Index at = 0; at < std::ssize(tasks); ++at) {
    results.append(fields_of(found[at], tasks[at].scale.size()));
  }
  return results;
}

template <class View>
py::tuple fit_l1_logistic(const Held<View>& design, const Array<std::int32_t>& labels,
                          const Doubles& shares, const Doubles& start, const py::object& given) {
  const Index rows = design.view.X.rows, n_scores = matrix(start).rows, size = start.size();
  require(n_scores > 0 && matrix(start).cols == design.view.X.cols + 1,
          "the parameters do not match the columns");
  const auto l1 = field<Doubles>(given, "l1"), l2 = field<Doubles>(given, "l2");
  const auto emphasis = field<Doubles>(given, "emphasis");
  const LogisticPlan plan{items(labels, rows),
                          items(shares, rows),
                          field<bool>(given, "has_intercept"),
                          field<Index>(given, "most_iterations"),
                          field<double>(given, "goal"),
                          items(l1, size),
                          items(l2, size),
                          items(emphasis, size)};
  const auto [least, most] = std::minmax_element(plan.labels, plan.labels + rows);
  require(*least >= 0 && *most < std::max<Index>(n_scores, 2), "a label is out of range");
  Doubles parameters({n_scores, size / n_scores}, start.data());
  const Matrix<double> out = mutable_matrix(parameters);
  LogisticEnd end;
  run_job(design.threads, given.attr("progress"), [&](Job& job) {
    job.expect_short_loops();
    end = linear::l1::fit_logistic(job, design.view, plan, out);
  });
  return py::make_tuple(parameters, end.iterations, end.objective, end.steepest_slope);
}

py::tuple cyclic_descent(const py::array& data, const Doubles& squares, const Doubles& y,
                         const Doubles& start, double l1, double l2, bool is_positive,
                         Index most_sweeps, double tolerance, int threads) {
  const RealMatrix columns = real_matrix(data);
  require(columns.rows > 0 && columns.cols > 0, "X is empty");
  const CyclicPlan plan{columns,
                        items(squares, columns.rows),
                        items(y, columns.cols),
                        l1,
                        l2,
                        is_positive,
                        most_sweeps,
                        tolerance};
  Doubles coefficients(columns.rows, items(start, columns.rows));
  double* out = coefficients.mutable_data();
  CyclicEnd end{};
  run_job(threads, [&](Job& job) { end = descend_cyclically(job, plan, out); });
  return py::make_tuple(coefficients, end.gap, end.allowed_gap, end.sweeps);
}

}  // namespace

void register_l1(py::module_& module) {
  py::class_<CompressedColumns>(module, "DesignColumns")
      .def(py::init(&make_columns), py::keep_alive<1, 2>());
  module.def("descend_cyclically", &cyclic_descent);
  module.def("follow_paths", &follow_paths);
  module.def("fit_l1_logistic", &fit_l1_logistic<linear::Design>);
  module.def("fit_l1_logistic", &fit_l1_logistic<linear::SparseDesign>);
}

}  // namespace brisk::bindings

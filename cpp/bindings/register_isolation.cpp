#include "bindings/rows.hpp"
#include "tree/isolation/grower.hpp"

namespace brisk::bindings {
namespace {

using namespace tree::isolation;

py::list grow_trees(const py::object& X, const Array<bool>& is_categorical, const Sampler& sampler,
                    Index max_depth, const Array<std::uint64_t>& seeds,
                    const std::optional<Array<Index>>& columns, int threads,
                    const py::object& progress) {
  const HeldRows rows(X);
  const Table table{rows, items(is_categorical, rows.cols)};
  const Matrix<const Index> chosen = columns ? matrix(*columns) : Matrix<const Index>{};
  require(!columns || chosen.rows == seeds.size(), "expected a row of columns for each seed");
  std::vector<Lot> lots;
  for (Index i = 0; i < seeds.size(); ++i) {
    lots.push_back({seeds.data()[i], std::span(chosen.row(i), chosen.cols)});
  }
  std::vector<tree::Tree> trees;
  run_job(threads, progress,
          [&](Job& job) { trees = grow_forest(job, table, sampler, max_depth, lots); });
  return all_fields(std::move(trees));
}

}  // namespace

void register_isolation(py::module_& module) {
  py::class_<Sampler>(module, "IsolationSampler")
      .def(py::init([](Index rows, const std::optional<Array<double>>& weights, Index draws,
                       bool with_replacement) {
        return Sampler(rows, items(weights, rows), draws, with_replacement);
      }))
      .def("draw", [](const Sampler& self, std::uint64_t seed) {
        std::vector<Index> rows;
        run_job(1, [&](Job& job) { rows = self.draw(job, seed); });
        return to_array(rows);
      });
  module.def("grow_isolation_trees", &grow_trees);
}

}  // namespace brisk::bindings

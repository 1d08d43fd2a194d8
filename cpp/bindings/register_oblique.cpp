#include "bindings/common.hpp"
#include "tree/oblique.hpp"

namespace brisk::bindings {
namespace {

using namespace tree;

// Python's PlaneSearch. It keeps the arrays behind its views, so it must outlive the job.
class PythonSearch : public PlaneSearch {
 public:
  PythonSearch(py::handle search, RealMatrix X) : search_(search), X_(X) {}

  std::uint64_t draw_seed() override {
    std::uint64_t seed = 0;
    with_gil([&] { seed = search_.attr("draw_seed")().cast<std::uint64_t>(); });
    return seed;
  }

  Starts starts(const std::vector<Index>& rows,
                const std::vector<std::uint8_t>& is_usable) override {
    Starts found;
    with_gil([&] {
      scores_ = {};  // They may be large.
      const py::object answer = search_.attr("starts")(to_array(rows), to_array(is_usable));
      if (answer.is_none()) return;
      std::tie(sample_, scores_) = answer.cast<std::pair<Array<Index>, Array<double>>>();
      found.scores = real_matrix(scores_);
      found.sample = std::span(items(sample_, found.scores.rows), found.scores.rows);
      const auto is_row = [&](Index row) { return std::ranges::binary_search(rows, row); };
      require(std::ranges::all_of(found.sample, is_row), "a sampled row is not in its node");
    });
    return found;
  }

  std::vector<Plane> climb(Index start, double threshold) override {
    std::vector<Plane> planes;
    with_gil([&] {
      const py::object answer = search_.attr("climb")(start, threshold);
      std::tie(center_, directions_) = answer.cast<std::pair<Array<double>, Array<double>>>();
      const Matrix<const double> directions = matrix(directions_);
      require(directions.cols == X_.cols, "a direction has the wrong length");
      for (Index i = 0; i < directions.rows; ++i) {
        planes.push_back({items(center_, X_.cols), directions.row(i)});
      }
    });
    return planes;
  }

 private:
  py::handle search_;
  RealMatrix X_;
  Array<Index> sample_;
  Array<double> scores_, center_, directions_;
};

py::tuple grow(const py::array& X, const Array<bool>& is_categorical,
               const Array<std::int32_t>& labels, Index n_classes,
               const std::optional<Array<double>>& weights, const py::object& rules,
               const py::object& search, int threads, const py::object& progress) {
  const RealMatrix rows = real_matrix(X);
  const Training training{rows.rows, Impurity::entropy,        n_classes, items(labels, rows.rows),
                          nullptr,   items(weights, rows.rows)};
  const bool* flags = items(is_categorical, rows.cols);
  const Growth growth = growth_from(rules);
  PythonSearch python_search(search, rows);
  ObliqueTree grown{{}, Planes(rows.cols)};
  run_job(threads, progress, [&](Job& job) {
    grown = grow_oblique_tree(job, rows, flags, training, growth, python_search);
  });
  const py::object fields = all_fields({std::move(grown.tree)})[0];
  return py::make_tuple(fields, to_array(grown.planes.centers()),
                        to_array(grown.planes.directions()));
}

}  // namespace

void register_oblique(py::module_& module) {
  module.attr("MOST_PLANE_COLUMNS") = kMostPlaneColumns;
  module.def("grow_oblique_tree", &grow);
}

}  // namespace brisk::bindings

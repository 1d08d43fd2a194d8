#include "bindings/common.hpp"
#include "bindings/rows.hpp"
#include "tree/shap/plans.hpp"

namespace brisk::bindings {
namespace {

namespace shap = tree::shap;

// A view of Python's TreeNodes. Its arrays are added to `alive`.
shap::Source source_from(py::handle nodes, std::vector<py::object>& alive) {
  const auto read = [&]<class T>(T, const char* name, Index count = -1) {
    const auto array = field<Array<T>>(nodes, name);
    require(count < 0 || array.size() == count,
            "a fitted tree is damaged: an array has the wrong length");
    alive.push_back(array);
    return std::span<const T>(array.data(), array.size());
  };
  const auto left = read(Index{}, "left"), starts = read(Index{}, "category_starts");
  const Index size = std::ssize(left), width = field<Index>(nodes, "width");
  require(width >= 1 && width < 1 << 30, "a fitted tree is damaged: it has no values");
  tree::TreeArrays view{};
  view.size = size;
  view.left = left.data();
  view.right = read(Index{}, "right", size).data();
  view.feature = read(Index{}, "feature", size).data();
  view.threshold = read(0.0, "threshold", size).data();
  view.gaps_left = read(std::uint8_t{}, "gaps_left", size).data();
  view.category_starts = std::ssize(starts) == size + 1 ? starts.data() : nullptr;
  view.categories = read(std::int32_t{}, "categories");
  Index n_values = size * width;
  if (!nodes.attr("value_starts").is_none()) {
    view.share_starts = read(Index{}, "value_starts", size + 1).data();
    view.share_classes = read(std::int32_t{}, "value_classes");
    n_values = std::ssize(view.share_classes);
  }
  view.values = read(0.0, "values", n_values).data();
  return {view, read(0.0, "covers", size).data(), width, field<Index>(nodes, "first_output")};
}

// Adds to `values`, of shape (rows, players, outputs), and returns the base values.
Array<double> add_tree_shap(const py::sequence& trees, double scale, const py::object& X,
                            const py::object& background, const Array<Index>& players,
                            Array<double> values, int threads, const py::object& progress) {
  std::vector<py::object> alive;
  std::vector<shap::Source> sources;
  for (const py::handle nodes : trees) sources.push_back(source_from(nodes, alive));
  const HeldRows rows(X);
  std::optional<HeldRows> others;
  if (!background.is_none()) others.emplace(background);
  require(!others || others->cols == rows.cols, "the background has other columns than X");
  require(values.ndim() == 3 && values.shape(0) == rows.rows, "values has the wrong shape");
  const Index n_players = values.shape(1), n_outputs = values.shape(2);
  const std::span<const Index> player_of(items(players, rows.cols), rows.cols);

  double* out = values.mutable_data();
  std::vector<double> base;
  run_job(threads, progress, [&](Job& job) {
    const shap::Plans plans(job, sources, player_of, n_players, n_outputs, scale);
    if (others) {
      base = shap::explain_against_rows(job, plans, rows, *others, out);
    } else {
      shap::explain_along_paths(job, plans, rows, out);
      base = plans.means;
    }
  });
  return to_array(base);
}

}  // namespace

void register_shap(py::module_& module) {
  module.def("add_tree_shap", &add_tree_shap, "trees"_a, "scale"_a, "X"_a, "background"_a,
             "players"_a, "values"_a.noconvert(), "threads"_a, "progress"_a);
}

}  // namespace brisk::bindings

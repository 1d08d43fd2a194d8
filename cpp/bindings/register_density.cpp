#include "bindings/float64_rows.hpp"
#include "density/precomputed.hpp"
#include "density/scikit_prim.hpp"
#include "density/spanning_tree.hpp"

namespace brisk::bindings {
namespace {

using namespace density;

py::tuple edge_arrays(const std::vector<Edge>& edges) {
  Array<Index> ends({std::ssize(edges), std::ptrdiff_t{2}});
  Array<double> weights(std::ssize(edges));
  Index* end = ends.mutable_data();
  double* weight = weights.mutable_data();
  for (const Edge& edge : edges) *end++ = edge.a, *end++ = edge.b, *weight++ = edge.weight;
  return py::make_tuple(ends, weights);
}

class PySpanningTree {
 public:
  PySpanningTree(const py::object& X, const std::string& metric, double p, Index min_samples,
                 Index least_listed, int threads, const py::object& progress)
      : rows_(rows_to_measure(X)) {
    run_job(threads, progress, [&](Job& job) {
      tree_.emplace(job, rows_, distance::metric_named(metric, p), min_samples, least_listed);
    });
  }

  Array<double> core_distances() const { return to_array(tree_->core_distances()); }

  py::tuple nearest(Index k) const {
    Array<double> distances({rows_.rows, k});
    Array<Index> indices({rows_.rows, k});
    tree_->copy_nearest(mutable_matrix(distances), mutable_matrix(indices));
    return py::make_tuple(distances, indices);
  }

  py::tuple edges(const std::optional<Array<double>>& cores, int threads,
                  const py::object& progress) const {
    const double* core_at = items(cores, rows_.rows);
    std::vector<Edge> found;
    run_job(threads, progress, [&](Job& job) { found = tree_->edges(job, core_at); });
    return edge_arrays(found);
  }

 private:
  HeldRows rows_;
  std::optional<SpanningTree> tree_;
};

Array<double> kth_least(const py::object& X, Index k, int threads, const py::object& progress) {
  const HeldRows distances(X, HeldRows::kInAnyOrder);
  Array<double> found(distances.rows);
  double* out = found.mutable_data();
  run_job(threads, progress, [&](Job& job) { kth_least_entries(job, distances, k, out); });
  return found;
}

py::tuple prim(const py::object& X, const Array<double>& cores, double alpha,
               const py::object& progress) {
  const HeldRows distances(X, HeldRows::kInAnyOrder);
  const double* core_at = items(cores, distances.rows);
  std::vector<Edge> found;
  run_job(1, progress, [&](Job& job) { found = prim_edges(job, distances, core_at, alpha); });
  return edge_arrays(found);
}

py::tuple scikit_prim(const py::array& X, const std::string& metric,
                      const std::optional<Array<double>>& places, Index min_samples,
                      const Array<double>& cores, double alpha, int threads) {
  const RealMatrix rows = real_matrix(X);
  const double *core_at = items(cores, rows.rows), *place_at = items(places, 2 * rows.rows);
  std::vector<Edge> found;
  run_job(threads, [&](Job& job) {
    found = scikit_prim_edges(job, rows, distance::metric_named(metric), place_at, min_samples,
                              core_at, alpha);
  });
  return edge_arrays(found);
}

Array<double> linkage_of(const Array<Index>& ends, const Array<double>& weights, int threads) {
  const Index count = weights.size();
  const Index* end = items(ends, 2 * count);
  const double* weight = weights.data();
  Array<double> table({count, Index{4}});
  auto* merges = reinterpret_cast<Merge*>(table.mutable_data());
  run_job(threads, [&](Job& job) {
    std::vector<Edge> edges(count);
    for (Index i = 0; i < count; ++i) {
      require(weight[i] >= 0, "the weights must be 0 or more");
      edges[i] = {end[2 * i], end[2 * i + 1], weight[i]};
    }
    if (!std::is_sorted(weight, weight + count)) sort_edges(job, edges);
    link_edges(job, edges, merges);
  });
  return table;
}

std::span<const Merge> merges_of(const Array<double>& table) {
  require(table.ndim() == 2 && table.shape(1) == 4, "a linkage table has four columns");
  return {reinterpret_cast<const Merge*>(table.data()), static_cast<std::size_t>(table.shape(0))};
}

Array<Index> cut(const Array<double>& table, double height, Index min_size) {
  const std::span<const Merge> merges = merges_of(table);
  Array<Index> labels(std::ssize(merges) + 1);
  Index* label_at = labels.mutable_data();
  run_job(1, [&](Job&) { cut_linkage(merges, height, min_size, label_at); });
  return labels;
}

// It takes edges, which are checked as they are linked, and not a table, which it would trust.
py::tuple hdbscan(const Array<Index>& ends, const Array<double>& weights, Index min_size,
                  Index max_size, double epsilon, bool takes_leaves, bool allows_root,
                  int threads) {
  const Array<double> table = linkage_of(ends, weights, threads);
  const std::span<const Merge> merges = merges_of(table);
  Array<Index> labels(std::ssize(merges) + 1);
  Array<double> probabilities(labels.size());
  Index* label_at = labels.mutable_data();
  double* probability_at = probabilities.mutable_data();
  std::vector<double> limits;
  run_job(1, [&](Job& job) {
    limits = select_clusters(job, merges, {min_size, max_size, epsilon, takes_leaves, allows_root},
                             label_at, probability_at);
  });
  return py::make_tuple(table, labels, probabilities, to_array(limits));
}

py::tuple cluster_by_density(const py::object& X, const std::string& metric, double p,
                             double radius, double least_weight,
                             const std::optional<Array<double>>& weights, int threads,
                             const py::object& progress) {
  const bool is_precomputed = metric == "precomputed";
  const HeldRows rows = is_precomputed ? HeldRows(X) : rows_to_measure(X);
  const Density density{radius, least_weight, items(weights, rows.rows)};
  Array<Index> labels(rows.rows);
  Array<bool> is_core(rows.rows);
  Index* label_at = labels.mutable_data();
  bool* core_at = is_core.mutable_data();
  run_job(threads, progress, [&](Job& job) {
    if (is_precomputed) return dbscan_of_distances(job, rows, density, label_at, core_at);
    dbscan(job, rows, distance::metric_named(metric, p), density, label_at, core_at);
  });
  return py::make_tuple(labels, is_core);
}

}  // namespace

void register_density(py::module_& module) {
  py::class_<PySpanningTree>(module, "SpanningTree")
      .def(py::init<const py::object&, const std::string&, double, Index, Index, int,
                    const py::object&>())
      .def("core_distances", &PySpanningTree::core_distances)
      .def("nearest", &PySpanningTree::nearest)
      .def("edges", &PySpanningTree::edges);
  module.def("kth_least_entries", &kth_least);
  module.def("prim_edges", &prim);
  module.def("scikit_prim_edges", &scikit_prim);
  module.def("linkage_of_edges", &linkage_of);
  module.def("cut_linkage", &cut);
  module.def("hdbscan_of_edges", &hdbscan);
  module.def("dbscan", &cluster_by_density);
}

}  // namespace brisk::bindings

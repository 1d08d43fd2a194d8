#include "bindings/common.hpp"
#include "density/linkage/constrained.hpp"
#include "density/linkage/ward.hpp"

namespace brisk::bindings {
namespace {

using namespace density;

Linkage linkage_named(const std::string& name) {
  return choose<Linkage>(name, {"ward", "single", "complete", "average"});
}

std::vector<Edge> checked_edges(const Array<Index>& ends, const double* weights, Index n_rows) {
  require_item_count(n_rows);
  const Matrix<const Index> pairs = matrix(ends);
  require(pairs.cols == 2, "an edge must have two ends");
  std::vector<Edge> edges(pairs.rows);
  for (Index i = 0; i < pairs.rows; ++i) {
    const Index a = pairs.row(i)[0], b = pairs.row(i)[1];
    edges[i] = {a, b, weights ? weights[i] : 0};
    require(std::min(a, b) >= 0 && std::max(a, b) < n_rows && a != b, "an edge is out of range");
    distance::require_finite_distance(std::abs(edges[i].weight));
  }
  return edges;
}

// Runs find(job), which gives the merges in their order, and returns Python's Hierarchy.
template <class Find>
py::tuple hierarchy(Index n_rows, int threads, const py::object& progress, Find find) {
  Merges merges;
  run_job(threads, progress, [&](Job& job) {
    merges = find(job);
    name_nodes(job, n_rows, merges.edges);
  });
  require(std::ssize(merges.edges) == n_rows - 1, "the edges do not connect all rows");
  Array<Index> children({n_rows - 1, Index{2}});
  Array<double> heights(n_rows - 1);
  Index* child = children.mutable_data();
  double* height = heights.mutable_data();
  for (const Edge& edge : merges.edges) {
    *child++ = edge.a, *child++ = edge.b, *height++ = edge.weight;
  }
  return py::make_tuple(children, heights, merges.has_ties);
}

Merges lowest_first(Job& job, Merges merges) {
  sort_edges(job, merges.edges);
  return merges;
}

py::tuple ward(const py::array& X, int threads, const py::object& progress) {
  const RealMatrix rows = real_matrix(X);
  return hierarchy(rows.rows, threads, progress,
                   [&](Job& job) { return lowest_first(job, ward_merges(job, rows)); });
}

Array<double> condensed(const py::array& X, const std::string& metric, double p, int threads,
                        const py::object& progress) {
  const RealMatrix rows = real_matrix(X);
  require_item_count(rows.rows);
  Array<double> distances(rows.rows * (rows.rows - 1) / 2);
  double* out = distances.mutable_data();
  run_job(threads, progress, [&](Job& job) {
    if (metric == "precomputed") return condense(job, rows, out);
    condensed_distances(job, distance::metric_named(metric, p), rows, out);
  });
  return distances;
}

py::tuple chain(Array<double> distances, Index n_rows, const std::string& linkage,
                const py::object& progress) {
  require_item_count(n_rows);
  require(distances.size() == n_rows * (n_rows - 1) / 2, "there must be a distance for each pair");
  double* values = distances.mutable_data();
  return hierarchy(n_rows, 1, progress, [&](Job& job) {
    return lowest_first(job, chain_merges(job, linkage_named(linkage), n_rows, values));
  });
}

py::tuple single(const Array<Index>& ends, const Array<double>& weights, Index n_rows,
                 bool from_first_row, int threads) {
  std::vector<Edge> edges = checked_edges(ends, items(weights, ends.size() / 2), n_rows);
  require(!from_first_row || std::ssize(edges) == n_rows - 1, "the edges are not a tree");
  return hierarchy(n_rows, threads, py::none(), [&](Job& job) {
    if (from_first_row) point_away_from_first_row(edges);
    return lowest_first(job, {std::move(edges)});
  });
}

Array<double> link_lengths(const py::array& X, const Array<Index>& ends, const std::string& metric,
                           double p, int threads) {
  const RealMatrix rows = real_matrix(X);
  std::vector<Edge> links = checked_edges(ends, nullptr, rows.rows);
  run_job(threads,
          [&](Job& job) { measure_links(job, distance::metric_named(metric, p), rows, links); });
  Array<double> lengths(std::ssize(links));
  std::ranges::transform(links, lengths.mutable_data(), &Edge::weight);
  return lengths;
}

py::tuple constrained(const py::array& X, const Array<Index>& ends,
                      const std::optional<Array<double>>& lengths, bool is_metric,
                      const std::string& linkage, const py::object& progress) {
  const RealMatrix rows = real_matrix(X);
  const std::vector<Edge> links = checked_edges(ends, items(lengths, ends.size() / 2), rows.rows);
  return hierarchy(rows.rows, 1, progress, [&](Job& job) {
    return constrained_merges(job, linkage_named(linkage), rows, links, is_metric);
  });
}

Array<Index> labels_of_cut(const Array<Index>& children, Index n_clusters, bool by_node) {
  const Matrix<const Index> pairs = matrix(children);
  Array<Index> labels(pairs.rows + 1);
  Index* out = labels.mutable_data();
  run_job(1, [&](Job&) { cut_tree(pairs, n_clusters, by_node, out); });
  return labels;
}

}  // namespace

void register_linkage(py::module_& module) {
  module.def("ward_linkage", &ward);
  module.def("condensed_distances", &condensed);
  module.def("chain_linkage", &chain);
  module.def("single_linkage", &single);
  module.def("link_lengths", &link_lengths);
  module.def("constrained_linkage", &constrained);
  module.def("cut_tree", &labels_of_cut);
}

}  // namespace brisk::bindings

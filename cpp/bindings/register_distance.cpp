#include <atomic>

#include "bindings/common.hpp"
#include "distance/neighbor_index.hpp"

namespace brisk::bindings {
namespace {

using namespace distance;

// Runs search(job, wanted, sink) for the k nearest rows of each query.
template <class Search>
py::tuple collect_nearest(Index n_queries, Index k, int threads, const py::object& progress,
                          Search search) {
  Array<double> distances({n_queries, k});
  Array<Index> indices({n_queries, k});
  double* distance_at = distances.mutable_data();
  Index* index_at = indices.mutable_data();
  run_job(threads, progress, [&](Job& job) {
    search(job, Wanted{.count = k}, [&](Index query, const std::vector<Neighbor>& found) {
      require(std::ssize(found) == k, "too few rows have a distance that is a number");
      require_finite_distance(found.back().distance);
      for (Index i = 0; i < k; ++i) {
        distance_at[query * k + i] = found[i].distance;
        index_at[query * k + i] = found[i].index;
      }
    });
  });
  return py::make_tuple(distances, indices);
}

// The same for all rows within a radius, as the three arrays of a compressed sparse matrix.
template <class Search>
py::tuple collect_within(Index n_queries, double radius, Index most, int threads, Search search) {
  std::vector<std::vector<Neighbor>> lists(n_queries);
  std::atomic<Index> total = 0;
  run_job(threads, [&](Job& job) {
    search(job, Wanted{.radius = radius}, [&](Index query, const std::vector<Neighbor>& found) {
      if ((total += std::ssize(found)) > most) throw std::bad_alloc();
      if (!found.empty()) require_finite_distance(found.back().distance);
      lists[query] = found;
    });
  });
  Array<double> distances(total.load());
  Array<Index> indices(total.load()), starts(n_queries + 1);
  double* distance_at = distances.mutable_data();
  Index* index_at = indices.mutable_data();
  Index* start = starts.mutable_data();
  run_job(1, [&](Job& job) {
    start[0] = 0;
    for (Index query = 0; query < n_queries; ++query) {
      job.checkpoint();
      for (const Neighbor& neighbor : lists[query]) {
        *distance_at++ = neighbor.distance;
        *index_at++ = neighbor.index;
      }
      start[query + 1] = start[query] + std::ssize(lists[query]);
    }
  });
  return py::make_tuple(distances, indices, starts);
}

// With no rows, it searches rows of distances that the caller has computed.
class PyNeighborIndex {
 public:
  PyNeighborIndex() = default;
  PyNeighborIndex(py::array rows, const std::string& metric, double p, const std::string& algorithm)
      : rows_(std::move(rows)) {
    index_.emplace(real_matrix(rows_), metric_named(metric, p),
                   choose<Algorithm>(algorithm, {"auto", "brute", "direct", "grid", "projection",
                                                 "cells", "kd_tree"}));
  }

  py::tuple nearest(const py::array& array, Index k, int threads, const py::object& progress) {
    const RealMatrix queries = real_matrix(array);
    require(k >= 1 && k <= (index_ ? index_->rows().rows : queries.cols), "k is out of range");
    return collect_nearest(queries.rows, k, threads, progress, search(queries));
  }

  py::tuple within(const py::array& array, double radius, Index most, int threads) {
    const RealMatrix queries = real_matrix(array);
    return collect_within(queries.rows, radius, most, threads, search(queries));
  }

  const char* last_algorithm() const { return last_algorithm_; }

 private:
  std::function<void(Job&, const Wanted&, NeighborSink)> search(const RealMatrix& queries) {
    require(queries.cols > 0, "the queries have no columns");
    return [this, queries](Job& job, const Wanted& wanted, NeighborSink sink) {
      if (index_) {
        last_algorithm_ = index_->search(job, queries, wanted, sink);
      } else {
        run_search(job, PrecomputedSearch(queries.cols), Measure({}, 1), queries.cols, queries,
                   wanted, sink);
      }
    };
  }

  py::array rows_;
  std::optional<NeighborIndex> index_;
  std::atomic<const char*> last_algorithm_ = "none";
};

Array<double> pairwise(const py::array& x, const py::array& y, const std::string& metric, double p,
                       int threads) {
  const RealMatrix a = real_matrix(x), b = real_matrix(y);
  Array<double> result({a.rows, b.rows});
  double* out = result.mutable_data();
  run_job(threads, [&](Job& job) { pairwise_distances(job, metric_named(metric, p), a, b, out); });
  return result;
}

}  // namespace

void register_distance(py::module_& module) {
  py::class_<PyNeighborIndex>(module, "NeighborIndex")
      .def(py::init<>())
      .def(py::init<py::array, const std::string&, double, const std::string&>())
      .def("nearest", &PyNeighborIndex::nearest)
      .def("within", &PyNeighborIndex::within)
      .def_property_readonly("last_algorithm", &PyNeighborIndex::last_algorithm);
  module.def("pairwise_distances", &pairwise);
}

}  // namespace brisk::bindings

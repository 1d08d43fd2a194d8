#include <atomic>

#include "bindings/common.hpp"
#include "distance/kmeans.hpp"
#include "distance/neighbor_index.hpp"
#include "distance/seeding.hpp"

namespace brisk::bindings {
namespace {

using namespace distance;

Metric metric_from(const std::string& name, double p) {
  return {choose<Norm>(name, {"euclidean", "manhattan", "chebyshev", "minkowski", "hamming"}), p};
}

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
    index_.emplace(real_matrix(rows_), metric_from(metric, p),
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
  run_job(threads, [&](Job& job) { pairwise_distances(job, metric_from(metric, p), a, b, out); });
  return result;
}

// The rows of one fit, prepared once for all its starts.
class PyKMeans {
 public:
  PyKMeans(py::array rows, std::optional<Array<double>> weights, int threads)
      : array_(std::move(rows)), weight_array_(std::move(weights)), threads_(threads) {
    const RealMatrix real = real_matrix(array_);
    require(real.rows > 0 && real.cols > 0, "there are no rows to cluster");
    weights_ = items(weight_array_, real.rows);
    run_job(threads_, [&](Job& job) { rows_.emplace(job, real); });
  }

  // Computed once for all starts.
  double variance() {
    if (!variance_) {
      run_job(threads_, [&](Job& job) { variance_ = mean_variance(job, rows_->real, weights_); });
    }
    return *variance_;
  }

  Array<Index> seed(Index k, std::uint64_t seed, Index start) const {
    require(k >= 1 && k <= rows_->real.rows, "k is out of range");
    std::vector<Index> picks;
    run_job(threads_, [&](Job& job) {
      picks = seed_plus_plus(job, *rows_, weights_, k, Random(seed, start));
    });
    return to_array(picks);
  }

  py::tuple lloyd(const Array<double>& start, Index max_iterations, double tolerance,
                  bool spherical, const std::string& bounds, const py::object& progress) {
    const Matrix<const double> from = matrix(start);
    Array<double> centres({from.rows, from.cols}, from.data);
    Array<std::int32_t> labels(rows_->real.rows);
    const LloydSettings settings{max_iterations,
                                 {tolerance, tolerance > 0 ? variance() : 0},
                                 spherical,
                                 bounds == "auto"
                                     ? Assignment::best_bounds(rows_->real, from.rows)
                                     : choose<Bounds>(bounds, {"none", "gap", "per_centre"})};
    const Matrix<double> moving = mutable_matrix(centres);
    std::int32_t* label_at = labels.mutable_data();
    LloydResult result{};
    run_job(threads_, progress, [&](Job& job) {
      result = run_lloyd(job, *rows_, weights_, settings, moving, label_at);
    });
    return py::make_tuple(centres, labels, result.inertia, result.iterations);
  }

 private:
  py::array array_;
  std::optional<Array<double>> weight_array_;
  int threads_;
  const double* weights_ = nullptr;
  std::optional<GriddedRows> rows_;
  std::optional<double> variance_;
};

bool centres_have_settled(const Array<double>& before, const Array<double>& after, double tolerance,
                          double variance) {
  const Matrix<const double> from = matrix(before), to = matrix(after);
  bool result = false;
  run_job(1, [&](Job& job) { result = have_settled(job, from, to, {tolerance, variance}); });
  return result;
}

Array<std::int32_t> label_rows(const py::array& array, const Array<double>& centres, int threads) {
  const RealMatrix rows = real_matrix(array);
  const Matrix<const double> points = matrix(centres);
  require(rows.cols > 0, "the rows have no columns");
  Array<std::int32_t> labels(rows.rows);
  std::int32_t* label_at = labels.mutable_data();
  run_job(threads, [&](Job& job) { nearest_centres(job, rows, points, label_at); });
  return labels;
}

double rows_inertia(const py::array& array, const std::optional<Array<double>>& weights,
                    const Array<double>& centres, int threads) {
  const Array<std::int32_t> labels = label_rows(array, centres, threads);
  const RealMatrix rows = real_matrix(array);
  const Matrix<const double> points = matrix(centres);
  const double* weight_at = items(weights, rows.rows);
  const std::int32_t* label_at = labels.data();
  double result = 0;
  run_job(threads, [&](Job& job) { result = inertia(job, rows, weight_at, points, label_at); });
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
  py::class_<PyKMeans>(module, "KMeans")
      .def(py::init<py::array, std::optional<Array<double>>, int>())
      .def("seed", &PyKMeans::seed)
      .def("lloyd", &PyKMeans::lloyd);
  module.def("pairwise_distances", &pairwise);
  module.def("nearest_centres", &label_rows);
  module.def("centres_have_settled", &centres_have_settled);
  module.def("inertia", &rows_inertia);
}

}  // namespace brisk::bindings

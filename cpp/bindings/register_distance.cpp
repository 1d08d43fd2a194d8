#include <atomic>

#include "bindings/float64_rows.hpp"
#include "distance/box_tree.hpp"
#include "distance/cluster_distances.hpp"
#include "distance/neighbor_index.hpp"
#include "distance/sparse/search.hpp"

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

class PySparseIndex {
 public:
  PySparseIndex(const py::object& X, const std::string& metric, double p)
      : rows_(rows_to_measure(X)) {
    require(rows_.is_sparse(), "expected sparse rows");
    run_job(1, [&](Job& job) { index_.emplace(job, rows_.sparse(), metric_named(metric, p)); });
  }

  py::tuple nearest(const py::object& X, Index k, int threads, const py::object& progress) const {
    const HeldRows queries = rows_to_measure(X);
    require(k >= 1 && k <= rows_.rows, "k is out of range");
    return collect_nearest(queries.rows, k, threads, progress, search(queries));
  }

  py::tuple within(const py::object& X, double radius, Index most, int threads) const {
    const HeldRows queries = rows_to_measure(X);
    return collect_within(queries.rows, radius, most, threads, search(queries));
  }

 private:
  std::function<void(Job&, const Wanted&, NeighborSink)> search(const Rows& queries) const {
    require(queries.is_sparse() && queries.cols == rows_.cols, "the queries have the wrong shape");
    return [this, queries](Job& job, const Wanted& wanted, NeighborSink sink) {
      run_search(job, *index_, index_->measure(), rows_.rows, queries, wanted, sink);
    };
  }

  HeldRows rows_;
  std::optional<SparseSearch> index_;
};

py::tuple build_boxes(const Array<double>& array, int n_levels, int threads) {
  const Matrix<const double> rows = matrix(array);
  require(rows.cols > 0 && n_levels > 0 && n_levels < 63 && rows.rows >> (n_levels - 1) > 0,
          "there are too few rows for these levels");
  const Index n_nodes = (Index{1} << n_levels) - 1;
  Array<Index> order(rows.rows), spans({n_nodes, Index{2}});
  Array<double> corners({Index{2}, n_nodes, rows.cols});
  Index* row_at = order.mutable_data();
  const Matrix<Index> span_at = mutable_matrix(spans);
  const Matrix<double> lows{corners.mutable_data(0), n_nodes, rows.cols};
  const Matrix<double> highs{corners.mutable_data(1), n_nodes, rows.cols};
  run_job(threads, [&](Job& job) { build_box_tree(job, rows, row_at, span_at, lows, highs); });
  return py::make_tuple(order, spans, corners);
}

class PyBoxTree {
 public:
  PyBoxTree(const Array<double>& rows, const Array<Index>& order, const Array<double>& lows,
            const Array<double>& highs, const std::string& metric, double p)
      : arrays_(py::make_tuple(rows, order, lows, highs)),
        tree_(matrix(rows), items(order, matrix(rows).rows), matrix(lows), matrix(highs),
              metric_named(metric, p)) {}

  py::tuple nearest(const Array<double>& array, Index k, int threads) {
    const Matrix<const double> queries = prepare_for(array, k, threads);
    Array<double> sums({queries.rows, k});
    Array<Index> indices({queries.rows, k});
    const Matrix<double> sum_at = mutable_matrix(sums);
    const Matrix<Index> index_at = mutable_matrix(indices);
    std::atomic<Index> total = 0;
    run_job(threads, [&](Job& job) {
      job.for_ranges(queries.rows, 16, tree_.cycles_per_query(k), [&](Index begin, Index end, int) {
        Index n_read = 0;
        for (Index i = begin; i < end; ++i) {
          if (n_read > 100000) job.checkpoint();
          n_read += tree_.find_nearest(queries.row(i), {sum_at.row(i), index_at.row(i), k});
        }
        total += n_read;
      });
    });
    return py::make_tuple(sums, indices, total.load());
  }

  py::tuple within(const Array<double>& array, double radius, bool wants_distances, bool sorts,
                   bool skips_own, int threads) {
    const Matrix<const double> queries = prepare_for(array, 1, threads);
    const Index n_queries = queries.rows;

    // The lists can fill most of memory, so only a batch of them is ever held twice.
    const Index batch = std::min<Index>(n_queries, 256 * std::max(threads, 1));
    std::vector<std::vector<Neighbor>> lists(batch);
    py::list all_distances, all_indices;
    for (Index first = 0; first < n_queries; first += batch) {
      const Index count = std::min(batch, n_queries - first);
      run_job(threads, [&](Job& job) {
        job.for_ranges(count, 8, tree_.cycles_per_query(10), [&](Index begin, Index end, int) {
          for (Index i = begin; i < end; ++i) {
            job.checkpoint();  // A wide radius reads every row.
            std::vector<Neighbor> found = std::move(lists[i]);
            found.clear();
            tree_.find_within(queries.row(first + i), radius, wants_distances, found);
            if (skips_own) std::erase_if(found, [&](Neighbor n) { return n.index == first + i; });
            if (sorts) std::sort(found.begin(), found.end());
            lists[i] = std::move(found);
          }
        });
      });
      for (Index i = 0; i < count; ++i) {
        all_indices.append(field_of(lists[i], &Neighbor::index));
        if (wants_distances) all_distances.append(field_of(lists[i], &Neighbor::distance));
      }
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return py::make_tuple(all_distances, all_indices);
  }

 private:
  Matrix<const double> prepare_for(const Array<double>& array, Index k, int threads) {
    const Matrix<const double> queries = matrix(array);
    require(queries.cols == tree_.rows().cols, "the queries have the wrong shape");
    require(k >= 1 && k <= tree_.rows().rows, "k is out of range");
    // Packing a row costs about what it saves on two readings, and a query reads a few leaves.
    if (queries.rows > 8 && 100 * queries.rows > tree_.rows().rows) {
      run_job(threads, [&](Job& job) { tree_.pack(job); });
    }
    return queries;
  }

  template <class T>
  static Array<T> field_of(const std::vector<Neighbor>& found, T Neighbor::* member) {
    Array<T> values(std::ssize(found));
    std::ranges::transform(found, values.mutable_data(), member);
    return values;
  }

  py::tuple arrays_;
  BoxTree tree_;
};

Array<double> pairwise(const py::object& x, const py::object& y, const std::string& metric,
                       double p, int threads, bool takes_roots) {
  const HeldRows a = rows_to_measure(x), b = x.is(y) ? a : rows_to_measure(y);
  Array<double> result({a.rows, b.rows});
  double* out = result.mutable_data();
  run_job(threads, [&](Job& job) {
    pairwise_distances(job, metric_named(metric, p), a, b, takes_roots, out);
  });
  return result;
}

// Most of a large copy's time goes on the first touch of its pages, which threads can share.
py::array copy_rows(const py::array& array, int threads) {
  const RealMatrix rows = real_matrix(array);
  py::array copy(array.dtype(), std::vector<py::ssize_t>{rows.rows, rows.cols});
  const auto* from = static_cast<const char*>(rows.data);
  auto* to = static_cast<char*>(copy.mutable_data());
  run_job(threads, [&](Job& job) {
    job.for_ranges(
        rows.rows * rows.row_bytes(), 2 * tuning::kHugePageBytes, 0.3,
        [&](Index begin, Index end, int) { std::copy(from + begin, from + end, to + begin); });
  });
  return copy;
}

py::tuple by_cluster(const py::object& X, const Array<Index>& ends, const std::string& metric,
                     double p, bool takes_roots, int threads) {
  const HeldRows rows = rows_to_measure(X);
  const std::vector<Index> limits(ends.data(), ends.data() + ends.size());
  Array<double> within(rows.rows), nearest(rows.rows);
  double *within_at = within.mutable_data(), *nearest_at = nearest.mutable_data();
  run_job(threads, [&](Job& job) {
    cluster_distances(job, metric_named(metric, p), takes_roots, rows, limits, within_at,
                      nearest_at);
  });
  return py::make_tuple(within, nearest);
}

}  // namespace

void register_distance(py::module_& module) {
  py::class_<PyNeighborIndex>(module, "NeighborIndex")
      .def(py::init<>())
      .def(py::init<py::array, const std::string&, double, const std::string&>())
      .def("nearest", &PyNeighborIndex::nearest)
      .def("within", &PyNeighborIndex::within)
      .def_property_readonly("last_algorithm", &PyNeighborIndex::last_algorithm);
  py::class_<PySparseIndex>(module, "SparseIndex")
      .def(py::init<const py::object&, const std::string&, double>())
      .def("nearest", &PySparseIndex::nearest)
      .def("within", &PySparseIndex::within);
  py::class_<PyBoxTree>(module, "BoxTree")
      .def(py::init<const Array<double>&, const Array<Index>&, const Array<double>&,
                    const Array<double>&, const std::string&, double>())
      .def("nearest", &PyBoxTree::nearest)
      .def("within", &PyBoxTree::within);
  module.def("cluster_distances", &by_cluster);
  module.def("copy_rows", &copy_rows);
  module.def("build_box_tree", &build_boxes);
  module.def("pairwise_distances", &pairwise, "X"_a, "Y"_a, "metric"_a, "p"_a, "threads"_a,
             "takes_roots"_a = true);
}

}  // namespace brisk::bindings

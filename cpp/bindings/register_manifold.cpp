#include "bindings/float64_rows.hpp"
#include "distance/equal_rows.hpp"
#include "manifold/affinities.hpp"
#include "manifold/descent.hpp"
#include "manifold/placing.hpp"
#include "manifold/ranks.hpp"

namespace brisk::bindings {
namespace {

using namespace manifold;

// Dense affinities get the exact forces, and sparse ones the tree's.
class PyDescent {
 public:
  PyDescent(const py::object& affinities, const Array<double>& places, double angle, int threads,
            bool is_steep)
      : threads_(threads) {
    const HeldRows held(affinities);
    const Matrix<const double> start = matrix(places);
    require(held.rows == held.cols && held.rows == start.rows && start.cols >= 1 &&
                start.rows >= 1 && start.rows <= kMostPoints,
            "the affinities must be square, with a row for each point");
    const ForceLaw law{start.cols, is_steep, angle};
    run_job(threads_, [&](Job& job) {
      descent_.emplace(held.is_sparse() ? tree_forces(job, held.sparse(), law)
                                        : exact_forces(job, held.dense(), law),
                       start);
    });
  }

  void rest() { descent_->rest(); }

  py::tuple advance(Index n_steps, double exaggeration, double momentum, double rate,
                    const py::object& progress) {
    Standing standing;
    run_job(threads_, progress, [&](Job& job) {
      standing = descent_->advance(job, n_steps, {exaggeration, momentum, rate});
    });
    return py::make_tuple(standing.divergence, standing.gradient_length);
  }

  py::tuple measure() {
    Array<double> gradient({descent_->n_points(), descent_->n_axes()});
    double divergence = 0, *out = gradient.mutable_data();
    run_job(threads_, [&](Job& job) { divergence = descent_->measure(job, out); });
    return py::make_tuple(divergence, gradient);
  }

  Array<float> places() const {
    Array<float> result({descent_->n_points(), descent_->n_axes()});
    descent_->write_places(result.mutable_data());
    return result;
  }

 private:
  int threads_;
  std::optional<Descent> descent_;
};

std::unique_ptr<Placer> make_placer(const Array<float>& places, int threads) {
  const Matrix<const float> map = matrix(places);
  std::unique_ptr<Placer> placer;
  run_job(threads, [&](Job& job) { placer = std::make_unique<Placer>(job, map); });
  return placer;
}

Array<float> place(const Placer& placer, const Array<Index>& indices, const Array<float>& chances,
                   int threads) {
  const Matrix<const Index> neighbors = matrix(indices);
  const float* probabilities = items(chances, indices.size());
  Array<float> result({neighbors.rows, placer.n_axes()});
  float* out = result.mutable_data();
  run_job(threads, [&](Job& job) { placer.place(job, neighbors, probabilities, out); });
  return result;
}

Array<float> probabilities_of(const Array<double>& given, double perplexity, int threads) {
  const Matrix<const double> distances = matrix(given);
  Array<float> result({distances.rows, distances.cols});
  float* out = result.mutable_data();
  run_job(threads, [&](Job& job) { conditional_probabilities(job, distances, perplexity, out); });
  return result;
}

Array<Index> firsts_of(const py::object& X, int threads) {
  const HeldRows rows(X);
  Array<Index> result(rows.rows);
  Index* out = result.mutable_data();
  run_job(threads, [&](Job& job) { distance::first_equal_rows(job, rows, out); });
  return result;
}

double excess_from_distances(const py::array& given, Index first_row, const Array<Index>& indices,
                             int threads) {
  const RealMatrix distances = real_matrix(given);
  const Matrix<const Index> neighbors = matrix(indices);
  double excess = 0;
  run_job(threads, [&](Job& job) { excess = excess_ranks(job, distances, first_row, neighbors); });
  return excess;
}

double excess_from_rows(const py::array& X, const Array<double>& middle,
                        const Array<Index>& indices, int threads) {
  const RealMatrix rows = real_matrix(X);
  const double* centre = items(middle, rows.cols);
  const Matrix<const Index> neighbors = matrix(indices);
  double excess = 0;
  run_job(threads,
          [&](Job& job) { excess = euclidean_excess_ranks(job, rows, centre, neighbors); });
  return excess;
}

double excess_from_entries(const py::object& asking, const py::object& X, const std::string& metric,
                           double p, const Array<Index>& indices, int threads) {
  const HeldRows rows = rows_to_measure(X), queries = asking.is(X) ? rows : rows_to_measure(asking);
  require(rows.is_sparse() && queries.is_sparse(), "expected sparse matrices");
  const Matrix<const Index> neighbors = matrix(indices);
  double excess = 0;
  run_job(threads, [&](Job& job) {
    excess = sparse_excess_ranks(job, distance::metric_named(metric, p), queries.sparse(),
                                 rows.sparse(), neighbors);
  });
  return excess;
}

}  // namespace

void register_manifold(py::module_& module) {
  py::class_<PyDescent>(module, "MapDescent")
      .def(py::init<const py::object&, const Array<double>&, double, int, bool>(), "affinities"_a,
           "start"_a, "angle"_a, "threads"_a, "is_steep"_a = false)
      .def("rest", &PyDescent::rest)
      .def("advance", &PyDescent::advance)
      .def("measure", &PyDescent::measure)
      .def("places", &PyDescent::places);
  py::class_<Placer>(module, "MapPlacer").def(py::init(&make_placer)).def("place", &place);
  module.def("conditional_probabilities", &probabilities_of);
  module.def("first_equal_rows", &firsts_of);
  module.def("excess_ranks", &excess_from_distances);
  module.def("euclidean_excess_ranks", &excess_from_rows);
  module.def("sparse_excess_ranks", &excess_from_entries);
}

}  // namespace brisk::bindings

#include "bindings/float64_rows.hpp"
#include "distance/kmeans/kmeans.hpp"
#include "distance/kmeans/mini_batch.hpp"
#include "distance/kmeans/seeding.hpp"
#include "distance/kmeans/sparse_centres.hpp"
#include "runtime/random.hpp"

namespace brisk::bindings {
namespace {

using namespace distance;

Array<double> copy_of(Matrix<const double> values) {
  return Array<double>({values.rows, values.cols}, values.data);
}

// The rows of one fit, prepared once for all its starts.
class PyKMeans {
 public:
  PyKMeans(const py::object& rows, std::optional<Array<double>> weights, int threads)
      : held_(rows_to_measure(rows)), weight_array_(std::move(weights)), threads_(threads) {
    require(held_.rows > 0 && held_.cols > 0, "there are no rows to cluster");
    weights_ = items(weight_array_, held_.rows);
    run_job(threads_, [&](Job& job) { rows_.emplace(job, held_); });
  }

  // Computed once for all starts.
  double variance() {
    if (!variance_) {
      run_job(threads_, [&](Job& job) { variance_ = mean_variance(job, held_, weights_); });
    }
    return *variance_;
  }

  Array<Index> seed(Index k, std::uint64_t seed, Index start) const {
    require(k >= 1 && k <= held_.rows, "k is out of range");
    Random random(seed, start);
    std::vector<double> draws(seeding_draws(k));
    for (double& draw : draws) draw = random.uniform();
    return seed_from(k, to_array(draws));
  }

  Array<Index> seed_from(Index k, const Array<double>& draws) const {
    require(k >= 1 && k <= held_.rows, "k is out of range");
    const std::span<const double> uniforms(draws.data(), draws.size());
    std::vector<Index> picks;
    run_job(threads_,
            [&](Job& job) { picks = seed_plus_plus(job, *rows_, weights_, k, uniforms); });
    return to_array(picks);
  }

  py::tuple lloyd(const Array<double>& start, Index max_iterations, double tolerance,
                  bool spherical, const std::string& bounds, const py::object& progress) {
    return run(start, {max_iterations, tolerance, tolerance > 0 ? variance() : 0, spherical},
               bounds, progress);
  }

  py::tuple lloyd_until(const Array<double>& start, Index max_iterations, double movement) {
    return run(start, {max_iterations, movement, 1, false, false}, "auto", py::none());
  }

 private:
  py::tuple run(const Array<double>& start, const LloydSettings& settings,
                const std::string& bounds, const py::object& progress) {
    const Matrix<const double> from = matrix(start);
    Array<double> centres = copy_of(from);
    Array<Label> labels(held_.rows);
    const BoundsKind kind = held_.is_sparse() ? BoundsKind::none
                            : bounds == "auto"
                                ? Assignment::best_bounds(held_.dense(), from.rows)
                                : choose<BoundsKind>(bounds, {"none", "gap", "per_centre"});
    const Matrix<double> moving = mutable_matrix(centres);
    const Matrix<const double> moved = matrix(centres);
    Label* label_at = labels.mutable_data();
    Index iterations = 0;
    double cost = 0;
    run_job(threads_, progress, [&](Job& job) {
      iterations = run_kmeans(job, *rows_, weights_, settings, kind, moving, label_at);
      cost = inertia(job, held_, weights_, moved, label_at);
    });
    return py::make_tuple(centres, labels, cost, iterations);
  }

  HeldRows held_;
  std::optional<Array<double>> weight_array_;
  int threads_;
  const double* weights_ = nullptr;
  std::optional<PreparedRows> rows_;
  std::optional<double> variance_;
};

// Leaves the passes to a Python object; _core/distance.pyi describes its methods.
class PassesInPython : public ClusterPasses {
 public:
  explicit PassesInPython(py::handle passes) : passes_(passes) {}

  void assign(Matrix<const double> centres, Clusters& out) override { reassign(centres, {}, out); }

  std::vector<Member> farthest(Matrix<const double> centres) override {
    std::vector<Member> members;
    with_gil([&] {
      const auto [rows, clusters] =
          passes_.attr("farthest")(copy_of(centres)).cast<std::pair<Array<Index>, Array<Label>>>();
      const Label* cluster = items(clusters, rows.size());
      for (Index i = 0; i < rows.size(); ++i) {
        require(cluster[i] >= 0 && cluster[i] < centres.rows, "a label is out of range");
        members.push_back({rows.data()[i], cluster[i]});
      }
    });
    return members;
  }

  void reassign(Matrix<const double> centres, std::span<const Member> changes,
                Clusters& out) override {
    with_gil([&] {
      py::dict cluster_of;
      for (const auto [row, cluster] : changes) cluster_of[py::int_(row)] = cluster;
      const auto [counts, means] = passes_.attr("means")(copy_of(centres), cluster_of)
                                       .cast<std::pair<Array<Index>, Array<double>>>();
      std::copy_n(items(counts, centres.rows), centres.rows, out.counts.data());
      std::copy_n(items(means, std::ssize(out.means)), out.means.size(), out.means.data());
      std::ranges::fill(out.has_changed, true);
    });
  }

 private:
  py::handle passes_;
};

py::tuple lloyd_with_passes(const py::object& passes, const Array<double>& start,
                            Index max_iterations, double tolerance, double variance, bool spherical,
                            const py::object& progress) {
  Array<double> centres = copy_of(matrix(start));
  const Matrix<double> moving = mutable_matrix(centres);
  require(moving.rows > 0 && moving.cols > 0, "the centres have the wrong shape");
  LloydOutcome outcome;
  run_job(1, progress, [&](Job& job) {
    PassesInPython in_python(passes);
    outcome = run_lloyd(job, in_python, {max_iterations, tolerance, variance, spherical}, moving);
  });
  return py::make_tuple(centres, outcome.iterations);
}

Array<Label> labels_of(const py::object& X, const Array<double>& centres, int threads) {
  const HeldRows rows = rows_to_measure(X);
  const Matrix<const double> points = matrix(centres);
  require(rows.cols > 0, "the rows have no columns");
  Array<Label> labels(rows.rows);
  Label* label_at = labels.mutable_data();
  run_job(threads, [&](Job& job) { label_rows(job, rows, points, label_at); });
  return labels;
}

std::pair<Array<Label>, double> labels_and_inertia(const py::object& X,
                                                   const std::optional<Array<double>>& weights,
                                                   const Array<double>& centres, int threads) {
  const Array<Label> labels = labels_of(X, centres, threads);
  const HeldRows rows = rows_to_measure(X);
  const Matrix<const double> points = matrix(centres);
  const double* weight_at = items(weights, rows.rows);
  const Label* label_at = labels.data();
  double result = 0;
  run_job(threads, [&](Job& job) { result = inertia(job, rows, weight_at, points, label_at); });
  return {labels, result};
}

double rows_inertia(const py::object& X, const std::optional<Array<double>>& weights,
                    const Array<double>& centres, int threads) {
  return labels_and_inertia(X, weights, centres, threads).second;
}

double batch_step(const py::object& X, const std::optional<Array<double>>& weights,
                  Array<double> centres, Array<double> counts, int threads) {
  const HeldRows batch = rows_to_measure(X);
  const Matrix<double> moving = mutable_matrix(centres);
  require(batch.cols > 0 && counts.size() == moving.rows, "there must be a count for each centre");
  const double* weight_at = items(weights, batch.rows);
  double *count_at = counts.mutable_data(), cost = 0;
  run_job(threads, [&](Job& job) { cost = learn_batch(job, batch, weight_at, moving, count_at); });
  return cost;
}

Array<double> distances_to_centres(const py::object& X, const Array<double>& centres, int threads) {
  const HeldRows rows = rows_to_measure(X);
  const Matrix<const double> points = matrix(centres);
  require(rows.is_sparse(), "expected sparse rows");
  Array<double> distances({rows.rows, points.rows});
  double* out = distances.mutable_data();
  run_job(threads, [&](Job& job) { centre_distances(job, rows.sparse(), points, out); });
  return distances;
}

double rows_variance(const py::object& X, int threads) {
  const HeldRows rows = rows_to_measure(X);
  require(rows.rows > 0 && rows.cols > 0, "there are no rows");
  double result = 0;
  run_job(threads, [&](Job& job) { result = mean_variance(job, rows, nullptr); });
  return result;
}

}  // namespace

void register_kmeans(py::module_& module) {
  py::class_<PyKMeans>(module, "KMeans")
      .def(py::init<const py::object&, std::optional<Array<double>>, int>())
      .def("seed", &PyKMeans::seed)
      .def("seed_from", &PyKMeans::seed_from)
      .def("lloyd", &PyKMeans::lloyd)
      .def("lloyd_until", &PyKMeans::lloyd_until);
  module.def("seeding_draws", [](Index k) { return seeding_draws(std::max<Index>(k, 1)); });
  module.def("lloyd", &lloyd_with_passes);
  module.def("nearest_centres", &labels_of);
  module.def("centre_distances", &distances_to_centres);
  module.def("mean_variance", &rows_variance);
  module.def("inertia", &rows_inertia);
  module.def("labels_and_inertia", &labels_and_inertia);
  module.def("learn_batch", &batch_step, "X"_a, "weights"_a, "centres"_a.noconvert(),
             "counts"_a.noconvert(), "threads"_a);
}

}  // namespace brisk::bindings

#include "bindings/common.hpp"
#include "density/mixture/moments.hpp"
#include "density/mixture/predictions.hpp"

namespace brisk::bindings {
namespace {

using mixture::Factors;
using mixture::Gaussians;
using mixture::Moments;
using mixture::Seconds;

// A checked view of Python's Mixture.
class HeldMixture {
 public:
  HeldMixture(const py::object& record, const RealMatrix& rows)
      : weights_(field<Array<double>>(record, "weights")),
        means_(field<Array<double>>(record, "means")),
        factors_(field<Array<double>>(record, "factors")) {
    const auto [_, k, d] = matrix(means_);
    const bool are_matrices = factors_.ndim() == 3;
    kind_ = !are_matrices ? Factors::diagonal
                          : (factors_.shape(0) == k ? Factors::full : Factors::shared);
    const Index size = (kind_ == Factors::shared ? 1 : k) * d * (are_matrices ? d : 1);
    require(d == rows.cols && weights_.size() == k && factors_.size() == size,
            "The shapes of weights_, means_, precisions_cholesky_ and X do not match.");
  }

  Index count() const { return weights_.size(); }
  Gaussians gaussians() const { return {weights_.data(), matrix(means_), kind_, factors_.data()}; }

 private:
  Array<double> weights_, means_, factors_;
  Factors kind_;
};

// Returns the totals, first and second moments that pass(job, moments) writes.
py::tuple moments_of(const RealMatrix& rows, const Array<double>& anchors, const std::string& name,
                     int threads, Callback<Job&, const Moments&> pass) {
  const auto [_, k, d] = matrix(anchors);
  require(k > 0 && d > 0 && d == rows.cols, "the anchors do not match the columns");
  const auto kind = choose<Seconds>(name, {"none", "squares", "products", "pooled"});
  const std::vector<Index> shapes[] = {{0}, {k, d}, {k, d, d}, {1, d, d}};
  Array<double> totals(k), firsts({k, d}), seconds(shapes[static_cast<int>(kind)]);
  const Moments out{matrix(anchors), kind, totals.mutable_data(), firsts.mutable_data(),
                    seconds.mutable_data()};
  run_job(threads, [&](Job& job) { pass(job, out); });
  return py::make_tuple(totals, firsts, seconds);
}

py::tuple expected_moments(const py::array& X, const py::object& record,
                           const Array<double>& anchors, const std::string& seconds, int threads) {
  const RealMatrix rows = real_matrix(X);
  const HeldMixture held(record, rows);
  require(matrix(anchors).rows == held.count(), "expected an anchor for each component");
  double total = 0;
  const py::tuple sums = moments_of(rows, anchors, seconds, threads, [&](Job& job, auto& out) {
    total = mixture::expected_moments(job, rows, held.gaussians(), out);
  });
  return py::make_tuple(sums, total);
}

py::tuple labelled_moments(const py::array& X, const Array<Index>& labels,
                           const Array<double>& anchors, const std::string& seconds, int threads) {
  const RealMatrix rows = real_matrix(X);
  const Index* given = items(labels, rows.rows);
  return moments_of(rows, anchors, seconds, threads, [&](Job& job, const Moments& out) {
    mixture::labelled_moments(job, rows, given, out);
  });
}

py::tuple weighted_moments(const py::array& X, const Array<double>& shares,
                           const Array<double>& anchors, const std::string& seconds, int threads) {
  const RealMatrix rows = real_matrix(X);
  const double* given = items(shares, rows.rows * matrix(anchors).rows);
  return moments_of(rows, anchors, seconds, threads, [&](Job& job, const Moments& out) {
    mixture::weighted_moments(job, rows, given, out);
  });
}

template <class T, auto Predict, bool IsPerComponent = false>
Array<T> predicted(const py::array& X, const py::object& record, int threads) {
  const RealMatrix rows = real_matrix(X);
  const HeldMixture held(record, rows);
  Array<T> result = IsPerComponent ? Array<T>({rows.rows, held.count()}) : Array<T>(rows.rows);
  T* out = result.mutable_data();
  run_job(threads, [&](Job& job) { Predict(job, held.gaussians(), rows, out); });
  return result;
}

bool are_upper_triangular(const Array<double>& matrices) {
  require(matrices.ndim() == 3 && matrices.shape(1) == matrices.shape(2),
          "precisions_cholesky_ must hold square matrices.");
  return mixture::are_upper_triangular(matrices.data(), matrices.shape(0), matrices.shape(1));
}

}  // namespace

void register_mixture(py::module_& module) {
  module.def("expected_moments", &expected_moments);
  module.def("labelled_moments", &labelled_moments);
  module.def("weighted_moments", &weighted_moments);
  module.def("likeliest_components", &predicted<Index, mixture::likeliest_components>);
  module.def("mixture_log_densities", &predicted<double, mixture::log_densities>);
  module.def("mixture_probabilities", &predicted<double, mixture::probabilities, true>);
  module.def("are_upper_triangular", &are_upper_triangular);
}

}  // namespace brisk::bindings

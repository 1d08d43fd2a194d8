#include "bindings/common.hpp"
#include "distance/donors/search.hpp"

namespace brisk::bindings {
namespace {

class Donors {
 public:
  Donors(const py::array& X, int threads) : rows_(X) {
    const RealMatrix rows = real_matrix(X);
    run_job(threads, [&](Job& job) { panels_.emplace(job, rows); });
  }

  py::tuple nearest(const py::array& X, Index k, int threads) const {
    const RealMatrix queries = real_matrix(X);
    require(queries.cols == panels_->rows().cols, "the queries do not match the columns");
    require(k > 0, "expected at least one donor");
    const std::vector<Index> starts = distance::number_gaps(queries);
    Array<Index> donors({starts.back(), k});
    Array<double> distances({starts.back(), k});
    const Matrix<Index> found = mutable_matrix(donors);
    double* out = distances.mutable_data();
    run_job(threads,
            [&](Job& job) { distance::find_donors(job, *panels_, queries, starts, found, out); });
    return py::make_tuple(distances, donors);
  }

 private:
  py::array rows_;  // the panels view them
  std::optional<distance::DonorPanels> panels_;
};

}  // namespace

void register_donors(py::module_& module) {
  py::class_<Donors>(module, "Donors")
      .def(py::init<const py::array&, int>())
      .def("nearest", &Donors::nearest);
}

}  // namespace brisk::bindings

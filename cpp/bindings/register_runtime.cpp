#include <cmath>

#include "bindings/common.hpp"
#include "simd/dispatch.hpp"

namespace brisk::bindings {

void run_job(int threads, const py::object& progress, Callback<Job&> body) {
  Index reported = 0;
  const auto report = [&](Index done) {
    if (!progress.is_none() && done > reported) progress(done - reported);
    reported = done;
  };
  Job job(threads, [&report](Index done) {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    report(done);
  });
  {
    py::gil_scoped_release no_gil;
    body(job);
  }
  report(job.done());
}

namespace {

double largest_magnitude(const py::array& array, int threads) {
  const RealMatrix data = real_matrix(array);
  const RealMatrix values{data.data, data.rows * data.cols, 1, data.is_double};
  std::vector<double> largest(std::max(threads, 1), 0.0);
  const auto merge = [](double& into, double value) {
    if (std::isnan(value) || value > into) into = value;
  };
  run_job(threads, [&](Job& job) {
    job.for_ranges(values.rows, 1 << 18, 0.25, [&](Index begin, Index end, int worker) {
      merge(largest[worker],
            simd::kernels().largest_magnitude(values.row(begin), values.is_double, end - begin));
    });
  });
  for (double value : largest) merge(largest[0], value);
  return largest[0];
}

}  // namespace

void register_runtime(py::module_& module) {
  module.attr("compiler") = __VERSION__;
  module.def("simd_level", [] { return simd::kernels().name; });
  module.def("simd_levels", &simd::available_levels);
  module.def("select_simd_level", &simd::select_level, "name"_a);
  module.def("openmp_thread_limit", &openmp_thread_limit);
  module.def("is_forked_child", &is_forked_child);
  module.def("largest_magnitude", &largest_magnitude, "X"_a, "threads"_a);
}

}  // namespace brisk::bindings

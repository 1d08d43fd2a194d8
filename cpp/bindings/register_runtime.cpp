#include <chrono>
#include <cmath>
#include <exception>
#include <thread>

#include "bindings/common.hpp"
#include "bindings/rows.hpp"
#include "runtime/forecast.hpp"
#include "simd/dispatch.hpp"

namespace brisk::bindings {
namespace {

// Once the interpreter is shutting down, Python ends a thread that asks for the GIL by unwinding
// its stack, which aborts the process inside a parallel loop or a destructor. This runs a step
// that may ask for the GIL, and has such a thread sleep until the process ends instead.
template <class Step>
void outlasting_shutdown(const Step& step) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  step();
  sleeper.has_returned = true;
}

// Returns what a step throws. Python's ending of a thread is no std::exception, and passes.
template <class Step>
std::exception_ptr error_of(const Step& step) {
  try {
    step();
  } catch (const std::exception&) {
    return std::current_exception();
  }
  return nullptr;
}

class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    outlasting_shutdown([&] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

}  // namespace

void with_gil(Callback<> step) {
  std::exception_ptr error;
  outlasting_shutdown([&] {
    PyEval_RestoreThread(PyGILState_GetThisThreadState());
    error = error_of(step);
    PyEval_SaveThread();
  });
  if (error) std::rethrow_exception(error);
}

void run_job(int threads, const py::object& progress, Callback<Job&> body) {
  Index reported = 0;
  const auto report = [&](Index done) {
    if (!progress.is_none() && done > reported) progress(done - reported);
    reported = done;
  };
  Index total = 0;
  {
    ReleasedGil gil;
    Job job(threads, [&](Index done) {
      with_gil([&] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        report(done);
      });
    });
    body(job);
    total = job.done();
  }
  report(total);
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

std::pair<bool, double> survey_sparse(const py::object& X) {
  const HeldRows held(X, HeldRows::kInAnyOrder);
  const SparseMatrix& matrix = held.sparse();
  const RealMatrix& values = matrix.values;
  return {matrix.is_canonical(),
          simd::kernels().largest_magnitude(values.data, values.is_double, matrix.entries())};
}

py::tuple forecast(const py::object& work) {
  struct Current : Forecast {
    Current() { current() = this; }
    ~Current() { current() = nullptr; }
  } found;
  work();
  return py::make_tuple(found.seconds_alone, found.seconds_shared, found.barriers);
}

void select_level_from_environment() {
  const py::object asked = py::module_::import("os").attr("getenv")("BRISKLEARN_SIMD", "");
  if (py::len(asked) == 0) return;
  try {
    simd::select_level(asked.attr("strip")().attr("lower")().cast<std::string>());
  } catch (const std::invalid_argument& error) {
    throw py::import_error("BRISKLEARN_SIMD=" + asked.cast<std::string>() + ": " + error.what() +
                           ", or unset it.");
  }
}

}  // namespace

void register_runtime(py::module_& module) {
  select_level_from_environment();
  module.attr("compiler") = __VERSION__;
  module.def("simd_level", [] { return simd::kernels().name; });
  module.def("simd_levels", &simd::available_levels);
  module.def("select_simd_level", &simd::select_level, "name"_a);
  module.def("forecast", &forecast, "work"_a);
  module.def("largest_magnitude", &largest_magnitude, "X"_a, "threads"_a);
  module.def("survey_sparse", &survey_sparse);
}

}  // namespace brisk::bindings

// What every register_* file needs: checked views of NumPy arrays, and a way to run a job.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/job.hpp"
#include "runtime/matrix.hpp"
#include "tree/grower.hpp"

namespace brisk::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

// An argument of this type is converted if NumPy can do so safely, and refused otherwise.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

inline RealMatrix real_matrix(const py::array& array) {
  const bool is_double = Array<double>::check_(array);
  require(array.ndim() == 2 && (is_double || Array<float>::check_(array)),
          "expected a C-ordered float32 or float64 matrix");
  return {array.data(), array.shape(0), array.shape(1), is_double};
}

template <class T>
Matrix<const T> matrix(const Array<T>& array) {
  require(array.ndim() == 2, "expected a matrix");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
Matrix<T> mutable_matrix(Array<T>& array) {
  require(array.ndim() == 2, "expected a matrix");
  return {array.mutable_data(), array.shape(0), array.shape(1)};
}

template <class T>
const T* items(const Array<T>& array, Index count) {
  require(array.size() == count, "an array has the wrong length");
  return array.data();
}

template <class T>
const T* items(const std::optional<Array<T>>& array, Index count) {
  return array ? items(*array, count) : nullptr;
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class T>
T field(const py::handle& record, const char* name) {
  return record.attr(name).cast<T>();
}

// The value of an enum whose enumerators have these names, in order.
template <class Enum>
Enum choose(const std::string& name, std::initializer_list<const char*> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("unknown choice: " + name);
  return static_cast<Enum>(found - names.begin());
}

// The same where only some of an enum's values may be chosen.
template <class Enum>
Enum choose_among(const std::string& name,
                  std::initializer_list<std::pair<const char*, Enum>> choices) {
  for (const auto& [known, value] : choices) {
    if (name == known) return value;
  }
  throw std::invalid_argument("unknown choice: " + name);
}

// Runs body(job) without the GIL. `progress`, unless None, gets each increase of job.done().
void run_job(int threads, const py::object& progress, Callback<Job&> body);

inline void run_job(int threads, Callback<Job&> body) { run_job(threads, py::none(), body); }

// Runs a step that calls Python from the body of run_job, on the thread that called it.
void with_gil(Callback<> step);

// From Python's Rules.
tree::Growth growth_from(const py::object& rules);

// For each tree, the fields of Python's Tree.
py::list all_fields(std::vector<tree::Tree> trees);

}  // namespace brisk::bindings

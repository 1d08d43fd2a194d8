#include <array>
#include <cmath>
#include <cstring>
#include <string_view>

#include "bindings/common.hpp"
#include "table/numbering.hpp"
#include "table/scaling.hpp"

namespace brisk::bindings {
namespace {

using namespace table;

bool is_nan(py::handle item) {
  if (PyUnicode_Check(item.ptr()) || PyLong_Check(item.ptr()) || item.is_none()) return false;
  if (PyFloat_Check(item.ptr())) return std::isnan(PyFloat_AS_DOUBLE(item.ptr()));
  // NumPy's other floats are registered as Real.
  return PyNumber_Check(item.ptr()) &&
         py::isinstance(item, py::module_::import("numbers").attr("Real")) &&
         std::isnan(item.cast<double>());
}

// Numbers objects as the keys of a dict, but every NaN is one key.
class ObjectNumbers {
 public:
  // A column mostly repeats a few objects or words, which two small caches know without hashing.
  Index of(PyObject* item) {
    auto& [address, number] = by_address_[reinterpret_cast<std::uintptr_t>(item) / 16 % kSlots];
    if (address != item) {
      number = PyUnicode_CheckExact(item) && PyUnicode_IS_COMPACT_ASCII(item) ? of_word(item)
                                                                              : look_up(item);
      address = item;
    }
    return number;
  }

 private:
  static constexpr std::size_t kSlots = 251;

  static std::string_view letters(PyObject* word) {
    return {static_cast<const char*>(PyUnicode_DATA(word)),
            static_cast<std::size_t>(PyUnicode_GET_LENGTH(word))};
  }

  Index of_word(PyObject* item) {
    const std::string_view text = letters(item);
    const std::size_t n = text.size();
    const std::size_t sketch =
        n ? ((n * 131 + text[0]) * 131 + text[n / 2]) * 131 + text[n - 1] : 0;
    auto& [word, number] = by_letters_[sketch % kSlots];
    if (!word || letters(word.ptr()) != text) {
      word = py::reinterpret_borrow<py::object>(item);
      number = look_up(item);
    }
    return number;
  }

  Index look_up(PyObject* item) {
    const auto held = py::reinterpret_borrow<py::object>(item);
    const py::handle key = is_nan(held) ? nan_ : held;
    if (PyObject* found = PyDict_GetItemWithError(known_.ptr(), key.ptr())) {
      return PyLong_AsSsize_t(found);
    }
    if (PyErr_Occurred()) throw py::error_already_set();
    known_[key] = count_;
    return count_++;
  }

  std::array<std::pair<PyObject*, Index>, kSlots> by_address_{};
  std::array<std::pair<py::object, Index>, kSlots> by_letters_{};
  py::dict known_;
  py::object nan_ = py::float_(NAN);
  Index count_ = 0;
};

std::vector<Index> number_objects(Cells cells, Index* codes) {
  ObjectNumbers numbers;
  std::vector<Index> firsts;
  for (Index i = 0; i < cells.count; ++i) {
    PyObject* item;
    std::memcpy(&item, cells.at(i), sizeof item);
    require(item != nullptr, "an array of objects was never filled");
    codes[i] = numbers.of(item);
    if (codes[i] == std::ssize(firsts)) firsts.push_back(i);
  }
  return firsts;
}

py::tuple number_values(const py::array& values, Index most) {
  require(values.ndim() == 1, "expected a vector");
  const Cells cells{static_cast<const char*>(values.data()), values.size(), values.strides(0),
                    values.itemsize()};
  Array<Index> codes(cells.count);
  Index* out = codes.mutable_data();
  std::vector<Index> firsts;
  if (values.dtype().kind() == 'O') {
    firsts = number_objects(cells, out);
  } else {
    run_job(1, [&](Job&) { firsts = number_cells(cells, most, out); });
  }
  return py::make_tuple(to_array(firsts), codes);
}

Columns columns_of(const py::array& X) {
  const bool is_transposed = X.flags() & py::array::f_style;
  return {real_matrix(is_transposed ? py::array(X.attr("T")) : X), is_transposed};
}

Array<double> column_sums(const py::array& X, const Array<double>& centres, int threads) {
  const Columns columns = columns_of(X);
  const double* about = items(centres, columns.count());
  Array<double> sums({Index{3}, columns.count()});
  double* out = sums.mutable_data();
  run_job(threads, [&](Job& job) { sum_columns(job, columns, about, out); });
  return sums;
}

Array<double> column_bounds(const py::array& X, int threads) {
  const Columns columns = columns_of(X);
  Array<double> bounds({Index{2}, columns.count()});
  double* out = bounds.mutable_data();
  run_job(threads, [&](Job& job) { bound_columns(job, columns, out); });
  return bounds;
}

py::tuple rescale_columns(const py::array& X, const Array<double>& shifts,
                          const Array<double>& scales, bool multiplies, int threads) {
  const Columns columns = columns_of(X);
  const double *a = items(shifts, columns.count()), *b = items(scales, columns.count());
  py::array result = py::module_::import("numpy").attr("empty_like")(X, "subok"_a = false);
  void* out = result.mutable_data();
  bool any_infinite = false;
  run_job(threads, [&](Job& job) { any_infinite = rescale(job, columns, a, b, multiplies, out); });
  return py::make_tuple(result, any_infinite);
}

}  // namespace

void register_table(py::module_& module) {
  module.def("number_values", &number_values);
  module.def("column_sums", &column_sums);
  module.def("column_bounds", &column_bounds);
  module.def("rescale_columns", &rescale_columns);
}

}  // namespace brisk::bindings

#include <array>
#include <cmath>
#include <cstring>
#include <string_view>

#include "bindings/common.hpp"
#include "bindings/rows.hpp"
#include "table/middles.hpp"
#include "table/numbering.hpp"
#include "table/scaling.hpp"
#include "table/steps.hpp"
#include "table/summary.hpp"
#include "table/table_outputs.hpp"
#include "table/taking.hpp"
#include "table/target_means.hpp"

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

py::array empty_like(const py::array& X, const Columns& columns) {
  const Index size = X.itemsize(), rows = X.shape(0), cols = X.shape(1);
  if (columns.is_transposed) return py::array(X.dtype(), {rows, cols}, {size, size * rows});
  return py::array(X.dtype(), {rows, cols});
}

py::tuple rescale_columns(const py::array& X, const Array<double>& shifts,
                          const Array<double>& scales, bool multiplies, int threads) {
  const Columns columns = columns_of(X);
  const double *a = items(shifts, columns.count()), *b = items(scales, columns.count());
  py::array result = empty_like(X, columns);
  void* out = result.mutable_data();
  bool any_infinite = false;
  run_job(threads, [&](Job& job) { any_infinite = rescale(job, columns, a, b, multiplies, out); });
  return py::make_tuple(result, any_infinite);
}

py::tuple fill_columns(const py::array& X, const Array<double>& fills, int threads) {
  const Columns columns = columns_of(X);
  const double* values = items(fills, columns.count());
  py::array result = empty_like(X, columns);
  void* out = result.mutable_data();
  bool any_infinite = false;
  run_job(threads, [&](Job& job) { any_infinite = fill_gaps(job, columns, values, out); });
  return py::make_tuple(result, any_infinite);
}

template <class... Types>
NumberMatrix::Reader reader_among(const py::array& X) {
  NumberMatrix::Reader reader = nullptr;
  (void)((py::array_t<Types>::check_(X) && (reader = read_tile<Types>)) || ...);
  return reader;
}

// `X` is replaced by a float64 copy if it cannot be read where it lies.
NumberMatrix number_matrix(py::array& X) {
  using namespace std;
  require(X.ndim() == 2, "expected a matrix");
  auto reader = reader_among<double, float, int64_t, uint8_t, int32_t, int16_t, int8_t, uint16_t,
                             uint32_t, uint64_t>(X);
  if (py::array_t<bool>::check_(X)) reader = read_tile<uint8_t>;
  if (!reader || !(X.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_)) {
    X = py::module_::import("numpy").attr("array")(X, "float64");
    reader = read_tile<double>;
  }
  const char* data = static_cast<const char*>(X.data());
  return {data, X.shape(0), X.shape(1), X.strides(0), X.strides(1), reader};
}

Array<double> summarize_columns(const py::object& X, const std::optional<Array<double>>& weights,
                                int threads) {
  const auto of = [&](const auto& view) {
    const double* shares = items(weights, view.rows);
    Array<double> summary({Index{5}, view.cols});
    double* out = summary.mutable_data();
    run_job(threads, [&](Job& job) { summarize(job, view, shares, out); });
    return summary;
  };
  if (!py::isinstance<py::array>(X)) return of(HeldRows(X).sparse());
  py::array dense = X;
  return of(number_matrix(dense));
}

Array<double> column_ranges(py::array X, int threads) {
  const NumberMatrix view = number_matrix(X);
  Array<double> ranges({Index{2}, view.cols});
  double* out = ranges.mutable_data();
  run_job(threads, [&](Job& job) { find_ranges(job, view, out); });
  return ranges;
}

Array<double> row_middles(const py::object& X, const std::string& name, int threads) {
  const HeldRows rows(X);
  const Middle middle = choose<Middle>(name, {"median", "most_frequent"});
  Array<double> middles(rows.rows);
  double* out = middles.mutable_data();
  run_job(threads, [&](Job& job) { find_middles(job, rows, middle, out); });
  return middles;
}

py::tuple take_steps(py::array X, const std::vector<std::pair<std::string, Array<double>>>& given,
                     int threads) {
  const NumberMatrix view = number_matrix(X);
  std::vector<Step> steps;
  for (const auto& [name, operands] : given) {
    const auto names = {"subtract", "add", "multiply", "divide", "zero_within"};
    steps.push_back({choose<Step::Operation>(name, names), items(operands, view.cols)});
  }
  const auto into = [&](auto result) {
    auto* out = result.mutable_data();
    bool any_infinite = false;
    run_job(threads, [&](Job& job) { any_infinite = apply_steps(job, view, steps, out); });
    return py::make_tuple(result, any_infinite);
  };
  if (view.reader == read_tile<float>) return into(Array<float>({view.rows, view.cols}));
  return into(Array<double>({view.rows, view.cols}));
}

py::tuple scaled_entries(const py::object& X, const Array<double>& operands, bool divides,
                         int threads) {
  const HeldRows rows(X);
  require(rows.is_sparse(), "expected a CSR matrix");
  const Step step{divides ? Step::kDivide : Step::kMultiply, items(operands, rows.cols)};
  py::array values(py::dtype(rows.is_double() ? "f8" : "f4"), rows.entries());
  void* out = values.mutable_data();
  bool any_infinite = false;
  run_job(threads, [&](Job& job) { any_infinite = scale_entries(job, rows.sparse(), step, out); });
  return py::make_tuple(values, any_infinite);
}

template <class T>
std::span<const T> all_below(const Array<T>& array, Index limit) {
  const std::span<const T> values(array.data(), array.size());
  require(std::ranges::all_of(values, [=](T value) { return value >= 0 && value < limit; }),
          "a row or a class is out of range");
  return values;
}

py::array rows_at(const py::array& X, const Array<Index>& rows, int threads) {
  require(X.size() > 0 && X.ndim() == 2 && X.flags() & py::array::c_style &&
              std::string_view("biuf").find(X.dtype().kind()) != std::string_view::npos,
          "expected a C-ordered matrix of numbers");
  const std::span<const Index> chosen = all_below(rows, X.shape(0));
  const Matrix<const char> from{static_cast<const char*>(X.data()), X.shape(0),
                                X.shape(1) * X.itemsize()};
  py::array result(X.dtype(), {rows.size(), X.shape(1)});
  char* out = static_cast<char*>(result.mutable_data());
  run_job(threads, [&](Job& job) { take_rows(job, from, chosen, out); });
  return result;
}

Array<double> target_means(const Array<Index>& codes, const Array<Index>& starts,
                           const Array<double>& targets, Index width,
                           const std::optional<Array<double>>& weights,
                           std::optional<double> smooth, const Array<Index>& train,
                           const Array<Index>& test, Array<double> encoded, int threads) {
  const Matrix<const Index> table = matrix(codes);
  const Index n = table.cols, *first = items(starts, table.rows + 1);
  require(width > 0 && width <= INT32_MAX && first[0] == 0 && first[table.rows] < INT32_MAX &&
              std::is_sorted(first, first + table.rows + 1),
          "expected ascending starts and a positive width");
  if (width > 1) all_below(targets, width);
  if (test.size() > 0) items(encoded, n * table.rows * width);
  const TargetProblem problem{table, first, items(targets, n), width, items(weights, n), smooth};
  const auto learned = all_below(train, n), tested = all_below(test, n);
  Array<double> means({first[table.rows] + 1, width});
  double *out = means.mutable_data(), *cells = encoded.mutable_data();
  run_job(threads, [&](Job& job) { encode_by_target(job, problem, learned, tested, out, cells); });
  return means;
}

TablePlan table_plan(const py::list& plans) {
  TablePlan table;
  for (const py::handle plan : plans) {
    const py::object categories = plan.attr("schema").attr("categories");
    table.columns.push_back({categories.is_none() ? -1 : static_cast<Index>(py::len(categories)),
                             field<bool>(plan, "has_other"), field<bool>(plan, "flags_gaps"),
                             field<double>(plan, "mean"), field<double>(plan, "origin"),
                             field<double>(plan, "unit"), field<double>(plan, "rounding"),
                             field<bool>(plan, "is_single"),
                             field<std::vector<double>>(plan, "periods")});
    require(table.columns.back().n_categories <= INT32_MAX, "too many categories");
    table.width += table.columns.back().width();
  }
  return table;
}

py::tuple table_outputs(const TablePlan& plan, const py::array& coded, int threads) {
  const RealMatrix cells = real_matrix(coded);
  require(cells.cols == std::ssize(plan.columns), "expected a column for each plan");
  Array<double> result({cells.rows, plan.width});
  double* out = result.mutable_data();
  Index overflow = -1;
  run_job(threads, [&](Job& job) { overflow = write_outputs(job, plan, cells, out); });
  return py::make_tuple(result, overflow);
}

}  // namespace

void register_table(py::module_& module) {
  module.def("number_values", &number_values);
  module.def("column_sums", &column_sums);
  module.def("column_bounds", &column_bounds);
  module.def("rescale_columns", &rescale_columns);
  module.def("fill_columns", &fill_columns);
  module.def("summarize_columns", &summarize_columns);
  module.def("column_ranges", &column_ranges);
  module.def("row_middles", &row_middles);
  module.def("take_steps", &take_steps);
  module.def("scaled_entries", &scaled_entries);
  module.def("rows_at", &rows_at);
  module.def("target_means", &target_means);
  py::class_<TablePlan>(module, "TablePlan")
      .def(py::init(&table_plan))
      .def("outputs", &table_outputs);
}

}  // namespace brisk::bindings

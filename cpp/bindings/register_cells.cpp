#include <array>
#include <cmath>
#include <cstring>
#include <string_view>

#include "bindings/arrow_texts.hpp"
#include "bindings/common.hpp"
#include "table/joining.hpp"
#include "table/texts.hpp"

namespace brisk::bindings {
namespace {

using namespace table;

// So many texts are still in the first cache when they are hashed.
constexpr Index kBatch = 256;
// Between two looks for Ctrl-C: about ten milliseconds.
constexpr Index kStretch = 4096 * kBatch;
// For fewer rows, letting go of the GIL costs more than it gives other threads.
constexpr Index kRowsWorthReleasing = 4096;
// A column's objects lie all over the heap, so they are asked for this many rows ahead.
constexpr Index kAhead = 32;
constexpr long long kExactIntegers = 1LL << 53;

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

template <class Work>
void without_gil(Index n_rows, Work work) {
  std::optional<py::gil_scoped_release> released;
  if (n_rows >= kRowsWorthReleasing) released.emplace();
  work();
}

bool is_gap(PyObject* cell, py::handle missing) {
  return cell == Py_None || cell == missing.ptr() ||
         (PyFloat_Check(cell) && std::isnan(PyFloat_AS_DOUBLE(cell)));
}

template <class TextOf>
py::tuple ranked(const TextNumbers& numbers, Array<Code>& codes, TextOf text_of) {
  const std::span<Code> all(codes.mutable_data(), codes.size());
  std::vector<Index> order;
  without_gil(codes.size(), [&] { order = numbers.rank(all); });
  py::list levels(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) levels[place] = text_of(order[place]);
  return py::make_tuple(levels, codes);
}

py::tuple rank_arrow_texts(const py::object& column) {
  const ArrowTexts texts(column);
  Index n_rows = 0;
  for (const auto& chunk : texts.chunks()) n_rows += chunk.length;
  Array<Code> codes(n_rows);
  Code* out = codes.mutable_data();
  TextNumbers numbers;
  std::array<std::string_view, kBatch> batch;
  for (const auto& chunk : texts.chunks()) {
    for (Index start = 0; start < chunk.length; start += kStretch) {
      const Index end = std::min<Index>(start + kStretch, chunk.length);
      without_gil(end - start, [&] {
        for (Index row = start; row < end; row += kBatch) {
          const Index count = std::min(kBatch, end - row);
          for (Index i = 0; i < count; ++i) batch[i] = texts.at(chunk, row + i);
          numbers.add(std::span(batch).first(count), out);
          out += count;
        }
      });
      check_signals();
    }
  }
  return ranked(numbers, codes, [&](Index code) { return py::str(numbers.text(code)); });
}

// No address if it has lone surrogates, which UTF-8 cannot hold.
std::string_view letters_of(PyObject* word) {
  if (PyUnicode_IS_COMPACT_ASCII(word)) {
    return {static_cast<const char*>(PyUnicode_DATA(word)),
            static_cast<std::size_t>(PyUnicode_GET_LENGTH(word))};
  }
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(word, &size);
  if (bytes) return {bytes, static_cast<std::size_t>(size)};
  PyErr_Clear();
  return {};
}

// The letters follow the header, as a rule in the next cache line.
void prefetch_word(const PyObject* cell) {
  const auto address = reinterpret_cast<std::uintptr_t>(cell);
  __builtin_prefetch(cell);
  __builtin_prefetch(reinterpret_cast<const void*>(address + sizeof(PyASCIIObject) + 8));
}

py::object rank_texts(const py::array& cells, py::handle missing) {
  require(cells.ndim() == 1 && cells.dtype().kind() == 'O', "expected a vector of objects");
  const Index n_rows = cells.size(), stride = cells.strides(0);
  const auto* first = static_cast<const char*>(cells.data());
  const auto cell_at = [&](Index row) {
    PyObject* cell;
    std::memcpy(&cell, first + row * stride, sizeof cell);
    return cell;
  };
  Array<Code> codes(n_rows);
  Code* out = codes.mutable_data();
  TextNumbers numbers;
  std::vector<py::object> words;
  std::array<std::string_view, kBatch> batch;
  for (Index row = 0; row < n_rows; row += kBatch) {
    const Index count = std::min(kBatch, n_rows - row);
    for (Index i = 0; i < count; ++i) {
      prefetch_word(cell_at(std::min(row + i + kAhead, n_rows - 1)));
      PyObject* cell = cell_at(row + i);
      if (!cell) return py::none();
      batch[i] = PyUnicode_CheckExact(cell) ? letters_of(cell) : std::string_view();
      if (!batch[i].data() && !is_gap(cell, missing)) return py::none();
    }
    numbers.add(std::span(batch).first(count), out + row);
    for (Index i = row; std::ssize(words) < numbers.count(); ++i) {
      if (out[i] < std::ssize(words)) continue;
      words.push_back(py::reinterpret_borrow<py::object>(cell_at(i)));
    }
    if (row % kStretch == 0) check_signals();
  }
  return ranked(numbers, codes, [&](Index code) { return words[code]; });
}

// These two run none of the program's code, so the lists that they walk cannot change.
bool read_number(PyObject* cell, py::handle missing, double& number) {
  if (PyFloat_Check(cell)) {
    number = PyFloat_AS_DOUBLE(cell);
    return !std::isinf(number);
  }
  if (PyLong_CheckExact(cell) || PyBool_Check(cell)) {
    int overflows = 0;
    const long long whole = PyLong_AsLongLongAndOverflow(cell, &overflows);
    number = static_cast<double>(whole);
    return !overflows && -kExactIntegers < whole && whole < kExactIntegers;
  }
  number = NAN;
  return is_gap(cell, missing);
}

bool look_up(PyObject* cell, py::handle missing, PyObject* known, double& number) {
  if (is_gap(cell, missing)) {
    cell = Py_None;
  } else if (!(PyUnicode_CheckExact(cell) || PyLong_CheckExact(cell) || PyBool_Check(cell) ||
               PyFloat_CheckExact(cell))) {
    return false;
  }
  PyObject* found = PyDict_GetItem(known, cell);
  if (!found) return false;
  if (PyFloat_Check(found)) {
    number = PyFloat_AS_DOUBLE(found);
    return true;
  }
  return read_number(found, missing, number);
}

// Without a GIL, another thread could change the program's list and free the cells being read.
py::object steady(PyObject* cells) {
#ifdef Py_GIL_DISABLED
  if (PyList_CheckExact(cells)) return py::tuple(py::reinterpret_borrow<py::object>(cells));
#endif
  return py::reinterpret_borrow<py::object>(cells);
}

py::tuple code_cells(const py::list& columns, const py::list& lookups, Index n_rows,
                     py::handle missing) {
  const Index width = Index(columns.size());
  Array<double> coded({n_rows, width});
  require(Index(columns.size()) == width && Index(lookups.size()) == width,
          "expected a look-up for each column");
  double* out = coded.mutable_data();
  std::vector<Index> left;
  for (Index column = 0; column < width; ++column) {
    const py::object held = steady(PyList_GET_ITEM(columns.ptr(), column));
    PyObject* cells = held.ptr();
    PyObject* known = PyList_GET_ITEM(lookups.ptr(), column);
    bool is_read = (PyList_CheckExact(cells) || PyTuple_CheckExact(cells)) &&
                   PySequence_Fast_GET_SIZE(cells) == n_rows;
    for (Index row = 0; is_read && row < n_rows; ++row) {
      PyObject* cell = PySequence_Fast_ITEMS(cells)[row];
      double& number = out[row * width + column];
      is_read = PyDict_Check(known) ? look_up(cell, missing, known, number)
                                    : read_number(cell, missing, number);
    }
    if (is_read) continue;
    left.push_back(column);
    for (Index row = 0; row < n_rows; ++row) out[row * width + column] = 0;
  }
  return py::make_tuple(coded, left);
}

// A dense matrix, or the values, columns, starts and width of a CSR matrix.
using HeldBlock = std::tuple<Array<double>, std::optional<Array<std::int32_t>>,
                             std::optional<Array<std::int32_t>>, Index>;

py::tuple join_rows(const std::vector<HeldBlock>& held, Index n_rows) {
  require(n_rows >= 0, "expected a number of rows");
  std::vector<Block> blocks;
  Index width = 0;
  for (const auto& [values, columns, starts, own_width] : held) {
    const Block block{values.data(), items(columns, values.size()), items(starts, n_rows + 1),
                      own_width};
    const bool is_sound =
        starts ? columns && block.starts[0] >= 0 && block.starts[n_rows] <= values.size() &&
                     std::is_sorted(block.starts, block.starts + n_rows + 1)
               : values.ndim() == 2 && values.shape(0) == n_rows && values.shape(1) == own_width;
    require(is_sound && own_width >= 0 && own_width <= INT32_MAX, "a block is malformed");
    blocks.push_back(block);
    width += own_width;
  }
  const Index n_entries = count_entries(blocks, n_rows);
  require(std::max(width, n_entries) <= INT32_MAX, "too large for 32-bit indices");
  Array<double> values(n_entries);
  Array<std::int32_t> columns(n_entries), starts(n_rows + 1);
  double* to_values = values.mutable_data();
  std::int32_t *to_columns = columns.mutable_data(), *to_starts = starts.mutable_data();
  without_gil(n_rows,
              [&] { join_blocks(blocks, n_rows, n_entries, to_values, to_columns, to_starts); });
  return py::make_tuple(values, columns, starts);
}

}  // namespace

void register_cells(py::module_& module) {
  module.def("rank_arrow_texts", &rank_arrow_texts);
  module.def("rank_texts", &rank_texts);
  module.def("code_cells", &code_cells);
  module.def("join_rows", &join_rows);
}

}  // namespace brisk::bindings

#include <cmath>

#include "bindings/rows.hpp"
#include "linear/sgd/descent.hpp"

namespace brisk::bindings {
namespace {

// The columns of `books`, as _core/sgd.pyi describes them.
enum Book { kIntercept, kInterceptTotal, kSteadyIntercept, kAveraged, kBooks };

sgd::Plan plan_of(const py::object& given) {
  const auto number = [&](const char* name) { return field<double>(given, name); };
  const auto flag = [&](const char* name) { return field<bool>(given, name); };
  simd::SgdRule rule{};
  rule.loss = choose<simd::SgdLoss>(
      field<std::string>(given, "loss"),
      {"hinge", "perceptron", "squared_hinge", "modified_huber", "log_loss", "squared_error",
       "huber", "epsilon_insensitive", "squared_epsilon_insensitive"});
  rule.epsilon = number("epsilon"), rule.largest_slope = number("largest_slope");
  rule.schedule =
      choose<simd::SgdSchedule>(field<std::string>(given, "schedule"),
                                {"constant", "adaptive", "optimal", "invscaling", "pa1", "pa2"});
  rule.eta0 = number("eta0"), rule.power_t = number("power_t"), rule.alpha = number("alpha");
  // Bottou's choice: the first rate is the size that a weight typically has.
  rule.head_start = 1 / (std::sqrt(1 / std::sqrt(rule.alpha)) * rule.alpha);
  rule.l2_share = number("l2_share"), rule.l1_share = number("l1_share");
  require(rule.l1_share >= 0 && rule.l2_share >= 0 && rule.alpha >= 0 && rule.eta0 >= 0 &&
              number("first_step") >= 1,
          "penalties and rates must not be negative, and steps count from 1");
  rule.l1_keeps_account = flag("l1_keeps_account");
  rule.intercept_share = number("intercept_share");
  rule.steadies_intercept = flag("steadies_intercept");
  rule.average_from = number("average_from"), rule.mimics = flag("mimics");
  return {rule,
          number("first_step"),
          flag("shuffles"),
          field<Index>(given, "most_epochs"),
          number("tolerance"),
          field<Index>(given, "patience"),
          flag("watches_penalty") && rule.schedule < simd::SgdSchedule::pa1};
}

// Row k of a matrix that is to be written in place, and whose rows may lie apart.
void* row_of(py::array& matrix, Index k, Index n_rows, Index cols, bool is_double) {
  const bool has_type =
      is_double ? py::array_t<double>::check_(matrix) : py::array_t<float>::check_(matrix);
  require(has_type && matrix.ndim() == 2 && matrix.shape(0) == n_rows && matrix.shape(1) == cols &&
              (cols == 1 || matrix.strides(1) == matrix.itemsize()),
          "the weights do not match X");
  return matrix.mutable_data(k);
}

Array<Index> descend(const py::object& X, const py::array& y,
                     const std::optional<Array<double>>& row_weights,
                     const std::optional<Array<std::uint8_t>>& roles, const py::object& given,
                     const Array<double>& factors, const Array<std::uint64_t>& seeds,
                     const std::optional<Array<double>>& start, py::array& weights,
                     std::optional<py::array>& totals, Array<double>& books, int threads,
                     const py::object& progress) {
  sgd::Plan plan = plan_of(given);
  const HeldRows rows(X, plan.rule.mimics ? HeldRows::kInAnyOrder : HeldRows::kSorted);
  const bool has_classes = Array<std::int32_t>::check_(y);
  require(has_classes || Array<double>::check_(y), "expected int32 labels or float64 targets");
  const sgd::Examples examples{rows,
                               has_classes ? items(Array<std::int32_t>(y), rows.rows) : nullptr,
                               has_classes ? nullptr : items(Array<double>(y), rows.rows),
                               items(row_weights, rows.rows), items(roles, rows.rows)};
  const Matrix<double> book = mutable_matrix(books);
  const Index count = book.rows;
  require(book.cols == kBooks && (count == 1 || (count > 1 && has_classes)), "wrong books");
  if (!totals) plan.rule.average_from = INFINITY;
  const bool is_double = rows.is_double() || !plan.rule.mimics;
  require(is_double || !start, "a start needs float64 weights");

  std::vector<sgd::Boundary> boundaries(count);
  for (Index k = 0; k < count; ++k) {
    simd::SgdBoundary& state = boundaries[k].state;
    state.weights = row_of(weights, k, count, rows.cols, is_double);
    if (start) boundaries[k].start = items(start, count * rows.cols) + k * rows.cols;
    if (totals) state.totals = row_of(*totals, k, count, rows.cols, is_double);
    state.label = has_classes ? k + (count == 1) : -1;
    state.negative_factor = items(factors, 2 * count)[2 * k];
    state.positive_factor = items(factors, 2 * count)[2 * k + 1];
    state.intercept = book.row(k)[kIntercept], state.intercept_total = book.row(k)[kInterceptTotal];
    state.steady_intercept = book.row(k)[kSteadyIntercept];
    state.n_averaged = book.row(k)[kAveraged];
    boundaries[k].seed = items(seeds, plan.rule.mimics ? count : 1)[plan.rule.mimics ? k : 0];
  }
  run_job(threads, progress, [&](Job& job) { sgd::descend(job, examples, plan, boundaries); });

  std::vector<Index> epochs(count);
  for (Index k = 0; k < count; ++k) {
    const simd::SgdBoundary& state = boundaries[k].state;
    book.row(k)[kIntercept] = state.intercept, book.row(k)[kInterceptTotal] = state.intercept_total;
    book.row(k)[kSteadyIntercept] = state.steady_intercept;
    book.row(k)[kAveraged] = state.n_averaged;
    epochs[k] = boundaries[k].has_overflowed ? -boundaries[k].epochs : boundaries[k].epochs;
  }
  return to_array(epochs);
}

}  // namespace

void register_sgd(py::module_& module) { module.def("descend_by_rows", &descend); }

}  // namespace brisk::bindings

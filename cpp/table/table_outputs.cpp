#include "table/table_outputs.hpp"

#include <cmath>
#include <numbers>

namespace brisk::table {
namespace {

// Rounds to float32's digits. A far value keeps float64's range.
double in_single_precision(double value) {
  if (std::abs(value) > 1e-30 && std::abs(value) < 1e30) return static_cast<float>(value);
  int exponent;
  const double fraction = static_cast<float>(std::frexp(value, &exponent));
  return std::ldexp(fraction, exponent);
}

void write_quantity(const ColumnPlan& plan, double value, double* out) {
  const bool is_gap = value != value;
  // In halves, since the way from the origin may be longer than any float.
  double half = (is_gap ? plan.mean : value) / 2 - plan.origin / 2;
  if (plan.rounding > 0 && std::abs(half) <= plan.rounding / 2) half = 0;
  const double scaled = half / plan.unit * 2;
  *out++ = plan.is_single ? in_single_precision(scaled) : scaled;
  if (is_gap) return;
  for (double period : plan.periods) {
    const double rest = std::fmod(value, period);
    const double angle = (rest < 0 ? rest + period : rest) * (2 * std::numbers::pi / period);
    *out++ = std::sin(angle);
    *out++ = std::cos(angle);
  }
}

void write_category(const ColumnPlan& plan, double code, double* out) {
  if (code >= 0 && code < plan.n_categories) {
    out[static_cast<Index>(code)] = 1;
  } else if (plan.has_other && code == code) {
    out[plan.n_categories] = 1;
  }
}

}  // namespace

Index write_outputs(Job& job, const TablePlan& plan, RealMatrix coded, double* out) {
  std::vector<Index> overflows(job.threads(), coded.cols);
  const double cycles = 1 + 8.0 * coded.cols + plan.width;
  job.for_ranges(coded.rows, items_per_task(cycles), cycles,
                 [&](Index begin, Index end, int worker) {
                   for (Index i = begin; i < end; ++i) {
                     double* cells = out + i * plan.width;
                     std::fill_n(cells, plan.width, 0.0);
                     for (Index j = 0; j < coded.cols; ++j) {
                       const ColumnPlan& column = plan.columns[j];
                       const double value = coded.at(i, j);
                       if (column.n_categories >= 0) {
                         write_category(column, value, cells);
                       } else {
                         write_quantity(column, value, cells);
                         if (std::isinf(*cells)) overflows[worker] = std::min(overflows[worker], j);
                       }
                       cells += column.width();
                       if (column.flags_gaps) cells[-1] = value != value;
                     }
                   }
                 });
  const Index first = std::ranges::min(overflows);
  return first < coded.cols ? first : -1;
}

}  // namespace brisk::table

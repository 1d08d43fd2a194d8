// TableEncoder's outputs, from a table whose cells are numbers or the codes of categories.
#pragma once

#include <vector>

#include "runtime/job.hpp"

namespace brisk::table {

// Python's _Plan.
struct ColumnPlan {
  Index n_categories;  // negative for a quantity
  bool has_other, flags_gaps;
  double mean, origin, unit, rounding;
  bool is_single;
  std::vector<double> periods;

  Index width() const {
    return (n_categories < 0 ? 1 + 2 * std::ssize(periods) : n_categories + has_other) + flags_gaps;
  }
};

struct TablePlan {
  std::vector<ColumnPlan> columns;
  Index width = 0;
};

// NaN is a gap, and any other code that is no category's is an unseen one. Returns the first
// column that gives a value beyond float64's range, or -1.
Index write_outputs(Job& job, const TablePlan& plan, RealMatrix coded, double* out);

}  // namespace brisk::table

// Rows as the distance engine takes them: a sparse matrix's entries must be float64.
#pragma once

#include "bindings/rows.hpp"

namespace brisk::bindings {

inline HeldRows rows_to_measure(const py::object& X) {
  HeldRows rows(X);
  return rows.is_sparse() && !rows.is_double() ? HeldRows(X.attr("astype")("float64")) : rows;
}

}  // namespace brisk::bindings

// Where a matrix of counts is written: the arrays of SciPy's CSR form.
#pragma once

#include <cstdint>
#include <variant>

#include "runtime/matrix.hpp"

namespace brisk::text {

struct Output {
  Index* starts;
  std::int32_t* columns;
  std::variant<std::int64_t*, std::int32_t*, double*, float*> values;
  bool is_binary;
};

}  // namespace brisk::text

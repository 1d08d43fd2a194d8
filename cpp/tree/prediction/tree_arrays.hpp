#pragma once

#include <span>

#include "runtime/matrix.hpp"

namespace brisk::tree {

// A tree as Python keeps it. Nothing in it is trusted.
struct TreeArrays {
  Index size;
  const Index* left;
  const Index* right;
  const Index* feature;
  const double* threshold;
  const std::uint8_t* gaps_left;
  // `width` for each node; or, with `share_starts`, one for each of `share_classes`.
  const double* values;
  const Index* category_starts;  // size + 1 of them, or null
  std::span<const std::int32_t> categories;
  const Index* share_starts;  // size + 1 of them, or null
  std::span<const std::int32_t> share_classes;
};

}  // namespace brisk::tree

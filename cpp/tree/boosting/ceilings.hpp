// Upper bounds on what the columns of a stripe can gain. They come from the high halves of the
// cells, eight columns to a vector, and allow for all their rounding. So they only spare most
// columns the exact search, and never change its result.
#pragma once

#include "tree/boosting/split.hpp"

namespace brisk::tree::boosting {

// Writes one for each slot: -1 if it is not drawn, or has no cut with enough rows on both sides.
void find_ceilings(std::span<const Slot> slots, const char* is_drawn, const Cell* cells,
                   const SplitRules& rules, bool is_constrained, double* ceilings);

}  // namespace brisk::tree::boosting

// Grows a tree of two classes, or of one number, from columns that are sorted once for all trees.
//
// Each split divides every sorted list between the children, so no node sorts anything, which pays
// if there are not many more lists than a node tries. Columns of few values are counted instead,
// when they are tried. Of those with two values, a node has all the sums, and its larger child
// keeps them, less the rows of the smaller.
#pragma once

#include "tree/scikit/nodes.hpp"
#include "tree/scikit/search.hpp"

namespace brisk::tree::scikit {

// Whether it can grow this task's trees, and is the fastest way to.
bool is_for_sorted_grower(const Table& table, const Objective& objective, const Growth& growth);

// For a task with `sorted`. `tree` is empty.
void grow_from_sorted(Job& job, const Task& task, std::span<const Example> examples,
                      std::uint32_t start, Tree& tree);

}  // namespace brisk::tree::scikit

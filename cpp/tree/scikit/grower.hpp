// Grows the tree that scikit-learn would, with our search for cuts.
#pragma once

#include "tree/scikit/nodes.hpp"
#include "tree/scikit/search.hpp"

namespace brisk::tree::scikit {

// Replaces `tree`, using its memory again. `start` is the first state of the tree's random stream.
// It reorders `examples`.
void grow_tree(Job& job, const Task& task, std::span<Example> examples, std::uint32_t start,
               Tree& tree);

}  // namespace brisk::tree::scikit

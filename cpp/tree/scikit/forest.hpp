// scikit-learn's forests. It draws a tree's rows again whenever it needs them, with NumPy's
// RandomState, whose stream is frozen; so the same draws are made here.
#pragma once

#include "tree/forest.hpp"
#include "tree/scikit/grower.hpp"

namespace brisk::tree::scikit {

// A tree's `random_state`, and the start of its own stream, which usually follows from that.
struct Seeds {
  std::uint32_t of_rows;
  std::uint32_t start;
};

// RandomState(seed).randint(2**31 - 1)
std::uint32_t stream_start(std::uint32_t seed);

// With draws, the training's weights are the rows' cumulative chances. Progress counts trees.
// Calls take(i, tree) on the calling thread, in no fixed order, and then uses that memory again.
void grow_forest(Job& job, Table& table, const Training& training, const Growth& growth,
                 Sampling sampling, std::span<const Seeds> seeds, Callback<Index, Tree&> take);

}  // namespace brisk::tree::scikit

// Grows exact regression trees, one after another on the same columns, several times faster
// than the general grower where nodes are large. It chooses the same splits, ties included.
#pragma once

#include <optional>

#include "tree/forest.hpp"

namespace brisk::tree::gradient {

class BucketGrower {
 public:
  virtual ~BucketGrower() = default;

  // With a `table`, the seed means what it does to grow_tree(), which also takes over the branches
  // that it grows better. Without, it starts scikit-learn's stream. The result is empty if the
  // whole tree needs the other grower.
  virtual std::optional<Tree> grow(Job& job, const RankedTable* table, const Training& training,
                                   std::uint64_t seed) = 0;
};

// Null unless it applies and pays. The columns must outlive it.
std::unique_ptr<BucketGrower> make_bucket_grower(Job& job, std::span<const Column> columns,
                                                 Index n_rows, const Growth& growth,
                                                 bool is_weighted);

}  // namespace brisk::tree::gradient

#include "tree/row_hashes.hpp"

#include <bit>

namespace brisk::tree {

void hash_rows(Job& job, RealMatrix X, const std::uint64_t* factors, std::uint64_t* hashes) {
  const double cycles = 5.0 + X.cols;
  X.visit([&](auto matrix) {
    job.for_ranges(X.rows, items_per_task(cycles), cycles, [=](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        std::uint64_t hash = 0;
        for (Index j = 0; j < matrix.cols; ++j) {
          hash += std::bit_cast<std::uint32_t>(static_cast<float>(matrix.row(i)[j])) * factors[j];
        }
        hashes[i] = hash;
      }
    });
  });
}

}  // namespace brisk::tree

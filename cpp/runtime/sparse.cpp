#include "runtime/sparse.hpp"

#include <limits>
#include <numeric>

namespace brisk {
namespace {

// Within a block, counts fit in 32 bits, of which a vector holds twice as many.
constexpr Index kBlock = 1 << 16;

}  // namespace

bool SparseMatrix::check() const {
  require(
      starts[0] == 0 && std::is_sorted(starts, starts + rows + 1) && starts[rows] <= values.cols,
      "the sparse matrix is damaged: its indptr must rise from 0 to the number of entries");
  // One pass counts every step that does not ascend; only those into a new row are then excused.
  const Index count = entries();
  const auto last = static_cast<std::int32_t>(std::min<Index>(cols, Index{1} << 31) - 1);
  const auto is_outside = [last](std::int32_t column) { return (column < 0) | (column > last); };
  std::int32_t any_outside = count > 0 && is_outside(columns[0]);
  Index descents = 0;
  for (Index begin = 1; begin < count; begin += kBlock) {
    std::int32_t ascents = 0;
    const Index end = std::min(count, begin + kBlock);
    for (Index at = begin; at < end; ++at) {
      any_outside |= is_outside(columns[at]);
      ascents += columns[at] > columns[at - 1];
    }
    descents += end - begin - ascents;
  }
  require(!any_outside, "the sparse matrix is damaged: its indices must be within its shape");
  for (Index i = 1; i < rows; ++i) {
    const Index at = starts[i];
    descents -= at > 0 && at < starts[i + 1] && columns[at] <= columns[at - 1];
  }
  return descents == 0;
}

bool SparseMatrix::is_canonical() const {
  return check() &&
         values.visit([&](auto all) { return std::count(all.data, all.data + entries(), 0) == 0; });
}

SparseColumns::SparseColumns(Job& job, const SparseMatrix& X)
    : starts_(X.cols + 2, 0),
      rows_(X.entries()),
      values_(X.entries() * (X.values.is_double ? 8 : 4)) {
  require(X.rows <= std::numeric_limits<std::int32_t>::max(),
          "a sparse matrix must have fewer than 2**31 rows");
  // Counted two places late, each start moves to its own place as its column fills.
  for (Index at = X.starts[0]; at < X.starts[X.rows]; ++at) ++starts_[X.columns[at] + Index{2}];
  std::partial_sum(starts_.data(), starts_.data() + starts_.size(), starts_.data());
  X.visit([&]<class T>(CompressedMatrix<T> matrix) {
    T* values = reinterpret_cast<T*>(values_.data());
    for (Index i = 0; i < X.rows; ++i) {
      if (i % 1024 == 0) job.checkpoint();
      for (Index at = X.starts[i]; at < X.starts[i + 1]; ++at) {
        const Index place = starts_[X.columns[at] + Index{1}]++;
        rows_[place] = static_cast<std::int32_t>(i);
        values[place] = matrix.values[at];
      }
    }
  });
  const RealMatrix values{values_.data(), 1, X.entries(), X.values.is_double};
  view_ = {starts_.data(), rows_.data(), values, X.cols, X.rows};
}

}  // namespace brisk

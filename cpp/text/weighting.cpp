#include "text/weighting.hpp"

#include <cmath>
#include <limits>
#include <span>

namespace brisk::text {
namespace {

template <class T>
double term_for(Norm norm, T value) {
  return norm == Norm::kEuclidean ? value * value : std::abs(value);
}

template <class T>
double sum_for(Norm norm, std::span<T> row) {
  double sum = 0;
  for (const T value : row) sum += term_for(norm, value);
  return sum;
}

template <class T>
void normalize(Norm norm, std::span<T> row, double sum) {
  using Limits = std::numeric_limits<T>;
  if (std::isinf(sum) || sum < Limits::min() / Limits::epsilon()) {
    // The squares overflowed or lost their digits, unless the row is zero.
    T largest = 0;
    for (const T value : row) largest = std::max(largest, std::abs(value));
    if (largest == 0) return;
    if (std::isfinite(largest)) {
      for (T& value : row) value /= largest;
      sum = sum_for(norm, row);
    }
  }
  const double length = norm == Norm::kEuclidean ? std::sqrt(sum) : sum;
  for (T& value : row) value = static_cast<T>(value / length);
}

void check_columns(const SparseMatrix& X, Index begin, Index end) {
  const auto last = static_cast<std::int32_t>(std::min<Index>(X.cols, Index{1} << 31) - 1);
  std::int32_t any_outside = 0;
  for (Index at = begin; at < end; ++at)
    any_outside |= (X.columns[at] < 0) | (X.columns[at] > last);
  require(!any_outside, "the sparse matrix is damaged: its indices must be within its shape");
}

}  // namespace

void weigh_rows(Job& job, const SparseMatrix& X, const double* weights, Norm norm, void* out) {
  require(X.starts[0] == 0 && std::is_sorted(X.starts, X.starts + X.rows + 1) &&
              X.starts[X.rows] <= X.values.cols,
          "the sparse matrix is damaged: its indptr must rise from 0 to the number of entries");
  const double cycles = 20 + 8.0 * X.entries() / std::max<Index>(X.rows, 1);
  X.visit([&]<class T>(CompressedMatrix<T> matrix) {
    job.for_ranges(
        X.rows, items_per_task(cycles), cycles, [&, norm, weights](Index begin, Index end, int) {
          check_columns(X, X.starts[begin], X.starts[end]);
          for (Index i = begin; i < end; ++i) {
            const Entries<T> entries = matrix.row(i);
            const std::span row(static_cast<T*>(out) + X.starts[i], entries.count);
            double sum = 0;
            for (Index at = 0; at < entries.count; ++at) {
              const double weight = weights ? weights[entries.columns[at]] : 1;
              sum += term_for(norm, row[at] = static_cast<T>(entries.values[at] * weight));
            }
            if (norm != Norm::kNone) normalize(norm, row, sum);
          }
        });
  });
}

}  // namespace brisk::text

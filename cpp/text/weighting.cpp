#include "text/weighting.hpp"

#include <cmath>
#include <limits>
#include <span>

namespace brisk::text {
namespace {

template <class T>
double sum_for(Norm norm, std::span<T> row) {
  double sum = 0;
  for (const T value : row) sum += norm == Norm::kEuclidean ? value * value : std::abs(value);
  return sum;
}

template <class T>
void normalize(Norm norm, std::span<T> row) {
  using Limits = std::numeric_limits<T>;
  double sum = sum_for(norm, row);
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

}  // namespace

void weigh_rows(Job& job, const SparseMatrix& X, const double* weights, Norm norm, void* out) {
  const double cycles = 20 + 8.0 * X.entries() / std::max<Index>(X.rows, 1);
  X.visit([&]<class T>(CompressedMatrix<T> matrix) {
    job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        const Entries<T> entries = matrix.row(i);
        const std::span row(static_cast<T*>(out) + X.starts[i], entries.count);
        for (Index at = 0; at < entries.count; ++at) {
          const double weight = weights ? weights[entries.columns[at]] : 1;
          row[at] = static_cast<T>(entries.values[at] * weight);
        }
        if (norm != Norm::kNone) normalize(norm, row);
      }
    });
  });
}

}  // namespace brisk::text

#include "table/middles.hpp"

#include <cmath>
#include <vector>

namespace brisk::table {
namespace {

// Of sorted values and `zeros` more, which belong before the first value that is not negative.
double median_of(const std::vector<double>& values, Index zeros) {
  const Index negatives = std::ranges::lower_bound(values, 0.0) - values.begin();
  const auto at = [&](Index rank) {
    return rank < negatives ? values[rank] : rank < negatives + zeros ? 0.0 : values[rank - zeros];
  };
  const Index count = std::ssize(values) + zeros;
  const double a = at((count - 1) / 2), b = at(count / 2);
  return std::isinf(a + b) ? a / 2 + b / 2 : (a + b) / 2;
}

double mode_of(const std::vector<double>& values, Index zeros) {
  const auto [first_zero, last_zero] = std::ranges::equal_range(values, 0.0);
  zeros += last_zero - first_zero;
  // A run is longer than the longest so far if a value equals the one that far before it.
  Index most = 0;
  double mode = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (values[i] == values[i - most]) mode = values[i], ++most;
  }
  return zeros > most || (zeros == most && mode > 0) ? 0 : mode;
}

}  // namespace

void find_middles(Job& job, const Rows& X, Middle middle, double* out) {
  const double cycles = 20 + 10.0 * X.entries() / std::max<Index>(X.rows, 1);
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    std::vector<double> values;
    for (Index i = begin; i < end; ++i) {
      if (X.is_sparse()) {
        X.sparse().visit([&](auto matrix) {
          values.assign(matrix.row(i).values, matrix.row(i).values + matrix.row(i).count);
        });
      } else {
        X.dense().visit([&](auto matrix) { values.assign(matrix.row(i), matrix.row(i + 1)); });
      }
      const Index zeros = X.cols - std::ssize(values);
      std::erase_if(values, [](double value) { return value != value; });
      if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
      const auto find = middle == Middle::kMedian ? median_of : mode_of;
      out[i] = values.empty() && zeros == 0 ? NAN : find(values, zeros);
    }
  });
}

}  // namespace brisk::table

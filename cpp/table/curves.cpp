#include "table/curves.hpp"

#include <cmath>

namespace brisk::table {
namespace {

double value_at(double x, const double* xs, const double* ys, Index count) {
  if (count == 1) return ys[0];
  x = std::clamp(x, xs[0], xs[count - 1]);
  Index low = 0;
  for (Index span = count - 1; span > 1; span -= span / 2) {
    low += xs[low + span / 2] <= x ? span / 2 : 0;
  }
  const double width = xs[low + 1] - xs[low];
  const double share = std::isfinite(width)
                           ? (x - xs[low]) / width
                           : (x / 2 - xs[low] / 2) / (xs[low + 1] / 2 - xs[low] / 2);
  return (1 - share) * ys[low] + share * ys[low + 1];
}

}  // namespace

void Curves::check() const {
  require(std::ssize(starts) == size() + 1 && std::ssize(fills) == size() && starts[0] == 0 &&
              starts.back() == std::ssize(xs) && xs.size() == ys.size(),
          "the curves' arrays differ in length");
  for (Index k = 0; k < size(); ++k) {
    require(sources[k] >= 0 && starts[k] < starts[k + 1] && starts[k + 1] <= starts.back(),
            "a curve has no column or no knots");
    for (Index at = starts[k] + 1; at < starts[k + 1]; ++at) {
      require(xs[at - 1] < xs[at], "a curve's knots do not ascend");
    }
  }
}

void Curves::apply(Job& job, RealMatrix X, Matrix<float> out) const {
  require(std::all_of(sources.begin(), sources.end(), [&](Index j) { return j < X.cols; }),
          "a curve reads a column that X lacks");
  const double cycles = 1 + 15.0 * size();
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    X.visit([&](auto matrix) {
      for (Index i = begin; i < end; ++i) {
        for (Index k = 0; k < size(); ++k) {
          const double x = matrix.row(i)[sources[k]];
          const Index first = starts[k], count = starts[k + 1] - first;
          out.row(i)[k] = std::isnan(x) ? fills[k] : value_at(x, &xs[first], &ys[first], count);
        }
      }
    });
  });
}

}  // namespace brisk::table

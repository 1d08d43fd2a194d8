#include "svm/linear/samples.hpp"

#include "simd/product.hpp"

namespace brisk::margins {
namespace {

// Rows that are packed and multiplied at once. Orders sums.
constexpr Index kDepth = 96;

template <class T>
void add_multiple(Entries<T> row, Index count, double factor, double* sums) {
#pragma GCC unroll 4
  for (Index at = 0; at < count; ++at) sums[row.columns[at]] += factor * row.values[at];
}

}  // namespace

double Samples::product_cycles() const {
  const double entries = entries_per_row();
  return row_cycles() + entries * entries * (X_.is_sparse() ? 1.2 : 0.08);
}

void Samples::add_products(Job& job, Picks picks, const double* roots, Matrix<double> sums) const {
  const Index count = std::ssize(picks);
  if (X_.is_sparse()) {
    return X_.sparse().visit([&](auto matrix) {
      for (Index at = 0; at < count; ++at) {
        if (at % kDepth == 0) job.checkpoint();
        const auto row = matrix.row(picks[at]);
        const double weight = roots[at] * roots[at];
        for (Index e = 0; e < row.count; ++e) {
          add_multiple(row, e + 1, weight * row.values[e], sums.row(row.columns[e]));
        }
        add_multiple(row, row.count, weight, sums.row(cols));
        sums.row(cols)[cols] += weight;
      }
    });
  }
  const auto& dense = simd::dense_kernels<double>();
  const Index panel = dense.panel_cols, depth = std::min(kDepth, count);
  Buffer<double> panels(round_up(width, panel) * depth, 0);
  double* ones = panels.data() + cols / panel * panel * depth + cols % panel;
  for (Index first = 0; first < count; first += depth) {
    job.checkpoint();
    const Index size = std::min(depth, count - first);
    kernels_.pack(picked(picks.subspan(first, size)), roots + first, panel, depth, panels.data());
    for (Index at = 0; at < size; ++at) ones[at * panel] = roots[first + at];
    for (Index j = 0; j < width; j += panel) {
      const Index height = std::min(panel, width - j);
      dense.multiply({&panels[j * depth], 1, panel, panels.data(), panel, panel * depth, height,
                      j + height, size},
                     true, sums.row(j), sums.cols);
    }
  }
}

Buffer<double> Samples::squared_lengths(Job& job) const {
  Buffer<double> squares(rows);
  const double cycles = 3 * entries_per_row();
  job.for_ranges(rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      double sum = 0;
      each_entry(i, [&](Index, double value) { sum += value * value; });
      squares[i] = sum;
    }
  });
  return squares;
}

}  // namespace brisk::margins

#include "linear/implicit_gram.hpp"

#include <bit>
#include <numeric>

namespace brisk::linear {
namespace {

// A part has enough entries to repay a thread, and for each column to repay adding up its sums.
constexpr Index kFewestEntries = 20'000, kFewestEntriesPerColumn = 6;
// Beside the work on a longer row, a surprise at its end costs nothing.
constexpr Index kLongestSorted = 128;
constexpr double kCyclesPerEntry = 6;

// The rows with more than one entry, the shortest first.
std::vector<Index> by_length(const SparseMatrix& X) {
  const auto length = [&](Index i) { return std::min(X.entries(i), kLongestSorted); };
  std::vector<Index> places(kLongestSorted + 2);
  for (Index i = 0; i < X.rows; ++i) places[length(i) + 1] += length(i) > 1;
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<Index> order(places.back());
  for (Index i = 0; i < X.rows; ++i) {
    if (length(i) > 1) order[places[length(i)]++] = i;
  }
  return order;
}

}  // namespace

ImplicitGram::ImplicitGram(Job& job, const SparseMatrix& X)
    : columns_(X.entries()),
      values_(X.entries()),
      diagonal_(X.cols, 0),
      factors_(kMostPairs * X.cols) {
  const std::vector<Index> order = by_length(X);
  const Index n_rows = std::ssize(order);
  starts_ = Buffer<Index>(n_rows + 1, 0);
  X.visit([&](auto matrix) {
    for (Index i = 0; i < X.rows; ++i) {
      const auto row = matrix.row(i);
      if (row.count == 1) diagonal_[*row.columns] += static_cast<double>(*row.values) * *row.values;
    }
    for (Index i = 0; i < n_rows; ++i) {
      if (i % 1024 == 0) job.checkpoint();
      const auto row = matrix.row(order[i]);
      std::copy_n(row.columns, row.count, &columns_[starts_[i]]);
      std::copy_n(row.values, row.count, &values_[starts_[i]]);
      starts_[i + 1] = starts_[i] + row.count;
    }
  });
  const Index entries = starts_[n_rows];
  const Index affordable = entries / std::max(kFewestEntries, kFewestEntriesPerColumn * X.cols);
  const Index n_parts =
      std::bit_floor<std::uint64_t>(std::clamp<Index>(affordable, 1, tuning::kMostParts));
  for (Index part = 0; part <= n_parts; ++part) {
    const Index* first = starts_.data();
    bounds_.push_back(std::lower_bound(first, first + n_rows, entries * part / n_parts) - first);
  }
  sums_ = Buffer<Pair>(kMostPairs * n_parts * X.cols);
}

template <int Pairs>
void ImplicitGram::add_part(Job& job, Index part, Pair* sums) const {
  const std::int32_t* const columns = columns_.data();
  const double* const values = values_.data();
  const Pair* const factors = factors_.data();
  for (Index i = bounds_[part], last = bounds_[part + 1]; i < last; ++i) {
    if (i % 4096 == 0) job.checkpoint();
    const Index begin = starts_[i], end = starts_[i + 1];
    Pair products[Pairs] = {};
#pragma GCC unroll 2
    for (Index at = begin; at < end; ++at) {
      const Pair* from = factors + Index{Pairs} * columns[at];
      for (int k = 0; k < Pairs; ++k) products[k] += values[at] * from[k];
    }
#pragma GCC unroll 2
    for (Index at = begin; at < end; ++at) {
      Pair* to = sums + Index{Pairs} * columns[at];
      const double value = values[at];
      for (int k = 0; k < Pairs; ++k) to[k] += value * products[k];
    }
  }
}

// The last vector is repeated to fill the pairs.
template <int Pairs>
void ImplicitGram::multiply_few(Job& job, Matrix<const double> vectors, Matrix<double> out) {
  const Index n_parts = std::ssize(bounds_) - 1, cols = side(), size = Pairs * cols;
  const auto vector = [&](Index k) { return std::min(k, vectors.rows - 1); };
  for (int k = 0; k < Pairs; ++k) {
    const double *even = vectors.row(vector(2 * k)), *odd = vectors.row(vector(2 * k + 1));
    for (Index j = 0; j < cols; ++j) factors_[Pairs * j + k] = Pair{even[j], odd[j]};
  }
  job.for_each(n_parts, kCyclesPerEntry * starts_[bounds_.back()], [&](Index part, int) {
    Pair* sums = sums_.data() + part * size;
    std::fill_n(sums, size, Pair{});
    add_part<Pairs>(job, part, sums);
  });
  const double cycles = 1.0 * Pairs * (n_parts + 3);
  job.for_ranges(cols, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (int k = 0; k < Pairs; ++k) {
      double *even = out.row(vector(2 * k)), *odd = out.row(vector(2 * k + 1));
      for (Index j = begin; j < end; ++j) {
        Pair total = diagonal_[j] * factors_[Pairs * j + k];
        for (Index part = 0; part < n_parts; ++part) total += sums_[part * size + Pairs * j + k];
        even[j] = total[0], odd[j] = total[1];
      }
    }
  });
}

void ImplicitGram::multiply(Job& job, Matrix<const double> vectors, Matrix<double> out) {
  for (Index first = 0; first < vectors.rows; first += 2 * kMostPairs) {
    const Index count = std::min<Index>(2 * kMostPairs, vectors.rows - first);
    const Matrix<const double> few{vectors.row(first), count, side()};
    const Matrix<double> results{out.row(first), count, side()};
    count > 2 ? multiply_few<kMostPairs>(job, few, results) : multiply_few<1>(job, few, results);
  }
}

}  // namespace brisk::linear

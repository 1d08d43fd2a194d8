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
    : columns_(X.entries()), values_(X.entries()), diagonal_(X.cols, 0), factors_(X.cols) {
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
  sums_ = Buffer<Bundle>(n_parts * X.cols);
}

void ImplicitGram::add_part(Job& job, Index part, Bundle* sums) const {
  const std::int32_t* const columns = columns_.data();
  const double* const values = values_.data();
  const Bundle* const factors = factors_.data();
  using Pair [[gnu::vector_size(16), gnu::may_alias]] = double;
  for (Index i = bounds_[part], last = bounds_[part + 1]; i < last; ++i) {
    if (i % 4096 == 0) job.checkpoint();
    const Index begin = starts_[i], end = starts_[i + 1];
    Pair low = {}, high = {};
    for (Index at = begin; at < end; ++at) {
      const Pair* from = reinterpret_cast<const Pair*>(factors + columns[at]);
      low += values[at] * from[0], high += values[at] * from[1];
    }
    for (Index at = begin; at < end; ++at) {
      Pair* to = reinterpret_cast<Pair*>(sums + columns[at]);
      const double value = values[at];
      to[0] += value * low, to[1] += value * high;
    }
  }
}

void ImplicitGram::multiply(Job& job, Matrix<const double> vectors, Matrix<double> out) {
  const Index n_parts = std::ssize(bounds_) - 1, cols = side();
  const double per_column = 4.0 * (n_parts + 2);
  for (Index first = 0; first < vectors.rows; first += kWidth) {
    const Index width = std::min(kWidth, vectors.rows - first);
    for (Index j = 0; j < cols; ++j) {
      for (Index k = 0; k < kWidth; ++k) {
        factors_[j].lanes[k] = k < width ? vectors.row(first + k)[j] : 0;
      }
    }
    job.for_each(n_parts, kCyclesPerEntry * starts_[bounds_.back()], [&](Index part, int) {
      Bundle* sums = sums_.data() + part * cols;
      std::fill_n(sums, cols, Bundle{});
      add_part(job, part, sums);
    });
    job.for_ranges(cols, items_per_task(per_column), per_column, [&](Index begin, Index end, int) {
      for (Index j = begin; j < end; ++j) {
        Bundle total = factors_[j];
        for (double& lane : total.lanes) lane *= diagonal_[j];
        for (Index part = 0; part < n_parts; ++part) {
          for (Index k = 0; k < kWidth; ++k) total.lanes[k] += sums_[part * cols + j].lanes[k];
        }
        for (Index k = 0; k < width; ++k) out.row(first + k)[j] = total.lanes[k];
      }
    });
  }
}

}  // namespace brisk::linear

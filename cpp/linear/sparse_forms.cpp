// Making sparse rows, and measuring their columns.
#include <bit>
#include <cmath>
#include <numeric>

#include "linear/sparse.hpp"

namespace brisk::linear {
namespace {

// With entries in no more than this share of the rows, a column's mean is within three deviations
// of zero.
constexpr double kFullShare = 0.9;

// Calls visit(row, column, value) for every entry, in order.
template <class T, class Visit>
void for_entries(Job& job, CompressedMatrix<T> X, Visit visit) {
  for (Index i = 0; i < X.rows; ++i) {
    if (i % 1024 == 0) job.checkpoint();
    for (Index at = X.starts[i]; at < X.starts[i + 1]; ++at) visit(i, X.columns[at], X.values[at]);
  }
}

std::vector<std::int32_t> full_columns(Job& job, const SparseDesign& design) {
  const SparseRows X = design.X;
  std::vector<double> held(X.cols);
  for_entries(job, X, [&](Index i, Index j, double) { held[j] += design.weight(i); });
  const double total =
      design.weights ? std::accumulate(design.weights, design.weights + X.rows, 0.0) : X.rows;
  std::vector<std::int32_t> full;
  for (Index j = 0; j < X.cols; ++j) {
    if (total > 0 && held[j] > kFullShare * total && design.centre[j] != 0) full.push_back(j);
  }
  return full;
}

void moments_at_any_offset(Job& job, const SparseMatrix& X, const double* weights, double* means,
                           double* variances) {
  struct Column {
    double anchor, weight, sum, count;
  };
  double total = 0, n_counted = 0, lightest = INFINITY;
  for (Index i = 0; i < X.rows; ++i) {
    const double weight = weights ? weights[i] : 1;
    if (weight != 0) total += weight, ++n_counted, lightest = std::min(lightest, weight);
  }
  std::vector<Column> found(X.cols);
  const auto for_counted = [&](auto visit) {
    X.visit([&](auto rows) {
      for_entries(job, rows, [&](Index i, Index j, double value) {
        if (const double weight = weights ? weights[i] : 1; weight != 0) visit(j, value, weight);
      });
    });
  };
  // Measured from one of its own values, a constant column cancels exactly.
  for_counted([&](Index j, double value, double weight) {
    Column& column = found[j];
    if (column.count++ == 0) column.anchor = value;
    column.weight += weight, column.sum += weight * (value - column.anchor);
  });
  for (Index j = 0; j < X.cols; ++j) {
    Column& column = found[j];
    const double absent = n_counted - column.count;
    const double of_zeros = absent > 0 ? std::max(total - column.weight, absent * lightest) : 0;
    means[j] = column.anchor * (column.weight / total) + column.sum / total;
    column.sum = -of_zeros * means[j];
    variances[j] = -column.sum * means[j];
  }
  for_counted([&](Index j, double value, double weight) {
    const double gap = value - means[j];
    found[j].sum += weight * gap, variances[j] += weight * gap * gap;
  });
  for (Index j = 0; j < X.cols; ++j) {
    const double shift = found[j].sum / total;
    means[j] += shift;
    variances[j] = std::max(variances[j] / total - shift * shift, 0.0);
  }
}

}  // namespace

ScaledRows::ScaledRows(Job& job, SparseRows X, const double* centre, const double* scale,
                       const double* weights)
    : design_{X, X, nullptr, centre, scale, weights} {
  if (std::count(centre, centre + X.cols, 0) < X.cols) {
    design_.offsets = offsets_.ensure(X.cols);
    for (Index j = 0; j < X.cols; ++j) offsets_[j] = centre[j] * scale[j];
    if (const auto full = full_columns(job, design_); !full.empty()) {
      fill_in(job, full);
      return;
    }
  }
  if (std::count(scale, scale + X.cols, 1) == X.cols) return;
  design_.scaled.values = values_.ensure(X.starts[X.rows]);
  job.for_ranges(X.starts[X.rows], items_per_task(1), 1, [&](Index begin, Index end, int) {
    for (Index at = begin; at < end; ++at) values_[at] = X.values[at] * scale[X.columns[at]];
  });
}

// Every row ends in an entry for each of the full columns.
void ScaledRows::fill_in(Job& job, const std::vector<std::int32_t>& full) {
  const SparseRows X = design_.X;
  const double *centre = design_.centre, *scale = design_.scale;
  const Index n_full = std::ssize(full);
  std::vector<std::int32_t> places(X.cols, -1);
  for (Index k = 0; k < n_full; ++k) places[full[k]] = k, offsets_[full[k]] = 0;
  Index* starts = starts_.ensure(X.rows + 1);
  std::int32_t* columns = columns_.ensure(X.starts[X.rows] + X.rows * n_full);
  double* values = values_.ensure(columns_.size());
  std::vector<double> cells(n_full);
  Index count = starts[0] = 0;
  for (Index i = 0; i < X.rows; starts[++i] = count) {
    if (i % 1024 == 0) job.checkpoint();
    for (Index at = X.starts[i]; at < X.starts[i + 1]; ++at) {
      const std::int32_t j = X.columns[at];
      if (places[j] >= 0) {
        cells[places[j]] += X.values[at];
      } else {
        columns[count] = j, values[count++] = X.values[at] * scale[j];
      }
    }
    for (Index k = 0; k < n_full; cells[k++] = 0) {
      columns[count] = full[k], values[count++] = (cells[k] - centre[full[k]]) * scale[full[k]];
    }
  }
  design_.scaled = {starts, columns, values, X.rows, X.cols};
}

void column_moments(Job& job, const SparseMatrix& X, const double* weights, double* means,
                    double* variances) {
  const Parts parts(X.rows, 10 + 4.0 * X.entries() / (X.rows + 1), X.cols / 4);
  Buffer<double> found(2 * X.cols);
  const Matrix<double> powers{found.data(), X.cols, 2};
  const double total = add_up(job, parts, powers, [&](Index part, Matrix<double> sums) {
    const Index begin = parts.begin(part), end = parts.end(part);
    X.slice(begin, end).visit([&](auto rows) {
      for_entries(job, rows, [=](Index i, Index j, double value) {
        const double weighted = weights ? weights[begin + i] * value : value;
        sums.data[2 * j] += weighted, sums.data[2 * j + 1] += weighted * value;
      });
    });
    return weights ? std::accumulate(weights + begin, weights + end, 0.0) : end - begin;
  });
  bool is_any_far = false;
  for (Index j = 0; j < X.cols; ++j) {
    means[j] = powers.row(j)[0] / total;
    variances[j] = powers.row(j)[1] / total - means[j] * means[j];
    is_any_far |= !(means[j] * means[j] * (1 - kFullShare) <= variances[j]);
  }
  if (is_any_far) moments_at_any_offset(job, X, weights, means, variances);
}

void column_log_sizes(Job& job, const SparseMatrix& X, double* sums, double* counts) {
  std::fill_n(sums, X.cols, 0), std::fill_n(counts, X.cols, 0);
  X.visit([&](auto rows) {
    for_entries(job, rows, [&](Index, Index j, double value) {
      // Read as a number, a float's bits follow its logarithm.
      sums[j] += std::bit_cast<std::int64_t>(std::abs(value)) * 0x1p-52 - 1023;
      ++counts[j];
    });
  });
}

void sort_entries(Job& job, const SparseMatrix& X, std::int32_t* columns, void* values) {
  // Up to this length, comparing all pairs in vectors is faster than sorting.
  constexpr Index kShort = 256;
  const auto sorted_places = simd::kernels().sorted_places;
  const double cycles = 30 + 8.0 * X.entries() / (X.rows + 1);
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    std::int32_t keys[kShort + simd::kPlacesPadding] = {}, places[kShort + simd::kPlacesPadding];
    std::vector<Index> order;
    X.visit([&]<class T>(CompressedMatrix<T> rows) {
      for (Index i = begin; i < end; ++i) {
        const Entries<T> row = rows.row(i);
        const auto move = [&, first = X.starts[i]](Index from, Index to) {
          columns[first + to] = row.columns[from];
          static_cast<T*>(values)[first + to] = row.values[from];
        };
        if (row.count <= kShort && X.cols <= 1 << 30) {
          std::copy_n(row.columns, row.count, keys);
          sorted_places(keys, row.count, places);
          for (Index at = 0; at < row.count; ++at) move(at, places[at]);
          continue;
        }
        order.resize(row.count);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](Index at) { return row.columns[at]; });
        for (Index at = 0; at < row.count; ++at) move(order[at], at);
      }
    });
  });
}

void count_entries(Job& job, RealMatrix X, Index* starts) {
  job.for_ranges(X.rows, items_per_task(X.cols), X.cols, [&](Index begin, Index end, int) {
    X.visit([&](auto matrix) {
      for (Index i = begin; i < end; ++i) {
        starts[i + 1] = X.cols - std::count(matrix.row(i), matrix.row(i + 1), 0);
      }
    });
  });
  starts[0] = 0;
  std::partial_sum(starts, starts + X.rows + 1, starts);
}

void copy_entries(Job& job, RealMatrix X, const Index* starts, std::int32_t* columns,
                  double* values) {
  job.for_ranges(X.rows, items_per_task(X.cols), X.cols, [&](Index begin, Index end, int) {
    // Every column is written and only some are kept, which needs no branch.
    std::vector<std::int32_t> found(X.cols);
    X.visit([&](auto matrix) {
      for (Index i = begin; i < end; ++i) {
        const auto* row = matrix.row(i);
        for (Index j = 0, count = 0; j < matrix.cols; count += row[j++] != 0) found[count] = j;
        for (Index at = starts[i]; at < starts[i + 1]; ++at) {
          values[at] = row[columns[at] = found[at - starts[i]]];
        }
      }
    });
  });
}

}  // namespace brisk::linear

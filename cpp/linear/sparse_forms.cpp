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

// Sums of `width` numbers for each column, to which add(row, column, value, sums) adds an entry's.
template <class Add>
Buffer<double> sums_by_column(Job& job, const SparseMatrix& X, Index width, Add add) {
  const Parts parts(X.rows, 10 + 4.0 * X.entries() / (X.rows + 1), X.cols * width / 8);
  Buffer<double> found(X.cols * width);
  add_up(job, parts, {found.data(), X.cols, width}, [&](Index part, Matrix<double> sums) {
    const Index begin = parts.begin(part);
    X.slice(begin, parts.end(part)).visit([&](auto rows) {
      for_entries(job, rows,
                  [&](Index i, Index j, double value) { add(begin + i, j, value, sums.row(j)); });
    });
    return 0.0;
  });
  return found;
}

std::vector<std::int32_t> full_columns(Job& job, const SparseDesign& design) {
  const SparseRows X = design.X;
  const Buffer<double> held = sums_by_column(
      job, as_matrix(X), 1, [&](Index i, Index, double, double* sum) { *sum += design.weight(i); });
  const double total =
      design.weights ? std::accumulate(design.weights, design.weights + X.rows, 0.0) : X.rows;
  std::vector<std::int32_t> full;
  for (Index j = 0; j < X.cols; ++j) {
    if (total > 0 && held[j] > kFullShare * total && design.centre[j] != 0) full.push_back(j);
  }
  return full;
}

// Replaces the moments of the columns that are marked as far from zero.
void moments_at_any_offset(Job& job, const SparseMatrix& X, const double* weights,
                           const std::vector<char>& is_far, double* means, double* variances) {
  const auto weight_of = [=](Index i) { return weights ? weights[i] : 1; };
  double total = 0, n_counted = 0, lightest = INFINITY;
  // Measured from one of its own values, a constant column cancels exactly.
  std::vector<double> anchors(X.cols);
  std::vector<char> lacks_anchor = is_far;
  Index n_lacking = std::ranges::count(is_far, 1);
  X.visit([&](auto rows) {
    for (Index i = 0; i < X.rows; ++i) {
      if (weight_of(i) == 0) continue;
      total += weight_of(i), ++n_counted, lightest = std::min(lightest, weight_of(i));
      for (Index at = rows.starts[i]; n_lacking > 0 && at < rows.starts[i + 1]; ++at) {
        const Index j = rows.columns[at];
        if (lacks_anchor[j]) anchors[j] = rows.values[at], lacks_anchor[j] = 0, --n_lacking;
      }
    }
  });
  const auto sums_of_far = [&](Index width, auto add) {
    return sums_by_column(job, X, width, [&](Index i, Index j, double value, double* sums) {
      if (is_far[j] && weight_of(i) != 0) add(j, value, weight_of(i), sums);
    });
  };
  const Buffer<double> first = sums_of_far(3, [&](Index j, double x, double weight, double* sums) {
    sums[0] += 1, sums[1] += weight, sums[2] += weight * (x - anchors[j]);
  });
  std::vector<double> of_zeros(X.cols);
  for (Index j = 0; j < X.cols; ++j) {
    if (!is_far[j]) continue;
    const double absent = n_counted - first[3 * j], held = absent > 0 ? first[3 * j + 1] : total;
    of_zeros[j] = absent > 0 ? std::max(total - held, absent * lightest) : 0;
    means[j] = anchors[j] * (held / total) + first[3 * j + 2] / total;
  }
  const Buffer<double> gaps = sums_of_far(2, [&](Index j, double x, double weight, double* sums) {
    const double gap = x - means[j];
    sums[0] += weight * gap, sums[1] += weight * gap * gap;
  });
  for (Index j = 0; j < X.cols; ++j) {
    if (!is_far[j]) continue;
    const double pull = of_zeros[j] * means[j], shift = (gaps[2 * j] - pull) / total;
    variances[j] = std::max((gaps[2 * j + 1] + pull * means[j]) / total - shift * shift, 0.0);
    means[j] += shift;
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
  const double cycles = cycles_per_row(X, 1);
  starts[0] = 0;
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      const Entries<double> row = X.row(i);
      starts[i + 1] = n_full + std::count_if(row.columns, row.columns + row.count,
                                             [&](std::int32_t j) { return places[j] < 0; });
    }
  });
  std::partial_sum(starts, starts + X.rows + 1, starts);
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    std::vector<double> cells(n_full);
    for (Index i = begin, count = starts[begin]; i < end; ++i) {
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
  });
  design_.scaled = {starts, columns, values, X.rows, X.cols};
}

void column_moments(Job& job, const SparseMatrix& X, const double* weights, double* means,
                    double* variances) {
  const auto powers = sums_by_column(job, X, 2, [=](Index i, Index, double value, double* sums) {
    const double weighted = weights ? weights[i] * value : value;
    sums[0] += weighted, sums[1] += weighted * value;
  });
  const double total = weights ? std::accumulate(weights, weights + X.rows, 0.0) : X.rows;
  std::vector<char> is_far(X.cols);
  for (Index j = 0; j < X.cols; ++j) {
    means[j] = powers[2 * j] / total;
    variances[j] = powers[2 * j + 1] / total - means[j] * means[j];
    is_far[j] = !(means[j] * means[j] * (1 - kFullShare) <= variances[j]);
  }
  if (std::ranges::count(is_far, 1) > 0) {
    moments_at_any_offset(job, X, weights, is_far, means, variances);
  }
}

void column_log_sizes(Job& job, const SparseMatrix& X, double* sums, double* counts) {
  const auto found = sums_by_column(job, X, 2, [](Index, Index, double value, double* own) {
    // Read as a number, a float's bits follow its logarithm.
    own[0] += std::bit_cast<std::int64_t>(std::abs(value)) * 0x1p-52 - 1023;
    ++own[1];
  });
  for (Index j = 0; j < X.cols; ++j) sums[j] = found[2 * j], counts[j] = found[2 * j + 1];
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

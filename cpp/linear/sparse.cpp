#include "linear/sparse.hpp"

#include <numeric>

namespace brisk::linear {
namespace {

// out = X factors - shifts in every row. The factors end in `simd::kSparsePadding` further items.
void multiply_padded(Job& job, SparseRows X, const double* factors, const double* shifts,
                     Matrix<double> out) {
  const Index width = out.cols;
  const auto gather_rows = simd::kernels().gather_rows;
  const double cycles = cycles_per_row(X, width);
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    std::vector<double> own(width + simd::kSparsePadding);
    for (Index i = begin; i < end; ++i) {
      if (width == 1) {
        out.data[i] = dot(X.row(i), factors) - shifts[0];
      } else {
        gather_rows(kernel_row(X, i), factors, width, own.data());
        for (Index k = 0; k < width; ++k) out.row(i)[k] = own[k] - shifts[k];
      }
    }
  });
}

// Several directions share the reading of an entry, and their sums do not wait on each other.
template <int Count, class T>
void project_row(Entries<T> row, const double* directions, Index stride, double* out) {
  double sums[Count] = {};
  for (Index at = 0; at < row.count; ++at) {
    for (int k = 0; k < Count; ++k) {
      sums[k] += row.values[at] * directions[k * stride + row.columns[at]];
    }
  }
  std::copy_n(sums, Count, out);
}

// Each pair of a row's entries goes to one side of the diagonal or the other.
void add_pairs(Entries<double> row, double weight, Matrix<double> sums) {
  for (Index at = 0; at < row.count; ++at) {
    add_multiple({row.columns, row.values, at + 1}, weight * row.values[at],
                 sums.row(row.columns[at]));
  }
}

}  // namespace

void multiply(Job& job, SparseRows X, Matrix<const double> factors, Matrix<double> out) {
  const Index size = factors.rows * factors.cols;
  const std::vector<double> zeros(factors.cols);
  if (factors.cols == 1) return multiply_padded(job, X, factors.data, zeros.data(), out);
  Buffer<double> padded(size + simd::kSparsePadding);
  std::fill_n(std::copy_n(factors.data, size, padded.data()), simd::kSparsePadding, 0);
  multiply_padded(job, X, padded.data(), zeros.data(), out);
}

void project(Job& job, const SparseMatrix& X, Matrix<const double> directions, Matrix<double> out) {
  constexpr int kGroup = 4;
  const Index count = directions.rows, n_groups = ceil_div(count, kGroup);
  const double cycles = 20 + 1.5 * std::min<Index>(count, kGroup) * X.entries() / (X.rows + 1);
  const Index step = items_per_task(cycles), n_ranges = ceil_div(X.rows, step);
  job.for_each(n_groups * n_ranges, cycles * X.rows * n_groups, [&](Index task, int) {
    const Index first = task / n_ranges * kGroup, begin = task % n_ranges * step;
    X.visit([&](auto rows) {
      for (Index i = begin; i < std::min(begin + step, X.rows); ++i) {
        if (first + kGroup <= count) {
          project_row<kGroup>(rows.row(i), directions.row(first), X.cols, out.row(i) + first);
        } else {
          for (Index k = first; k < count; ++k) out.row(i)[k] = dot(rows.row(i), directions.row(k));
        }
      }
    });
  });
}

void project(Job& job, const SparseDesign& design, Matrix<const double> directions,
             Matrix<double> out) {
  const Index count = directions.rows, cols = directions.cols;
  Buffer<double> factors(cols * count + simd::kSparsePadding);
  simd::dense_kernels<double>().transpose(directions.data, cols, count, cols, factors.data(),
                                          count);
  std::fill_n(&factors[cols * count], simd::kSparsePadding, 0);
  std::vector<double> shifts(count);
  for (Index k = 0; design.offsets && k < count; ++k) {
    shifts[k] = simd::dot(design.offsets, directions.row(k), cols);
  }
  multiply_padded(job, design.scaled, factors.data(), shifts.data(), out);
}

void combine_rows(Job& job, const SparseDesign& design, Matrix<const double> factors,
                  Matrix<double> out) {
  const SparseRows X = design.scaled;
  const Index count = factors.cols;
  const auto scatter_rows = simd::kernels().scatter_rows;
  // The last row has the totals of the factors.
  Buffer<double> found((X.cols + 1) * count);
  const Matrix<double> by_column{found.data(), X.cols + 1, count};
  const Parts parts(X.rows, cycles_per_row(X, count), X.cols * count / 4);
  add_up(job, parts, by_column, [&](Index part, Matrix<double> sums) {
    std::vector<double> own(count);
    for (Index i = parts.begin(part), end = parts.end(part); i < end; ++i) {
      if (i % 1024 == 0) job.checkpoint();
      const double weight = design.weight(i);
      for (Index k = 0; k < count; ++k) sums.row(X.cols)[k] += own[k] = weight * factors.row(i)[k];
      if (count == 1) {
        add_multiple(X.row(i), own[0], sums.data);
      } else {
        scatter_rows(kernel_row(X, i), own.data(), count, sums.data);
      }
    }
    return 0.0;
  });
  job.for_ranges(X.cols, 256, 2.0 * count, [&](Index begin, Index end, int) {
    for (Index k = 0; k < count; ++k) {
      for (Index j = begin; j < end; ++j) {
        out.row(k)[j] = by_column.row(j)[k] - design.offset(j) * by_column.row(X.cols)[k];
      }
    }
  });
}

void gram(Job& job, const SparseDesign& design, Matrix<double> out) {
  const SparseRows X = design.scaled;
  const double per_row = static_cast<double>(X.starts[X.rows]) / X.rows;
  const Parts parts(X.rows, 10 + per_row * (4 + per_row), X.cols * X.cols / 4);
  const double total = add_up(job, parts, out, [&](Index part, Matrix<double> sums) {
    double weights = 0;
    for (Index i = parts.begin(part), end = parts.end(part), work = 0; i < end; ++i) {
      const Entries<double> row = X.row(i);
      if ((work += 1 + row.count * row.count) > tuning::kCyclesPerCheckpoint) {
        job.checkpoint(), work = 0;
      }
      weights += design.weight(i);
      add_pairs(row, design.weight(i), sums);
    }
    return weights;
  });
  // With the sums s of Z's columns, the offsets o take away s o' + o s' + total o o'.
  std::vector<double> halves(X.cols);
  if (design.offsets) {
    const std::vector<double> ones(X.rows, 1);
    combine_rows(job, design, {ones.data(), X.rows, 1}, {halves.data(), 1, X.cols});
    for (Index j = 0; j < X.cols; ++j) halves[j] += total / 2 * design.offsets[j];
  }
  job.for_ranges(X.cols, 16, 2.0 * X.cols, [&](Index begin, Index end, int) {
    for (Index j = 0; j < end; ++j) {
      for (Index i = std::max(begin, j); i < end; ++i) {
        const double sum = out.row(i)[j] + (i == j ? 0 : out.row(j)[i]);
        out.row(i)[j] = out.row(j)[i] =
            sum - (halves[i] * design.offset(j) + halves[j] * design.offset(i));
      }
    }
  });
}

}  // namespace brisk::linear

#include "table/scaling.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace brisk::table {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kCyclesPerCell = 2;
// NumPy halves a run until it is this short, and then adds it in this many lanes.
constexpr Index kLongestRun = 128;
constexpr Index kLanes = 8;
// A thread takes this many columns of each row, a few cache lines.
constexpr Index kColumnsPerTask = 128;

// Each of `width` values goes to its own lane of three totals.
template <class T>
void add_values(const T* __restrict values, const double* __restrict centres, Index width,
                double* __restrict counts, double* __restrict sums, double* __restrict squares) {
  for (Index j = 0; j < width; ++j) {
    const double offset = values[j] - centres[j];
    const double kept = offset == offset ? offset : 0.0;
    counts[j] += offset == offset ? 1.0 : 0.0;
    sums[j] += kept;
    squares[j] += kept * kept;
  }
}

template <class T>
std::array<double, 3> sum_run(const T* values, Index count, const double* centres) {
  std::array<double, 3> totals;
  if (count > kLongestRun) {
    const Index half = count / 2 / kLanes * kLanes;
    const auto left = sum_run(values, half, centres);
    const auto right = sum_run(values + half, count - half, centres);
    for (int k = 0; k < 3; ++k) totals[k] = left[k] + right[k];
    return totals;
  }
  double lanes[3][kLanes] = {};
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    add_values(values + i, centres, kLanes, lanes[0], lanes[1], lanes[2]);
  }
  for (int k = 0; k < 3; ++k) {
    const double* s = lanes[k];
    totals[k] = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  }
  for (; i < count; ++i) add_values(values + i, centres, 1, &totals[0], &totals[1], &totals[2]);
  return totals;
}

template <class T>
void widen(const T* __restrict values, Index width, double* __restrict lows,
           double* __restrict highs) {
  for (Index j = 0; j < width; ++j) {
    const double value = values[j];
    lows[j] = value < lows[j] ? value : lows[j];
    highs[j] = value > highs[j] ? value : highs[j];
  }
}

// Runs whole(values, n_rows, column) for each stored column, or else band(matrix, begin, end).
template <class Whole, class Band>
void over_columns(Job& job, Columns X, Whole whole, Band band) {
  X.stored.visit([&](auto matrix) {
    if (X.is_transposed) {
      job.for_ranges(matrix.rows, 1, kCyclesPerCell * matrix.cols,
                     [&](Index j, Index, int) { whole(matrix.row(j), matrix.cols, j); });
    } else {
      job.for_ranges(matrix.cols, kColumnsPerTask, kCyclesPerCell * matrix.rows,
                     [&](Index begin, Index end, int) { band(matrix, begin, end); });
    }
  });
}

template <class T, class Formula>
bool rescale_with(Job& job, Matrix<const T> X, bool is_transposed, const std::vector<T>& shifts,
                  const std::vector<T>& scales, T* out, Formula formula) {
  std::atomic<bool> any_infinite = false;
  const double cycles = kCyclesPerCell * X.cols;
  job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    std::conditional_t<sizeof(T) == 4, int, T> mark = 0;  // Whichever SSE2 can select.
    const auto write = [&](Index i, auto result_at) {
      T* __restrict results = out + i * X.cols;
      for (Index j = 0; j < X.cols; ++j) {
        results[j] = result_at(j);
        mark = std::abs(results[j]) == T(kInfinity) ? 1 : mark;
      }
    };
    for (Index i = begin; i < end; ++i) {
      const T* values = X.row(i);
      if (is_transposed) {
        write(i, [&, a = shifts[i], b = scales[i]](Index j) { return formula(values[j], a, b); });
      } else {
        write(i, [&](Index j) { return formula(values[j], shifts[j], scales[j]); });
      }
    }
    if (mark != 0) any_infinite = true;
  });
  return any_infinite;
}

}  // namespace

void sum_columns(Job& job, Columns X, const double* centres, double* out) {
  const Index n = X.count();
  const auto whole = [&](const auto* values, Index count, Index j) {
    std::array<double, kLanes> centre;
    centre.fill(centres[j]);
    const auto totals = sum_run(values, count, centre.data());
    for (int k = 0; k < 3; ++k) out[k * n + j] = totals[k];
  };
  over_columns(job, X, whole, [&](auto matrix, Index begin, Index end) {
    double totals[3][kColumnsPerTask] = {};
    for (Index i = 0; i < matrix.rows; ++i) {
      const auto* values = matrix.row(i) + begin;
      add_values(values, centres + begin, end - begin, totals[0], totals[1], totals[2]);
    }
    for (int k = 0; k < 3; ++k) std::copy_n(totals[k], end - begin, out + k * n + begin);
  });
}

void bound_columns(Job& job, Columns X, double* out) {
  const Index n = X.count();
  using Lanes = std::vector<double>;
  const auto whole = [&](const auto* values, Index count, Index j) {
    Lanes lows(kLongestRun, kInfinity), highs(kLongestRun, -kInfinity);
    for (Index i = 0; i < count; i += kLongestRun) {
      widen(values + i, std::min(kLongestRun, count - i), lows.data(), highs.data());
    }
    out[j] = std::ranges::min(lows);
    out[n + j] = std::ranges::max(highs);
  };
  over_columns(job, X, whole, [&](auto matrix, Index begin, Index end) {
    Lanes lows(end - begin, kInfinity), highs(end - begin, -kInfinity);
    for (Index i = 0; i < matrix.rows; ++i) {
      widen(matrix.row(i) + begin, end - begin, lows.data(), highs.data());
    }
    std::ranges::copy(lows, out + begin);
    std::ranges::copy(highs, out + n + begin);
  });
}

bool rescale(Job& job, Columns X, const double* shifts, const double* scales, bool multiplies,
             void* out) {
  return X.stored.visit([&]<class T>(Matrix<const T> matrix) {
    const std::vector<T> a(shifts, shifts + X.count()), b(scales, scales + X.count());
    const auto with = [&](auto formula) {
      return rescale_with(job, matrix, X.is_transposed, a, b, static_cast<T*>(out), formula);
    };
    if (multiplies) return with([](T x, T shift, T scale) { return x * scale + shift; });
    return with([](T x, T shift, T scale) { return (x - shift) / scale; });
  });
}

bool fill_gaps(Job& job, Columns X, const double* fills, void* out) {
  return X.stored.visit([&]<class T>(Matrix<const T> matrix) {
    const std::vector<T> narrow(fills, fills + X.count());
    return rescale_with(job, matrix, X.is_transposed, narrow, narrow, static_cast<T*>(out),
                        [](T x, T fill, T) { return x == x ? x : fill; });
  });
}

}  // namespace brisk::table

#include "table/steps.hpp"

#include <cmath>
#include <limits>

namespace brisk::table {
namespace {

constexpr double kCyclesPerCell = 3;

void take_step(Step::Operation operation, const double* values, const double* __restrict by,
               Index count, double* __restrict out) {
  const auto each = [&](auto formula) {
    for (Index k = 0; k < count; ++k) out[k] = formula(values[k], by[k]);
  };
  switch (operation) {
    case Step::kSubtract:
      return each(std::minus());
    case Step::kAdd:
      return each(std::plus());
    case Step::kMultiply:
      return each(std::multiplies());
    case Step::kDivide:
      return each(std::divides());
    case Step::kZeroWithin:
      return each([](double value, double reach) { return std::abs(value) <= reach ? 0 : value; });
  }
}

template <class T, class Result>
bool write_results(Index count, T* __restrict out, Result result_at) {
  std::conditional_t<sizeof(T) == 4, int, T> mark = 0;  // Whichever SSE2 can select.
  for (Index k = 0; k < count; ++k) {
    out[k] = static_cast<T>(result_at(k));
    mark = std::abs(out[k]) == std::numeric_limits<T>::infinity() ? 1 : mark;
  }
  return mark != 0;
}

template <class T>
bool apply_to_tile(const NumberMatrix& X, Tile tile, const std::vector<Step>& steps, T* out) {
  double buffers[2][kTileCells];
  const double* values = X.read(tile, buffers[1]);
  const auto operands = [&](int step) { return steps[step].operands + tile.column; };
  // Standardising waits for the divider, and in one loop all else is done meanwhile.
  if (steps.size() == 2 && steps[0].operation == Step::kSubtract &&
      steps[1].operation == Step::kDivide) {
    const double *shifts = operands(0), *scales = operands(1);
    return write_results(tile.cells(), out,
                         [=](Index k) { return (values[k] - shifts[k]) / scales[k]; });
  }
  for (int step = 0; step < std::ssize(steps); ++step) {
    take_step(steps[step].operation, values, operands(step), tile.cells(), buffers[step % 2]);
    values = buffers[step % 2];
  }
  return write_results(tile.cells(), out, [=](Index k) { return values[k]; });
}

template <class T>
bool apply_to_all(Job& job, const NumberMatrix& X, std::vector<Step> steps, T* out) {
  const Index height = X.tile_height(), width = X.tile_width();
  std::vector<double> repeated(height > 1 ? steps.size() * kTileCells : 0);
  for (Index step = 0; height > 1 && step < std::ssize(steps); ++step) {
    repeat_row(steps[step].operands, X.cols, height, &repeated[step * kTileCells]);
    steps[step].operands = &repeated[step * kTileCells];
  }
  std::atomic<bool> any_infinite = false;
  const double cycles = kCyclesPerCell * std::max<Index>(X.cols, 1);
  const Index rows_per_task = round_up(items_per_task(cycles), height);
  job.for_ranges(X.rows, rows_per_task, cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; i += height) {
      for (Index j = 0; j < X.cols; j += width) {
        const Tile tile{i, std::min(height, end - i), j, std::min(width, X.cols - j)};
        if (apply_to_tile(X, tile, steps, out + i * X.cols + j)) any_infinite = true;
      }
    }
  });
  return any_infinite;
}

}  // namespace

bool apply_steps(Job& job, const NumberMatrix& X, const std::vector<Step>& steps, float* out) {
  return apply_to_all(job, X, steps, out);
}

bool apply_steps(Job& job, const NumberMatrix& X, const std::vector<Step>& steps, double* out) {
  return apply_to_all(job, X, steps, out);
}

bool scale_entries(Job& job, const SparseMatrix& X, Step step, void* out) {
  std::atomic<bool> any_infinite = false;
  const Index per_task = items_per_task(kCyclesPerCell);
  X.visit([&](auto matrix) {
    auto* results = static_cast<std::remove_cvref_t<decltype(*matrix.values)>*>(out);
    job.for_ranges(X.entries(), per_task, kCyclesPerCell, [&](Index begin, Index end, int) {
      const auto* values = matrix.values + X.starts[0] + begin;
      const auto* columns = X.columns + X.starts[0] + begin;
      const auto write = [&](auto formula) {
        return write_results(end - begin, results + begin, [=](Index k) {
          return formula(static_cast<double>(values[k]), step.operands[columns[k]]);
        });
      };
      if (step.operation == Step::kDivide ? write(std::divides()) : write(std::multiplies())) {
        any_infinite = true;
      }
    });
  });
  return any_infinite;
}

}  // namespace brisk::table

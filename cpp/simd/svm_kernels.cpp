#include "simd/activations.hpp"
#include "simd/svm_powers.hpp"
#include "simd/tables/svm.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr double kInfinity = __builtin_inf();

template <class Out>
BRISK_INLINE void store_as(Out* to, Doubles values) {
  store(to, __builtin_convertvector(values, Vector<Out, kWide>));
}

template <class T, class Out>
double shift_row_of(const T* row, const RowShift shift, Out* out) {
  Doubles squares[2] = {};
  Index j = 0;
  for (; j + 2 * kWide <= shift.cols; j += 2 * kWide) {
    BRISK_UNROLL
    for (int v = 0; v < 2; ++v) {
      const Index at = j + v * kWide;
      const Doubles value = (load_doubles(row + at) - load(shift.centre + at)) * shift.scale;
      store_as(out + at, value);
      squares[v] = multiply_add(value, value, squares[v]);
    }
  }
  double total = lane_sum(squares[0] + squares[1]);
  for (; j < shift.cols; ++j) {
    const double value = (row[j] - shift.centre[j]) * shift.scale;
    out[j] = value, total += value * value;
  }
  return total;
}

template <class Out>
double shift_row(const void* row, bool is_double, const RowShift& shift, Out* out) {
  return is_double ? shift_row_of(static_cast<const double*>(row), shift, out)
                   : shift_row_of(static_cast<const float*>(row), shift, out);
}

// Exchanges the off-diagonal blocks of each size in turn.
template <int Step = 1>
BRISK_INLINE void transpose(Doubles* square) {
  Longs upper, lower;
  BRISK_UNROLL
  for (int i = 0; i < kWide; ++i) {
    upper[i] = i & Step ? kWide + (i ^ Step) : i;
    lower[i] = i & Step ? kWide + i : i ^ Step;
  }
  BRISK_UNROLL
  for (int row = 0; row < kWide; ++row) {
    if (row & Step) continue;
    const Doubles a = square[row], b = square[row + Step];
#if defined(__clang__)
    BRISK_UNROLL
    for (int i = 0; i < kWide; ++i) {
      square[row][i] = (upper[i] < kWide ? a : b)[upper[i] % kWide];
      square[row + Step][i] = (lower[i] < kWide ? a : b)[lower[i] % kWide];
    }
#else
    square[row] = __builtin_shuffle(a, b, upper);
    square[row + Step] = __builtin_shuffle(a, b, lower);
#endif
  }
  if constexpr (2 * Step < kWide) transpose<2 * Step>(square);
}

template <class T, class Out>
void pack_panel_of(const void* const* given, const RowShift shift, Out* panel) {
  constexpr int kPanel = kTileVectors * kLanes<Out>;
  const T* rows[kPanel];
  for (int i = 0; i < kPanel; ++i) rows[i] = static_cast<const T*>(given[i]);
  if (shift.cols < kWide) {
    for (Index j = 0; j < shift.cols; ++j) {
      for (int i = 0; i < kPanel; ++i) *panel++ = (rows[i][j] - shift.centre[j]) * shift.scale;
    }
    return;
  }
  for (Index next = 0; next < shift.cols; next += kWide) {
    const Index j = lesser(next, shift.cols - kWide);  // The last square overlaps the one before.
    const Doubles centre = load(shift.centre + j);
    BRISK_UNROLL
    for (int first = 0; first < kPanel; first += kWide) {
      Doubles square[kWide];
      BRISK_UNROLL
      for (int i = 0; i < kWide; ++i) {
        square[i] = (load_doubles(rows[first + i] + j) - centre) * shift.scale;
      }
      transpose(square);
      BRISK_UNROLL
      for (int i = 0; i < kWide; ++i) store_as(panel + (j + i) * kPanel + first, square[i]);
    }
  }
}

template <class Out>
void pack_panel(const void* const* rows, bool is_double, const RowShift& shift, Out* panel) {
  is_double ? pack_panel_of<double>(rows, shift, panel) : pack_panel_of<float>(rows, shift, panel);
}

template <class Function>
BRISK_INLINE void transform(const DotBlock block, double factor, double constant, Function of) {
  for (Index at = 0; at < block.rows * block.cols; at += kWide) {
    store(block.values + at, of(load(block.values + at) * factor + constant));
  }
}

void polynomial(const DotBlock& block, double factor, double constant, Index degree) {
  if (degree == 2) return transform(block, factor, constant, [](Doubles x) { return x * x; });
  if (degree == 3) return transform(block, factor, constant, [](Doubles x) { return x * x * x; });
  transform(block, factor, constant, [=](Doubles x) {
    Doubles power = broadcast(1.0);
    for (Index left = degree; left > 0; left /= 2, x *= x) {
      if (left % 2) power *= x;
    }
    return power;
  });
}

void sigmoid(const DotBlock& block, double factor, double constant) {
  transform(block, factor, constant,
            [](Doubles x) { return activate<double>(Activation::tanh, x); });
}

template <int Count>
BRISK_INLINE void add_some_rows(const double* const* rows, const double* weights, Index first,
                                Index cols, double* sums) {
  const double* from[Count];
  Doubles factors[Count];
  BRISK_UNROLL
  for (int i = 0; i < Count; ++i) from[i] = rows[i] + first, factors[i] = broadcast(weights[i]);
  for (Index j = 0; j < cols; j += kWide) {
    Doubles sum = load(sums + j);
    BRISK_UNROLL
    for (int i = 0; i < Count; ++i) sum = multiply_add(factors[i], load(from[i] + j), sum);
    store(sums + j, sum);
  }
}

void add_rows(const double* const* rows, const double* weights, Index count, Index first,
              Index cols, double* sums) {
  Index i = 0;
  for (; i + 6 <= count; i += 6) add_some_rows<6>(rows + i, weights + i, first, cols, sums);
  for (; i < count; ++i) add_some_rows<1>(rows + i, weights + i, first, cols, sums);
}

// The greatest of score(0), score(kWide), ... Two searches run side by side.
template <class Score>
BRISK_INLINE Choice greatest(Index count, Score score) {
  Doubles best[2] = {broadcast(-kInfinity), broadcast(-kInfinity)};
  Longs starts[2] = {}, start = {};
  for (Index at = 0; at < count; at += 2 * kWide, start += 2 * kWide) {
    BRISK_UNROLL
    for (int v = 0; v < 2; ++v) {
      const Doubles value = score(at + v * kWide);
      starts[v] = value >= best[v] ? start : starts[v];
      best[v] = greater(value, best[v]);
    }
  }
  Choice choice{-kInfinity, 0};
  BRISK_UNROLL
  for (int i = 0; i < 2 * kWide; ++i)
    choice.value = greater(best[i / kWide][i % kWide], choice.value);
  BRISK_UNROLL
  for (int i = 0; i < 2 * kWide; ++i) {
    const Index is_best = best[i / kWide][i % kWide] == choice.value;
    choice.place = greater(choice.place, is_best * (starts[i / kWide][i % kWide] + i));
  }
  return choice;
}

Choice take_step(const Slopes& given, double step, const double* up, const double* down) {
  const Slopes slopes = given;
  return greatest(slopes.count, [=](Index at) {
    const Doubles residual =
        multiply_add(broadcast(step), load(down + at) - load(up + at), load(slopes.residuals + at));
    store(slopes.residuals + at, residual);
    return residual + load(slopes.rises + at);
  });
}

Choice choose_faller(const Slopes& given, Choice riser, const double* row, double least_curvature) {
  const Slopes slopes = given;
  const double own = slopes.diagonal[riser.place];
  Doubles least = broadcast(kInfinity);
  Choice choice = greatest(slopes.count, [&](Index at) {
    const Doubles fall = load(slopes.residuals + at) + load(slopes.falls + at);
    least = lesser(fall, least);
    const Doubles slope = riser.value - fall;
    const Doubles curvature =
        multiply_add(broadcast(-2.0), load(row + at), own + load(slopes.diagonal + at));
    // It keeps the slope's sign, so a pair that would lose comes after all that gain.
    return slope * magnitude(slope) / greater(curvature, broadcast(least_curvature));
  });
  choice.value = least[0];
  BRISK_UNROLL
  for (int i = 1; i < kWide; ++i) choice.value = lesser(least[i], choice.value);
  return choice;
}

}  // namespace

extern const SvmKernels svm_table;
constinit const SvmKernels svm_table = {{shift_row<double>, pack_panel<double>},
                                        {shift_row<float>, pack_panel<float>},
                                        raise_two,
                                        raise_two_from<float>,
                                        add_rough_values,
                                        polynomial,
                                        sigmoid,
                                        add_rows,
                                        take_step,
                                        choose_faller};

}  // namespace brisk::simd::BRISK_LEVEL

// What linear models do with a block of dense rows.
#include "simd/activations.hpp"
#include "simd/linear_products.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// For x up to 0. In float32, a power so small that products with it could be denormal is 0.
template <class T>
BRISK_INLINE Vector<T> power_of_e(Vector<T> x) {
  const auto [power, excess] = exponential<T>(x);
  if constexpr (sizeof(T) == 4) {
    return multiply_add(x < -60 ? Vector<T>{} : power, excess, x < -60 ? Vector<T>{} : power);
  }
  return multiply_add(power, excess, power);
}

template <class T>
BRISK_INLINE Doubles widened_sum(Vector<T> x) {
  if constexpr (sizeof(T) == 8) {
    return x;
  } else {
    float values[kLanes<float>];
    store(values, x);
    return load_doubles(values) + load_doubles(values + kLanes<double>);
  }
}

// It works with the rarer class's probability, since 1 - p has no digits left where p is near 1.
// Each step has a loop of its own: those are short enough for the processor to overlap their turns.
template <class T>
double sigmoid_entropy(const ClassScores<T>& block, T* totals) {
  constexpr Index kRun = 16 * kLanes<T>;
  const Vector<T> zero = {}, intercept = broadcast(block.intercepts[0]);
  Vector<T> total = load(totals);
  Doubles loss = {};
  for (Index first = 0; first < block.rows; first += kRun) {
    const Index end = lesser(first + kRun, block.rows);
    Vector<T> odds[kRun / kLanes<T>];
    for (Index i = first, at = 0; i < end; i += kLanes<T>, ++at) {
      odds[at] = power_of_e<T>(-magnitude(load(block.lines + i) + intercept));
    }
    for (Index i = first, at = 0; i < end; i += kLanes<T>, ++at) {
      const Vector<T> score = load(block.lines + i) + intercept, weight = load(block.weights + i);
      const auto is_second = load(block.labels + i) == 0;
      const Vector<T> against = is_second ? -score : score;
      const Vector<T> wrong = (against > 0 ? zero + 1 : odds[at]) / (1 + odds[at]) * weight;
      const Vector<T> error = is_second ? -wrong : wrong;
      store(block.lines + i, error), total += error;
      loss += widened_sum<T>(weight * (logarithm<T>(1 + odds[at]) + greater(against, zero)));
    }
  }
  store(totals, total);
  return lane_sum(loss);
}

template <class T>
double softmax_entropy(const ClassScores<T>& given, T* totals) {
  constexpr Index kRun = 8 * kLanes<T>;
  const ClassScores<T> block = given;
  const Vector<T> zero = {};
  Doubles loss = {};
  for (Index first = 0; first < block.rows; first += kRun) {
    const Index count = (lesser(kRun, block.rows - first) + kLanes<T> - 1) / kLanes<T>;
    const auto at = [&](auto* values, Index v) { return values + first + v * kLanes<T>; };
    Vector<T> top[kRun / kLanes<T>] = {}, own[kRun / kLanes<T>] = {}, sum[kRun / kLanes<T>];
    for (Index k = 0; k < block.n_lines; ++k) {
      T* line = block.lines + k * block.stride;
      const Vector<T> intercept = broadcast(block.intercepts[k]), label = broadcast(T(k));
      for (Index v = 0; v < count; ++v) {
        const Vector<T> score = load(at(line, v)) + intercept;
        store(at(line, v), score), top[v] = greater(score, top[v]);
        own[v] = load(at(block.labels, v)) == label ? score : own[v];
      }
    }
    for (Index v = 0; v < count; ++v) sum[v] = power_of_e<T>(-top[v]);
    for (Index k = 0; k < block.n_lines; ++k) {
      T* line = block.lines + k * block.stride;
      for (Index v = 0; v < count; ++v) {
        const Vector<T> power = power_of_e<T>(load(at(line, v)) - top[v]);
        store(at(line, v), power), sum[v] += power;
      }
    }
    for (Index v = 0; v < count; ++v) {
      const Vector<T> surprise = (top[v] - own[v]) + logarithm<T>(sum[v]);
      loss += widened_sum<T>(load(at(block.weights, v)) * surprise);
      sum[v] = 1 / sum[v];
    }
    for (Index k = 0; k < block.n_lines; ++k) {
      T* line = block.lines + k * block.stride;
      Vector<T> total = zero;
      for (Index v = 0; v < count; ++v) {
        const Vector<T> target = load(at(block.labels, v)) == broadcast(T(k)) ? zero + 1 : zero;
        const Vector<T> error = (load(at(line, v)) * sum[v] - target) * load(at(block.weights, v));
        store(at(line, v), error), total += error;
      }
      store(totals + k * kLanes<T>, load(totals + k * kLanes<T>) + total);
    }
  }
  return lane_sum(loss);
}

template <class T>
double cross_entropy(const ClassScores<T>& block, T* totals) {
  return block.n_lines == 1 ? sigmoid_entropy(block, totals) : softmax_entropy(block, totals);
}

template <class T, class Source>
void standardize_from(const GivenBlock& given, const Shift<T>& shift, T* out, Index stride) {
  const T *high = shift.high, *low = shift.low, *scale = shift.scale;
  const Index cols = given.cols, row_stride = given.stride;
  const Source* row = static_cast<const Source*>(given.values);
  const auto write = [&](Index j) {
    Vector<T> values;
    if constexpr (sizeof(T) == 8) {
      // A float64 centre has no low part.
      values = load_doubles(row + j) - load(high + j);
    } else {
      values = (load(row + j) - load(high + j)) - load(low + j);
    }
    store(out + j, values * load(scale + j));
  };
  for (Index left = given.rows; left > 0; --left, row += row_stride, out += stride) {
    if (cols < kLanes<T>) {
      for (Index j = 0; j < cols; ++j) out[j] = ((row[j] - high[j]) - low[j]) * scale[j];
      continue;
    }
    for (Index j = 0; j < cols - kLanes<T>; j += kLanes<T>) write(j);
    write(cols - kLanes<T>);
  }
}

template <class T>
void standardize(const GivenBlock& rows, const Shift<T>& shift, T* out, Index stride) {
  if constexpr (sizeof(T) == 8) {
    if (rows.is_double) return standardize_from<T, double>(rows, shift, out, stride);
  }
  standardize_from<T, float>(rows, shift, out, stride);
}

template <class Source, int Vectors>
void add_strip_moments(const GivenBlock& given, Index col, const double* anchor,
                       const double* weights, double* sums, double* squares) {
  Doubles from[Vectors], first[Vectors], second[Vectors];
  BRISK_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Index j = col + v * kLanes<double>;
    from[v] = load(anchor + j), first[v] = load(sums + j), second[v] = load(squares + j);
  }
  const Source* row = static_cast<const Source*>(given.values) + col;
  const Index stride = given.stride, rows = given.rows;
  // The next block, in the order of memory, at the pace at which this one is read.
  auto next = reinterpret_cast<std::uintptr_t>(given.values);
  next += (stride + col) * rows * sizeof(Source);
  const Index step = lesser<Index>(Vectors * kLanes<double>, given.cols - col) * sizeof(Source);
  for (Index i = 0; i < rows; ++i, row += stride, next += step) {
    BRISK_UNROLL
    for (unsigned at = 0; at < Vectors * kLanes<double> * sizeof(Source); at += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(next) + at, 0, 2);
    }
    const double weight = weights ? weights[i] : 1;
    if (weight == 0) continue;
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Doubles offset = load_doubles(row + v * kLanes<double>) - from[v];
      first[v] += weight * offset, second[v] += weight * offset * offset;
    }
  }
  BRISK_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Index j = col + v * kLanes<double>;
    store(sums + j, first[v]), store(squares + j, second[v]);
  }
}

void add_moments(const GivenBlock& rows, const double* anchor, const double* weights, double* sums,
                 double* squares) {
  for (Index col = 0; col < rows.cols; col += 4 * kLanes<double>) {
    with_count<4>((rows.cols - col + kLanes<double> - 1) / kLanes<double>, [&]<int Vectors>() {
      const auto add =
          rows.is_double ? add_strip_moments<double, Vectors> : add_strip_moments<float, Vectors>;
      add(rows, col, anchor, weights, sums, squares);
    });
  }
}

template <class T>
constexpr BlockKernels<T> kBlockKernels = {score_block<T>, combine_block<T>, cross_entropy<T>,
                                           standardize<T>};

}  // namespace

extern const LinearKernels linear_table;
constinit const LinearKernels linear_table = {kBlockKernels<float>, kBlockKernels<double>,
                                              add_moments};

}  // namespace brisk::simd::BRISK_LEVEL

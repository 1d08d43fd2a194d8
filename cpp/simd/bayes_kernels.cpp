#include "simd/tables/bayes.hpp"

#include "simd/panel_kernels.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr double kInfinity = __builtin_inf();

// Calls step(j, x) along a row, with x a vector of its values or, at the end, a single one.
template <class T, class Step>
BRISK_INLINE void along(const T* row, Index cols, Step step) {
  Index j = 0;
  for (; j + kLanes<double> <= cols; j += kLanes<double>) {
    __builtin_prefetch(reinterpret_cast<const char*>(row + j) + 2048);
    step(j, load_doubles(row + j));
  }
  for (; j < cols; ++j) step(j, double{row[j]});
}

template <class Step>
BRISK_INLINE void along(const void* row, bool is_double, Index cols, Step step) {
  is_double ? along(static_cast<const double*>(row), cols, step)
            : along(static_cast<const float*>(row), cols, step);
}

bool add_counts(const void* row, bool is_double, Index cols, double weight, double threshold,
                double* sums) {
  if (threshold == threshold) {
    along(row, is_double, cols, [=]<class V>(Index j, V x) {
      store(sums + j, load_as<V>(sums + j) + (x > threshold ? weight - V{} : V{}));
    });
    return false;
  }
  Longs is_negative = {};
  along(row, is_double, cols, [=, &is_negative]<class V>(Index j, V x) {
    store(sums + j, load_as<V>(sums + j) + weight * x);
    is_negative |= x - Doubles{} < 0;
  });
  return lane_bits(is_negative) != 0;
}

void add_to_tally(const void* row, bool is_double, Index cols, double weight,
                  const ClassTally& tally) {
  along(row, is_double, cols, [=]<class V>(Index j, V x) {
    const V offset = x - load_as<V>(tally.anchor + j), weighted = weight * offset;
    store(tally.sums + j, load_as<V>(tally.sums + j) + weighted);
    store(tally.squares + j, load_as<V>(tally.squares + j) + weighted * offset);
    const V lowest = load_as<V>(tally.lowest + j);
    const V runner_up = x == lowest ? kInfinity - V{} : greater(x, lowest);
    store(tally.lowest + j, lesser(x, lowest));
    store(tally.second + j, lesser(runner_up, load_as<V>(tally.second + j)));
    store(tally.highest + j, greater(x, load_as<V>(tally.highest + j)));
  });
}

void read_values(const void* values, bool is_double, Index count, double threshold, double* out) {
  if (threshold == threshold) {
    along(values, is_double, count,
          [=]<class V>(Index j, V x) { store(out + j, x > threshold ? 1.0 - V{} : V{}); });
  } else {
    along(values, is_double, count, [=](Index j, auto x) { store(out + j, x); });
  }
}

// The classes lie along the vectors, so that each sum runs in the order of the columns.
template <int Rows>
BRISK_INLINE void log_bells_tile(const double* rows, const Bells& bells, double* out,
                                 Index stride) {
  for (Index k = 0; k < bells.n_classes; k += kLanes<double>) {
    Doubles sums[Rows] = {};
    for (Index j = 0; j < bells.cols; ++j) {
      const Doubles centre = load(bells.centres + j * bells.n_classes + k);
      const Doubles scale = load(bells.scales + j * bells.n_classes + k);
      BRISK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const Doubles z = (rows[i * bells.cols + j] - centre) * scale;
        sums[i] = multiply_add(z, z, sums[i]);
      }
    }
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) store(out + i * stride + k, -0.5 * sums[i]);
  }
}

void log_bells(const double* rows, Index n_rows, const Bells& bells, double* out, Index stride) {
  constexpr int kRows = 8;
  Index i = 0;
  for (; i + kRows <= n_rows; i += kRows) {
    log_bells_tile<kRows>(rows + i * bells.cols, bells, out + i * stride, stride);
  }
  for (; i < n_rows; ++i) log_bells_tile<1>(rows + i * bells.cols, bells, out + i * stride, stride);
}

Index add_and_choose(double* scores, const double* biases, Index count) {
  double top = -kInfinity;
  bool has_nan = false;
  Index k = 0, best = 0;
  if (count >= 4 * kLanes<double>) {
    Doubles tops = top - Doubles{};
    Longs places = {}, are_nan = {};
    for (; k + kLanes<double> <= count; k += kLanes<double>) {
      const Doubles sums = load(scores + k) + load(biases + k);
      store(scores + k, sums);
      places = sums > tops ? k + Longs{} : places;
      tops = greater(sums, tops), are_nan |= sums != sums;
    }
    for (int lane = 0; lane < kLanes<double>; ++lane) top = greater(top, double{tops[lane]});
    best = k;
    for (int lane = 0; lane < kLanes<double>; ++lane) {
      best = lesser<Index>(best, tops[lane] == top ? places[lane] + lane : k);
    }
    has_nan = lane_bits(are_nan) != 0;
  }
  for (; k < count; ++k) {
    const double sum = scores[k] += biases[k];
    best += (k - best) * (sum > top);
    top = greater(sum, top), has_nan |= sum != sum;
  }
  return has_nan || top == kInfinity || top == -kInfinity ? -1 : best;
}

void times_pairs(const SparseRun& X, const double* pairs, double* out, Index stride) {
  using Pair = Vector<double, 2>;
  const std::int32_t* const columns = X.columns;
  const auto* const values = static_cast<const double*>(X.values);
  const Index first = X.starts[0], last = X.starts[X.rows] - first - 1;
  const auto term = [=](Index at) {
    __builtin_prefetch(pairs + Index{2} * columns[lesser(at + 2 * kEntriesAhead, last)]);
    return values[at] * load_as<Pair>(pairs + Index{2} * columns[at]);
  };
  for (Index i = 0, at = 0; i < X.rows; ++i) {
    Pair sum = {};
    for (const Index end = X.starts[i + 1] - first; at < end; ++at) sum += term(at);
    store(out + i * stride, sum);
  }
}

}  // namespace

extern const BayesKernels bayes_table;
constinit const BayesKernels bayes_table = {
    .add_counts = add_counts,
    .add_to_tally = add_to_tally,
    .read_values = read_values,
    .log_bells = log_bells,
    .add_and_choose = add_and_choose,
    .times_pairs = times_pairs,
    .times_panel = times_panel,
    .add_gram_times_panel32 = add_gram_times_panel<float>,
    .add_gram_times_panel64 = add_gram_times_panel<double>,
};

}  // namespace brisk::simd::BRISK_LEVEL

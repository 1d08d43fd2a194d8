#include "simd/tables/margins.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr Index kStep = kLanes<double>;
// So many rows share each load of the centre and of the vector.
constexpr int kTogether = 4;
// Short rows that are picked with gaps between them defeat the processor's own reading ahead.
constexpr Index kRowsAhead = 12, kBytesAhead = 512;

template <class T, bool IsCentred, int Count>
struct Group {
  BRISK_INLINE Group(const PickedRows& rows, Index first) : centre(rows.centre) {
    const T* values = static_cast<const T*>(rows.values);
    for (int r = 0; r < Count; ++r) starts[r] = values + rows.picks[first + r] * rows.stride;
    if (first + kRowsAhead + Count > rows.count) return;
    const Index bytes = lesser<Index>(rows.cols * sizeof(T), kBytesAhead);
    for (int r = 0; r < Count; ++r) {
      const T* later = values + rows.picks[first + kRowsAhead + r] * rows.stride;
      for (Index at = 0; at < bytes; at += 64) __builtin_prefetch(later + at / sizeof(T));
    }
  }

  BRISK_INLINE Doubles lanes(int r, Index j) const {
    return IsCentred ? load_doubles(starts[r] + j) - load(centre + j) : load_doubles(starts[r] + j);
  }
  BRISK_INLINE double one(int r, Index j) const {
    return IsCentred ? starts[r][j] - centre[j] : starts[r][j];
  }

  const double* centre;
  const T* starts[Count];
};

struct Multiply {
  const double* vector;
  double* out;

  template <class T, bool IsCentred, int Count>
  BRISK_INLINE void operator()(Group<T, IsCentred, Count> group, Index first, Index cols) const {
    // A single row needs several sums, lest each addition wait for the last.
    constexpr int kSums = kTogether / Count;
    Doubles sums[Count][kSums] = {};
    Index j = 0;
    for (; j + kSums * kStep <= cols; j += kSums * kStep) {
      BRISK_UNROLL
      for (int at = 0; at < kTogether; ++at) {
        const Index r = at / kSums, col = j + at % kSums * kStep;
        Doubles& sum = sums[r][at % kSums];
        sum = multiply_add(group.lanes(r, col), load(vector + col), sum);
      }
    }
    BRISK_UNROLL
    for (int r = 0; r < Count; ++r) {
      for (int s = 1; s < kSums; ++s) sums[r][0] += sums[r][s];
      Index col = j;
      for (; kSums > 1 && col + kStep <= cols; col += kStep) {
        sums[r][0] = multiply_add(group.lanes(r, col), load(vector + col), sums[r][0]);
      }
      double total = lane_sum(sums[r][0]);
      for (int rest = 1; rest < kStep && col < cols; ++rest, ++col) {
        total += group.one(r, col) * vector[col];
      }
      out[first + r] = total;
    }
  }
};

struct Combine {
  const double* factors;
  double* sums;

  template <class T, bool IsCentred, int Count>
  BRISK_INLINE void operator()(Group<T, IsCentred, Count> group, Index first, Index cols) const {
    Doubles spread[Count];
    for (int r = 0; r < Count; ++r) spread[r] = broadcast(factors[first + r]);
    double* const to = sums;
    Index j = 0;
    for (; j + kStep <= cols; j += kStep) {
      Doubles sum = spread[0] * group.lanes(0, j);
      BRISK_UNROLL
      for (int r = 1; r < Count; ++r) sum = multiply_add(spread[r], group.lanes(r, j), sum);
      store(to + j, load(to + j) + sum);
    }
    for (int rest = 1; rest < kStep && j < cols; ++rest, ++j) {
      double sum = 0;
      for (int r = 0; r < Count; ++r) sum += spread[r][0] * group.one(r, j);
      to[j] += sum;
    }
  }
};

struct Pack {
  const double* factors;
  Index width, depth;
  double* panels;

  template <class T, bool IsCentred, int Count>
  BRISK_INLINE void operator()(Group<T, IsCentred, Count> group, Index first, Index cols) const {
    for (int r = 0; r < Count; ++r) {
      const double factor = factors[first + r];
      for (Index col = 0; col < cols; col += width) {
        double* to = panels + col * depth + (first + r) * width;
        const Index count = lesser(width, cols - col);
        Index j = 0;
        for (; j + kStep <= count; j += kStep) store(to + j, factor * group.lanes(r, col + j));
        for (int rest = 1; rest < kStep && j < count; ++rest, ++j) {
          to[j] = factor * group.one(r, col + j);
        }
      }
    }
  }
};

template <class T, bool IsCentred, class Action>
void each_group_as(const PickedRows rows, const Action action) {
  Index at = 0;
  for (; at + kTogether <= rows.count; at += kTogether) {
    action(Group<T, IsCentred, kTogether>(rows, at), at, rows.cols);
  }
  for (; at < rows.count; ++at) action(Group<T, IsCentred, 1>(rows, at), at, rows.cols);
}

template <class Action>
BRISK_INLINE void each_group(const PickedRows& rows, Action action) {
  if (rows.is_double) {
    rows.centre ? each_group_as<double, true>(rows, action)
                : each_group_as<double, false>(rows, action);
  } else {
    rows.centre ? each_group_as<float, true>(rows, action)
                : each_group_as<float, false>(rows, action);
  }
}

void multiply(const PickedRows& rows, const double* vector, double* out) {
  each_group(rows, Multiply{vector, out});
}

void combine(const PickedRows& rows, const double* factors, double* sums) {
  each_group(rows, Combine{factors, sums});
}

void pack(const PickedRows& rows, const double* factors, Index width, Index depth, double* panels) {
  each_group(rows, Pack{factors, width, depth, panels});
}

}  // namespace

extern const MarginKernels margins_table;
constinit const MarginKernels margins_table = {multiply, combine, pack};

}  // namespace brisk::simd::BRISK_LEVEL

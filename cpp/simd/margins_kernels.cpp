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

BRISK_INLINE Doubles gathered(const double* vector, const std::int32_t* columns) {
  Doubles found;
  BRISK_UNROLL
  for (int lane = 0; lane < kStep; lane += 2) {
    // Loads are the bottleneck, so one fetches two columns.
    const auto pair = load_as<std::uint64_t>(columns + lane);
    constexpr int kFirst = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    found[lane + kFirst] = vector[pair & UINT32_MAX], found[lane + 1 - kFirst] = vector[pair >> 32];
  }
  return found;
}

// Each row is fetched while the one before it is multiplied.
template <class T>
void multiply_entries_as(const PickedEntries rows, const double* vector, double* out) {
  const T* values = static_cast<const T*>(rows.values);
  for (Index pick = 0; pick < rows.count; ++pick) {
    const Index next = pick + 1 < rows.count ? rows.picks[pick + 1] : rows.next;
    const Index end = rows.starts[rows.picks[pick] + 1], last_ahead = rows.starts[next + 1];
    Index at = rows.starts[rows.picks[pick]], ahead = rows.starts[next];
    Doubles first = {}, second = {};
    for (; at + 2 * kStep <= end; at += 2 * kStep) {
      for (Index done = 0; done < 2 * kStep; done += 8, ahead = lesser(ahead + 8, last_ahead)) {
        __builtin_prefetch(values + ahead), __builtin_prefetch(rows.columns + ahead);
      }
      first = multiply_add(load_doubles(values + at), gathered(vector, rows.columns + at), first);
      second = multiply_add(load_doubles(values + at + kStep),
                            gathered(vector, rows.columns + at + kStep), second);
    }
    __builtin_prefetch(values + ahead), __builtin_prefetch(rows.columns + ahead);
    double rest = 0;
    for (int left = 1; left < 2 * kStep && at < end; ++left, ++at) {
      rest += values[at] * vector[rows.columns[at]];
    }
    out[pick] = lane_sum(first + second) + rest;
  }
}

template <class T>
void combine_entries_as(const PickedEntries rows, const double* factors, double* sums) {
  const T* values = static_cast<const T*>(rows.values);
  for (Index pick = 0; pick < rows.count; ++pick) {
    const Index end = rows.starts[rows.picks[pick] + 1];
    const double factor = factors[pick];
    Index at = rows.starts[rows.picks[pick]];
    for (; at + kStep <= end; at += kStep) {
      Index columns[kStep];
      Doubles found;
      BRISK_UNROLL
      for (int lane = 0; lane < kStep; ++lane)
        found[lane] = sums[columns[lane] = rows.columns[at + lane]];
      found = multiply_add(broadcast(factor), load_doubles(values + at), found);
      BRISK_UNROLL
      for (int lane = 0; lane < kStep; ++lane) sums[columns[lane]] = found[lane];
    }
    for (int left = 1; left < kStep && at < end; ++left, ++at) {
      sums[rows.columns[at]] += factor * values[at];
    }
  }
}

void multiply_entries(const PickedEntries& rows, const double* vector, double* out) {
  (rows.is_double ? multiply_entries_as<double> : multiply_entries_as<float>)(rows, vector, out);
}

void combine_entries(const PickedEntries& rows, const double* factors, double* sums) {
  (rows.is_double ? combine_entries_as<double> : combine_entries_as<float>)(rows, factors, sums);
}

}  // namespace

extern const MarginKernels margins_table;
constinit const MarginKernels margins_table = {multiply, combine, pack, multiply_entries,
                                               combine_entries};

}  // namespace brisk::simd::BRISK_LEVEL

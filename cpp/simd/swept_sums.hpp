// The direct sums from a sparse row to a tile of them; see distance/sparse/tiles.hpp.
#pragma once

#include "simd/pair_sums.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class N>
double typed_swept_sums(const std::int32_t* columns, const double* values, Index n_entries,
                        const SweptRows& rows, double p, double* sums) {
  // The term of a vector, since that of one number does not multiply out whole powers.
  const auto term_of = [=](double difference) {
    if constexpr (N::kHasHighPowers) return N::term(Vector<double, 2>{difference}, p)[0];
    return N::term(difference, p);
  };
  const Index width = rows.n_rows;
  alignas(64) double partials[kPartials * kMostSweptRows];
  const auto for_vectors = [=](auto step) __attribute__((always_inline)) {
    for (Index first = 0; first < width; first += 4 * kDoubleLanes) {
      BRISK_UNROLL
      for (int v = 0; v < 4; ++v) step(first + v * kDoubleLanes);
    }
  };
  for_vectors([&](Index i) {
    BRISK_UNROLL
    for (int s = 0; s < kPartials; ++s) store(partials + s * kMostSweptRows + i, Doubles{});
  });
  const SweptEntry* entry = rows.entries;
  const auto add_entries_before = [&](std::int32_t column) __attribute__((always_inline)) {
    const auto add = [&](const SweptEntry& one) {
      partials[one.partial] = join<N>(partials[one.partial], one.term);
    };
    for (; entry[kSweepPadding - 1].column < column; entry += kSweepPadding) {
      BRISK_UNROLL
      for (Index i = 0; i < kSweepPadding; ++i) add(entry[i]);
    }
    for (; entry->column < column; ++entry) add(*entry);
  };
  for (Index at = 0; at < n_entries; ++at) {
    const std::int32_t column = columns[at];
    add_entries_before(column);
    // The rows that share the column get another term than the rest.
    const double* theirs = rows.values + (entry - rows.entries);
    double shared[kMostSweptRows];
    Index n_shared = 0;
    for (; entry[n_shared].column == column; ++n_shared) {
      shared[n_shared] =
          join<N>(partials[entry[n_shared].partial], term_of(values[at] - theirs[n_shared]));
    }
    const Doubles term = broadcast(term_of(values[at]));
    double* all = partials + (column & 7) * kMostSweptRows;
    for_vectors([=](Index i) { store(all + i, join<N>(load(all + i), term)); });
    for (Index i = 0; i < n_shared; ++i, ++entry) partials[entry->partial] = shared[i];
  }
  add_entries_before(INT32_MAX);
  Doubles least = broadcast(__builtin_inf());
  for (Index i = 0; i < width; i += kDoubleLanes) {
    Doubles parts[kPartials];
    BRISK_UNROLL
    for (int s = 0; s < kPartials; ++s) parts[s] = load(partials + s * kMostSweptRows + i);
    const Doubles sum = join_partials<N>(parts);
    store(sums + i, sum);
    least = lesser(least, sum);
  }
  double result = least[0];
  for (int lane = 1; lane < kDoubleLanes; ++lane) result = lesser(result, least[lane]);
  return result;
}

double swept_sums(const Metric& metric, const std::int32_t* columns, const double* values,
                  Index n_entries, const SweptRows& rows, double* sums) {
  return Norms::visit(metric.norm, [&]<class N>(N) {
    return typed_swept_sums<N>(columns, values, n_entries, rows, metric.p, sums);
  });
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

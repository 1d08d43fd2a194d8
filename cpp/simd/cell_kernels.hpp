// Boosting on fixed-point histograms: the derivatives that fill them, and bounds on their cuts.
#pragma once

#include "simd/activations.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kCellBytes = 16;
constexpr int kCutWidth = kVectorBytes == 16 ? 4 : 8;
using CutFloats = Vector<float, kCutWidth>;
using CutInts = Vector<std::int32_t, kCutWidth>;
using CutWords = Vector<std::uint32_t, kCutWidth>;

// In each group of four lanes, takes lanes A and B from `a`, and then from `b`.
template <int A, int B>
BRISK_INLINE CutFloats pick_pairs(CutFloats a, CutFloats b) {
#if BRISK_VECTOR_BYTES == 16
  return __builtin_shufflevector(a, b, A, B, A + 4, B + 4);
#else
  return _mm256_shuffle_ps(a, b, A | B << 2 | A << 4 | B << 6);
#endif
}

// The cell of one lane, and in a wide vector that of the fourth after it.
BRISK_INLINE CutFloats load_cells(const char* const* lanes, Index offset) {
#if BRISK_VECTOR_BYTES == 16
  return load_as<CutFloats>(lanes[0] + offset);
#else
  return _mm256_insertf128_ps(_mm256_castps128_ps256(load_as<__m128>(lanes[0] + offset)),
                              load_as<__m128>(lanes[4] + offset), 1);
#endif
}

void bound_cuts(const void* const* starts, const void* const* cells, Index length,
                const CoarseNode& given, float* scores) {
  const CoarseNode node = given;
  // Counts start so low that the allowed ones are the least signed numbers.
  constexpr std::uint32_t kLeast = 1u << 31;
  const auto too_many = static_cast<std::int32_t>(kLeast + node.most_rows - node.least_rows + 1);
  for (int first = 0; first < kCutLanes; first += kCutWidth) {
    CutWords gradient = CutWords{} + static_cast<std::uint32_t>(node.first_gradient), hessian = {};
    CutWords count = CutWords{} + (kLeast - node.least_rows), top = {};
    const char* lanes[kCutWidth];
    const auto add = [&](Index offset) __attribute__((always_inline)) {
      const CutFloats a = load_cells(lanes, offset), b = load_cells(lanes + 1, offset);
      const CutFloats c = load_cells(lanes + 2, offset), d = load_cells(lanes + 3, offset);
      const CutFloats high_ab = pick_pairs<1, 3>(a, b), high_cd = pick_pairs<1, 3>(c, d);
      gradient += CutWords(pick_pairs<0, 2>(high_ab, high_cd));
      hessian += CutWords(pick_pairs<1, 3>(high_ab, high_cd));
      const CutFloats low = pick_pairs<0, 2>(pick_pairs<2, 2>(a, b), pick_pairs<2, 2>(c, d));
      count += CutWords(low) & node.count_mask;
    };
    for (int i = 0; i < kCutWidth; ++i) lanes[i] = static_cast<const char*>(starts[first + i]);
    add(0);
    for (int i = 0; i < kCutWidth; ++i) lanes[i] = static_cast<const char*>(cells[first + i]);
    for (Index offset = 0; offset < length * kCellBytes; offset += kCellBytes) {
      add(offset);
      const CutFloats g = __builtin_convertvector(CutInts(gradient), CutFloats);
      const CutFloats h = __builtin_convertvector(CutInts(hessian), CutFloats);
#if BRISK_VECTOR_BYTES == 16
      const CutFloats gap = g - node.mean * h, above = gap * gap + node.slack;
#else
      const CutFloats gap = _mm256_fnmadd_ps(h, _mm256_set1_ps(node.mean), g);
      const CutFloats above = _mm256_fmadd_ps(gap, gap, _mm256_set1_ps(node.slack));
#endif
      // As unsigned integers, negative scores and NaN are above all others.
      const CutFloats score = above / ((h + node.l2) * (node.hessian - h));
      top = greater(top, CutWords(score) & CutWords(CutInts(count) < too_many));
    }
    constexpr std::uint32_t kInfinity = 0x7f800000;
    store(scores + first, lesser(top, CutWords{} + kInfinity));
  }
}

void combine_cells(void* cells, const void* others, Index count, bool subtracts) {
  using Words = Vector<std::uint64_t>;
  char* own = static_cast<char*>(cells);
  const auto combine = [&](auto operation) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (Index at = 0; at < count * kCellBytes; at += kVectorBytes) {
      const Words other = load_as<Words>(static_cast<const char*>(others) + at);
      store(own + at, operation(load_as<Words>(own + at), other));
    }
  };
  if (subtracts) return combine([](Words a, Words b) { return a - b; });
  combine([](Words a, Words b) { return a + b; });
}

// Calls body(at, read, n_lanes) for each vector of `count` items. Lanes past the end read zero.
template <class Body>
BRISK_INLINE void for_vectors(Index count, Body body) {
  Index at = 0;
  for (; at + kLanes<double> <= count; at += kLanes<double>) {
    body(at, [&](const double* items) { return load(items + at); }, kLanes<double>);
  }
  const auto read_rest = [&](const double* items) {
    Doubles rest = {};
    for (Index i = at; i < count; ++i) rest[i - at] = items[i];
    return rest;
  };
  if (at < count) body(at, read_rest, count - at);
}

// Probabilities are held by size and not by class, because 1 - p has no digits left near 1.
void sigmoid_terms(const double* scores, const double* targets, Index count, double* losses,
                   double* gradients, double* hessians) {
  // Two short loops overlap their turns better than one long one.
  for_vectors(count, [&](Index at, auto read, Index) {
    const auto [power, excess] = exponential<double>(-magnitude(read(scores)));
    store(hessians + at, multiply_add(power, excess, power));
  });
  if (losses) {
    for_vectors(count, [&](Index at, auto read, Index) {
      const Doubles score = read(scores), surprise = logarithm<double>(1 + load(hessians + at));
      store(losses + at, surprise + (greater(Doubles{}, score) - read(targets) * score));
    });
  }
  for_vectors(count, [&](Index at, auto read, Index) {
    const Doubles odds = load(hessians + at), likelier = 1 / (1 + odds), rarer = odds * likelier;
    const Doubles y = read(targets);
    store(gradients + at, read(scores) > 0 ? (1 - y) - rarer : rarer - y);
    store(hessians + at, likelier * rarer);
  });
}

void weigh_derivatives(const double* gradients, const double* hessians, const double* weights,
                       Index count, float* pairs, double* masses) {
  using Singles = Vector<float, kLanes<double>>;
  Doubles gradient_mass = {}, hessian_mass = {};
  for_vectors(count, [&](Index at, auto read, Index n_lanes) {
    const Doubles weight = read(weights);
    const Singles g = __builtin_convertvector(weight * read(gradients), Singles);
    const Singles h = __builtin_convertvector(weight * read(hessians), Singles);
    // These are of the rounded values, which may have overflowed.
    gradient_mass += magnitude(load_doubles(reinterpret_cast<const float*>(&g)));
    hessian_mass += magnitude(load_doubles(reinterpret_cast<const float*>(&h)));
#if BRISK_VECTOR_BYTES == 64
    const Floats both =
        __builtin_shufflevector(g, h, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
#elif BRISK_VECTOR_BYTES == 32
    const Floats both = __builtin_shufflevector(g, h, 0, 4, 1, 5, 2, 6, 3, 7);
#else
    const Floats both = __builtin_shufflevector(g, h, 0, 2, 1, 3);
#endif
    __builtin_memcpy(pairs + 2 * at, &both, 2 * n_lanes * sizeof(float));
  });
  masses[0] = lane_sum(gradient_mass), masses[1] = lane_sum(hessian_mass);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

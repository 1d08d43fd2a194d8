// The forces of t-SNE on a map of two or three axes, by a tree and by a graph of neighbours.
#pragma once

#include <utility>

#include "simd/activations.hpp"
#include "simd/tables/manifold.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kWidth = kLanes<float>;
using FourFloats = Vector<float, 4>;
using FourInts = Vector<std::int32_t, 4>;

BRISK_INLINE Ints lane_numbers() {
  Ints numbers;
  for (int i = 0; i < kWidth; ++i) numbers[i] = i;
  return numbers;
}

// A shorter chain of additions than `lane_sum`.
template <int Step = kWidth / 2>
BRISK_INLINE float halving_sum(Floats x) {
  x += Floats(swap_lanes<Step>(Ints(x)));
  if constexpr (Step > 1) return halving_sum<Step / 2>(x);
  return x[0];
}

BRISK_INLINE unsigned four_bits(FourInts mask) {
#if defined(__x86_64__)
  return _mm_movemask_ps(__m128(mask));
#elif defined(BRISK_NEON)
  return lane_bits(mask);
#else
  return portable_lane_bits(mask);
#endif
}

// For each mask of four bits, the places of those that are set.
struct SetBits {
  std::int32_t places[16][4] = {};
  std::int32_t counts[16] = {};

  constexpr SetBits() {
    for (int mask = 0; mask < 16; ++mask) {
      for (int bit = 0; bit < 4; ++bit) {
        if (mask >> bit & 1) places[mask][counts[mask]++] = bit;
      }
    }
  }
};
constexpr SetBits kSetBits;

// Breadth first and without a branch that depends on the data.
template <int Axes>
Index list_cells(const MapLevels& tree, const MapBox& box, Index own_leaf, std::int32_t* waiting,
                 std::int32_t* cells) {
  FourFloats low[Axes], high[Axes];
  for (int a = 0; a < Axes; ++a) {
    low[a] = box.low[a] - FourFloats{};
    high[a] = box.high[a] - FourFloats{};
  }
  const MapQuad* const quads = tree.quads;
  Index n_waiting = 0, n_cells = 0;
  const auto open = [&](std::int32_t number, unsigned wanted) __attribute__((always_inline)) {
    const MapQuad& quad = quads[number];
    FourFloats squared = {};
    BRISK_UNROLL
    for (int a = 0; a < Axes; ++a) {
      const auto centre = load_as<FourFloats>(quad.centre[a]);
      const FourFloats gap = centre - lesser(greater(centre, low[a]), high[a]);
      squared = a == 0 ? gap * gap : squared + gap * gap;
    }
    const unsigned near = four_bits(squared < load_as<FourFloats>(quad.reach));
    const unsigned opened = near & wanted, taken = ~near & wanted & quad.present;
    store(waiting + n_waiting, load_as<FourInts>(kSetBits.places[opened]) + quad.first_inner);
    store(cells + n_cells, load_as<FourInts>(kSetBits.places[taken]) + number * kQuadFloats);
    n_waiting += kSetBits.counts[opened];
    n_cells += kSetBits.counts[taken];
  };
  if (own_leaf < 0) {
    open(tree.first_quads[tree.count - 1], 15);
  } else {
    for (Index level = 2, cell = own_leaf; level < tree.count; ++level, cell /= 4) {
      open(tree.first_quads[level] + static_cast<std::int32_t>(cell / 4), 15 ^ (1 << cell % 4));
    }
  }
  for (Index next = 0; next < n_waiting; ++next) open(waiting[next], 15);
  return n_cells;
}

// 1 / t for these differences.
template <int Axes>
BRISK_INLINE Floats remoteness(const Floats (&gap)[Axes], Floats base = broadcast(1.0f)) {
  if constexpr (Axes == 2) {
    return multiply_add(gap[0], gap[0], multiply_add(gap[1], gap[1], base));
  } else {
    const Floats two = multiply_add(gap[0], gap[0], gap[1] * gap[1]);
    return multiply_add(multiply_add(gap[2], gap[2], two), broadcast(0.5f), base);
  }
}

// The CPU's estimates are within 1 part in 2,700, far below the error of the tree.
BRISK_INLINE Floats rough_inverse(Floats x) {
#if defined(BRISK_AVX512)
  return _mm512_maskz_rcp14_ps(0xffff, x);
#elif defined(BRISK_AVX2)
  return _mm256_rcp_ps(x);
#else
  return 1 / x;
#endif
}

BRISK_INLINE Floats rough_inverse_root(Floats x) {
#if defined(BRISK_AVX512)
  return _mm512_maskz_rsqrt14_ps(0xffff, x);
#elif defined(BRISK_AVX2)
  return _mm256_rsqrt_ps(x);
#else
  return 1 / square_root(x);
#endif
}

// The closeness t and the similarity w.
template <int Axes>
struct Likeness {
  BRISK_INLINE explicit Likeness(Floats remote)
      : t(rough_inverse(remote)), w(Axes == 2 ? t : t * rough_inverse_root(remote)) {}

  Floats t, w;
};

template <int Axes, bool IsSteep>
float repel(const MapQuad* quads, Index leaf, const std::int32_t* cells, Index n_cells,
            float* push) {
  constexpr int kVectors = kWidth == kLeafPoints ? 1 : 2, kStride = Axes == 2 ? 2 : 4;
  float own[Axes][kLeafPoints], masses[kLeafPoints];
  for (int part = 0; part < 4; ++part) {
    const MapQuad& quad = quads[4 * leaf + part];
    for (int a = 0; a < Axes; ++a) store(own[a] + 4 * part, load_as<FourFloats>(quad.centre[a]));
    store(masses + 4 * part, load_as<FourFloats>(quad.mass));
  }
  Floats total = {};
  for (int first = 0; first < kLeafPoints; first += kVectors * kWidth) {
    Floats at[kVectors][Axes], force[kVectors][Axes] = {}, sums[kVectors] = {};
    for (int v = 0; v < kVectors; ++v) {
      for (int a = 0; a < Axes; ++a) at[v][a] = load(own[a] + first + v * kWidth);
    }
    const auto add = [&](int v, const float* from, int step, Floats mass,
                         Floats base) __attribute__((always_inline)) {
      Floats gap[Axes];
      BRISK_UNROLL
      for (int a = 0; a < Axes; ++a) gap[a] = at[v][a] - from[a * step];
      const Likeness<Axes> each(remoteness(gap, base));
      const Floats w = mass * each.w, strength = w * (IsSteep ? each.w : each.t);
      sums[v] += w;
      BRISK_UNROLL
      for (int a = 0; a < Axes; ++a) force[v][a] = multiply_add(strength, gap[a], force[v][a]);
    };
    for (Index c = 0; c < n_cells; ++c) {
      const float* cell = reinterpret_cast<const float*>(quads) + cells[c];
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        add(v, cell, 4, broadcast(cell[kMassOffset]), broadcast(cell[kBaseOffset]));
      }
    }
    for (int other = 0; other < kLeafPoints; ++other) {
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Ints is_other = lane_numbers() != other - first - v * kWidth;
        add(v, &own[0][0] + other, kLeafPoints, Floats(is_other & Ints(broadcast(masses[other]))),
            broadcast(1.0f));
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int start = first + v * kWidth;
      total += sums[v] * load(masses + start);
      BRISK_UNROLL
      for (int a = 0; a < Axes; ++a) {
        float lanes[kWidth];
        store(lanes, force[v][a]);
        for (int i = 0; i < kWidth; ++i) push[(start + i) * kStride + a] = lanes[i];
      }
    }
  }
  return lane_sum(total);
}

// Two coordinates of a vector's worth of points. Each pair moves as one double, and the two halves
// are laid out so that no shuffle crosses a boundary of 16 bytes.
template <int Stride, class Number, int... Half, int... Lane>
BRISK_INLINE void gather_pairs(const float* points, const Number* others, Floats& first,
                               Floats& second, std::integer_sequence<int, Half...>,
                               std::integer_sequence<int, Lane...>) {
  const auto pair = [&](int i) { return load_as<double>(points + Index{others[i]} * Stride); };
  const Floats a = Floats(Doubles{pair(Half / 2 * 4 + Half % 2)...});
  const Floats b = Floats(Doubles{pair(Half / 2 * 4 + Half % 2 + 2)...});
  first = __builtin_shufflevector(a, b, (Lane / 4 * 4 + Lane % 2 * 2 + Lane / 2 % 2 * kWidth)...);
  second =
      __builtin_shufflevector(a, b, (Lane / 4 * 4 + Lane % 2 * 2 + Lane / 2 % 2 * kWidth + 1)...);
}

template <int Axes, class Number>
BRISK_INLINE void gather(const float* points, const Number* others, Floats (&out)[Axes]) {
  constexpr auto kHalves = std::make_integer_sequence<int, kWidth / 2>{};
  constexpr auto kAll = std::make_integer_sequence<int, kWidth>{};
  gather_pairs<Axes == 2 ? 2 : 4>(points, others, out[0], out[1], kHalves, kAll);
  if constexpr (Axes == 3) {
    Floats unused;
    gather_pairs<4>(points + 2, others, out[2], unused, kHalves, kAll);
  }
}

BRISK_INLINE Ints load_codes(const std::uint16_t* codes) {
#if defined(BRISK_AVX2)
  return Ints(_mm256_cvtepu16_epi32(load_as<__m128i>(codes)));
#else
  return __builtin_convertvector(load_as<Vector<std::uint16_t, kWidth> >(codes), Ints);
#endif
}

template <int Axes, bool IsSteep, class Number, bool WantsStrain>
double attract_rows(const MapEdges& edges, const float* points, Index begin, Index end,
                    float* pull) {
  constexpr int kStride = Axes == 2 ? 2 : 4;
  const auto* const others = static_cast<const Number*>(edges.others);
  const std::uint16_t* const codes = edges.codes;
  const Ints least_bits = broadcast(edges.least_bits);
  double strain = 0;
  Index e = edges.starts[begin];
  // Points are fetched a round early, which shortens the chain that the division waits for.
  Floats next[Axes];
  gather(points, others + e, next);
  for (Index i = begin; i < end; ++i) {
    Floats at[Axes], force[Axes] = {}, logs = {};
    for (int a = 0; a < Axes; ++a) at[a] = broadcast(points[i * kStride + a]);
    for (const Index last = edges.starts[i + 1]; e < last; e += kWidth) {
      __builtin_prefetch(others + e + kEdgesAhead);
      __builtin_prefetch(codes + e + kEdgesAhead);
      Floats gap[Axes];
      BRISK_UNROLL
      for (int a = 0; a < Axes; ++a) gap[a] = at[a] - next[a];
      const Floats p = Floats((load_codes(codes + e) << kCodeShift) + least_bits);
      const Floats remote = remoteness(gap);
      const Likeness<Axes> each(remote);
      const Floats strength = p * (IsSteep ? each.w : each.t);
      gather(points, others + e + kWidth, next);
      BRISK_UNROLL
      for (int a = 0; a < Axes; ++a) force[a] = multiply_add(strength, gap[a], force[a]);
      if constexpr (WantsStrain) logs = multiply_add(p, logarithm<float>(remote), logs);
    }
    BRISK_UNROLL
    for (int a = 0; a < Axes; ++a) pull[i * kStride + a] = halving_sum(force[a]);
    if constexpr (WantsStrain) strain += halving_sum(logs);
  }
  return strain;
}

template <int Axes, bool IsSteep>
double attract(const MapEdges& edges, const float* points, Index begin, Index end,
               bool wants_strain, float* pull) {
  constexpr decltype(&attract_rows<2, false, std::uint16_t, true>) kKinds[2][2] = {
      {attract_rows<Axes, IsSteep, std::uint32_t, false>,
       attract_rows<Axes, IsSteep, std::uint32_t, true>},
      {attract_rows<Axes, IsSteep, std::uint16_t, false>,
       attract_rows<Axes, IsSteep, std::uint16_t, true>},
  };
  return kKinds[edges.is_narrow][wants_strain](edges, points, begin, end, pull);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

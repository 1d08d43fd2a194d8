// Vector types of this build's width, and the few operations that compilers' vector extensions
// lack. Each has a portable form, which also serves CPUs without an intrinsic here.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "simd/kernels.hpp"

#define BRISK_INLINE [[gnu::always_inline]] inline
#define BRISK_UNROLL _Pragma("GCC unroll 16")

#if BRISK_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define BRISK_AVX512
#elif BRISK_VECTOR_BYTES == 32
#define BRISK_AVX2
#elif BRISK_VECTOR_BYTES == 16 && defined(__x86_64__)
#define BRISK_SSE2
#elif BRISK_VECTOR_BYTES == 16 && defined(__aarch64__)
#define BRISK_NEON
#endif

// Stops the compiler from reordering a full tile's integer sums, which spills them to memory.
#if defined(BRISK_AVX512) || defined(BRISK_AVX2) || defined(BRISK_SSE2)
#define BRISK_KEEP_IN_REGISTER(vector) asm("" : "+v"(vector))
#else
#define BRISK_KEEP_IN_REGISTER(vector)
#endif

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kVectorBytes = BRISK_VECTOR_BYTES;
// A register tile is six rows of this many vectors; the wider one needs 32 registers.
#if BRISK_VECTOR_BYTES == 64 || defined(BRISK_NEON)
constexpr int kTileVectors = 4;
#else
constexpr int kTileVectors = 2;
#endif

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * Lanes)));
};
template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::Type;

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Ints = Vector<std::int32_t>;
using Longs = Vector<std::int64_t>;

template <class V>
BRISK_INLINE V load_as(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
BRISK_INLINE Vector<T> load(const T* from) {
  return load_as<Vector<T>>(from);
}

template <class V>
BRISK_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class T>
BRISK_INLINE Vector<T> broadcast(T value) {
  // Subtracting zero, unlike adding it, changes no value and so costs no instruction.
  return value - Vector<T>{};
}

template <class V>
BRISK_INLINE V lesser(V a, V b) {
  return a < b ? a : b;
}

template <class V>
BRISK_INLINE V greater(V a, V b) {
  return a > b ? a : b;
}

BRISK_INLINE Doubles magnitude(Doubles x) { return Doubles(Longs(x) & INT64_MAX); }
BRISK_INLINE Floats magnitude(Floats x) { return Floats(Ints(x) & INT32_MAX); }

template <class V>
BRISK_INLINE auto lane_sum(V vector) {
  auto total = vector[0];
  BRISK_UNROLL
  for (unsigned i = 1; i < sizeof(V) / sizeof(total); ++i) total += vector[i];
  return total;
}

BRISK_INLINE Doubles load_doubles(const double* from) { return load(from); }

BRISK_INLINE Doubles load_doubles(const float* from) {
#if defined(BRISK_AVX512)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(from));
#elif defined(BRISK_AVX2)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return __builtin_convertvector(load_as<Vector<float, kLanes<double>>>(from), Doubles);
#endif
}

// a * b + c, rounded once where the CPU can.
BRISK_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
#if defined(BRISK_AVX512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(BRISK_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(BRISK_NEON)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

BRISK_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
#if defined(BRISK_AVX512)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(BRISK_AVX2)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(BRISK_NEON)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// Compilers turn this loop into one instruction, since the build does not set errno.
template <class V>
BRISK_INLINE V square_root(V x) {
  for (unsigned i = 0; i < sizeof(V) / sizeof(x[0]); ++i) {
    x[i] = sizeof(x[0]) == 4 ? __builtin_sqrtf(x[i]) : __builtin_sqrt(x[i]);
  }
  return x;
}

// Each lane holds two int16. Returns total + a.low * b.low + a.high * b.high.
BRISK_INLINE Ints add_pair_products(Ints total, Ints a, Ints b) {
#if defined(BRISK_AVX512) && defined(__AVX512VNNI__)
  return Ints(_mm512_dpwssd_epi32(__m512i(total), __m512i(a), __m512i(b)));
#elif defined(BRISK_AVX512)
  return total + Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(BRISK_AVX2)
  return total + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(BRISK_SSE2)
  return total + Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#elif defined(BRISK_NEON)
  const int16x8_t x = int16x8_t(a), y = int16x8_t(b);
  return total + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
  return total + ((a << 16) >> 16) * ((b << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

template <class Mask>
BRISK_INLINE unsigned portable_lane_bits(Mask mask) {
  unsigned bits = 0;
  for (unsigned i = 0; i < sizeof(Mask) / sizeof(mask[0]); ++i) bits |= (mask[i] & 1u) << i;
  return bits;
}

// Bit i is set where lane i of a comparison's result is true. Compilers differ in the type of that
// result, so only the width of its lanes counts.
template <class Mask>
BRISK_INLINE unsigned lane_bits(Mask mask) {
  static_assert(sizeof(Mask) == kVectorBytes && sizeof(mask[0]) >= 4);
  [[maybe_unused]] constexpr bool kIsWide = sizeof(mask[0]) == 8;
#if defined(BRISK_AVX512)
  return kIsWide ? _mm512_movepi64_mask(__m512i(mask)) : _mm512_movepi32_mask(__m512i(mask));
#elif defined(BRISK_AVX2)
  return kIsWide ? _mm256_movemask_pd(__m256d(mask)) : _mm256_movemask_ps(__m256(mask));
#elif defined(BRISK_SSE2)
  return kIsWide ? _mm_movemask_pd(__m128d(mask)) : _mm_movemask_ps(__m128(mask));
#elif defined(BRISK_NEON)
  return kIsWide ? portable_lane_bits(mask) : vaddvq_s32(Ints(mask) & Ints{1, 2, 4, 8});
#else
  return portable_lane_bits(mask);
#endif
}

// Writes the first 16 bytes of row(0), row(1), ... as the columns of a square.
template <class T, class Row>
BRISK_INLINE void transpose_square(Row row, T* out, Index out_stride) {
  using Short = Vector<T, 16 / sizeof(T)>;
  const Short a = load_as<Short>(row(0)), b = load_as<Short>(row(1));
  if constexpr (sizeof(T) == 8) {
    store(out, __builtin_shufflevector(a, b, 0, 2));
    store(out + out_stride, __builtin_shufflevector(a, b, 1, 3));
  } else {
    const Short c = load_as<Short>(row(2)), d = load_as<Short>(row(3));
    const Short ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    const Short ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    const Short cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    const Short cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    store(out, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
    store(out + out_stride, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
    store(out + 2 * out_stride, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
    store(out + 3 * out_stride, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
  }
}

// Lane i takes the value of lane i ^ Step.
template <int Step>
BRISK_INLINE Ints swap_lanes(Ints x) {
  Ints swapped;
  BRISK_UNROLL
  for (int i = 0; i < kLanes<std::int32_t>; ++i) swapped[i] = x[i ^ Step];
  return swapped;
}

// Every lane takes the sum.
template <int Step = kLanes<std::int32_t> / 2>
BRISK_INLINE Ints spread_sum(Ints x) {
  x += swap_lanes<Step>(x);
  if constexpr (Step > 1) x = spread_sum<Step / 2>(x);
  return x;
}

// Every lane takes the least value.
template <int Step = kLanes<std::int32_t> / 2>
BRISK_INLINE Ints spread_least(Ints x) {
  x = lesser(x, swap_lanes<Step>(x));
  if constexpr (Step > 1) x = spread_least<Step / 2>(x);
  return x;
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL

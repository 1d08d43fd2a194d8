// Products that skip the zeros of A, as in pixels, one-hot columns and rectified units. One row's
// sums over a strip of columns stay in registers, and its set bits pick rows from a block of B.
#include <type_traits>

#include "simd/tables/network.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

using Bits = std::uint64_t;

// Enough sums that none waits for itself. Wider strips are no faster, since loads set the pace.
constexpr int kStripVectors = 8;
// A block of B takes at most 16 KB, and stays in the first-level cache.
constexpr Index kBlockDepth = kVectorBytes > 32 ? 32 : 64;
constexpr Index kMostRows = 256;
constexpr Index kSampledLines = 8;

// Of a strip, where the dense tile takes 4 for any value. It is measured for SSE2 and AVX2. With
// AVX-512 or NEON, whose multipliers outrun their loads by more, it is a cautious guess.
constexpr double kCyclesPerNonzero = kTileVectors == 2 ? 5.2 : 8;

template <class T>
using Flags = Vector<std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;

// Judges by a few of A's rows or columns, whichever lie in one piece.
template <class T>
bool is_worth_skipping(const Product<T>& product) {
  const Index vectors = (product.cols + kLanes<T> - 1) / kLanes<T>;
  const Index strips = (vectors + kStripVectors - 1) / kStripVectors;
  // Cycles for each value of A: finding the zeros, and each strip's sums and copy of B.
  const double fixed = 0.3 + strips * (24.0 / kBlockDepth + 16.0 / product.rows);
  const double most_density = (0.5 * vectors - fixed) / (strips * kCyclesPerNonzero);
  if (most_density <= 0) return false;

  const bool by_rows = product.a_depth_stride == 1;
  const Index n_lines = by_rows ? product.rows : product.depth;
  const Index length = (by_rows ? product.depth : product.rows) / kLanes<T> * kLanes<T>;
  const Index step =
      n_lines / kSampledLines * (by_rows ? product.a_row_stride : product.a_depth_stride);
  Flags<T> counts = {};
  for (Index line = 0; line < kSampledLines; ++line) {
    for (Index at = 0; at < length; at += kLanes<T>) {
      counts -= Flags<T>(load(product.a + line * step + at) != 0);
    }
  }
  return lane_sum(counts) < most_density * kSampledLines * length;
}

// Sets bit k of bits[i] if a[i * stride + k] is not zero.
template <class T>
void mark_along_rows(const T* a, Index stride, Index rows, Index depth, Bits* bits) {
  for (Index i = 0; i < rows; ++i, a += stride) {
    Bits found = 0;
    Index k = 0;
    for (; k + kLanes<T> <= depth; k += kLanes<T>) {
      found |= Bits{lane_bits(Flags<T>(load(a + k) != 0))} << k;
    }
    for (; k < depth; ++k) found |= Bits{a[k] != 0} << k;
    bits[i] = found;
  }
}

// Sets bit k of bits[i] if a[k * stride + i] is not zero. Each lane collects a row's bits.
template <class T>
void mark_across_rows(const T* a, Index stride, Index rows, Index depth, Bits* bits) {
  constexpr Index kLaneBits = 32;
  using Words = Vector<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  for (Index next = 0; next < rows; next += kLanes<T>) {
    const Index i = lesser(next, rows - kLanes<T>);
    Words words[2] = {};
    for (Index first = 0; first < depth; first += kLaneBits) {
      Words word = {};
      for (Index k = lesser(depth, first + kLaneBits) - 1; k >= first; --k) {
        word = word + word - Words(load(a + k * stride + i) != 0);
      }
      words[first / kLaneBits] = word;
    }
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      bits[i + lane] = words[0][lane] | Bits{words[1][lane]} << kLaneBits;
    }
  }
}

// Adds the terms from `first` to before `first + depth`, in a strip that starts at a panel.
template <class T, int Vectors = kStripVectors>
void add_block(const Product<T>& product, const Bits* bits, Index first, Index depth, Index col,
               T* out, Index stride) {
  if constexpr (Vectors > 1) {
    if (product.cols - col <= (Vectors - 1) * kLanes<T>) {
      return add_block<T, Vectors - 1>(product, bits, first, depth, col, out, stride);
    }
  }
  const Index panel_stride = product.b_panel_stride, b_step = product.b_depth_stride;
  const T* b = product.b + col / (kTileVectors * kLanes<T>)*panel_stride + first * b_step;
  alignas(64) Vector<T> block[kBlockDepth][kStripVectors];
  for (Index k = 0; k < depth; ++k, b += b_step) {
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      block[k][v] = load(b + v / kTileVectors * panel_stride + v % kTileVectors * kLanes<T>);
    }
  }
  const Index rows = product.rows, row_stride = product.a_row_stride;
  const Index a_step = product.a_depth_stride;
  const T* a = product.a + first * a_step;
  out += col;
  for (Index i = 0; i < rows; ++i, a += row_stride, out += stride) {
    Vector<T> sums[Vectors];
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = first ? load(out + v * kLanes<T>) : Vector<T>{};
    for (Bits left = bits[i]; left != 0; left &= left - 1) {
      const Index k = __builtin_ctzll(left);
      const Vector<T> value = broadcast(a[k * a_step]);
      const Vector<T>* lanes = block[k];
      asm("" : "+r"(lanes));  // One register then addresses the whole row.
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[v] = multiply_add(value, lanes[v], sums[v]);
    }
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) store(out + v * kLanes<T>, sums[v]);
  }
}

template <class T>
bool try_skipping(const Product<T>& product, T* out, Index stride) {
  static_assert(kLeastToSkipZeros >= kLanes<T> && kLeastToSkipZeros >= kSampledLines);
  if (lesser(product.rows, product.depth) < kLeastToSkipZeros || product.rows > kMostRows ||
      !is_worth_skipping(product)) {
    return false;
  }
  Bits bits[kMostRows];
  for (Index first = 0; first < product.depth; first += kBlockDepth) {
    const Index depth = lesser(kBlockDepth, product.depth - first);
    const T* a = product.a + first * product.a_depth_stride;
    if (product.a_depth_stride == 1) {
      mark_along_rows(a, product.a_row_stride, product.rows, depth, bits);
    } else {
      mark_across_rows(a, product.a_depth_stride, product.rows, depth, bits);
    }
    for (Index col = 0; col < product.cols; col += kStripVectors * kLanes<T>) {
      add_block(product, bits, first, depth, col, out, stride);
    }
  }
  return true;
}

}  // namespace

extern const NetworkKernels network_table;
constinit const NetworkKernels network_table = {try_skipping<float>, try_skipping<double>};

}  // namespace brisk::simd::BRISK_LEVEL

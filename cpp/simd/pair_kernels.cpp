// A register tile that is three panels wide. Its rows come from the same kind of panel, so one
// packed copy serves as both sides of a symmetric product.
#include "simd/activations.hpp"
#include "simd/pair_packing.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kWidest = 3;
constexpr int kRows = 2 * kTileVectors;
template <class T>
constexpr int kLines = kRows > kLanes<T> ? kRows : kLanes<T>;

enum class Work { products, whole_products, gaps, projection };

// Two runs of memory, fetched at a pace that spreads them over a block's turns.
struct Pacer {
  template <class T>
  BRISK_INLINE Pacer(const PairBlock<T>& block, Index turns) {
    for (int i = 0; i < 2; ++i) {
      const auto [next, end] = block.next[i];
      at[i] =
          reinterpret_cast<std::uintptr_t>(next < end ? static_cast<const void*>(next) : block.out);
      step[i] = next < end ? lesser<Index>((end - next + turns) / (turns + 1), 64) : 0;
    }
  }

  BRISK_INLINE void fetch() {
    for (int i = 0; i < 2; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(at[i]), 0, 2);
      at[i] += step[i];
    }
  }

  std::uintptr_t at[2], step[2];
};

constexpr int kStepsPerTurn = 4;

// Stops the compiler from mixing unrolled steps, for which it would spill sums to memory.
template <class V, int Rows, int Vectors>
BRISK_INLINE void settle_in_registers([[maybe_unused]] V (&tile)[Rows][Vectors]) {
#if defined(BRISK_AVX512) || defined(BRISK_AVX2) || defined(BRISK_SSE2)
  BRISK_UNROLL
  for (int i = 0; i < Rows; ++i) {
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) asm volatile("" : "+v"(tile[i][v]));
  }
#endif
}

template <Work kWork, int Rows, int Vectors, class T>
[[gnu::noinline]] void add_tile(const PairBlock<T>& block, Index row, Index col, Pacer& shared) {
  constexpr bool kIsPacked = kWork != Work::projection;
  constexpr Index kDownStep = kIsPacked ? kLanes<T> : 1;
  const Index stride = block.panel_stride;
  const T* down = block.down + (kIsPacked ? row / kLanes<T> * stride + row % kLanes<T>
                                          : row * kProjectionStride);
  const T* across = block.across + col / kLanes<T> * stride;
  Vector<T> tile[Rows][Vectors] = {};
  const auto step = [&]() __attribute__((always_inline)) {
    Vector<T> lanes[Vectors];
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      lanes[v] = load(across + v * stride);
      BRISK_KEEP_IN_REGISTER(lanes[v]);
    }
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vector<T> value = broadcast(
          down[kIsPacked ? i / kLanes<T> * stride + i % kLanes<T> : i * kProjectionStride]);
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        if constexpr (kWork == Work::whole_products) {
          tile[i][v] = add_pair_products(tile[i][v], value, lanes[v]);
        } else if constexpr (kWork == Work::gaps) {
          tile[i][v] = multiply_add(value - lanes[v], value - lanes[v], tile[i][v]);
        } else {
          tile[i][v] = multiply_add(value, lanes[v], tile[i][v]);
        }
      }
    }
    settle_in_registers(tile);
    down += kDownStep, across += kLanes<T>;
  };
  Pacer pacer = shared;
  Index left = block.depth;
  for (; left >= kStepsPerTurn; left -= kStepsPerTurn) {
    pacer.fetch();
    BRISK_UNROLL
    for (int k = 0; k < kStepsPerTurn; ++k) step();
  }
  shared = pacer;
#pragma GCC unroll 1
  for (; left > 0; --left) step();

  const Index out_stride = block.out_stride;
  const bool accumulates = block.accumulates;
  T* out = block.out + row * out_stride + col;
  BRISK_UNROLL
  for (int i = 0; i < Rows; ++i, out += out_stride) {
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      T* at = out + v * kLanes<T>;
      store(at, accumulates ? load(at) + tile[i][v] : tile[i][v]);
    }
  }
}

template <class T>
BRISK_INLINE Index vectors_for(Index lines) {
  return (lines + kLanes<T> - 1) / kLanes<T>;
}

template <Work kWork, class T>
void add_pairs(const PairBlock<T>& block) {
  // A difference, or a product that is added apart, takes a register of its own.
  constexpr int kMost = kWork == Work::products || kTileVectors > 2 ? kWidest : 2;
  const Index n_vectors = vectors_for<T>(block.n_across);
  const Index n_tiles = (n_vectors + kMost - 1) / kMost * ((block.n_down + kRows - 1) / kRows);
  Pacer pacer(block, n_tiles * block.depth / (kStepsPerTurn << block.is_diagonal));
  for (Index col = 0; col < block.n_across; col += kMost * kLanes<T>) {
    for (Index row = block.is_diagonal ? col - col % kRows : 0; row < block.n_down; row += kRows) {
      const Index end = block.is_diagonal ? lesser(block.n_across, row + kRows) : block.n_across;
      const Index vectors = vectors_for<T>(end - col);
      if (vectors >= kMost) {
        add_tile<kWork, kRows, kMost>(block, row, col, pacer);
      } else if (vectors == 2) {
        add_tile<kWork, kRows, 2>(block, row, col, pacer);
      } else {
        add_tile<kWork, kRows, 1>(block, row, col, pacer);
      }
    }
  }
}

template <int Rows, int Vectors, class T>
BRISK_INLINE void project_along(const PairBlock<T>& block, Index col, Pacer& pacer) {
  static_assert(kProjectionRows % Rows == 0);
  for (Index row = 0; row < block.n_down; row += Rows) {
    add_tile<Work::projection, Rows, Vectors>(block, row, col, pacer);
  }
}

// A narrower tile is taller, so that it has as many sums under way.
template <class T>
void project(const PairBlock<T>& block) {
  Index left = vectors_for<T>(block.n_across);
  Pacer pacer(block, left * block.n_down * block.depth / (kWidest * kRows * kStepsPerTurn));
  for (Index col = 0; left > 0;) {
    const Index vectors = left == 4 ? 2 : lesser<Index>(left, kWidest);
    if (vectors == kWidest) project_along<kRows, kWidest>(block, col, pacer);
    if (vectors == 2) project_along<3 * kRows / 2, 2>(block, col, pacer);
    if (vectors == 1) project_along<8, 1>(block, col, pacer);
    left -= vectors, col += vectors * kLanes<T>;
  }
}

// Products of smaller values would be denormal numbers, which are very slow.
constexpr double kFastestDecay = 120;
// Closer pairs add nothing to a gradient but rounding, once divided by their squared distance.
constexpr double kClosestSquare = 1e-16;
// Every kernel is 0 this far out. Capping there keeps 0 * infinity from arising.
constexpr double kFarthestSquare = 1e12;

template <Radial kKind>
void radial_of(const double* squares, Index count, bool per_square, double* values,
               double* slopes) {
  using enum Radial;
  constexpr double kTwiceNu = kKind == half ? 1 : kKind == three_halves ? 3 : 5;
  for (Index at = 0; at < count; at += kLanes<double>) {
    const Doubles square = lesser(broadcast(kFarthestSquare), load(squares + at));
    const Doubles z = kKind == infinite ? square / 2 : square_root(kTwiceNu * square);
    const auto [power, excess] = exponential<double>(-lesser(broadcast(2 * kFastestDecay), z));
    const Doubles decay = z > kFastestDecay ? Doubles{} : multiply_add(power, excess, power);
    Doubles value = decay, slope = decay;
    if (kKind == three_halves) value *= 1 + z, slope *= 3;
    if (kKind == five_halves) value *= 1 + z * (1 + z * (1.0 / 3)), slope *= (1 + z) * (5.0 / 3);
    if (per_square) {
      slope = square > kClosestSquare ? (kKind == half ? slope / z : slope) : Doubles{};
    } else {
      slope *= kKind == half ? z : square;
    }
    if (at + kLanes<double> <= count) {
      store(values + at, value);
      if (slopes) store(slopes + at, slope);
      continue;
    }
    for (Index i = 0; at + i < count; ++i) {
      values[at + i] = value[i];
      if (slopes) slopes[at + i] = slope[i];
    }
  }
}

void radial(Radial kind, const double* squares, Index count, bool per_square, double* values,
            double* slopes) {
  using enum Radial;
  const auto chosen = kind == half           ? radial_of<half>
                      : kind == three_halves ? radial_of<three_halves>
                      : kind == five_halves  ? radial_of<five_halves>
                                             : radial_of<infinite>;
  chosen(squares, count, per_square, values, slopes);
}

template <class T>
constexpr PairSums<T> kPairSums = {
    .lanes = kLanes<T>,
    .lines = kLines<T>,
    .pack_columns = pack_columns<T>,
    .pack_rows = pack_rows<T>,
    .copy_rows = copy_rows<T>,
    .add_products = add_pairs<Work::products, T>,
    .project = project<T>,
};

// NEON takes more instructions for pairs of int16 than for floats.
#if defined(__x86_64__)
constexpr auto kAddWholeProducts = add_pairs<Work::whole_products, std::int32_t>;
#else
constexpr auto kAddWholeProducts = nullptr;
#endif

constexpr PairSums<std::int32_t> kWholeSums = {kLanes<float>, kLines<float>,     nullptr, nullptr,
                                               nullptr,       kAddWholeProducts, nullptr};

}  // namespace

extern const PairKernels pair_table;
constinit const PairKernels pair_table = {kPairSums<float>,
                                          kPairSums<double>,
                                          kWholeSums,
                                          pack_whole<float>,
                                          pack_whole<double>,
                                          add_pairs<Work::gaps, double>,
                                          radial};

}  // namespace brisk::simd::BRISK_LEVEL

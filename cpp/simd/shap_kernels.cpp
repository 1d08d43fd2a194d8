// Tree SHAP as an integral.
//
// Let each player be known with probability t. A row then takes a split's first branch with
// probability share + trust(t) * pull. Its pull is 1 - share or -share, by the way that it goes
// itself, and 0 if it has left the path at a split above of the same player; trust is
// t / (t + (1 - t) * reach), the chance that the player is known, given that the walk got here.
//
// A Shapley value is the integral over t of the expected prediction's slope in that player's
// probability. So each split adds: the chance of getting there, times trust' * pull, times the
// difference between its branches' expected values. The sum is a polynomial, which Gauss's rule
// integrates exactly. Only probabilities and means are formed, so no depth makes errors grow.
#include "simd/tables/shap.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kWidth = kLanes<double>;

BRISK_INLINE bool is_listed(const ShapSplit& split, double code) {
  const std::int32_t* low = split.categories;
  for (int count = split.n_categories; count > 1; count -= count / 2) {
    low += low[count / 2] <= code ? count / 2 : 0;
  }
  return split.n_categories > 0 && *low == code;
}

BRISK_INLINE Longs goes_first(const ShapSplit& split, Doubles x) {
  Longs as_gaps = {};
  if (split.categories) {
    for (int i = 0; i < kWidth; ++i) as_gaps[i] = is_listed(split, x[i]) ? 0 : -1;
  } else {
    const Doubles threshold = broadcast(split.threshold);
    as_gaps = split.gaps_left ? ~Longs(x > threshold) : ~Longs(x <= threshold);
  }
  return as_gaps ^ -std::int64_t{split.gaps_left == split.is_right_first};
}

// One tree, for kVectors vectors of rows.
template <int kVectors>
class Walk {
 public:
  Walk(Index depth, Quadrature rule, ShapBlock block)
      : rule_(rule),
        block_(block),
        padded_((rule.count + kShapPadding - 1) / kShapPadding * kShapPadding),
        span_(rule.count * kRows),
        chances_(block.scratch),
        means_(chances_ + (depth + 1) * span_),
        rows_(means_ + (depth + 1) * span_),
        curves_(rows_ + (depth + 1) * 3 * kRows) {}

  BRISK_INLINE void run(const ShapSplit* split) {
    for (Index at = 0; at < span_; at += kWidth) store(chances_ + at, broadcast(1.0));
    // The expected values of finished branches are a stack, with `means` on top.
    double* means = means_;
    for (Index level = 0;; ++split, ++level) {
      enter(*split, level);
      if (!split->is_twig) {
        block_.frames[level] = {split, false};
        descend<false>(*split, level);
        continue;
      }
      finish_twig(*split, level, means);
      for (;;) {
        if (--level < 0) return;
        ShapFrame& frame = block_.frames[level];
        if (frame.split->second == 0) {
          finish<true>(*frame.split, level, means);
        } else if (frame.is_in_second) {
          finish<false>(*frame.split, level, means -= span_);
        } else {
          frame.is_in_second = true;
          descend<true>(*frame.split, level);
          means += span_;
          break;
        }
      }
    }
  }

 private:
  static constexpr Index kRows = kVectors * kWidth;

  double* chances(Index level) const { return chances_ + level * span_; }
  double* pulls(Index level) const { return rows_ + level * 3 * kRows; }
  // Masks of the rows that agree with this player's splits, down into the current branch.
  double* on_path(Index level) const { return pulls(level) + kRows; }
  double* on_second(Index level) const { return pulls(level) + 2 * kRows; }
  // By point: trust, and its slope times the point's weight.
  const double* trusts(const ShapSplit& split, Index level) const {
    return split.previous < 0 ? rule_.points : curves_ + level * 2 * padded_;
  }
  const double* slopes(const ShapSplit& split, Index level) const {
    return split.previous < 0 ? rule_.weights : curves_ + (level * 2 + 1) * padded_;
  }

  BRISK_INLINE void enter(const ShapSplit& split, Index level) {
    const double* column = block_.columns + split.column * kRows;
    const Doubles toward = broadcast(1 - split.share), away = broadcast(-split.share);
    BRISK_UNROLL
    for (Index at = 0; at < kRows; at += kWidth) {
      const Longs first = goes_first(split, load(column + at));
      const Longs here =
          split.previous < 0 ? ~Longs{} : load_as<Longs>(on_path(split.previous) + at);
      store(pulls(level) + at, here & ((first & Longs(toward)) | (~first & Longs(away))));
      store(on_path(level) + at, here & first);
      store(on_second(level) + at, here & ~first);
    }
    if (split.previous < 0) return;
    double* curves = curves_ + level * 2 * padded_;
    for (Index q = 0; q < rule_.count; q += kWidth) {
      const Doubles t = load(rule_.points + q);
      const Doubles inverse = 1 / (t + (1 - t) * split.reach);
      store(curves + q, t * inverse);
      store(curves + padded_ + q, load(rule_.weights + q) * split.reach * inverse * inverse);
    }
  }

  template <bool kSecond>
  BRISK_INLINE void descend(const ShapSplit& split, Index level) {
    Doubles pull[kVectors];
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      pull[v] = load(pulls(level) + v * kWidth);
      if constexpr (kSecond) {
        pull[v] = -pull[v];
        store(on_path(level) + v * kWidth, load(on_second(level) + v * kWidth));
      }
    }
    const Doubles share = broadcast(kSecond ? 1 - split.share : split.share);
    const double *trust = trusts(split, level), *from = chances(level);
    double* to = chances(level + 1);
    for (Index q = 0, count = rule_.count; q < count; ++q, from += kRows, to += kRows) {
      const Doubles known = broadcast(trust[q]);
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        store(to + v * kWidth, load(from + v * kWidth) * multiply_add(known, pull[v], share));
      }
    }
  }

  BRISK_INLINE void finish_twig(const ShapSplit& split, Index level, double* means) {
    const double gap = split.first_value - split.second_value;
    const Doubles mean = broadcast(split.second_value + split.share * gap);
    Doubles pull[kVectors], total[kVectors] = {};
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) pull[v] = load(pulls(level) + v * kWidth) * gap;
    const double *trust = trusts(split, level), *slope = slopes(split, level);
    const double* chance = chances(level);
    for (Index q = 0, count = rule_.count; q < count; ++q, chance += kRows, means += kRows) {
      const Doubles known = broadcast(trust[q]), weight = broadcast(slope[q]);
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        store(means + v * kWidth, multiply_add(known, pull[v], mean));
        total[v] = multiply_add(weight, load(chance + v * kWidth), total[v]);
      }
    }
    credit(split, pull, total);
  }

  // Replaces the first branch's expected values by the split's. The second's follow them.
  template <bool kSecondIsLeaf>
  BRISK_INLINE void finish(const ShapSplit& split, Index level, double* means) {
    const Doubles share = broadcast(split.share), leaf = broadcast(split.second_value);
    Doubles pull[kVectors], total[kVectors] = {};
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) pull[v] = load(pulls(level) + v * kWidth);
    const double *trust = trusts(split, level), *slope = slopes(split, level);
    const double* chance = chances(level);
    const Index span = span_;
    for (Index q = 0, count = rule_.count; q < count; ++q, chance += kRows, means += kRows) {
      const Doubles known = broadcast(trust[q]), weight = broadcast(slope[q]);
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Doubles second = kSecondIsLeaf ? leaf : load(means + span + v * kWidth);
        const Doubles gap = load(means + v * kWidth) - second;
        store(means + v * kWidth, multiply_add(multiply_add(known, pull[v], share), gap, second));
        total[v] = multiply_add(weight * load(chance + v * kWidth), gap, total[v]);
      }
    }
    credit(split, pull, total);
  }

  BRISK_INLINE void credit(const ShapSplit& split, const Doubles* pull, const Doubles* total) {
    double* credits = block_.credits + split.player * kRows;
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store(credits + v * kWidth, multiply_add(pull[v], total[v], load(credits + v * kWidth)));
    }
  }

  const Quadrature rule_;
  const ShapBlock block_;
  const Index padded_, span_;
  double *const chances_, *const means_, *const rows_, *const curves_;
};

template <int kVectors>
void add_credits(const ShapSplit* splits, Index depth, Quadrature rule, ShapBlock block) {
  Walk<kVectors>(depth, rule, block).run(splits);
}

}  // namespace

extern const ShapKernels shap_table;
constinit const ShapKernels shap_table = {
    .narrow = {kWidth, add_credits<1>},
    .wide = {4 * kWidth, add_credits<4>},
};

}  // namespace brisk::simd::BRISK_LEVEL

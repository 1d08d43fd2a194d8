#include "tree/boosting/sklearn/binning.hpp"

#include <bit>
#include <cmath>

namespace brisk::tree::boosting::sklearn {
namespace {

constexpr Index kAbreast = 8;  // searches, which would otherwise each wait for their loads

void bin_quantities(const double* values, Index stride, Index count, std::span<const double> limits,
                    Bin gap_bin, Bin* bins) {
  double padded[kMostBins];
  const Index size = std::bit_ceil(limits.size() + 1);
  std::fill(std::ranges::copy(limits, padded).out, padded + size, HUGE_VAL);
  for (Index first = 0; first < count; first += kAbreast) {
    double own[kAbreast];
    Index below[kAbreast] = {};
#pragma GCC unroll 8
    for (Index k = 0; k < kAbreast; ++k) own[k] = values[std::min(first + k, count - 1) * stride];
    for (Index half = size / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (Index k = 0; k < kAbreast; ++k) {
        below[k] += half & -Index{padded[below[k] + half - 1] < own[k]};
        asm("" : "+r"(below[k]));  // Vectors without a gather are slower.
      }
    }
#pragma GCC unroll 8
    for (Index k = 0; k < kAbreast; ++k) {
      bins[std::min(first + k, count - 1)] = std::isnan(own[k]) ? gap_bin : below[k];
    }
  }
}

void bin_categories(const double* values, Index stride, Index count, double n_known, Bin gap_bin,
                    Bin* bins) {
  for (Index i = 0; i < count; ++i) {
    const double code = values[i * stride];
    bins[i] = code >= 0 && code < n_known ? static_cast<Bin>(code) : gap_bin;
  }
}

}  // namespace

bool is_regular(const Binning& binning) {
  return std::ranges::all_of(binning.columns, [&](const Binning::Column& column) {
    bool is_sound = column.n_bins() <= binning.gap_bin;
    const auto limits = column.limits;
    for (Index i = 0; i < std::ssize(limits); ++i) {
      is_sound &= column.is_categorical ? limits[i] == i : limits[i] >= limits[i - (i > 0)];
    }
    return is_sound;
  });
}

void assign_bins(Job& job, Strided<const double> X, const Binning& binning, Bin* bins) {
  const auto gap_bin = static_cast<Bin>(binning.gap_bin);
  const Index run = std::max<Index>(256, tuning::cache_percent(50) / (8 * X.cols + 1));
  job.for_ranges(X.rows, run, 12.0 * X.cols, [&](Index begin, Index end, int) {
    for (Index j = 0; j < X.cols; ++j) {
      const Binning::Column& column = binning.columns[j];
      Bin* out = bins + j * X.rows + begin;
      if (column.is_categorical) {
        bin_categories(&X(begin, j), X.row_stride, end - begin, column.n_bins(), gap_bin, out);
      } else {
        bin_quantities(&X(begin, j), X.row_stride, end - begin, column.limits, gap_bin, out);
      }
    }
  });
}

}  // namespace brisk::tree::boosting::sklearn

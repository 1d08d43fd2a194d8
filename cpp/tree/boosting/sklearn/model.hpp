// This folder is histogram boosting as scikit-learn defines it, for the accelerator. Its sums are
// float64, taken in the order of the rows, so that even ties fall as they do there. The booster in
// the folder above has other bins, integer sums and rules of its own.
#pragma once

#include <array>
#include <span>

#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting::sklearn {

// An item of a TreePredictor's `nodes`.
struct [[gnu::packed]] Record {
  double value;
  std::uint32_t count;
  Index column;
  double threshold;
  std::uint8_t gaps_left;
  std::uint32_t left, right;
  double gain;
  std::uint32_t depth;
  std::uint8_t is_leaf, last_left_bin, is_categorical;
  std::uint32_t subset;
};

// The categories that go left.
struct Subset {
  bool has(Index bin) const { return words[bin / 32] >> bin % 32 & 1; }
  void set(Index bin, bool is_in) {
    words[bin / 32] = (words[bin / 32] & ~(1u << bin % 32)) | std::uint32_t{is_in} << bin % 32;
  }

  std::array<std::uint32_t, kMostBins / 32> words;
};

// A matrix in any order. The strides count items.
template <class T>
struct Strided {
  T& operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }

  T* data = nullptr;
  Index rows = 0, cols = 0, row_stride = 0, col_stride = 0;
};

// How values become bins.
struct Binning {
  struct Column {
    Index n_bins() const { return std::ssize(limits) + !is_categorical; }

    std::span<const double> limits;  // the top of each bin but the last, or the codes 0, 1, ...
    bool is_categorical;
  };

  std::vector<Column> columns;
  Index gap_bin;
};

}  // namespace brisk::tree::boosting::sklearn

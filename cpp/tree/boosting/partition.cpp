#include "tree/boosting/partition.hpp"

#include <cstring>
#include <numeric>

namespace brisk::tree::boosting {
namespace {

// Fewer are divided sooner than they reach the cache of another thread.
constexpr Index kRowsWorthAPart = 4096;

// A bit at a time, this would take longer than dividing a small node.
void spread_bits(std::bitset<kMostBins> bits, std::uint8_t* flags) {
  for (Index first = 0; first < kMostBins; first += 64, bits >>= 64) {
    std::uint64_t word = (bits & std::bitset<kMostBins>(~0ull)).to_ullong();
    for (int at = 0; at < 64; at += 4, word >>= 4) {
      const auto four = static_cast<std::uint32_t>((word & 15) * 0x204081 & 0x01010101);
      std::memcpy(flags + first + at, &four, 4);
    }
  }
}

}  // namespace

// Each part fills its own stretch of `spare` from both ends, and then copies them to their places.
// The first part's left rows are in theirs from the start.
Index divide_rows(Job& job, const Bin* column, const std::bitset<kMostBins>& left_bins,
                  RowIndex* rows, RowIndex* spare, Index count) {
  const Index n_parts = std::clamp<Index>(count / kRowsWorthAPart, 1, job.threads());
  std::uint8_t goes_left[kMostBins];
  spread_bits(left_bins, goes_left);
  const auto begin_of = [&](Index part) { return count * part / n_parts; };
  std::vector<Index> lefts_before(n_parts + 1);
  job.for_each(n_parts, 4.0 * count, [&](Index part, int) {
    const Bin* bins = column;
    const Index begin = begin_of(part), end = begin_of(part + 1);
    RowIndex *left = part == 0 ? rows : spare + begin, *right = spare + end;
    for (const RowIndex row : std::span(rows + begin, rows + end)) {
      const Index is_left = goes_left[bins[row]];
      *left = right[-1] = row;
      left += is_left, right += is_left - 1;
    }
    lefts_before[part + 1] = right - (spare + begin);
  });
  std::partial_sum(lefts_before.begin(), lefts_before.end(), lefts_before.begin());
  const Index n_left = lefts_before.back();
  job.for_each(n_parts, 1.5 * count, [&](Index part, int) {
    const Index begin = begin_of(part), before = lefts_before[part];
    RowIndex* middle = spare + begin + (lefts_before[part + 1] - before);
    if (part > 0) std::copy(spare + begin, middle, rows + before);
    std::reverse_copy(middle, spare + begin_of(part + 1), rows + n_left + (begin - before));
  });
  return n_left;
}

Index RowDivider::divide(Job& job, const BinnedColumn& column,
                         const std::bitset<kMostBins>& left_bins, std::span<RowIndex> rows) {
  const auto by = [&](const Bin* bins, const std::bitset<kMostBins>& left) {
    return divide_rows(job, bins, left, rows.data(), spare_.data(), std::ssize(rows));
  };
  if (rows.empty()) return 0;
  if (!column.is_listed) return by(column.bins.data(), left_bins);
  is_apart_.resize(spare_.size());
  const bool is_common_left = left_bins[column.common_bin];
  const Bin* bin = column.bins.data();
  for (const RowIndex row : column.listed_rows)
    is_apart_[row] = left_bins[*bin++] != is_common_left;
  const Index n_left = by(is_apart_.data(), is_common_left ? 0b01 : 0b10);
  for (const RowIndex row : column.listed_rows) is_apart_[row] = 0;
  return n_left;
}

}  // namespace brisk::tree::boosting

#include "tree/boosting/partition.hpp"

#include <cstring>
#include <numeric>

#include "runtime/tuning.hpp"

namespace brisk::tree::boosting {
namespace {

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

// Each part packs its left rows in place and sets its right rows aside.
Index divide_rows(Job& job, const Bin* column, const std::bitset<kMostBins>& left_bins,
                  RowIndex* rows, RowIndex* spare, Index count) {
  const Index n_parts =
      std::clamp<Index>(count / (2 * tuning::kRowsWorthAHistogram), 1, job.threads());
  std::uint8_t goes_left[kMostBins];
  spread_bits(left_bins, goes_left);
  const auto begin_of = [&](Index part) { return count * part / n_parts; };
  std::vector<Index> n_left(n_parts);
  job.for_each(n_parts, 3.0 * count, [&](Index part, int) {
    const Bin* bins = column;
    const Index begin = begin_of(part), end = begin_of(part + 1);
    RowIndex *left = rows + begin, *right = spare + begin;
    for (const RowIndex row : std::span(rows + begin, rows + end)) {
      const Index is_left = goes_left[bins[row]];
      *left = *right = row;
      left += is_left, right += 1 - is_left;
    }
    n_left[part] = left - (rows + begin);
  });
  RowIndex* out = rows + n_left[0];
  for (Index part = 1; part < n_parts; out += n_left[part++]) {
    std::memmove(out, rows + begin_of(part), n_left[part] * sizeof(RowIndex));
  }
  job.for_each(n_parts, 0.5 * count, [&](Index part, int) {
    const Index before = begin_of(part) - std::accumulate(&n_left[0], &n_left[part], Index{0});
    std::copy(spare + begin_of(part), spare + begin_of(part + 1) - n_left[part], out + before);
  });
  return out - rows;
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

#include "tree/boosting/partition.hpp"

#include <cstring>
#include <numeric>

#include "runtime/tuning.hpp"

namespace brisk::tree::boosting {

// Each part packs its left rows in place and sets its right rows aside.
void divide_rows(Job& job, const Bin* column, const std::bitset<kMostBins>& left_bins,
                 RowIndex* rows, RowIndex* spare, Index count) {
  const Index n_parts =
      std::clamp<Index>(count / (8 * tuning::kRowsWorthAHistogram), 1, job.threads());
  std::uint8_t goes_left[kMostBins];
  for (Index bin = 0; bin < kMostBins; ++bin) goes_left[bin] = left_bins[bin];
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
}

}  // namespace brisk::tree::boosting

#include "distance/kmeans/candidates.hpp"

#include <span>

namespace brisk::distance {
namespace {

// Without a branch, which could not be predicted.
double positive_part(double x) { return 0.5 * (x + std::abs(x)); }

}  // namespace

// Let R be the row's distance to its centre in grid units, and g its grid distance to a candidate.
// The gain is R^2 less the square of a length that is at least g - slack, and inside the ball at
// most g + slack. For a hit, g is below R + slack + 3.
void DenseCandidates::screen(Index begin, Index end, int worker) {
  Chunk& chunk = chunks_[begin / kChunkRows];
  chunk.pairs.clear();
  chunk.gains.assign(count_, {});
  for (Index panel = 0; panel < panels_.count(); ++panel) {
    simd::GridHit* hits = hits_[worker].ensure(kChunkRows * panels_.width());
    const Index lane = panel * panels_.width();
    Index n_hits = simd::kernels().grid.filter(rows_.quantized.row(begin), rows_.quantized.stride(),
                                               &offsets_[begin], end - begin, panels_.panel(panel),
                                               &thresholds_[lane], hits);
    if (end - begin < kChunkRows) {
      n_hits =
          std::remove_if(hits, hits + n_hits, [=](auto hit) { return begin + hit.row >= end; }) -
          hits;
    }
    chunk.pairs.resize(chunk.pairs.size() + n_hits);
    Pair* pair = chunk.pairs.data() + chunk.pairs.size() - n_hits;
    const double slack = rows_.grid->slack();
    const std::int32_t inside_norm = rows_.grid->inside_norm();
    for (const simd::GridHit hit : std::span(hits, n_hits)) {
      const Index row = begin + hit.row, candidate = lane + hit.lane;
      *pair++ = {static_cast<std::uint16_t>(hit.row), static_cast<std::uint16_t>(candidate)};
      const Index a = rows_.quantized.norm(row), b = quantized_.norm(candidate);
      const double squared = static_cast<double>(a + b - 2 * (Index{hit.score} - offsets_[row]));
      // A row so far out that sums might overflow leaves every candidate in the race.
      const double own = reaches_[row] - slack;
      const double gain = own * own - squared, error = slack * (2 * own + 3 * slack + 6);
      const double weight = weights_ ? weights_[row] : 1.0;
      Gain& total = chunk.gains[candidate];
      if (own < 1e100) [[likely]] {
        total.most += weight * positive_part(gain + error);
        if (std::max(a, b) < inside_norm) total.least += weight * positive_part(gain - error);
      } else {
        total.most = kInfinity;
      }
    }
  }
}

void DenseCandidates::drop_losers() {
  std::vector<Gain> totals(count_);
  for (const Chunk& chunk : chunks_) {
    for (Index i = 0; i < count_; ++i) {
      totals[i].least += chunk.gains[i].least, totals[i].most += chunk.gains[i].most;
    }
  }
  // Far more is to spare than these sums or those of the true gains can be off.
  const double assured = (1 - 1e-6) * std::ranges::max(totals, {}, &Gain::least).least;
  may_win_.resize(count_);
  for (Index i = 0; i < count_; ++i) may_win_[i] = !(totals[i].most < assured);
}

}  // namespace brisk::distance

#include "svm/survey.hpp"

#include <cmath>
#include <numeric>

#include "simd/tables/svm.hpp"

namespace brisk::svm {
namespace {

// The kernel's pass leaves none of a row's numbers in the cache.
constexpr double kCyclesPerRow = 12, kCyclesPerIdleTest = 4;
constexpr Index kRowsPerTask = 512;
constexpr Index kShortestRun = 8, kLongestRun = 64;

using Ranked = std::pair<double, Index>;  // a negated slope, and a position

// Leaves the first `wanted`, in order. Comparisons would be mispredicted half of the time, so the
// entries are first dealt into as many equal intervals as there are entries.
void keep_first(std::vector<Ranked>& ranked, Index wanted) {
  const Index count = std::ssize(ranked);
  double low = kInfinity, high = -kInfinity;
  for (const auto& [key, _] : ranked) low = std::min(low, key), high = std::max(high, key);
  const double scale = (count - 1) / (high - low);
  const bool has_intervals = scale > 0 && scale < kInfinity;
  const auto interval_of = [&](const Ranked& entry) {
    return has_intervals ? static_cast<Index>((entry.first - low) * scale) : 0;
  };
  std::vector<Index> starts(count + 1);
  for (const Ranked& entry : ranked) ++starts[interval_of(entry) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Ranked> dealt(count);
  for (const Ranked& entry : ranked) dealt[starts[interval_of(entry)]++] = entry;
  const auto last = dealt.begin() + std::min(wanted, count);
  for (auto first = dealt.begin(); first < last;) {
    const auto end = dealt.begin() + starts[interval_of(*first)];
    if (end > last) std::nth_element(first, last, end);
    if (end - first > 1) std::sort(first, std::min(end, last));
    first = end;
  }
  ranked.assign(dealt.begin(), last);
}

}  // namespace

void Survey::start(Index n_rows) {
  pending_.assign(n_rows + simd::kSlopePadding, 0);
  for (std::vector<double>& slopes : slopes_) slopes.resize(n_rows);
}

void Survey::take(Coefficients& all, std::span<const Index> active, Index set_size) {
  count_ = std::ssize(active);
  // This balances choosing among the runs against reading the chosen ones.
  run_ = std::clamp<Index>(count_ / (2 * set_size), kShortestRun, kLongestRun);
  for (std::vector<double>& peaks : peaks_) peaks.resize(ceil_div(count_, run_));
  std::atomic<bool> has_overflowed = false;
  const auto take_runs = [&](Index first, Index last, int) {
    for (Index run = first; run < last; ++run) {
      double rising = -kInfinity, falling = -kInfinity, probe = 0;
      for (Index at = run * run_, end = std::min(count_, at + run_); at < end; ++at) {
        const Index i = active[at];
        const double residual = all.residuals[i] - pending_[at];
        const double rise = residual + all.rises[i], fall = -(residual + all.falls[i]);
        all.residuals[i] = residual, pending_[at] = 0;
        slopes_[kRising][at] = rise, slopes_[kFalling][at] = fall;
        rising = std::max(rising, rise), falling = std::max(falling, fall);
        probe += 0 * residual;
      }
      peaks_[kRising][run] = rising, peaks_[kFalling][run] = falling;
      if (std::isnan(probe)) has_overflowed = true;
    }
  };
  job_.for_ranges(ceil_div(count_, run_), kRowsPerTask / run_, kCyclesPerRow * run_, take_runs);
  std::fill_n(pending_.data() + count_, simd::kSlopePadding, 0);
  for (const Side side : {kRising, kFalling}) {
    double top = -kInfinity;
    for (const double peak : peaks_[side]) top = std::max(top, peak);
    tops_[side] = top;
  }
  if (has_overflowed) tops_[kRising] = std::numeric_limits<double>::quiet_NaN();
}

Index Survey::count_idle() const {
  std::atomic<Index> total = 0;
  job_.for_ranges(count_, 4 * kRowsPerTask, kCyclesPerIdleTest, [&](Index at, Index end, int) {
    Index count = 0;
    for (; at < end; ++at) count += is_idle(at);
    total += count;
  });
  return total;
}

// A row outside the runs with the `wanted` highest peaks comes after each of those peaks.
std::vector<Index> Survey::steepest(Side side, Index wanted) const {
  const std::vector<double>& slopes = slopes_[side];
  const std::vector<double>& peaks = peaks_[side];
  double least = std::nextafter(-tops_[side == kRising ? kFalling : kRising], kInfinity);
  std::vector<Ranked> runs(peaks.size());
  Index count = 0;
  for (Index run = 0; run < std::ssize(peaks); ++run) {
    runs[count] = {-peaks[run], run}, count += peaks[run] >= least;
  }
  runs.resize(count);
  keep_first(runs, wanted);
  if (count > wanted) least = -runs.back().first;

  std::vector<Ranked> rows;
  rows.reserve(2 * wanted);
  for (const auto& [_, run] : runs) {
    Index listed[kLongestRun], n_listed = 0;
    for (Index at = run * run_, end = std::min(count_, at + run_); at < end; ++at) {
      listed[n_listed] = at, n_listed += slopes[at] >= least;
    }
    for (Index k = 0; k < n_listed; ++k) rows.emplace_back(-slopes[listed[k]], listed[k]);
  }
  keep_first(rows, wanted);
  std::vector<Index> positions(rows.size());
  std::ranges::transform(rows, positions.begin(), &Ranked::second);
  return positions;
}

}  // namespace brisk::svm

#include "density/mixture/stages.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace brisk::mixture {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();
constexpr Index kPanel = simd::kFactorPanelCols;

// The rows that are in the lanes of some strips, and which of them still matter.
struct Lanes {
  Index count;
  Index rows[kBlockRows];
  bool are_open[kBlockRows];
  alignas(64) double scores[kBlockRows];

  void drop_closed() {
    Index kept = 0;
    for (Index lane = 0; lane < count; ++lane) {
      rows[kept] = rows[lane], scores[kept] = scores[lane];
      kept += are_open[lane];
    }
    count = kept;
    std::fill_n(are_open, count, true);
  }
};

}  // namespace

Stages::Stages(std::vector<PackedGaussian> components, Index cols)
    : components_(std::move(components)) {
  // The first stage, of a fifth of the columns, is a twenty-fifth of the work.
  const Index step = round_up(std::max<Index>(cols / 12, 8), kPanel);
  for (Index end = round_up(cols / 5, kPanel) + cols % kPanel; end < cols; end += step) {
    ends_.push_back(end);
  }
  ends_.push_back(cols);
  for (const PackedGaussian& component : components_) {
    double total = 0;
    for (Index left = ends_[0]; left < cols; left += kPanel) {
      const double* diagonal = component.factor + left * (left + 1) / 2 + left * kPanel;
      for (Index width = kPanel; width > 0; diagonal += width--) total += std::log(*diagonal);
    }
    later_determinants_.push_back(total);
  }
}

void Stages::score(Job& job, Block& block, double negligible) const {
  const Index size = block.size(), k = std::ssize(components_), cols = ends_.back();
  const bool is_slow = cols * cols / 16 * size > tuning::kCyclesPerCheckpoint / 8;
  Index guesses[kBlockRows] = {};
  double highest[kBlockRows];
  std::fill_n(highest, size, kNoScore);
  for (Index c = 0; c < k; ++c) {
    if (is_slow) job.checkpoint();
    const PackedGaussian& component = components_[c];
    double* scores = block.of(c);
    kernels().full_scores(block.strips(), component.mean, component.factor, {0, ends_[0]},
                          component.base, scores);
    for (Index i = 0; i < size; ++i) {
      const double marginal = scores[i] - later_determinants_[c];
      if (marginal > highest[i]) highest[i] = marginal, guesses[i] = c;
    }
  }
  std::fill_n(highest, size, kNoScore);
  const double margin = std::log(negligible);
  for (const bool takes_guesses : {true, false}) {
    for (Index c = 0; c < k; ++c) {
      if (is_slow) job.checkpoint();
      bool is_wanted[kBlockRows];
      for (Index i = 0; i < size; ++i) is_wanted[i] = (guesses[i] == c) == takes_guesses;
      finish(block, c, is_wanted, margin + components_[c].log_weight, highest);
    }
  }
}

void Stages::finish(Block& block, Index c, const bool* is_wanted, double margin,
                    double* highest) const {
  const Index cols = ends_.back(), strip_rows = kernels().strip_rows;
  double* out = block.of(c);
  simd::Strips strips = block.strips();
  Lanes lanes;
  lanes.count = block.size();
  std::iota(lanes.rows, lanes.rows + lanes.count, 0);
  std::copy_n(is_wanted, lanes.count, lanes.are_open);
  std::copy_n(out, strips.count * strip_rows, lanes.scores);
  for (Index i = 0; i < lanes.count; ++i) {
    const double choices[] = {out[i], kNoScore};
    out[i] = choices[is_wanted[i]];
  }

  for (auto left = ends_.begin(); *left < cols; ++left) {
    Index open = 0;
    for (Index lane = 0; lane < lanes.count; ++lane) {
      open += lanes.are_open[lane] &= lanes.scores[lane] >= highest[lanes.rows[lane]] + margin;
    }
    if (open == 0) return;
    // A row takes about a cycle a column to move. Only half of what is left counts as saved, since
    // more rows may close before the end.
    const Index spared = (strips.count - ceil_div(open, strip_rows)) * strip_rows;
    if (spared * (cols * cols - *left * *left) / 32 > open * cols) {
      lanes.drop_closed();
      strips = block.gather(lanes.rows, lanes.count);
    }
    kernels().full_scores(strips, components_[c].mean, components_[c].factor, {left[0], left[1]}, 0,
                          lanes.scores);
  }
  lanes.drop_closed();
  for (Index lane = 0; lane < lanes.count; ++lane) {
    const Index row = lanes.rows[lane];
    out[row] = lanes.scores[lane];
    highest[row] = std::max(highest[row], out[row]);
  }
}

}  // namespace brisk::mixture

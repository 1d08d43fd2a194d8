#include "tree/lanes/screen.hpp"

#include <bit>
#include <cstring>
#include <numeric>

#include "tree/class_measures.hpp"

namespace brisk::tree {
namespace {

// More buckets give lower ceilings, and take longer to bound.
constexpr Index kFewestBuckets = 24, kMostBuckets = 512, kRowsPerCell = 3;
constexpr Index kMostCells = tuning::cache_percent(50) / (kColumnLanes * sizeof(std::int32_t));
// These rows set a column's range. Others that lie outside it fall into the buckets at its ends.
constexpr Index kSampledRows = 32;
// A batch is divided among threads in parts of at least so many rows.
constexpr Index kLeastPartRows = 4096;

// The cells of 32 bits in a bucket.
Index width_of(const LaneNode& node) { return node.has_classes() ? node.sums.n_classes : 8; }

Index count_words(const LaneNode& node, const simd::LaneBuckets& buckets) {
  return (simd::kFirstSharedBucket + buckets.count) * width_of(node) * kColumnLanes / 2;
}

// As in SquaredError::bound: a sum is most extreme when it takes only a bucket's positive amounts,
// or only the negative, and no sum exceeds its mass times the steepest deviation.
double bound_squares(const PlainSums& sums, const simd::LaneBuckets& buckets, const Mass* cells,
                     int lane) {
  const auto cell = [&](Index bucket, Index is_negative) {
    return cells + 2 * ((2 * bucket + is_negative) * kColumnLanes + lane);
  };
  double highest = 0;
  for (Mass gaps_left = 0; gaps_left <= buckets.has_gaps; ++gaps_left) {
    const Mass *up = cell(simd::kGapBucket, 0), *down = cell(simd::kGapBucket, 1);
    Mass mass = gaps_left * (up[0] + down[0]), amount = gaps_left * (up[1] + down[1]);
    for (Index b = simd::kZeroBucket; b < simd::kFirstSharedBucket + buckets.count; ++b) {
      up = cell(b, 0), down = cell(b, 1);
      Mass first = mass, extreme = std::max(amount + up[1], -(amount + down[1]));
      mass += up[0] + down[0], amount += up[1] + down[1];
      if (buckets.is_fine[lane] || b == simd::kZeroBucket) first = mass, extreme = std::abs(amount);
      const auto sum = static_cast<double>(extreme + std::abs(sums.amount));
      const auto mean = [&](Mass side) {
        return std::min(sums.steepest, sum / std::max<Mass>(side, 1));
      };
      highest = std::max(highest, sum * (mean(first) + mean(sums.mass - mass)));
    }
  }
  return highest * (1 + 1e-10);
}

}  // namespace

bool Screen::takes(const LaneNode& node) { return width_of(node) * kFewestBuckets <= kMostCells; }

std::span<const Screen::Ceiling> Screen::ceilings(Job& job, const LaneNode& node,
                                                  std::span<const Lane> lanes) {
  if (node.has_classes()) prepare(node);
  ceilings_.clear();
  for (const Lane lane : lanes) ceilings_.push_back({0, lane});
  const Index batches = count_batches(lanes), rows = node.size(), threads = job.threads();
  const Index parts = std::min(threads > 1 ? 2 * threads / batches : 1, rows / kLeastPartRows);
  const double cycles = 25.0 * rows * batches;
  if (parts <= 1) {
    cells_.resize(std::max<Index>(std::ssize(cells_), threads));
    job.for_each(batches, cycles, [&](Index b, int worker) {
      const simd::LaneBuckets buckets = choose_buckets(node, batch_of(lanes, b));
      count(node, batch_of(lanes, b), buckets, 0, rows, cells_[worker]);
      bound(node, buckets, cells_[worker].data(), &ceilings_[b * kColumnLanes]);
    });
  } else {
    cells_.resize(std::max<Index>(std::ssize(cells_), batches * parts));
    job.for_each(batches * parts, cycles, [&](Index task, int) {
      const auto batch = batch_of(lanes, task / parts);
      const Index part = task % parts;
      count(node, batch, choose_buckets(node, batch), rows * part / parts,
            rows * (part + 1) / parts, cells_[task]);
    });
    job.for_each(batches, 1e5 * batches, [&](Index b, int) {
      const simd::LaneBuckets buckets = choose_buckets(node, batch_of(lanes, b));
      Word* cells = cells_[b * parts].data();
      for (Index part = 1; part < parts; ++part) {
        std::transform(cells, cells + count_words(node, buckets), cells_[b * parts + part].data(),
                       cells, std::plus());
      }
      bound(node, buckets, cells, &ceilings_[b * kColumnLanes]);
    });
  }
  std::ranges::sort(ceilings_, std::greater(), &Ceiling::score);
  return ceilings_;
}

void Screen::prepare(const LaneNode& node) {
  const PlainSums& sums = node.sums;
  shift_ =
      std::max(0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sums.mass))) - 30);
  totals_.assign(sums.n_classes, 0);
  if (shift_ == 0) {
    std::copy_n(sums.totals, sums.n_classes, totals_.begin());
  } else {
    for (Index i = 0; i < node.size(); ++i) totals_[sums.classes[i]] += sums.masses[i] >> shift_;
  }
  mass_ = std::accumulate(totals_.begin(), totals_.end(), 0);
}

simd::LaneBuckets Screen::choose_buckets(const LaneNode& node, std::span<const Lane> batch) const {
  const Index width = width_of(node), rows = node.size();
  const Index wanted = std::clamp(rows / (kRowsPerCell * (width + 2)), kFewestBuckets,
                                  std::min(kMostBuckets, kMostCells / width));
  simd::LaneRanks sample = node.ranks_of(batch);
  std::uint32_t sampled_rows[kSampledRows * simd::kRowStep];
  for (Index i = 0; i < kSampledRows; ++i) {
    sampled_rows[i * simd::kRowStep] = node.examples[rows * i / kSampledRows].row;
  }
  sample.rows = sampled_rows, sample.n_rows = kSampledRows;
  std::int32_t ranks[kSampledRows * kColumnLanes], lows[kColumnLanes], highs[kColumnLanes] = {};
  std::ranges::fill(lows, INT32_MAX);
  node.kernels.gather(sample, ranks, lows, highs);

  simd::LaneBuckets buckets{sample.count, 1, false, {}, {}, {}};
  for (int l = 0; l < kColumnLanes; ++l) {
    const int lane = l < sample.count ? l : 0;
    const Column& column = node.columns[batch[lane].feature];
    const Index gap = column.n_values, margin = (highs[lane] - lows[lane]) / 8;
    const bool is_fine = gap - 1 <= wanted;
    const Index low = is_fine ? 1 : std::max<Index>(1, lows[lane] - margin);
    const Index end = is_fine ? gap : std::clamp(highs[lane] + margin + 1, low, std::max(low, gap));
    const Index count = std::clamp<Index>(end - low, 1, wanted);
    buckets.count = std::max(buckets.count, static_cast<std::int32_t>(count));
    buckets.has_gaps |= column.has_gaps;
    buckets.lows[l] = static_cast<std::int32_t>(low);
    buckets.scales[l] = static_cast<float>(count) / static_cast<float>(std::max(end - low, count));
    buckets.is_fine[l] = -is_fine;
  }
  return buckets;
}

void Screen::count(const LaneNode& node, std::span<const Lane> batch,
                   const simd::LaneBuckets& buckets, Index begin, Index end,
                   Buffer<Word>& cells) const {
  const PlainSums& sums = node.sums;
  const Index words = count_words(node, buckets);
  // The bounds' scratch follows the cells.
  std::memset(cells.ensure(words + sums.n_classes * kColumnLanes), 0, words * sizeof(Word));
  simd::LaneRanks ranks = node.ranks_of(batch);
  node.choose_rows(ranks, begin, end);
  if (!node.has_classes()) {
    return node.kernels.count_pairs(ranks, buckets, sums.pairs + 2 * begin, cells.data());
  }
  node.kernels.count_classes(ranks, buckets, sums.n_classes, sums.classes + begin,
                             sums.masses + begin, shift_,
                             reinterpret_cast<std::int32_t*>(cells.data()));
}

void Screen::bound(const LaneNode& node, const simd::LaneBuckets& buckets, Word* cells,
                   Ceiling* out) const {
  const PlainSums& sums = node.sums;
  if (!node.has_classes()) {
    for (int l = 0; l < buckets.n_lanes; ++l) out[l].score = bound_squares(sums, buckets, cells, l);
    return;
  }
  const simd::ClassCells counted{
      reinterpret_cast<const std::int32_t*>(cells), sums.n_classes, totals_.data(), mass_,
      reinterpret_cast<std::int32_t*>(cells + count_words(node, buckets))};
  const auto unit = static_cast<double>(Mass{1} << shift_);
  float bounds[kColumnLanes];
  double start = 0, factor = unit;
  if (node.objective.impurity == Impurity::gini) {
    node.kernels.bound_gini(buckets, counted, bounds);
    double impurity = mass_;
    for (const double total : totals_) impurity -= total * total / mass_;
    start = static_cast<double>(sums.mass) * (1 + 1e-12) - unit * impurity;
  } else {
    node.kernels.bound_entropy(buckets, counted, bounds);
    factor *= Entropy<true>(node.objective).score_per_impurity();
  }
  for (int l = 0; l < buckets.n_lanes; ++l) out[l].score = start + factor * bounds[l];
}

}  // namespace brisk::tree

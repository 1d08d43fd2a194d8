#include "density/linkage/ward_index.hpp"
#include "table/ordering.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace brisk::density {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Scanning empty slots and swollen boxes soon costs more than a new tree.
constexpr double kMostEmptyShare = 0.2;
constexpr Index kRowsToChooseAColumn = 48;

// With more columns boxes rule out less, and a long leaf hides the cost of entering it. It must
// still fit the cache.
Index slots_per_leaf(Index cols) {
  const Index fitting = std::max<Index>(64, tuning::cache_percent(50) / (4 * cols));
  return round_up(std::min({cols * cols, fitting, Index{256}}), 32);
}

}  // namespace

WardIndex::WardIndex(Job& job, const WardClusters& clusters, std::vector<Item> members)
    : clusters_(clusters),
      cols_(clusters.cols()),
      width_(round_up(cols_, 8)),
      lanes_(simd::kernels().linkage->panel_points),
      leaf_slots_(slots_per_leaf(cols_)),
      error_share_(0x1p-22 * (cols_ + 8)),
      positions_(clusters.n_rows() * width_),
      slots_(std::move(members)),
      slot_of_(clusters.n_rows()),
      has_moved_(clusters.n_rows()),
      panels_(ceil_div(std::ssize(slots_), lanes_) * panel_floats()) {
  const double cycles = 20.0 + 2 * cols_;
  job.for_ranges(std::ssize(slots_), items_per_task(8 * cycles), cycles,
                 [&](Index i, Index end, int) {
                   for (; i < end; ++i) {
                     double* out = &positions_[slots_[i] * width_];
                     std::fill(out + cols_, out + width_, 0.0);
                     clusters_.write_position(slots_[i], out);
                   }
                 });
  build(job);
}

void WardIndex::follow(Item kept, Item gone) {
  slots_[slot_of_[gone]] = kNoItem;
  *lane(slot_of_[gone]) = kEndless;
  ++n_empty_;
  has_moved_[gone] = false;
  if (!std::exchange(has_moved_[kept], true)) moved_.push_back(kept);
}

void WardIndex::tidy(Job& job) {
  const bool starts_afresh = n_empty_ > kMostEmptyShare * slots_.size();
  std::erase_if(moved_, [&](Item cluster) { return !std::exchange(has_moved_[cluster], false); });
  const double cycles = 400.0 + 20 * cols_;
  job.for_ranges(std::ssize(moved_), items_per_task(16 * cycles), cycles,
                 [&](Index i, Index end, int) {
                   for (; i < end; ++i) {
                     clusters_.write_position(moved_[i], &positions_[moved_[i] * width_]);
                     if (!starts_afresh) write_slot(slot_of_[moved_[i]]);
                   }
                 });
  if (starts_afresh) {
    std::erase(slots_, kNoItem);
    n_empty_ = 0;
    build(job);
  } else {
    for (const Item cluster : moved_) {
      Index box = slot_of_[cluster] / leaf_slots_;
      for (Level& level : levels_) {
        widen(level, box, position(cluster), position(cluster));
        box /= kBranches;
      }
    }
  }
  moved_.clear();
}

void WardIndex::build(Job& job) {
  order_slots(job);
  const Index n_leaves = ceil_div(std::ssize(slots_), leaf_slots_);
  levels_.clear();
  for (Index count = n_leaves;; count = ceil_div(count, kBranches)) {
    levels_.push_back({std::vector(count * width_, kInfinity),
                       std::vector(count * width_, -kInfinity), std::vector(count, 0.0)});
    if (count == 1) break;
  }
  centres_.resize(n_leaves * width_);
  units_.resize(n_leaves);
  job.for_each(n_leaves, slots_.size() * (50.0 + 6 * cols_),
               [&](Index leaf, int) { fill_leaf(leaf); });
  for (Index height = 1; height < std::ssize(levels_); ++height) {
    const Level& below = levels_[height - 1];
    for (Index box = 0; box < std::ssize(below.inverse_sizes); ++box) {
      widen(levels_[height], box / kBranches, &below.low[box * width_], &below.high[box * width_]);
      double& most = levels_[height].inverse_sizes[box / kBranches];
      most = std::max(most, below.inverse_sizes[box]);
    }
  }
}

// Each half is a power of two of leaves, so the tree needs no pointers.
void WardIndex::order_slots(Job& job) {
  const Index count = std::ssize(slots_);
  const Index top = std::bit_ceil<std::uint64_t>(ceil_div(count, leaf_slots_)) * leaf_slots_;
  for (Index span = top; span > leaf_slots_; span /= 2) {
    job.for_each(ceil_div(count, span), 60.0 * count, [&](Index part, int) {
      const Index begin = part * span, middle = begin + span / 2;
      if (middle < count) split(begin, middle, std::min(count, begin + span));
    });
  }
}

void WardIndex::split(Index begin, Index middle, Index end) {
  const Index count = end - begin, n_sampled = std::min(count, kRowsToChooseAColumn);
  std::vector<double> sums(cols_), spreads(cols_);
  const double* first = position(slots_[begin]);
  for (Index i = 0; i < n_sampled; ++i) {
    const double* x = position(slots_[begin + i * count / n_sampled]);
    for (Index j = 0; j < cols_; ++j) {
      sums[j] += x[j] - first[j];
      spreads[j] += (x[j] - first[j]) * (x[j] - first[j]);
    }
  }
  for (Index j = 0; j < cols_; ++j) spreads[j] -= sums[j] * sums[j] / n_sampled;
  const Index column = std::ranges::max_element(spreads) - spreads.begin();
  std::vector<std::pair<double, Item>> keys(count);
  for (Index i = 0; i < count; ++i) {
    keys[i] = {position(slots_[begin + i])[column], slots_[begin + i]};
  }
  table::select_nth(keys.begin(), keys.begin() + (middle - begin), keys.end(),
                    [](const auto& a, const auto& b) { return a.first < b.first; });
  for (Index i = 0; i < count; ++i) slots_[begin + i] = keys[i].second;
}

void WardIndex::fill_leaf(Index leaf) {
  const Index begin = leaf * leaf_slots_,
              end = std::min<Index>(std::ssize(slots_), begin + leaf_slots_);
  Level& level = levels_[0];
  for (Index slot = begin; slot < end; ++slot) {
    const Item cluster = slots_[slot];
    slot_of_[cluster] = static_cast<Item>(slot);
    widen(level, leaf, position(cluster), position(cluster));
    level.inverse_sizes[leaf] = std::max(level.inverse_sizes[leaf], 1 / clusters_.size(cluster));
  }
  // A member is among the others even where an outlier has stretched the box.
  std::copy_n(position(slots_[(begin + end) / 2]), width_, &centres_[leaf * width_]);
  double side = 0;
  for (Index j = leaf * width_; j < (leaf + 1) * width_; ++j) {
    side = std::max(side, level.high[j] - level.low[j]);
  }
  units_[leaf] = side > 0x1p-500 ? 1 / side : 1;
  for (Index slot = begin; slot < end; ++slot) write_slot(slot);
  for (Index slot = end; slot % lanes_ != 0; ++slot) {
    for (Index j = 0; j < cols_ + 2; ++j) lane(slot)[j * lanes_] = j == 0 ? kEndless : 0;
  }
}

void WardIndex::write_slot(Index slot) {
  const Index leaf = slot / leaf_slots_;
  const double *x = position(slots_[slot]), *centre = &centres_[leaf * width_];
  float* out = lane(slot);
  double norm = 0;
  for (Index j = 0; j < cols_; ++j) {
    const double local = (x[j] - centre[j]) * units_[leaf];
    norm += local * local;
    out[(j + 1) * lanes_] = norm < kMostLocalSquare ? static_cast<float>(-2 * local) : 0;
  }
  out[0] = norm < kMostLocalSquare ? static_cast<float>((1 - error_share_) * norm) : -kEndless;
  out[(cols_ + 1) * lanes_] = static_cast<float>(1 / clusters_.size(slots_[slot]));
}

void WardIndex::widen(Level& level, Index box, const double* low, const double* high) const {
  double *lows = &level.low[box * width_], *highs = &level.high[box * width_];
  for (Index j = 0; j < width_; ++j) {
    lows[j] = std::min(lows[j], low[j]);
    highs[j] = std::max(highs[j], high[j]);
  }
}

}  // namespace brisk::density

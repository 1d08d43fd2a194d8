#include "tree/boosting/leafwise.hpp"

#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

#include "runtime/random.hpp"
#include "runtime/tuning.hpp"
#include "tree/boosting/partition.hpp"

namespace brisk::tree::boosting {
namespace {

constexpr Index kMostFactorLevels = 16;
constexpr Index kCoarse = 1 << 12;  // of a mean row, in fixed point

}  // namespace

LeafwiseGrower::LeafwiseGrower(const Bins& bins, const Limits& limits, int threads)
    : bins_(bins),
      limits_(limits),
      order_(bins.n_rows()),
      spare_(bins.n_rows()),
      fillers_(threads),
      parts_(threads),
      candidates_(2 * bins.n_cols()) {}

Index LeafwiseGrower::add_node(Index begin, Index depth, const Gradients& gradients,
                               const Sums& total) {
  places_.push_back({begin, depth, gradients, total, {}, nullptr});
  return tree_.add_node();
}

// Rows beside a far heavier one, or a far target, have few digits in their parent's scales.
bool LeafwiseGrower::refine_scales(Index node) {
  Place& place = places_[node];
  const std::int64_t lesser = std::min(place.total.hessian, std::abs(place.total.gradient));
  if (lesser / kCoarse >= place.total.count) return false;
  const auto rows = rows_of(node);
  const Gradients finer = place.gradients.narrowed_to(rows);
  if (finer.hessian_scale == place.gradients.hessian_scale &&
      finer.gradient_scale < kCoarse * place.gradients.gradient_scale) {
    return false;
  }
  place.gradients = finer;
  place.total = {};
  for (const RowIndex row : rows) place.total += place.gradients.of(row);
  return true;
}

SplitRules LeafwiseGrower::rules_of(Index node) const {
  const Gradients& scales = places_[node].gradients;
  return {limits_.min_samples_leaf, limits_.lightest_event / 2 * scales.gradient_scale,
          limits_.lightest_event / 1000 * scales.hessian_scale,
          std::min(1e100, limits_.l2 * scales.hessian_scale)};
}

bool LeafwiseGrower::may_split(Index node) const {
  const Place& place = places_[node];
  const SplitRules rules = rules_of(node);
  const Sums lesser_side{place.total.gradient, place.total.hessian / 2, place.total.count / 2};
  return place.depth < limits_.max_depth && lesser_side.count >= rules.least_rows &&
         !rules.is_settled(lesser_side);
}

Sums* LeafwiseGrower::take_histogram() {
  if (idle_.empty()) return histograms_.emplace_back(bins_.n_cells()).data();
  Sums* histogram = idle_.back();
  idle_.pop_back();
  return histogram;
}

void LeafwiseGrower::release_histogram(Index node) {
  if (places_[node].histogram) idle_.push_back(std::exchange(places_[node].histogram, nullptr));
}

// Where there are too few stripes for the threads, they also share out the rows.
void LeafwiseGrower::fill_histogram(Job& job, Index node) {
  const auto rows = rows_of(node);
  const Index count = std::ssize(rows), n_stripes = bins_.n_stripes();
  Sums* histogram = places_[node].histogram = take_histogram();
  const Index useful = n_stripes >= 4 * job.threads() ? 1 : job.threads();
  n_parts_ = std::clamp<Index>(count / tuning::kRowsWorthAHistogram, 1, useful);
  for (Index part = 1; part < n_parts_; ++part) parts_[part].ensure(bins_.n_cells());
  const double cycles = 1.5 * count * bins_.n_cols() + 3.0 * bins_.n_cells();
  job.for_each(n_stripes * n_parts_, cycles, [&](Index task, int worker) {
    const Index part = task % n_parts_, begin = count * part / n_parts_;
    fillers_[worker].fill(job, bins_, task / n_parts_, places_[node].gradients,
                          rows.subspan(begin, count * (part + 1) / n_parts_ - begin),
                          part == 0 ? histogram : parts_[part].data());
  });
}

// The first node's histogram has just been filled. If it `subtracts`, the second has its parent's.
void LeafwiseGrower::find_splits(Job& job, std::span<const Index> nodes, bool subtracts) {
  const Index n_cols = bins_.n_cols();
  std::vector<char> is_drawn;
  for (const Index node : nodes) {
    is_drawn.resize(is_drawn.size() + n_cols, false);
    char* drawn = &is_drawn[is_drawn.size() - n_cols];
    std::fill_n(drawn, may_split(node) ? limits_.max_features : 0, true);
    if (limits_.max_features < n_cols) Random(seed_, node).shuffle(drawn, n_cols);
  }
  const double cycles = 6.0 * std::ssize(nodes) * bins_.n_cells() / n_cols;
  job.for_ranges(n_cols, 4, cycles, [&](Index begin, Index end, int) {
    double leading[2] = {};  // spares the run's later columns most of their false starts
    for (Index j = begin; j < end; ++j) {
      const Index first = bins_[j].first_cell, n_bins = bins_[j].n_bins();
      Sums* filled = places_[nodes[0]].histogram + first;
      for (Index part = 1; part < n_parts_; ++part) {
        for (Index bin = 0; bin < n_bins; ++bin) filled[bin] += parts_[part][first + bin];
      }
      if (subtracts) {
        Sums* other = places_[nodes[1]].histogram + first;
        for (Index bin = 0; bin < n_bins; ++bin) other[bin] = other[bin] - filled[bin];
      }
      for (Index k = 0; k < std::ssize(nodes); ++k) {
        const Place& place = places_[nodes[k]];
        Split& candidate = candidates_[k * n_cols + j] = {};
        if (!is_drawn[k * n_cols + j]) continue;
        SplitRules rules = rules_of(nodes[k]);
        rules.trusts_small_categories = trusts_small_categories_[j];
        rules.gain_to_beat = leading[k];
        candidate = best_split(bins_[j], place.histogram + first, place.total, rules);
        candidate.column = j;
        leading[k] = std::max(leading[k], candidate.gain);
      }
    }
  });
  const Index room = std::max(tuning::kHistogramBytes, bins_.n_rows() * n_cols) / sizeof(Sums);
  for (Index k = 0; k < std::ssize(nodes); ++k) {
    const Split* first = &candidates_[k * n_cols];
    Split& best = places_[nodes[k]].split;
    best = *std::ranges::max_element(first, first + n_cols, {}, &Split::gain);
    const Gradients& scales = places_[nodes[k]].gradients;
    best.gain *= scales.hessian_scale / (scales.gradient_scale * scales.gradient_scale);
    if (best.gain == 0 && may_split(nodes[k]) &&
        (limits_.splits_alike_rows || has_unlike_rows(nodes[k]))) {
      best = find_neutral_split(nodes[k], &is_drawn[k * n_cols]);
    }
    const Index in_use = std::ssize(histograms_) - std::ssize(idle_);
    if (best.gain == 0 || in_use > 3 + room / bins_.n_cells()) {
      release_histogram(nodes[k]);
    }
  }
}

bool LeafwiseGrower::has_unlike_rows(Index node) const {
  const auto rows = rows_of(node);
  const Derivatives* derivatives = places_[node].gradients.rows;
  const Derivatives first = derivatives[rows[0]];
  return std::ranges::any_of(rows, [&](RowIndex row) {
    return differ(1.0 * derivatives[row].gradient * first.hessian,
                  1.0 * first.gradient * derivatives[row].hessian);
  });
}

// In a balanced interaction no split gains until another has been made. Which one is unknown, so
// each node of each round tries another column. But rows whose gradients have become the same sign
// most likely still differ along the column that brought them together, unless it is a factor.
Split LeafwiseGrower::find_neutral_split(Index node, const char* is_drawn) const {
  const Place& place = places_[node];
  std::vector<Index> columns(bins_.n_cols());
  std::iota(columns.begin(), columns.end(), 0);
  Random(round_, node).shuffle(columns.data(), bins_.n_cols());
  const Index trend = place.gaining_column;
  if (trend >= 0 && bins_[trend].n_bins() > kMostFactorLevels && !has_unlike_rows(node)) {
    columns.insert(columns.begin(), trend);
  }
  for (const Index j : columns) {
    if (!is_drawn[j]) continue;
    Split split =
        neutral_split(bins_[j], place.histogram + bins_[j].first_cell, place.total, rules_of(node));
    split.column = j;
    if (split.gain > 0) return split;
  }
  return {};
}

void LeafwiseGrower::record_split(Index at) {
  const Split& split = places_[at].split;
  const BinnedColumn& column = bins_[split.column];
  Node& node = tree_.nodes[at];
  node.feature = split.column;
  node.left = tree_.size(), node.right = tree_.size() + 1;
  node.gaps_left = split.goes_left[column.gap_bin()];
  node.threshold = column.is_categorical ? NAN : column.limits[split.last_left];
  node.categories_begin = std::ssize(tree_.categories);
  for (Index bin = 0; column.is_categorical && bin < column.gap_bin(); ++bin) {
    if (split.goes_left[bin] == node.gaps_left) continue;
    tree_.categories.push_back(static_cast<std::int32_t>(column.limits[bin]));
  }
  node.categories_end = std::ssize(tree_.categories);
}

void LeafwiseGrower::split(Job& job, Index node, bool is_last) {
  const Place parent = places_[node];
  divide_rows(job, bins_.column(parent.split.column), parent.split.goes_left, &order_[parent.begin],
              &spare_[parent.begin], parent.total.count);
  record_split(node);
  const Sums left = parent.split.left, right = parent.total - left;
  Index children[2];
  children[0] = add_node(parent.begin, parent.depth + 1, parent.gradients, left);
  children[1] = add_node(parent.begin + left.count, parent.depth + 1, parent.gradients, right);
  if (left.count > right.count) std::swap(children[0], children[1]);
  for (const Index child : children) {
    places_[child].gaining_column =
        parent.split.gain == kNeutralGain ? parent.gaining_column : parent.split.column;
    if (refine_scales(child)) release_histogram(node);
  }
  if (is_last || !(may_split(children[0]) || may_split(children[1]))) {
    return release_histogram(node);
  }
  if (places_[node].histogram) {
    std::swap(places_[children[1]].histogram, places_[node].histogram);
    fill_histogram(job, children[0]);
    return find_splits(job, children, true);
  }
  for (const Index child : children) {
    if (!may_split(child)) continue;
    fill_histogram(job, child);
    find_splits(job, {&child, 1}, false);
  }
}

Tree LeafwiseGrower::grow(Job& job, const Gradients& gradients, std::uint64_t seed, Index round) {
  seed_ = seed, round_ = round;
  trusts_small_categories_.clear();
  for (Index j = 0; j < bins_.n_cols(); ++j) {
    trusts_small_categories_.push_back(small_categories_matter(bins_, j, gradients));
  }
  tree_ = {};
  places_.clear();
  idle_.clear();
  for (Buffer<Sums>& histogram : histograms_) idle_.push_back(histogram.data());
  std::iota(order_.data(), order_.data() + bins_.n_rows(), 0);

  const Index root = add_node(0, 0, gradients, {0, 0, bins_.n_rows()});
  fill_histogram(job, root);
  Sums total;
  for (Index part = 0; part < n_parts_; ++part) {
    const Sums* cells = part == 0 ? places_[root].histogram : parts_[part].data();
    for (Index bin = 0; bin < bins_[0].n_bins(); ++bin) total += cells[bin];
  }
  places_[root].total = total;
  find_splits(job, {&root, 1}, false);

  // Of equal gains, the older node goes first.
  std::priority_queue<std::pair<double, Index>> leaves;
  leaves.emplace(places_[root].split.gain, -root);
  for (Index n_leaves = 1; n_leaves < limits_.max_leaf_nodes && leaves.top().first > 0;
       ++n_leaves) {
    job.checkpoint();
    const Index node = -leaves.top().second;
    leaves.pop();
    split(job, node, n_leaves + 1 == limits_.max_leaf_nodes);
    for (const Index child : {tree_.nodes[node].left, tree_.nodes[node].right}) {
      leaves.emplace(places_[child].split.gain, -child);
    }
  }
  for (Index node = 0; node < tree_.size(); ++node) {
    const Sums& sums = places_[node].total;
    const Gradients& scales = places_[node].gradients;
    const SplitRules rules = rules_of(node);
    tree_.nodes[node].n_rows = sums.count;
    *tree_.value(node) = rules.is_settled(sums)
                             ? 0
                             : -sums.gradient / (sums.hessian + rules.l2) *
                                   (scales.hessian_scale / scales.gradient_scale);
  }
  return std::move(tree_);
}

}  // namespace brisk::tree::boosting

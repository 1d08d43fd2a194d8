#include "tree/boosting/leafwise.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <queue>
#include <utility>

#include "runtime/random.hpp"

namespace brisk::tree::boosting {
namespace {

// Leaves keep their histograms, to save filling one child's, while these take less than this or
// than the bins themselves.
constexpr Index kHistogramBytes = 24 << 20;
constexpr Index kRowsWorthAPart = 2048;

}  // namespace

LeafwiseGrower::LeafwiseGrower(const Bins& bins, const Limits& limits, int threads)
    : bins_(bins),
      limits_(limits),
      order_(bins.n_rows()),
      spare_(bins.n_rows()),
      fillers_(threads),
      parts_(threads),
      candidates_(2 * bins.n_cols()) {}

Index LeafwiseGrower::add_node(Index begin, Index depth, const Sums& total) {
  places_.push_back({begin, depth, total, {}, nullptr});
  return tree_.add_node();
}

bool LeafwiseGrower::may_split(Index node) const {
  const Place& place = places_[node];
  return place.depth < limits_.max_depth && place.total.count / 2 >= rules_.least_rows;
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
  n_parts_ = std::clamp<Index>(count / kRowsWorthAPart, 1, useful);
  for (Index part = 1; part < n_parts_; ++part) parts_[part].ensure(bins_.n_cells());
  const double cycles = 1.5 * count * bins_.n_cols() + 3.0 * bins_.n_cells();
  job.for_each(n_stripes * n_parts_, cycles, [&](Index task, int worker) {
    const Index part = task % n_parts_, begin = count * part / n_parts_;
    fillers_[worker].fill(job, bins_, task / n_parts_, *gradients_,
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
        candidate = best_split(bins_[j], place.histogram + first, place.total, rules_);
        candidate.column = j;
      }
    }
  });
  const Index room = std::max(kHistogramBytes, bins_.n_rows() * n_cols) / sizeof(Sums);
  for (Index k = 0; k < std::ssize(nodes); ++k) {
    const Split* first = &candidates_[k * n_cols];
    places_[nodes[k]].split = *std::ranges::max_element(first, first + n_cols, {}, &Split::gain);
    const Index in_use = std::ssize(histograms_) - std::ssize(idle_);
    if (places_[nodes[k]].split.gain == 0 || in_use > 3 + room / bins_.n_cells()) {
      release_histogram(nodes[k]);
    }
  }
}

// A stable partition. Each part packs its left rows in place and sets its right rows aside.
void LeafwiseGrower::divide_rows(Job& job, const Place& place) {
  const Index count = place.total.count;
  const Index n_parts = std::clamp<Index>(count / (8 * kRowsWorthAPart), 1, job.threads());
  RowIndex *const rows = &order_[place.begin], *const spare = &spare_[place.begin];
  std::uint8_t goes_left[kMostBins];
  for (Index bin = 0; bin < kMostBins; ++bin) goes_left[bin] = place.split.goes_left[bin];
  const auto begin_of = [&](Index part) { return count * part / n_parts; };
  std::vector<Index> n_left(n_parts);
  job.for_each(n_parts, 3.0 * count, [&](Index part, int) {
    const Bin* bins = bins_.column(place.split.column);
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
  divide_rows(job, parent);
  record_split(node);
  const Sums left = parent.split.left, right = parent.total - left;
  Index children[2];
  children[0] = add_node(parent.begin, parent.depth + 1, left);
  children[1] = add_node(parent.begin + left.count, parent.depth + 1, right);
  if (left.count > right.count) std::swap(children[0], children[1]);
  if (is_last || !may_split(children[1])) return release_histogram(node);
  if (parent.histogram) {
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

Tree LeafwiseGrower::grow(Job& job, const Gradients& gradients, std::uint64_t seed) {
  gradients_ = &gradients, seed_ = seed;
  rules_ = {limits_.min_samples_leaf,
            std::max(1.0, limits_.least_hessian * gradients.hessian_scale),
            std::min(1e100, limits_.l2 * gradients.hessian_scale)};
  tree_ = {};
  places_.clear();
  idle_.clear();
  for (Buffer<Sums>& histogram : histograms_) idle_.push_back(histogram.data());
  std::iota(order_.data(), order_.data() + bins_.n_rows(), 0);

  const Index root = add_node(0, 0, {0, 0, bins_.n_rows()});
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
    tree_.nodes[node].n_rows = sums.count;
    tree_.nodes[node].weight = sums.hessian / gradients.hessian_scale;
    // Only a root can lack curvature, where every row is already certain.
    *tree_.value(node) = sums.hessian < rules_.least_hessian
                             ? 0
                             : -sums.gradient / (sums.hessian + rules_.l2) *
                                   (gradients.hessian_scale / gradients.gradient_scale);
  }
  return std::move(tree_);
}

}  // namespace brisk::tree::boosting

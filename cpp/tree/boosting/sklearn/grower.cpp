#include "tree/boosting/sklearn/grower.hpp"

#include <numeric>
#include <utility>

#include "table/ordering.hpp"
#include "tree/boosting/partition.hpp"

namespace brisk::tree::boosting::sklearn {
namespace {

constexpr double kLeastHessian = 1e-3;

// In the order in which NumPy adds up an array.
Cell pairwise_sum(const Cell* cells, Index count) {
  if (count > 128) {
    const Index half = count / 16 * 8;
    return pairwise_sum(cells, half) + pairwise_sum(cells + half, count - half);
  }
  Cell s[8] = {};
  const Index whole = count / 8 * 8;
  for (Index i = 0; i < whole; ++i) s[i % 8] += cells[i];
  Cell sum = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  for (Index i = whole; i < count; ++i) sum += cells[i];
  return sum;
}

auto by_gain(const auto& nodes) {
  return [&nodes](Index a, Index b) { return nodes[a].split.gain < nodes[b].split.gain; };
}

}  // namespace

Grower::Grower(const TrainingRows& rows, const Settings& settings)
    : rows_(rows),
      settings_(settings),
      order_(rows.n_rows() + kRowsAhead, 0),
      spare_(rows.n_rows()),
      derivatives_(rows.n_rows()) {
  for (auto& ranks : ranks_) {
    ranks.resize(rows.n_cols());
    std::iota(ranks.begin(), ranks.end(), 0);
  }
}

bool Grower::may_split(const Node& node) const {
  return node.depth < settings_.max_depth && node.count / 2 >= settings_.min_samples_leaf;
}

SplitRules Grower::rules_of(const Node& node, const std::int32_t* ranks) const {
  const Index least_rows = settings_.min_samples_leaf;
  const double least = rows_.has_unit_hessians() ? least_rows : kLeastHessian;
  const double gradient = node.sums[0], loss = gradient * node.value;
  return {{gradient, node.sums[1], loss, settings_.l2, least, node.lowest, node.highest, 0},
          node.count,
          least_rows,
          settings_.trends.data(),
          ranks};
}

void Grower::rank_columns(const Node& node, std::int32_t* ranks) const {
  std::vector<Index> above;
  for (Index at = node.parent; at >= 0; at = nodes_[at].parent) {
    above.push_back(nodes_[at].split.column);
  }
  std::fill_n(ranks, rows_.n_cols(), kBarred);
  for (std::int32_t rank = 0; const Index j : settings_.choose_columns(above)) {
    require(j >= 0 && j < rows_.n_cols(), "no such column");
    ranks[j] = rank++;
  }
}

Histograms* Grower::take_histograms() {
  if (idle_.empty()) return &histograms_.emplace_back(rows_.new_histograms());
  Histograms* histograms = idle_.back();
  idle_.pop_back();
  return histograms;
}

void Grower::release_histograms(Node& node) {
  if (node.histograms) idle_.push_back(std::exchange(node.histograms, nullptr));
}

void Grower::take_part(Job& job, const Step& step, Index part, Index n_parts) {
  const auto [filled, rest, first, n_searched] = step;
  const Share share = rows_.share(part, n_parts);
  if (filled) {
    const std::span<const RowIndex> rows(&order_[filled->begin], filled->count);
    rows_.fill(job, share, rows, derivatives_.data(), *filled->histograms);
    if (rest) rows_.subtract(share, *filled->histograms, *rest);
  }
  for (Index k = 0; k < n_searched; ++k) {
    const Node& node = nodes_[first + k];
    const SplitRules rules = rules_of(node, ranks_[k].data());
    found_[part].of_node[k] =
        may_split(node) ? best_split(rows_, share, *node.histograms, rules) : Split{};
  }
}

void Grower::take_step(Job& job, Step step) {
  const Index first = step.first;
  for (Index k = 0; k < step.n_searched && settings_.choose_columns; ++k) {
    if (may_split(nodes_[first + k])) rank_columns(nodes_[first + k], ranks_[k].data());
  }
  const double cycles = rows_.cycles(step.filled ? step.filled->count : 0, step.n_searched);
  const Index n_parts = std::min<Index>(rows_.most_shares(), job.threads_for(cycles));
  found_.resize(n_parts);
  job.for_each(n_parts, cycles, [&](Index part, int) { take_part(job, step, part, n_parts); });
  for (Index k = 0; k < step.n_searched; ++k) {
    Node& node = nodes_[first + k];
    for (const Found& found : found_) {
      const Split& split = found.of_node[k];
      if (node.split.is_beaten_by(split.gain, split.rank)) node.split = split;
    }
    if (node.split.gain > 0) {
      table::add_to_heap(splittable_, first + k, by_gain(nodes_));
    } else {
      release_histograms(node);
    }
  }
}

void Grower::add_children(Index at) {
  nodes_[at].left = std::ssize(nodes_);
  const Node parent = nodes_[at];
  const Split& split = parent.split;
  const Index n_left = split.n_left;
  const auto child = [&](Index begin, Index count, Cell sums) {
    const double step = -sums[0] / (sums[1] + settings_.l2 + 1e-15);
    const double value = std::min(std::max(step, parent.lowest), parent.highest);
    return Node{begin, count, parent.depth + 1, at, sums, value, parent.lowest, parent.highest};
  };
  Node left = child(parent.begin, n_left, split.left);
  Node right = child(parent.begin + n_left, parent.count - n_left, split.right);
  const double middle = (left.value + right.value) / 2;
  if (settings_.trends[split.column] > 0) left.highest = right.lowest = middle;
  if (settings_.trends[split.column] < 0) left.lowest = right.highest = middle;
  nodes_.push_back(left), nodes_.push_back(right);
}

// The larger child's histograms are what the smaller leaves of their parent's.
void Grower::search_children(Job& job, Index at) {
  Node &parent = nodes_[at], &left = nodes_[parent.left], &right = nodes_[parent.left + 1];
  Node& smaller = left.count < right.count ? left : right;
  Node& larger = left.count < right.count ? right : left;
  smaller.histograms = take_histograms();
  larger.histograms = std::exchange(parent.histograms, nullptr);
  take_step(job, {&smaller, larger.histograms, parent.left, 2});
}

void Grower::add_nodes(Job& job) {
  nodes_.assign(1, {0, rows_.n_rows()});
  splittable_.clear();
  idle_.clear();
  for (Histograms& histograms : histograms_) idle_.push_back(&histograms);

  nodes_[0].histograms = take_histograms();
  take_step(job, {.filled = &nodes_[0]});
  Cell* cells = nodes_[0].histograms->of_columns[0].cells;
  std::fill(cells + rows_[0].n_bins(), cells + rows_.gap_bin(), Cell{});
  nodes_[0].sums = pairwise_sum(cells, rows_.gap_bin() + 1);
  if (!(nodes_[0].sums[1] < kLeastHessian)) take_step(job, {.n_searched = 1});

  for (Index n_leaves = 2; !splittable_.empty(); ++n_leaves) {
    const Index at = table::take_from_heap(splittable_, by_gain(nodes_));
    add_children(at);
    Node& parent = nodes_[at];
    const bool is_last = n_leaves == settings_.max_leaf_nodes;
    const bool goes_on =
        !is_last && (may_split(nodes_[parent.left]) || may_split(nodes_[parent.left + 1]));
    if (goes_on || settings_.lists_rows) {
      divide_rows(job, rows_.column(parent.split.column), parent.split.goes_left,
                  &order_[parent.begin], &spare_[parent.begin], parent.count);
    }
    if (is_last) break;
    if (goes_on) search_children(job, at);
    release_histograms(parent);
    if (n_leaves % 16 == 0) job.checkpoint();
  }
}

GrownTree Grower::grow(Job& job, const float* gradients, const float* hessians) {
  const Index n_rows = rows_.n_rows();
  job.expect_short_loops();
  job.for_ranges(n_rows, items_per_task(4), 1, [&](Index begin, Index end, int) {
    std::iota(&order_[begin], &order_[end], static_cast<RowIndex>(begin));
    Derivatives* out = derivatives_.data();
    const bool are_ones = rows_.has_unit_hessians();
    for (Index i = begin; i < end; ++i) out[i] = {gradients[i], are_ones ? 1 : hessians[i]};
  });
  add_nodes(job);
  return records();
}

GrownTree Grower::records() const {
  GrownTree tree;
  tree.nodes.reserve(nodes_.size());
  // Each waiting node comes with the record whose right child it is, if any.
  for (std::vector<std::pair<Index, Index>> waiting{{0, -1}}; !waiting.empty();) {
    const auto [at, right_of] = waiting.back();
    waiting.pop_back();
    const Node& node = nodes_[at];
    const Split& split = node.split;
    const Index place = std::ssize(tree.nodes);
    if (right_of >= 0) tree.nodes[right_of].right = place;
    Record& record = tree.nodes.emplace_back();
    record.is_leaf = node.left == 0;
    record.value = record.is_leaf ? node.value * settings_.rate : node.value;
    record.count = node.count, record.depth = node.depth, record.gain = split.gain;
    if (record.is_leaf) continue;

    const Binning::Column& column = rows_[split.column];
    record.column = split.column, record.left = place + 1;
    record.last_left_bin = split.last_left_bin, record.is_categorical = column.is_categorical;
    record.gaps_left = rows_.has_gaps(split.column) ? split.goes_left[rows_.gap_bin()]
                                                    : 2 * nodes_[node.left].count > node.count;
    if (column.is_categorical) {
      record.subset = tree.raw_subsets.size();
      Subset subset{};
      for (Index bin = 0; bin < column.n_bins(); ++bin) subset.set(bin, split.goes_left[bin]);
      tree.raw_subsets.push_back(subset);
      subset.set(rows_.gap_bin(), split.goes_left[rows_.gap_bin()]);
      tree.binned_subsets.push_back(subset);
    } else {
      const bool is_last = split.last_left_bin == std::ssize(column.limits);
      record.threshold = is_last ? HUGE_VAL : column.limits[split.last_left_bin];
    }
    waiting.emplace_back(node.left + 1, place);
    waiting.emplace_back(node.left, -1);
  }
  return tree;
}

}  // namespace brisk::tree::boosting::sklearn

#include "tree/boosting/sklearn/grower.hpp"

#include <numeric>
#include <utility>

#include "tree/boosting/partition.hpp"

namespace brisk::tree::boosting::sklearn {
namespace {

constexpr double kLeastHessian = 1e-3;
// A narrower share of the columns takes a thread as long as this one.
constexpr Index kLeastColsPerThread = 2;

// Threads never share out a node's rows, since that would change the sums.
void share_columns(Job& job, Index n_cols, double cycles, Callback<Index, Index> body) {
  const Index n_parts = std::clamp<Index>(n_cols / kLeastColsPerThread, 1, job.threads_for(cycles));
  job.for_each(n_parts, cycles, [&](Index part, int) {
    body(n_cols * part / n_parts, n_cols * (part + 1) / n_parts);
  });
}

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

}  // namespace

Grower::Grower(const TrainingRows& rows, const Settings& settings)
    : rows_(rows),
      settings_(settings),
      order_(rows.n_rows() + kRowsAhead, 0),
      spare_(rows.n_rows()),
      derivatives_(rows.n_rows()),
      candidates_(2 * rows.n_cols()),
      is_wanted_(2 * rows.n_cols()) {}

bool Grower::may_split(const Node& node) const {
  return node.depth < settings_.max_depth && node.count / 2 >= settings_.min_samples_leaf;
}

SplitRules Grower::rules_of(const Node& node) const {
  const Index least_rows = settings_.min_samples_leaf;
  const double least = rows_.has_unit_hessians() ? least_rows : kLeastHessian;
  const double gradient = node.sums[0], loss = gradient * node.value;
  return {{gradient, node.sums[1], loss, settings_.l2, least, node.lowest, node.highest, 0},
          node.count,
          least_rows};
}

std::vector<Index> Grower::columns_of(const Node& node) const {
  if (!may_split(node)) return {};
  std::vector<Index> columns;
  if (!settings_.choose_columns) {
    columns.resize(rows_.n_cols());
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
  }
  for (Index at = node.parent; at >= 0; at = nodes_[at].parent) {
    columns.push_back(nodes_[at].split.column);
  }
  columns = settings_.choose_columns(columns);
  for (const Index j : columns) require(j >= 0 && j < rows_.n_cols(), "no such column");
  return columns;
}

Histogram* Grower::take_histograms() {
  if (idle_.empty()) return histograms_.emplace_back(rows_.n_cols()).data();
  Histogram* histograms = idle_.back();
  idle_.pop_back();
  return histograms;
}

void Grower::release_histograms(Node& node) {
  if (node.histograms) idle_.push_back(std::exchange(node.histograms, nullptr));
}

// Finds the splits of one node or two. Each thread first prepares its columns' histograms, from
// `n_filled` rows.
void Grower::search(Job& job, Index first, Index n_nodes, Callback<Index, Index> prepare,
                    Index n_filled) {
  const Index n_cols = rows_.n_cols();
  std::vector<Index> columns[2];
  std::ranges::fill(is_wanted_, false);
  for (Index k = 0; k < n_nodes; ++k) {
    columns[k] = columns_of(nodes_[first + k]);
    for (const Index j : columns[k]) is_wanted_[k * n_cols + j] = true;
  }
  const double cycles = 1.5 * n_filled * n_cols + 4.0 * n_nodes * rows_.n_cells();
  share_columns(job, n_cols, cycles, [&](Index begin, Index end) {
    prepare(begin, end);
    for (Index k = 0; k < n_nodes; ++k) {
      const Node& node = nodes_[first + k];
      SplitRules rules = rules_of(node);
      double leading = 0;
      for (Index j = begin; j < end; ++j) {
        if (!is_wanted_[k * n_cols + j]) continue;
        rules.trend = settings_.trends[j];
        Split& candidate = candidates_[k * n_cols + j];
        candidate = best_split(rows_, j, node.histograms[j], rules, leading);
        leading = std::max(leading, candidate.gain);
      }
    }
  });
  for (Index k = 0; k < n_nodes; ++k) {
    Node& node = nodes_[first + k];
    for (const Index j : columns[k]) {
      const Split& candidate = candidates_[k * n_cols + j];
      if (candidate.gain > node.split.gain) node.split = candidate;
    }
    if (node.split.gain > 0) {
      splittable_.push_back(first + k);
      std::ranges::push_heap(splittable_, {}, [&](Index at) { return nodes_[at].split.gain; });
    } else {
      release_histograms(node);
    }
  }
}

void Grower::add_children(Index at) {
  nodes_[at].left = std::ssize(nodes_);
  const Node parent = nodes_[at];
  const Split& split = parent.split;
  const Histogram& histogram = parent.histograms[split.column];
  Index n_left = split.goes_left[rows_.gap_bin()] * rows_.count(histogram, rows_.gap_bin());
  for (Index bin = 0, n_bins = rows_[split.column].n_bins(); bin < n_bins; ++bin) {
    n_left += split.goes_left[bin] * rows_.count(histogram, bin);
  }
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
  const std::span<const RowIndex> rows(&order_[smaller.begin], smaller.count);
  const auto prepare = [&](Index begin, Index end) {
    rows_.fill(job, begin, end, rows, derivatives_.data(), smaller.histograms);
    for (Index j = begin; j < end; ++j) {
      rows_.subtract(j, smaller.histograms[j], larger.histograms[j]);
    }
  };
  search(job, parent.left, 2, prepare, smaller.count);
}

GrownTree Grower::grow(Job& job, const float* gradients, const float* hessians) {
  const Index n_rows = rows_.n_rows(), n_cols = rows_.n_cols();
  job.for_ranges(n_rows, items_per_task(4), 1, [&](Index begin, Index end, int) {
    std::iota(&order_[begin], &order_[end], static_cast<RowIndex>(begin));
    Derivatives* out = derivatives_.data();
    const bool are_ones = rows_.has_unit_hessians();
    for (Index i = begin; i < end; ++i) out[i] = {gradients[i], are_ones ? 1 : hessians[i]};
  });
  nodes_.assign(1, {0, n_rows});
  splittable_.clear();
  idle_.clear();
  for (Buffer<Histogram>& histograms : histograms_) idle_.push_back(histograms.data());

  Histogram* all = nodes_[0].histograms = take_histograms();
  share_columns(job, n_cols, 1.5 * n_rows * n_cols, [&](Index begin, Index end) {
    rows_.fill(job, begin, end, rows_by_leaf(), derivatives_.data(), all);
  });
  std::fill(all->cells + rows_[0].n_bins(), all->cells + rows_.gap_bin(), Cell{});
  nodes_[0].sums = pairwise_sum(all->cells, rows_.gap_bin() + 1);
  if (!(nodes_[0].sums[1] < kLeastHessian)) search(job, 0, 1, [](Index, Index) {}, 0);

  for (Index n_leaves = 2; !splittable_.empty(); ++n_leaves) {
    std::ranges::pop_heap(splittable_, {}, [&](Index at) { return nodes_[at].split.gain; });
    const Index at = splittable_.back();
    splittable_.pop_back();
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

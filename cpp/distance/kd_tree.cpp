#include "distance/kd_tree.hpp"

#include "distance/grid.hpp"
#include "runtime/random.hpp"
#include "runtime/tuning.hpp"

namespace brisk::distance {
namespace {

// With the unused lanes of its first and last panels, a leaf fits one kernel call.
constexpr Index kLeafRows = 48;

double query_cycles(const Measure& measure, double rows_read, Index k) {
  return 400 + 150.0 * k + rows_read * (1.3 * measure.cycles() + 2.5);
}

}  // namespace

class KdTree::Builder {
 public:
  struct Span {
    Index node, begin, end;
  };

  Builder(Job& job, KdTree& tree) : job_(job), tree_(tree), spare_(tree.rows_.rows) {}

  void build() {
    const Index n_rows = tree_.rows_.rows;
    const Index small = std::max<Index>(4096, n_rows / (16 * job_.threads()));
    std::vector<Span> level = {{0, 0, n_rows}}, subtrees;
    while (!level.empty()) {
      std::vector<Span> children(2 * level.size(), Span{});
      job_.for_each(std::ssize(level), 10.0 * n_rows,
                    [&](Index i, int) { split(level[i], children[2 * i], children[2 * i + 1]); });
      level.clear();
      for (const Span& child : children) {
        if (child.end > child.begin)
          (child.end - child.begin > small ? level : subtrees).push_back(child);
      }
    }
    job_.for_each(std::ssize(subtrees), 100.0 * n_rows, [&](Index i, int) { grow(subtrees[i]); });
  }

 private:
  struct Cut {
    Index column = -1;
    double pivot = 0;
  };

  void grow(const Span& span) {
    Span left, right;
    if (!split(span, left, right)) return;
    grow(left);
    grow(right);
  }

  bool split(const Span& span, Span& left, Span& right) {
    const Index count = span.end - span.begin;
    Node& node = tree_.nodes_[span.node];
    node = {0, 0, span.begin, kLeaf, static_cast<std::uint32_t>(count)};
    if (count <= kLeafRows) return false;
    return tree_.rows_.visit([&](auto rows) {
      const Cut cut = choose_cut(rows, span);
      if (cut.column < 0) {
        node.column = kDuplicates;
        return false;
      }
      const Index middle = partition(rows, span, cut, node);
      node.column = static_cast<std::int32_t>(cut.column);
      node.first = n_nodes_.fetch_add(2, std::memory_order_relaxed);
      left = {node.first, span.begin, middle};
      right = {node.first + 1, middle, span.end};
      return true;
    });
  }

  // Some rows are below the pivot of the cut, and some are not.
  template <class Rows>
  Cut choose_cut(const Rows& rows, const Span& span) const {
    constexpr Index kMostSampled = 63;
    const Index count = span.end - span.begin;
    const Index n_sampled = count > 2000 ? kMostSampled : count > 200 ? 15 : 9;
    Random random(span.begin, span.end);
    decltype(rows.row(0)) sample[kMostSampled];
    for (Index i = 0; i < n_sampled; ++i) {
      sample[i] = rows.row(tree_.row_at_[span.begin + random.below(count)]);
    }
    Cut cut;
    double widest = 0;
    for (Index j = 0; j < rows.cols; ++j) {
      double low = sample[0][j], high = low;
      for (Index i = 1; i < n_sampled; ++i) {
        low = std::min<double>(low, sample[i][j]);
        high = std::max<double>(high, sample[i][j]);
      }
      if (high - low > widest) {
        widest = high - low;
        cut = {j, high};
      }
    }
    if (cut.column >= 0) {
      // The least value with half the sample below it; counting avoids a sort's branches.
      double values[kMostSampled];
      for (Index i = 0; i < n_sampled; ++i) values[i] = sample[i][cut.column];
      for (Index i = 0; i < n_sampled; ++i) {
        Index below = 0;
        for (Index other = 0; other < n_sampled; ++other) below += values[other] < values[i];
        cut.pivot = std::min(cut.pivot, below >= n_sampled / 2 ? values[i] : kInfinity);
      }
      return cut;
    }
    for (Index at = span.begin; at < span.end; ++at) {
      const auto* row = rows.row(tree_.row_at_[at]);
      for (Index j = 0; j < rows.cols; ++j) {
        if (row[j] < sample[0][j] || row[j] > sample[0][j]) {
          return {j, std::max<double>(row[j], sample[0][j])};
        }
      }
    }
    return cut;
  }

  // Stable and without branches.
  template <class Rows>
  Index partition(const Rows& rows, const Span& span, const Cut& cut, Node& node) {
    Index* order = tree_.row_at_.data();
    Index* spare = &spare_[span.begin];
    const auto* column = rows.data + cut.column;
    const Index cols = rows.cols;
    const double pivot = cut.pivot;
    Index middle = span.begin, n_right = 0;
    double left_max = -kInfinity;
    constexpr double kDiscard[] = {-kInfinity, 0};
    constexpr Index kStretch = 1 << 20;
    for (Index first = span.begin; first < span.end; first += kStretch) {
      if (span.end - first > 4096) job_.checkpoint();
      for (Index at = first, end = std::min(span.end, first + kStretch); at < end; ++at) {
        const Index row = order[at];
        const double value = column[row * cols];
        const bool goes_left = value < pivot;
        order[middle] = spare[n_right] = row;
        middle += goes_left;
        n_right += !goes_left;
        left_max = std::max(left_max, value + kDiscard[goes_left]);
      }
    }
    std::copy_n(spare, n_right, order + middle);
    node.left_max = left_max;
    node.right_min = pivot;
    return middle;
  }

  Job& job_;
  KdTree& tree_;
  Buffer<Index> spare_;
  std::atomic<Index> n_nodes_ = 1;
};

// Without such values, two that differ do so by enough for their square to be in range.
static bool has_tiny_value(const double* values, Index count) {
  bool found = false;
  for (Index i = 0; i < count; ++i) found |= (values[i] != 0) & (std::abs(values[i]) < 0x1p-400);
  return found;
}

bool KdTree::can_hold(const RealMatrix& rows, const Measure& measure) {
  return rows.cols <= kMostCols && rows.rows < Index{1} << 32 &&
         measure.with_norm([](auto norm) { return norm.kSuitsTrees; });
}

KdTree::KdTree(Job& job, const RealMatrix& rows, const Measure& measure)
    : rows_(rows),
      measure_(measure),
      nodes_(2 * rows.rows),  // the most there can be; pages that stay untouched cost nothing
      row_at_(rows.rows),
      panels_(round_up(rows.rows, kExactPanelRows) * rows.cols) {
  require(can_hold(rows, measure), "these rows do not suit a k-d tree");
  std::iota(row_at_.data(), row_at_.data() + rows.rows, 0);
  Builder(job, *this).build();
  std::atomic<bool> may_underflow =
      measure.with_norm([](auto norm) { return norm.kHasHighPowers; });
  job.for_ranges(rows.rows, 4096, 20.0 + rows.cols, [&](Index begin, Index end, int) {
    double* panels = &panels_[begin * rows.cols];
    pack_exact_panels(rows, end - begin, [&](Index i) { return row_at_[begin + i]; }, panels);
    const Index count = round_up(end - begin, kExactPanelRows) * rows.cols;
    if (rows.is_double && has_tiny_value(panels, count)) may_underflow = true;
  });
  may_underflow_ = may_underflow;
}

// One query's way down the tree. `gaps_` holds each column's part of the least sum that a row of
// the current node can have.
class KdTree::Walk {
 public:
  Walk(const KdTree& tree, const double* query, NeighborSet& set)
      : tree_(tree), metric_(tree.measure_.metric()), query_(query), set_(set) {
    const bool may_underflow = tree.may_underflow_ || has_tiny_value(query, tree.rows_.cols);
    least_sum_ = may_underflow ? tree.measure_.least_sum() : 0;
    std::fill_n(gaps_, tree.rows_.cols, 0.0);
    tree.measure_.with_norm([&]<class Norm>(Norm) { visit<Norm>(0, 0); });
  }

  Index rows_read() const { return rows_read_; }

 private:
  template <class Norm>
  void visit(Index index, double bound) {
    const Node& node = tree_.nodes_[index];
    if (node.column == kLeaf) return read_leaf(node);
    if (node.column == kDuplicates) return read_duplicates(node);

    const double past_left = query_[node.column] - node.left_max;
    const double short_of_right = node.right_min - query_[node.column];
    const bool right_is_near = short_of_right < past_left;
    visit<Norm>(node.first + right_is_near, bound);

    const double old_gap = gaps_[node.column];
    const double gap = Norm::term(std::max(past_left, short_of_right), metric_.p);
    bound = Norm::kTakesLargest ? std::max(bound, gap) : bound - old_gap + gap;
    // The margin covers rounding in this running sum, which is not the kernel's sum.
    if (bound * (1 - 1e-11) > set_.sum_limit()) return;
    gaps_[node.column] = gap;
    visit<Norm>(node.first + !right_is_near, bound);
    gaps_[node.column] = old_gap;
  }

  void read_leaf(const Node& node) {
    const Index cols = tree_.rows_.cols;
    const Index skipped = node.first % kExactPanelRows, start = node.first - skipped;
    double sums[kMostPanelRows];
    std::uint64_t near = simd::kernels().exact.panel_sums(
        metric_, query_, &tree_.panels_[start * cols],
        ceil_div(skipped + node.count, kExactPanelRows), cols, set_.sum_limit(), sums);
    near &= ((std::uint64_t{1} << node.count) - 1) << skipped;
    for (; near != 0; near &= near - 1) {
      const int i = __builtin_ctzll(near);
      const double sum = sums[i];
      if (sum > set_.sum_limit()) continue;
      set_.offer({distance_to(start + i, sum), tree_.row_at_[start + i]});
    }
    rows_read_ += node.count;
  }

  double distance_to(Index at, double sum) const {
    if (sum >= least_sum_ && sum < kInfinity) return tree_.measure_.root(sum);
    // A true zero is told from one by underflow in the leaf's panels, which are in the cache.
    const Index cols = tree_.rows_.cols, lane = at % kExactPanelRows;
    const double* values = &tree_.panels_[(at - lane) * cols + lane];
    for (Index j = 0; j < cols; ++j) {
      if (values[j * kExactPanelRows] != query_[j]) [[unlikely]]
        return tree_.measure_.rescaled_distance(query_, tree_.rows_, tree_.row_at_[at]);
    }
    return 0;
  }

  void read_duplicates(const Node& node) {
    const RealMatrix& rows = tree_.rows_;
    const Index* row_at = &tree_.row_at_[node.first];
    const double sum = simd::kernels().exact.pair_sum(metric_, query_, rows.row(row_at[0]),
                                                      rows.is_double, rows.cols);
    const double distance = distance_to(node.first, sum);
    for (Index i = 0; i < node.count && set_.offer({distance, row_at[i]});) ++i;
    rows_read_ += kLeafRows;
  }

  const KdTree& tree_;
  const Metric metric_;
  const double* query_;
  NeighborSet& set_;
  double least_sum_;  // that can be trusted; 0 spares a table of copies a branch for each
  double gaps_[kMostCols];
  Index rows_read_ = 0;
};

void KdTree::search(Job& job, const QueryBlock& block) const {
  for (Index q = 0; q < block.queries.rows; ++q) {
    if (Walk(*this, block.queries.row(q), block.sets[q]).rows_read() > 10000) job.checkpoint();
  }
}

// Queries that fall in nearby leaves read the same memory, so they go together.
std::vector<Index> KdTree::order(Job& job, const RealMatrix& queries) const {
  if (queries.rows < 1000 || rows_.rows < 20000) return {};
  const Index per_bucket = std::max<Index>(kLeafRows, rows_.rows / queries.rows);
  std::vector<Index> bucket(queries.rows), starts(rows_.rows / per_bucket + 2, 0);
  job.for_ranges(queries.rows, 4096, 200, [&](Index begin, Index end, int) {
    // Several descents at once overlap their cache misses.
    constexpr Index kTogether = 8;
    for (Index first = begin; first < end; first += kTogether) {
      const Index count = std::min(kTogether, end - first);
      Index at[kTogether] = {};
      for (bool moved = true; moved;) {
        moved = false;
        for (Index i = 0; i < count; ++i) {
          const Node& node = nodes_[at[i]];
          if (node.column < 0) continue;
          at[i] = node.first + (queries.at(first + i, node.column) >= node.right_min);
          moved = true;
        }
      }
      for (Index i = 0; i < count; ++i) bucket[first + i] = nodes_[at[i]].first / per_bucket;
    }
  });
  for (Index b : bucket) ++starts[b + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Index> order(queries.rows);
  for (Index q = 0; q < queries.rows; ++q) order[starts[bucket[q]]++] = q;
  return order;
}

double KdTree::build_cycles(const RealMatrix& rows) {
  const double levels = std::log2(std::max(2.0, rows.rows / 32.0));
  return 2e4 + rows.rows * (levels * (12 + 0.8 * rows.cols) + 40 + 5 * rows.cols);
}

double KdTree::isotropic_cycles(const RealMatrix& rows, const Measure& measure, Index n_neighbors) {
  // The leaves that a ball of k rows touches, in a grid of cubic leaves.
  const double span = std::pow(n_neighbors / 32.0, 1.0 / rows.cols);
  const double spread = measure.with_norm([](auto norm) { return norm.kBallWidth; });
  const double rows_read = 32 * std::pow(1 + spread * span, static_cast<double>(rows.cols));
  return query_cycles(measure, std::min<double>(rows.rows, 1.5 * rows_read), n_neighbors);
}

double KdTree::trial_cycles(Job& job, const RealMatrix& queries, const Wanted& wanted,
                            double rival) const {
  const Index count = std::min(tuning::kTrialQueries, queries.rows);
  NeighborSet set(measure_);
  double query[kMostCols], rows_read = 0, cycles = 0;
  for (Index i = 0; i < count && cycles * i <= rival * count; ++i) {
    job.checkpoint();
    queries.copy_row(sample_row(i, count, queries.rows), query);
    set.reset(wanted);
    rows_read += Walk(*this, query, set).rows_read();
    cycles = query_cycles(measure_, rows_read / (i + 1), expected_count(wanted, rows_.rows));
  }
  return cycles;
}

double KdTree::cycles(Index n_queries, Index n_neighbors) const {
  return n_queries * isotropic_cycles(rows_, measure_, n_neighbors);
}

}  // namespace brisk::distance

#include "distance/kd_tree.hpp"
#include "runtime/random.hpp"

namespace brisk::distance {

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
        __builtin_prefetch(column + order[std::min(at + 32, end - 1)] * cols);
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
  job.for_ranges(rows.rows, 1 << 18, 2, [&](Index begin, Index end, int) {
    std::iota(row_at_.data() + begin, row_at_.data() + end, begin);
  });
  Builder(job, *this).build();
  std::atomic<bool> may_underflow =
      measure.with_norm([](auto norm) { return norm.kHasHighPowers; });
  job.for_ranges(rows.rows, 4096, 20.0 + rows.cols, [&](Index begin, Index end, int) {
    double* panels = &panels_[begin * rows.cols];
    const auto row_at = [&](Index i) {
      rows.prefetch_row(row_at_[std::min(begin + i + 24, end - 1)]);
      return row_at_[begin + i];
    };
    pack_exact_panels(rows, end - begin, row_at, panels);
    const Index count = round_up(end - begin, kExactPanelRows) * rows.cols;
    if (rows.is_double && has_tiny_value(panels, count)) may_underflow = true;
  });
  may_underflow_ = may_underflow;
}

double KdTree::build_cycles(const RealMatrix& rows) {
  const double levels = std::log2(std::max(2.0, rows.rows / 32.0));
  return 2e4 + rows.rows * (levels * (12 + 0.8 * rows.cols) + 40 + 5 * rows.cols);
}

}  // namespace brisk::distance

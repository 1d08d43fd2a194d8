#include "distance/kd_tree.hpp"

#include "distance/grid.hpp"
#include "runtime/tuning.hpp"

namespace brisk::distance {
namespace {

// Guessing a query's reach saves on each neighbour and reads more rows, so it pays only while a
// query reads fewer than this many for each. The reach of fewer neighbours varies too much.
constexpr double kMostRowsPerGuessedNeighbor = 40;
constexpr Index kLeastGuessedNeighbors = 3;

double query_cycles(const Measure& measure, double rows_read, Index k) {
  return 400 + 150.0 * k + rows_read * (1.3 * measure.cycles() + 2.5);
}

}  // namespace

// One query's way down the tree. `gaps_` holds each column's part of the least sum that a row of
// the current node can have.
template <class Norm>
class KdTree::Walk {
 public:
  Walk(const KdTree& tree, const double* query, NeighborSet& set)
      : tree_(tree), metric_(tree.measure_.metric()), query_(query), set_(set) {
    const bool may_underflow = tree.may_underflow_ || has_tiny_value(query, tree.rows_.cols);
    least_sum_ = may_underflow ? tree.measure_.least_sum() : 0;
    std::fill_n(gaps_, tree.rows_.cols, 0.0);
    visit(0, 0);
  }

  Index rows_read() const { return rows_read_; }

 private:
  // The margin covers rounding in the running sum, which is not the kernel's sum.
  bool is_too_far(double bound) const { return bound * (1 - 1e-11) > set_.sum_limit(); }

  void visit(Index index, double bound) {
    const Node* node = &tree_.nodes_[index];
    while (node->column >= 0) {
      const double past_left = query_[node->column] - node->left_max;
      const double short_of_right = node->right_min - query_[node->column];
      const bool right_is_near = short_of_right < past_left;
      const double old_gap = gaps_[node->column];
      const double gap = Norm::term(std::max(past_left, short_of_right), metric_.p);
      const double far_bound = Norm::kTakesLargest ? std::max(bound, gap) : bound - old_gap + gap;
      if (is_too_far(far_bound)) {
        node = &tree_.nodes_[node->first + right_is_near];
        continue;
      }
      visit(node->first + right_is_near, bound);
      if (is_too_far(far_bound)) return;
      gaps_[node->column] = gap;
      visit(node->first + !right_is_near, far_bound);
      gaps_[node->column] = old_gap;
      return;
    }
    node->column == kLeaf ? read_leaf(*node) : read_duplicates(*node);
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
    if (!(sum >= least_sum_ && sum < kInfinity)) [[unlikely]]
      return distance_out_of_range(at);
    return Norm::root(sum, metric_.p, static_cast<double>(tree_.rows_.cols));
  }

  double distance_out_of_range(Index at) const {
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

Index KdTree::walk(const double* query, NeighborSet& set) const {
  return measure_.with_norm(
      [&]<class Norm>(Norm) { return Walk<Norm>(*this, query, set).rows_read(); });
}

// Keeping a set sorted while its reach shrinks costs more than the walk. So a query first gathers
// the rows within a little more than the reach of those before it, and starts again only if they
// are too few.
void KdTree::search(Job& job, const QueryBlock& block) const {
  const Wanted wanted{block.sets[0].capacity(), block.sets[0].reach()};
  const bool may_guess = wanted.count >= kLeastGuessedNeighbors && wanted.count <= rows_.rows &&
                         wanted.radius == kInfinity;
  // The rows in a ball vary by the root of their number.
  const double k = static_cast<double>(wanted.count);
  const double widening = std::pow(1 + 2.6 / std::sqrt(k), 1.0 / rows_.cols);
  double usual_reach = kInfinity, usual_rows = 0;
  for (Index q = 0; q < block.queries.rows; ++q) {
    NeighborSet& set = block.sets[q];
    const bool guesses = usual_reach < kInfinity && usual_rows < kMostRowsPerGuessedNeighbor * k;
    if (guesses) set.gather_within(widening * usual_reach);
    Index rows_read = walk(block.queries.row(q), set);
    if (guesses && !set.is_full()) {
      set.reset(wanted);
      rows_read = walk(block.queries.row(q), set);
    }
    if (rows_read > 10000) job.checkpoint();
    if (!may_guess) continue;
    set.settle();
    // A far query's reach says little about the next one's, so it is soon forgotten.
    usual_reach = std::min(0.7 * usual_reach + 0.3 * set.reach(), 1.5 * set.reach());
    usual_rows += 0.25 * (rows_read - usual_rows);
  }
}

// Queries that fall in nearby leaves read the same memory, so they go together.
QueryOrder KdTree::order(Job& job, const RealMatrix& queries) const {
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
  return {std::move(order), {}};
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
    rows_read += walk(query, set);
    cycles = query_cycles(measure_, rows_read / (i + 1), expected_count(wanted, rows_.rows));
  }
  return cycles;
}

double KdTree::cycles(Index n_queries, Index n_neighbors) const {
  return n_queries * isotropic_cycles(rows_, measure_, n_neighbors);
}

}  // namespace brisk::distance

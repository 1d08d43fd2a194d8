#include "distance/kmeans/kmeans.hpp"

#include <numeric>

#include "distance/kmeans/cluster_means.hpp"
#include "distance/kmeans/sparse_assignment.hpp"

namespace brisk::distance {
namespace {

// Up to this cost, the inertia of sparse rows is summed from direct distances. Starts that tie are
// common on small tables, and the same one is then kept as for dense rows.
constexpr double kCyclesOfADirectInertia = 4e6;

// From some rows to their centres; without labels, to the first.
void own_squared(const RealMatrix& rows, Index begin, Index end, const double* centres,
                 const Label* labels, double* out) {
  kmeans_kernels().own_squared(view_of(rows.slice(begin, end)), end - begin, centres,
                               labels ? labels + begin : nullptr, out);
}

// Each pass looks only at the rows that may have changed their cluster, and sums only those that
// did.
class PassesInMemory : public ClusterPasses {
 public:
  PassesInMemory(Job& job, const PreparedRows& rows, const double* weights, Index n_clusters,
                 BoundsKind bounds, Label* labels)
      : job_(job),
        rows_(rows.all),
        weights_(weights),
        labels_(labels),
        means_(rows.all, weights, n_clusters) {
    if (rows.gridded) {
      dense_.emplace(*rows.gridded, n_clusters, bounds, labels);
    } else {
      sparse_.emplace(rows_.sparse(), n_clusters, labels);
    }
  }

  Moves label_rows(Matrix<const double> centres) {
    return dense_ ? dense_->update(job_, centres) : sparse_->update(job_, centres);
  }

  void assign(Matrix<const double> centres, Clusters& out) override {
    sum(label_rows(centres), out);
  }

  std::vector<Member> farthest(Matrix<const double> centres) override {
    const Buffer<double> squared = dense_ ? squared_distances(centres)
                                          : sparse_->farthest_squared(job_, weights_, centres.rows);
    std::vector<Index> far;
    for (Index row = 0; row < rows_.rows; ++row) {
      if (squared[row] > 0 && (!weights_ || weights_[row] > 0)) far.push_back(row);
    }
    const Index count = std::min<Index>(std::ssize(far), centres.rows);
    std::ranges::partial_sort(far, far.begin() + count, {},
                              [&](Index row) { return std::pair(-squared[row], row); });
    std::vector<Member> members;
    for (Index i = 0; i < count; ++i) members.push_back({far[i], labels_[far[i]]});
    return members;
  }

  void reassign(Matrix<const double>, std::span<const Member> changes, Clusters& out) override {
    std::vector<Move> moves;
    for (const auto [row, cluster] : changes) {
      moves.push_back({row, labels_[row]});
      dense_ ? dense_->relabel(row, cluster) : sparse_->relabel(row, cluster);
    }
    sum(moves, out);
  }

  void follow(std::span<const double> steps) override {
    if (sparse_) sparse_->follow(steps);
  }

 private:
  void sum(Moves moves, Clusters& out) {
    means_.update(job_, labels_, moves);
    const double cycles = 10 + 2.0 * rows_.cols;
    job_.for_ranges(std::ssize(out.counts), items_per_task(cycles), cycles,
                    [&](Index begin, Index end, int) {
                      for (Index c = begin; c < end; ++c) {
                        out.counts[c] = means_.count(c);
                        if (!means_.take_change(c) || out.counts[c] == 0) continue;
                        means_.write_mean(c, &out.means[c * rows_.cols]);
                        out.has_changed[c] = true;
                      }
                    });
  }

  Buffer<double> squared_distances(Matrix<const double> centres) {
    Buffer<double> squared(rows_.rows);
    const double cycles = pair_cycles(rows_.cols);
    job_.for_ranges(rows_.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      own_squared(rows_.dense(), begin, end, centres.data, labels_, &squared[begin]);
    });
    return squared;
  }

  Job& job_;
  const Rows rows_;
  const double* weights_;
  const Label* labels_;
  std::optional<Assignment> dense_;
  std::optional<SparseAssignment> sparse_;
  ClusterMeans means_;
};

// The ranges are those of dense rows, so that the same terms give the same sum.
template <class WriteTerms>
double weighted_sum(Job& job, const Rows& rows, const double* weights, WriteTerms write_terms) {
  const Index step = items_per_task(pair_cycles(rows.cols));
  const double cycles =
      pair_cycles(rows.is_sparse() ? 16 * rows.entries() / (rows.rows + 1) : rows.cols);
  std::vector<double> sums(ceil_div(rows.rows, step));
  job.for_ranges(rows.rows, step, cycles, [&](Index begin, Index end, int) {
    double sum = 0;
    Buffer<double> terms(end - begin);
    write_terms(begin, end, terms.data());
    for (Index row = begin; row < end; ++row)
      sum += (weights ? weights[row] : 1.0) * terms[row - begin];
    sums[begin / step] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// Both add some rows' offsets from an anchor by column, then their squares and their weight.
void add_moments(Job& job, const SparseRows& rows, const double* weights, Index begin, Index end,
                 Index anchor, double* sums) {
  for (Index row = begin; row < end; ++row) {
    if (row % 1024 == 0) job.checkpoint();
    const double weight = weights ? weights[row] : 1.0;
    double squared = 0;
    for_each_difference(rows.row(row), rows.row(anchor), [&](Index j, double offset) {
      sums[j] += weight * offset;
      squared += offset * offset;
    });
    sums[rows.cols] += weight * squared;
    sums[rows.cols + 1] += weight;
  }
}

void add_moments(const RealMatrix& rows, const double* weights, Index begin, Index end,
                 const double* anchor, double* sums) {
  // A batch is read twice, so it should stay in the cache.
  constexpr Index kMostRows = 256, kMostCells = 1 << 12;
  const Index step = std::clamp<Index>(kMostCells / rows.cols, 1, kMostRows);
  simd::Transfer batch[kMostRows];
  double squared[kMostRows], lengths[kMostRows], squares = 0, weight = 0;
  for (Index first = begin; first < end; first += step) {
    const Index count = std::min(step, end - first);
    own_squared(rows, first, first + count, anchor, nullptr, squared);
    for (Index i = 0; i < count; ++i) {
      batch[i] = {first + i, 0, weights ? weights[first + i] : 1.0};
      squares += batch[i].weight * squared[i];
      weight += batch[i].weight;
    }
    kmeans_kernels().add_transfers(view_of(rows), batch, count, {anchor, sums, 0}, lengths);
  }
  sums[rows.cols] += squares;
  sums[rows.cols + 1] += weight;
}

}  // namespace

Index run_kmeans(Job& job, const PreparedRows& rows, const double* weights,
                 const LloydSettings& settings, BoundsKind bounds, Matrix<double> centres,
                 Label* labels) {
  require(centres.cols == rows.all.cols && centres.rows > 0, "the centres have the wrong shape");
  PassesInMemory passes(job, rows, weights, centres.rows, bounds, labels);
  const LloydOutcome outcome = run_lloyd(job, passes, settings, centres);
  if (outcome.needs_assigning) passes.label_rows({centres.data, centres.rows, centres.cols});
  return outcome.iterations;
}

void label_rows(Job& job, const Rows& rows, Matrix<const double> centres, Label* labels) {
  if (!rows.is_sparse()) return nearest_centres(job, rows.dense(), centres, labels);
  SparseAssignment(rows.sparse(), centres.rows, labels).update(job, centres);
}

double inertia(Job& job, const Rows& rows, const double* weights, Matrix<const double> centres,
               const Label* labels) {
  if (!rows.is_sparse()) {
    return weighted_sum(job, rows, weights, [&](Index begin, Index end, double* out) {
      own_squared(rows.dense(), begin, end, centres.data, labels, out);
    });
  }
  SparseCentres measured(rows.sparse(), centres.rows);
  measured.set_without_products(centres);
  const bool is_small = rows.rows * merge_cycles(rows.cols) <= kCyclesOfADirectInertia;
  return weighted_sum(job, rows, weights, [&](Index begin, Index end, double* out) {
    for (Index row = begin; row < end; ++row) {
      const SparseCentres::Estimate close = measured.estimate(row, labels[row]);
      *out++ =
          close.is_precise && !is_small ? close.squared : measured.direct_squared(row, labels[row]);
    }
  });
}

double mean_variance(Job& job, const Rows& rows, const double* weights) {
  // About one of the rows, the one-pass formula loses at most a factor of the row count.
  const Index cols = rows.cols;
  std::vector<double> anchor(cols);
  const Index heaviest = weights ? std::max_element(weights, weights + rows.rows) - weights : 0;
  rows.copy_row(heaviest, anchor.data());
  const double cycles = 30.0 + cols;
  // Each range has sums for all columns, which for sparse rows may outnumber its entries.
  const Index n_ranges = std::clamp<Index>(rows.entries() / cols / 8, 1, 256);
  const Index step =
      std::max(items_per_task(cycles), ceil_div(rows.rows, rows.is_sparse() ? n_ranges : 256));
  std::vector<Buffer<double>> sums(ceil_div(rows.rows, step));
  job.for_ranges(rows.rows, step, cycles, [&](Index begin, Index end, int) {
    // Aligned, since the next range's thread would write to a shared cache line for every row.
    Buffer<double> sum(round_up(cols + 2, 8), 0.0);
    if (rows.is_sparse()) {
      add_moments(job, float64_rows(rows.sparse()), weights, begin, end, heaviest, sum.data());
    } else {
      add_moments(rows.dense(), weights, begin, end, anchor.data(), sum.data());
    }
    sums[begin / step] = std::move(sum);
  });
  std::vector<double> total(cols + 2, 0.0);
  for (const auto& sum : sums) {
    for (Index j = 0; j < cols + 2; ++j) total[j] += sum[j];
  }
  double variance = total[cols] / total[cols + 1];
  for (Index j = 0; j < cols; ++j) variance -= std::pow(total[j] / total[cols + 1], 2);
  return std::max(0.0, variance) / cols;
}

}  // namespace brisk::distance

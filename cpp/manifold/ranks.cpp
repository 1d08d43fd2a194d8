#include "manifold/ranks.hpp"

#include <numeric>
#include <vector>

#include "distance/sparse/inverted_index.hpp"
#include "distance/sparse/tiles.hpp"
#include "runtime/buffer.hpp"
#include "runtime/denormals.hpp"
#include "simd/product.hpp"
#include "simd/tables/manifold.hpp"
#include "simd/tables/svm.hpp"

namespace brisk::manifold {
namespace {

// A tile of products stays in the second-level cache, beside both its factors.
constexpr Index kTileRows = 96, kTileCols = 256;
// Products are summed in runs of so many columns, which keeps the bound on their rounding tight.
constexpr Index kRunCols = 128;

// One row's neighbours in order of rank, and how many other rows come just before each.
class Ladder {
 public:
  using Rung = std::pair<double, Index>;  // a distance and a row

  template <class Distance>
  Ladder(const Index* neighbors, Index k, Distance distance_to) : counts_(k + 1) {
    for (Index j = 0; j < k; ++j) {
      rungs_.emplace_back(distance_to(neighbors[j]), neighbors[j]);
      require(rungs_.back().first < distance::kInfinity,
              "The distances overflow float64. Rescale the data.");
    }
    std::sort(rungs_.begin(), rungs_.end());
  }

  const std::vector<Rung>& rungs() const { return rungs_; }

  void count_before(Index rung) { ++counts_[rung]; }
  void count(const Rung& other) {
    count_before(std::upper_bound(rungs_.begin(), rungs_.end(), other) - rungs_.begin());
  }

  double excess() const {
    const Index k = std::ssize(rungs_);
    Index rank = 1, total = 0;
    for (Index j = 0; j < k; ++j) total += std::max<Index>((rank += counts_[j]) - k, 0);
    return static_cast<double>(total);
  }

 private:
  std::vector<Rung> rungs_;
  std::vector<Index> counts_;
};

void check_neighbors(Matrix<const Index> neighbors, Index n_queries, Index n_rows) {
  require(neighbors.rows == n_queries && neighbors.cols >= 1 &&
              std::all_of(neighbors.data, neighbors.row(n_queries),
                          [&](Index i) { return 0 <= i && i < n_rows; }),
          "the neighbours do not match the rows");
}

// A binary search without a branch to mispredict.
Index rungs_below(const double* rungs, Index k, double value) {
  Index below = 0;
  for (; k > 1; k -= k / 2) below += (rungs[below + k / 2 - 1] < value) * (k / 2);
  return below + (rungs[below] < value);
}

// The rows in float32, centred and scaled to at most 1. Their products bound each squared distance
// from both sides, and only where a neighbour's lies between the bounds is it measured exactly.
class RoughRows {
 public:
  RoughRows(Job& job, const RealMatrix& rows, const double* centre)
      : rows_(rows),
        centre_(centre),
        width_(simd::kernels().dense32.panel_cols),
        panels_(round_up(rows.rows, width_) * rows.cols),
        lower_(round_up(rows.rows, width_), 0.0f),
        upper_(rows.rows) {
    const Index cols = rows.cols, step = round_up(items_per_task(4.0 * cols), width_);
    std::vector<double> largest(ceil_div(rows.rows, step));
    job.for_ranges(rows.rows, step, 4.0 * cols, [&](Index begin, Index end, int) {
      double most = 0;
      Buffer<double> shifted(cols);
      for (Index i = begin; i < end; ++i) {
        simd::kernels().svm->exact.shift_row(rows.row(i), rows.is_double, shift(), shifted.data());
        const double own = simd::kernels().largest_magnitude(shifted.data(), true, cols);
        distance::require_finite_distance(own);
        most = std::max(most, own);
      }
      largest[begin / step] = most;
    });
    const double most = *std::max_element(largest.begin(), largest.end());
    scale_ = std::ldexp(1.0, -std::ilogb(std::max(most, 1e-300)) - 1);
    // Twice the worst rounding of the cells, of their products' sum and of the bounds, as a share
    // of the two squared lengths; and more than underflow can lose.
    const double margin = (std::min(cols, kRunCols) + cols / kRunCols + 16) * 0x1p-23,
                 floor = 1e-28;
    job.for_ranges(rows.rows, step, 4.0 * cols, [&](Index begin, Index end, int) {
      Buffer<float> scratch(cols);
      std::vector<const void*> starts(width_);
      for (Index i = begin; i < end; ++i) {
        if (i % width_ == 0) {
          for (Index k = 0; k < width_; ++k) starts[k] = rows.row(std::min(i + k, end - 1));
          layout_.pack_panel(starts.data(), rows.is_double, shift(), &panels_[i * cols]);
        }
        const double square = write_row(i, scratch.data());
        lower_[i] = static_cast<float>(square * (1 - margin) - floor);
        upper_[i] = static_cast<float>(square * (1 + margin) + floor);
      }
    });
    if (rows.rows <= cols) multiply_all_pairs(job);
  }

  double excess_of(Job& job, Index begin, Index end, Matrix<const Index> neighbors) const {
    const Index cols = rows_.cols, k = neighbors.cols, count = end - begin;
    const bool has_products = all_products_.size() > 0;
    Buffer<float> rough(has_products ? 0 : count * cols), products(count * kTileCols, 0.0f);
    Buffer<double> widened(rows_.is_double ? 0 : count * cols), squares(count * k);
    std::vector<Ladder> ladders;
    const auto distance_from = [&](Index q, Index other) {
      const void* own = rows_.is_double ? rows_.row(begin + q) : &widened[q * cols];
      return distance::euclidean_distance(static_cast<const double*>(own), rows_, other);
    };
    for (Index q = 0; q < count; ++q) {
      if (!has_products) write_row(begin + q, &rough[q * cols]);
      if (!rows_.is_double) rows_.copy_row(begin + q, &widened[q * cols]);
      ladders.emplace_back(neighbors.row(begin + q), k,
                           [&](Index other) { return distance_from(q, other); });
      for (Index j = 0; j < k; ++j) {
        const double scaled = ladders[q].rungs()[j].first * scale_;
        squares[q * k + j] = scaled * scaled;
      }
    }
    for (Index first = 0; first < rows_.rows; first += kTileCols) {
      const Index n_others = std::min(kTileCols, rows_.rows - first);
      if (!has_products) {
        multiply(job, {rough.data(), cols, 1}, first, {products.data(), count, kTileCols},
                 n_others);
      }
      for (Index q = 0, row = begin; q < count; ++q, ++row) {
        const double* rungs = &squares[q * k];
        const float* dots =
            has_products ? &all_products_[row * lower_.size() + first] : &products[q * kTileCols];
        std::int32_t listed[kTileCols];
        const Index n_listed = simd::kernels().manifold->list_within(
            dots, &lower_[first], n_others, static_cast<float>(rungs[k - 1] - lower_[row]), listed);
        for (Index at = 0; at < n_listed; ++at) {
          const Index other = first + listed[at];
          if (other == row) continue;
          const double cross = 2.0 * dots[listed[at]];
          const Index rung = rungs_below(rungs, k, double{lower_[row]} + lower_[other] - cross);
          if (rung == k || double{upper_[row]} + upper_[other] - cross < rungs[rung]) {
            ladders[q].count_before(rung);
          } else if (ladders[q].rungs()[rung].second == other) {
            ladders[q].count(ladders[q].rungs()[rung]);
          } else {
            ladders[q].count({distance_from(q, other), other});
          }
        }
      }
    }
    double total = 0;
    for (const Ladder& ladder : ladders) total += ladder.excess();
    return total;
  }

 private:
  // out[query][i] = the query's product with row first + i
  void multiply(Job& job, simd::Strided<float> queries, Index first, Matrix<float> out,
                Index n_others) const {
    const Index cols = rows_.cols;
    for (Index done = 0; done < cols; done += kRunCols) {
      job.checkpoint();
      const FlushDenormals flush;
      simd::kernels().dense32.multiply(
          {queries.data + done * queries.depth_stride, queries.row_stride, queries.depth_stride,
           &panels_[first * cols + done * width_], width_, width_ * cols, out.rows, n_others,
           std::min(kRunCols, cols - done)},
          done > 0, out.data, out.cols);
    }
  }

  // Those of a wide table take less memory than its rows, and half follow from the other half.
  void multiply_all_pairs(Job& job) {
    const Index n = lower_.size(), cols = rows_.cols;
    all_products_ = Buffer<float>(n * n);
    const Matrix<float> all{all_products_.data(), n, n};
    job.for_ranges(n, width_, n * cols / 32.0, [&](Index top, Index bottom, int) {
      multiply(job, {&panels_[top * cols], 1, width_}, top, {all.row(top) + top, width_, n},
               n - top);
      for (Index j = bottom; j < n; ++j) {
        for (Index i = top; i < bottom; ++i) all.row(j)[i] = all.row(i)[j];
      }
    });
  }

  simd::RowShift shift() const { return {centre_, scale_, rows_.cols}; }

  // Returns the row's squared length.
  double write_row(Index i, float* out) const {
    return layout_.shift_row(rows_.row(i), rows_.is_double, shift(), out);
  }

  const simd::RowLayout<float>& layout_ = simd::kernels().svm->rough;
  RealMatrix rows_;
  const double* centre_;
  Index width_;
  double scale_ = 1;
  Buffer<float> panels_;
  Buffer<float> lower_, upper_;  // each row's part of the bounds
  Buffer<float> all_products_;   // if the table is wide; padded as `lower_` is
};

// The columns that two sparse rows share bound their sum from both sides, in the same way.
class SparseRanks {
 public:
  SparseRanks(Job& job, distance::Metric metric, const SparseMatrix& rows)
      : rows_(distance::float64_rows(rows)),
        measure_(metric, rows.cols),
        index_(job, rows, measure_),
        tiles_(rows, measure_) {}

  double cycles() const { return index_.cycles() + 10.0 * rows_.rows; }

  // `bounds` is scratch space for all rows.
  double excess_of(Job& job, Index row, distance::SparseRow query, const Index* neighbors, Index k,
                   double* bounds) const {
    const auto from_sum = [&](double sum, Index other) {
      return distance::distance_from_sum(measure_, sum, query, rows_.row(other));
    };
    Ladder ladder(neighbors, k, [&](Index other) {
      return from_sum(distance::pair_sum(measure_, query, rows_.row(other)), other);
    });
    std::vector<double> rungs;
    for (const Ladder::Rung& rung : ladder.rungs()) rungs.push_back(measure_.term(rung.first));
    const bool has_bounds = index_.lower_bounds(query, bounds);
    const auto doubt = index_.doubt_of(query);
    job.checkpoint();
    for (Index tile = 0; tile < tiles_.count(); ++tile) {
      Index listed[distance::kTileRows], n_listed = 0;
      for (Index other = tiles_.begin(tile); other < tiles_.end(tile); ++other) {
        if (other == row || (has_bounds && bounds[other] > rungs.back())) continue;
        const Index rung = has_bounds ? rungs_below(rungs.data(), k, bounds[other]) : 0;
        if (has_bounds && bounds[other] + doubt(other) < rungs[rung]) {
          ladder.count_before(rung);
        } else {
          listed[n_listed++] = other;
        }
      }
      if (n_listed == 0) continue;
      double sums[distance::kTileRows];
      tiles_.listed_sums(tile, query, listed, n_listed, sums);
      for (Index i = 0; i < n_listed; ++i) ladder.count({from_sum(sums[i], listed[i]), listed[i]});
    }
    return ladder.excess();
  }

 private:
  distance::SparseRows rows_;
  distance::Measure measure_;
  distance::InvertedIndex index_;
  distance::SparseTiles tiles_;
};

}  // namespace

double excess_ranks(Job& job, const RealMatrix& distances, Index first_row,
                    Matrix<const Index> neighbors) {
  const Index n = distances.cols;
  check_neighbors(neighbors, distances.rows, n);
  std::vector<double> excess(distances.rows);
  distances.visit([&](auto matrix) {
    job.for_ranges(matrix.rows, items_per_task(3.0 * n), 3.0 * n, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        const auto* row = matrix.row(i);
        Ladder ladder(neighbors.row(i), neighbors.cols, [&](Index j) { return row[j]; });
        const double farthest = ladder.rungs().back().first;
        for (Index j = 0; j < n; ++j) {
          if (row[j] <= farthest && j != first_row + i) ladder.count({row[j], j});
        }
        excess[i] = ladder.excess();
      }
    });
  });
  return std::accumulate(excess.begin(), excess.end(), 0.0);
}

double euclidean_excess_ranks(Job& job, const RealMatrix& rows, const double* centre,
                              Matrix<const Index> neighbors) {
  require(rows.rows >= 1 && rows.cols >= 1, "there are no rows to rank");
  check_neighbors(neighbors, rows.rows, rows.rows);
  const RoughRows rough(job, rows, centre);
  std::vector<double> excess(ceil_div(rows.rows, kTileRows));
  job.for_ranges(rows.rows, kTileRows, rows.rows * (1 + rows.cols / 16.0),
                 [&](Index begin, Index end, int) {
                   excess[begin / kTileRows] = rough.excess_of(job, begin, end, neighbors);
                 });
  return std::accumulate(excess.begin(), excess.end(), 0.0);
}

double sparse_excess_ranks(Job& job, distance::Metric metric, const SparseMatrix& queries,
                           const SparseMatrix& rows, Matrix<const Index> neighbors) {
  require(
      queries.rows == rows.rows && queries.cols == rows.cols && rows.rows >= 1 && rows.cols >= 1,
      "the queries do not match the rows");
  check_neighbors(neighbors, rows.rows, rows.rows);
  const SparseRanks ranks(job, metric, rows);
  const distance::SparseRows asking = distance::float64_rows(queries);
  std::vector<double> excess(rows.rows);
  std::vector<Buffer<double>> bounds(job.threads());
  job.for_ranges(rows.rows, items_per_task(ranks.cycles()), ranks.cycles(),
                 [&](Index i, Index end, int worker) {
                   for (; i < end; ++i) {
                     excess[i] = ranks.excess_of(job, i, asking.row(i), neighbors.row(i),
                                                 neighbors.cols, bounds[worker].ensure(rows.rows));
                   }
                 });
  return std::accumulate(excess.begin(), excess.end(), 0.0);
}

}  // namespace brisk::manifold

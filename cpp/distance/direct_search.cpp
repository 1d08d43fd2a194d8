#include "distance/direct_search.hpp"

#include "runtime/buffer.hpp"

namespace brisk::distance {

double DirectSearch::packed_cycles(Index n_queries) const {
  return 1.3 * rows_.cols + 3 + n_queries * measure_.cycles();
}

double DirectSearch::unpacked_cycles(Index n_queries) const {
  return n_queries * (15 + 1.3 * measure_.cycles());
}

double DirectSearch::crossed_cycles(Index n_queries) const {
  return round_up(n_queries, simd::kCrossTileRows) * measure_.cross_cycles();
}

double DirectSearch::cycles(Index n_queries, Index n_neighbors) const {
  const double per_row =
      std::min({packed_cycles(n_queries), unpacked_cycles(n_queries), crossed_cycles(n_queries)});
  return per_row * rows_.rows + n_queries * 70 * expected_entries(rows_.rows, n_neighbors);
}

void DirectSearch::search(Job& job, const QueryBlock& block) const {
  const simd::ExactKernels& kernels = simd::kernels().exact;
  const Metric& metric = measure_.metric();
  const Index cols = rows_.cols, n_queries = block.queries.rows;
  const double packed = packed_cycles(n_queries), unpacked = unpacked_cycles(n_queries);
  const bool crosses = crossed_cycles(n_queries) < std::min(packed, unpacked);
  const bool packs = !crosses && packed < unpacked;
  const Index step = crosses ? simd::kCrossRows : exact_block_rows(cols);
  Buffer<double> panels(packs ? step * cols : 0);

  const auto search_unpacked = [&](Index first, Index count) {
    for (Index q = 0; q < n_queries; ++q) {
      for (Index row = first; row < first + count; ++row) {
        const double* query = block.queries.row(q);
        block.sets[q].offer_sum(
            kernels.pair_sum(metric, query, rows_.row(row), rows_.is_double, cols), query, rows_,
            row);
      }
    }
  };
  const auto search_crossed = [&](Index first, Index count) {
    double sums[simd::kCrossRows * simd::kCrossRows];
    for (Index begin = 0; begin < n_queries; begin += simd::kCrossRows) {
      if (cols > 10000) job.checkpoint();
      const Index end = std::min(n_queries, begin + simd::kCrossRows);
      kernels.cross_sums(metric, block.queries.row(begin), end - begin, rows_.row(first),
                         rows_.is_double, count, cols, sums);
      for (Index q = begin; q < end; ++q) {
        const double* own = sums + (q - begin) * simd::kCrossRows;
        for (Index i = 0; i < count; ++i) {
          block.sets[q].offer_sum(own[i], block.queries.row(q), rows_, first + i);
        }
      }
    }
  };
  const auto search_packed = [&](Index first, Index count) {
    pack_exact_panels(rows_, count, [&](Index i) { return first + i; }, panels.data());
    const std::uint64_t real_rows = ~std::uint64_t{0} >> (64 - count);
    for (Index q = 0; q < n_queries; ++q) {
      NeighborSet& set = block.sets[q];
      double sums[kMostPanelRows];
      std::uint64_t near =
          kernels.panel_sums(metric, block.queries.row(q), panels.data(),
                             ceil_div(count, kExactPanelRows), cols, set.sum_limit(), sums);
      for (near &= real_rows; near != 0; near &= near - 1) {
        const int i = __builtin_ctzll(near);
        set.offer_sum(sums[i], block.queries.row(q), rows_, first + i);
      }
    }
  };
  // Runs of rows are long enough for the prefetcher, but short beside the whole.
  const Index run = step * std::clamp<Index>((block.end - block.begin) / (200 * step), 1, 16);
  for_scattered_blocks(block.begin, block.end, run, [&](Index begin, Index end) {
    job.checkpoint();
    for (Index first = begin; first < end; first += step) {
      const Index count = std::min(step, end - first);
      if (crosses) {
        search_crossed(first, count);
      } else {
        packs ? search_packed(first, count) : search_unpacked(first, count);
      }
    }
  });
}

void PrecomputedSearch::search(Job&, const QueryBlock& block) const {
  for (Index q = 0; q < block.queries.rows; ++q) {
    const double* distances = block.queries.row(q);
    for_scattered_blocks(block.begin, block.end, 64, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) block.sets[q].offer({distances[row], row});
    });
  }
}

}  // namespace brisk::distance

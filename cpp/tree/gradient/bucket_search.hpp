// A node's sums by bucket, and from them its best split in all columns.
#pragma once

#include <array>
#include <numeric>

#include "tree/gradient/residual_rows.hpp"

namespace brisk::tree::gradient {

template <bool kIsWeighted>
class BucketSearch {
 public:
  using Sums = Cell<kIsWeighted>;

  BucketSearch(Job& job, std::span<const Column> columns, Index n_rows,
               const ResidualRows<kIsWeighted>& rows)
      : columns_(columns), n_rows_(n_rows), buckets_(job, columns, n_rows), rows_(rows) {}

  const Buckets& buckets() const { return buckets_; }

  // Fills a node's histogram, and turns that of its parent, if any, into its sibling's.
  void sum_up(Job& job, Index node, Sums* sums, Sums* parent) {
    const Index n_rows = rows_.lists().count(node), n_cells = buckets_.n_cells();
    const Index n_parts = count_parts(job, n_rows), n_blocks = rows_.lists().n_blocks();
    Sums* others = parts_.ensure((n_parts - 1) * n_cells);
    const auto finish = [&](Index begin, Index end) {
      for (Index part = 1; part < n_parts; ++part) {
        for (Index c = begin; c < end; ++c) sums[c] += others[(part - 1) * n_cells + c];
      }
      for (Index c = begin; parent && c < end; ++c) parent[c] -= sums[c];
    };
    const double cycles = 1.5 * n_rows * columns_.size() + n_cells;
    job.for_each(buckets_.n_groups() * n_parts, cycles, [&](Index task, int) {
      const Index group = task / n_parts, part = task % n_parts;
      const Index begin = buckets_.first_cell(group * kGroup);
      const Index end = buckets_.first_cell((group + 1) * kGroup);
      Sums* own = part == 0 ? sums : others + (part - 1) * n_cells;
      std::fill(own + begin, own + end, Sums{});
      // Taking turns, the parts are even in a sorted table too.
      for (Index block = part; block < n_blocks; block += n_parts) {
        add_rows(rows_.lists().of(node, block), group, own);
      }
      if (n_parts == 1) finish(begin, end);
    });
    if (n_parts == 1) return;
    job.for_ranges(n_cells, 1024, 4.0 * n_parts,
                   [&](Index begin, Index end, int) { finish(begin, end); });
  }

  // Whether scikit-learn would look for a threshold. Usually the first rows tell.
  bool varies(Index j, Index node, const Sums* sums) const {
    const Column& column = columns_[j];
    const NodeRows& lists = rows_.lists();
    const Index row = lists.first(node);
    const Index b = buckets_.codes(j / kGroup)[row * kGroup + j % kGroup];
    const bool has_all = sums[buckets_.first_cell(j) + b].rows() == lists.count(node);
    if (has_all && !buckets_.of_column(j)[b].is_mixed) return false;
    return column.visit([&](const auto* ranks) {
      Rank low = ranks[row], high = low;
      return lists.any_of(node, [&](Index other) {
        const Rank rank = ranks[other];
        if (rank >= low && rank <= high) return false;
        low = std::min(low, rank), high = std::max(high, rank);
        return !are_close(column.value(low), column.value(high));
      });
    });
  }

  // The best split of a node in these columns, of which the earliest wins a tie.
  Split find_split(Job& job, Index node, std::span<const Index> turns,
                   const BucketCuts<kIsWeighted>& search) {
    const Index count = std::ssize(turns);
    if (count == 0) return {};
    cuts_.resize(count);
    const double cycles = 6.0 * buckets_.n_cells() / columns_.size();
    job.for_ranges(count, ceil_div(count, job.threads()), cycles, [&](Index turn, Index end, int) {
      std::vector<Rank> unused;
      for (; turn < end; ++turn) {
        const Index j = turns[turn];
        cuts_[turn] = columns_[j].is_categorical ? search.among_categories(j, unused)
                                                 : search.between_buckets(j);
      }
    });
    const auto best = [&] { return std::ranges::max_element(cuts_, {}, &BucketCut::score); };
    look_within_buckets(job, node, turns, search, best()->score);
    const auto cut = best();
    Split split;
    if (cut->score < 0) return split;
    split.feature = turns[cut - cuts_.begin()];
    split.score = cut->score, split.first_right = cut->first_right;
    split.has_gaps = search.gaps(split.feature).rows() > 0, split.gaps_left = cut->gaps_left;
    if (columns_[split.feature].is_categorical)
      search.among_categories(split.feature, split.left_ranks);
    return split;
  }

 private:
  static constexpr Index kGroup = Buckets::kGroup;
  // With fewer, adding up the parts' histograms costs more than sharing the rows saves.
  static constexpr Index kRowsWorthAPart = 4096;
  // In a shorter table, a column's buckets are read sooner than another task has summed them.
  static constexpr Index kRowsWorthAComb = 16'384;

  // Where the groups of columns would leave threads idle, they also share out the rows.
  Index count_parts(const Job& job, Index n_rows) const {
    const Index threads = job.threads(), n_groups = buckets_.n_groups();
    if (n_groups >= 2 * threads) return 1;
    return std::clamp<Index>(n_rows / kRowsWorthAPart, 1, threads / std::gcd(threads, n_groups));
  }

  void add_rows(RowList rows, Index group, Sums* sums) const {
    std::array<Sums*, kGroup> cells;
    for (Index k = 0; k < kGroup; ++k) cells[k] = sums + buckets_.first_cell(group * kGroup + k);
    const std::uint8_t* codes = buckets_.codes(group);
    const Sums* of_row = rows_.sums();
    for (const Index row : rows) {
      const Sums added = of_row[row];
      for (Index k = 0; k < kGroup; ++k) cells[k][codes[row * kGroup + k]] += added;
    }
  }

  // The buckets that must be read are neighbours, and mostly in one column. So several tasks comb
  // each column, taking its buckets in turns.
  void look_within_buckets(Job& job, Index node, std::span<const Index> turns,
                           const BucketCuts<kIsWeighted>& search, double floor) {
    const Index count = std::ssize(turns);
    const Index n_combs =
        std::clamp<Index>(n_rows_ / kRowsWorthAComb, 1, ceil_div(job.threads(), 2));
    combed_.resize(count * n_combs);
    members_.resize(job.threads());
    const double cycles = 12.0 * buckets_.n_cells() / columns_.size() + n_rows_ / 16.0;
    job.for_each(count * n_combs, count * cycles, [&](Index task, int worker) {
      const Index j = turns[task / n_combs];
      const auto members = [&](const Buckets::Bucket& bucket) {
        const std::uint32_t* sorted = buckets_.sorted_rows(j);
        const NodeNumber *node_of = rows_.nodes(), wanted = static_cast<NodeNumber>(node);
        std::uint32_t *first = members_[worker].ensure(bucket.end - bucket.begin), *next = first;
        for (const auto row : std::span(sorted + bucket.begin, sorted + bucket.end)) {
          *next = row;
          next += node_of[row] == wanted;
        }
        return std::span<const std::uint32_t>(first, next);
      };
      BucketCut cut = cuts_[task / n_combs];
      search.within_buckets(j, task % n_combs, n_combs, columns_[j], rows_.sums(), floor, members,
                            cut);
      combed_[task] = cut;
    });
    for (Index task = 0; task < count * n_combs; ++task) {
      if (combed_[task].beats(cuts_[task / n_combs])) cuts_[task / n_combs] = combed_[task];
    }
  }

  const std::span<const Column> columns_;
  const Index n_rows_;
  const Buckets buckets_;
  const ResidualRows<kIsWeighted>& rows_;
  Buffer<Sums> parts_;                          // the histograms of all parts but the first
  std::vector<BucketCut> cuts_, combed_;        // by turn, and by task
  std::vector<Buffer<std::uint32_t>> members_;  // by worker
};

}  // namespace brisk::tree::gradient

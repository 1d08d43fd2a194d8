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
    const auto best = [&] { return std::ranges::max_element(cuts_, {}, &BucketCut::score); };
    look_between_buckets(job, turns, search);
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
  struct Leader {
    Index turn = 0;
    BucketCut cut;
  };

  static constexpr Index kGroup = Buckets::kGroup;
  // With fewer, adding up the parts' histograms costs more than sharing the rows saves.
  static constexpr Index kRowsWorthAPart = 4096;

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

  // A task that has yet to hear of the best score lists needless doubts, which changes no result.
  void look_between_buckets(Job& job, std::span<const Index> turns,
                            const BucketCuts<kIsWeighted>& search) {
    const Index count = std::ssize(turns);
    cuts_.resize(count), doubts_.resize(count);
    const double cycles = 15.0 * buckets_.n_cells() / columns_.size();
    const Index step =
        std::min(ceil_div(count, job.threads_for(count * cycles)), items_per_task(cycles));
    std::atomic<double> shared_floor = -1;
    job.for_ranges(count, step, cycles, [&](Index begin, Index end, int) {
      std::vector<Rank> unused;
      double floor = -1;
      for (Index turn = begin; turn < end; ++turn) {
        const Index j = turns[turn];
        cuts_[turn] = columns_[j].is_categorical ? search.among_categories(j, unused)
                                                 : search.between_buckets(j);
        floor = std::max(floor, cuts_[turn].score);
      }
      if (floor > shared_floor) shared_floor = floor;
      floor = std::max<double>(floor, shared_floor);
      for (Index turn = begin; turn < end; ++turn) {
        search.list_doubts(turns[turn], columns_[turns[turn]], floor, doubts_[turn]);
      }
    });
  }

  // The longest reads are of neighbouring buckets in one column, so the tasks take them in turns.
  void look_within_buckets(Job& job, Index node, std::span<const Index> turns,
                           const BucketCuts<kIsWeighted>& search, double floor) {
    Index n_doubts = 0;
    for (const auto& doubts : doubts_) n_doubts += std::ssize(doubts);
    const double cycles = n_doubts * (100 + 6.0 * n_rows_ / Buckets::count_for(n_rows_));
    const Index n_tasks = job.threads_for(cycles);
    const auto is_member = [nodes = rows_.nodes(), node](Index row) { return nodes[row] == node; };
    std::vector<Leader> leaders(n_tasks);
    job.for_each(n_tasks, cycles, [&](Index task, int) {
      Leader leader;
      Index at = task;
      for (Index turn = 0; turn < std::ssize(turns); at -= std::ssize(doubts_[turn++])) {
        if (at >= std::ssize(doubts_[turn])) continue;
        if (n_rows_ > 100'000) job.checkpoint();
        BucketCut cut;
        for (const Index j = turns[turn]; at < std::ssize(doubts_[turn]); at += n_tasks) {
          search.within_bucket(j, columns_[j], doubts_[turn][at], rows_.sums(), is_member,
                               std::max(floor, leader.cut.score), cut);
        }
        if (cut.score > leader.cut.score) leader = {turn, cut};
      }
      leaders[task] = leader;
    });
    for (const auto& [turn, cut] : leaders) {
      if (cut.beats(cuts_[turn])) cuts_[turn] = cut;
    }
  }

  const std::span<const Column> columns_;
  const Index n_rows_;
  const Buckets buckets_;
  const ResidualRows<kIsWeighted>& rows_;
  Buffer<Sums> parts_;  // the histograms of all parts but the first
  // Both by turn.
  std::vector<BucketCut> cuts_;
  std::vector<std::vector<typename BucketCuts<kIsWeighted>::Doubt>> doubts_;
};

}  // namespace brisk::tree::gradient

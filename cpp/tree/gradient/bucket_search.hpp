// A node's sums by bucket, and from them its best split in all columns.
#pragma once

#include <array>

#include "tree/gradient/bucket_cuts.hpp"

namespace brisk::tree::gradient {

template <bool kIsWeighted>
class BucketSearch {
 public:
  using Sums = Cell<kIsWeighted>;

  BucketSearch(Job& job, std::span<const Column> columns, Index n_rows)
      : columns_(columns),
        n_rows_(n_rows),
        buckets_(job, columns, n_rows),
        of_row_(n_rows),
        node_of_(n_rows),
        cuts_(columns.size()) {}

  const Buckets& buckets() const { return buckets_; }

  // The grower keeps these up, for the rows that the tree is grown on.
  void forget_rows() { std::fill_n(node_of_.data(), n_rows_, ~std::uint32_t{0}); }
  void set_sums(Index row, Sums sums) { of_row_[row] = sums; }
  void set_node(Index row, Index node) { node_of_[row] = static_cast<std::uint32_t>(node); }

  // Fills a node's histogram, and turns that of its parent, if any, into its sibling's.
  void sum_up(Job& job, std::span<const Example> examples, Sums* sums, Sums* parent) const {
    constexpr Index kGroup = Buckets::kGroup;
    const double cycles = 1.0 * examples.size() * columns_.size() + buckets_.n_cells();
    job.for_each(buckets_.n_groups(), cycles, [&](Index group, int) {
      const Index begin = buckets_.first_cell(group * kGroup);
      const Index end = buckets_.first_cell((group + 1) * kGroup);
      std::fill(sums + begin, sums + end, Sums{});
      std::array<Sums*, kGroup> cells;
      for (Index k = 0; k < kGroup; ++k) cells[k] = sums + buckets_.first_cell(group * kGroup + k);
      const std::uint8_t* codes = buckets_.codes(group);
      const Sums* of_row = of_row_.data();
      for (const Example& example : examples) {
        const Index row = example.row;
        const Sums added = of_row[row];
        for (Index k = 0; k < kGroup; ++k) cells[k][codes[row * kGroup + k]] += added;
      }
      for (Index c = begin; parent && c < end; ++c) parent[c] -= sums[c];
    });
  }

  // Whether scikit-learn would look for a threshold. Usually the first rows tell.
  bool varies(Index j, std::span<const Example> examples, const Sums* sums) const {
    const Column& column = columns_[j];
    const Index row = examples[0].row;
    const Index b =
        buckets_.codes(j / Buckets::kGroup)[row * Buckets::kGroup + j % Buckets::kGroup];
    const bool has_all = sums[buckets_.first_cell(j) + b].rows() == std::ssize(examples);
    if (has_all && !buckets_.of_column(j)[b].is_mixed) return false;
    return column.visit([&](const auto* ranks) {
      Rank low = ranks[row], high = low;
      for (const Example& example : examples) {
        const Rank rank = ranks[example.row];
        if (rank >= low && rank <= high) continue;
        low = std::min(low, rank), high = std::max(high, rank);
        if (!are_close(column.value(low), column.value(high))) return true;
      }
      return false;
    });
  }

  // The best split of a node in these columns, of which the earliest wins a tie.
  Split find_split(Job& job, Index node, std::span<const Index> turns,
                   const BucketCuts<kIsWeighted>& search) {
    const Index count = std::ssize(turns);
    if (count == 0) return {};
    const double cycles = 2.0 * buckets_.n_cells() / columns_.size();
    job.for_ranges(count, 8, cycles, [&](Index turn, Index end, int) {
      std::vector<Rank> unused;
      for (; turn < end; ++turn) {
        const Index j = turns[turn];
        cuts_[turn] = columns_[j].is_categorical ? search.among_categories(j, unused)
                                                 : search.between_buckets(j);
      }
    });
    const auto best = [&] {
      return std::ranges::max_element(cuts_.begin(), cuts_.begin() + count, {}, &BucketCut::score);
    };
    members_.resize(job.threads());
    const double floor = best()->score;
    job.for_ranges(count, 2, cycles + n_rows_ / 32.0, [&](Index turn, Index end, int worker) {
      for (; turn < end; ++turn) {
        const Index j = turns[turn];
        const auto members = [&](const Buckets::Bucket& bucket) {
          const std::uint32_t *sorted = buckets_.sorted_rows(j), *node_of = node_of_.data();
          std::uint32_t *first = members_[worker].ensure(bucket.end - bucket.begin), *next = first;
          for (const auto row : std::span(sorted + bucket.begin, sorted + bucket.end)) {
            *next = row;
            next += node_of[row] == node;
          }
          return std::span<const std::uint32_t>(first, next);
        };
        search.within_buckets(j, columns_[j], of_row_.data(), floor, members, cuts_[turn]);
      }
    });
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
  const std::span<const Column> columns_;
  const Index n_rows_;
  const Buckets buckets_;
  Buffer<Sums> of_row_;
  Buffer<std::uint32_t> node_of_;
  std::vector<BucketCut> cuts_;                 // by turn
  std::vector<Buffer<std::uint32_t>> members_;  // by worker
};

}  // namespace brisk::tree::gradient

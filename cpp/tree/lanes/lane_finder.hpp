// Chooses, by cost, how the numeric columns that a dense node has drawn are searched.
#pragma once

#include "tree/lanes/random_search.hpp"
#include "tree/lanes/screen.hpp"
#include "tree/lanes/sorted_search.hpp"

namespace brisk::tree {

// One for each grower.
class LaneFinder {
 public:
  // There is a splitter for each thread.
  LaneFinder(Job& job, const Objective& objective, std::span<const Column> columns,
             const RowCopies& copies, std::span<Splitter> splitters);

  // False if the request's criterion has no plain sums.
  bool load(const SplitRequest& request, Index max_features);

  // Leaves the best split of the lanes, which are in the order of their turns, with one of the
  // splitters, unless that has a better one.
  void search(const SplitRequest& request, std::span<const Lane> lanes);

  // Whether the loaded node, if it draws every column, can take them in the table's order.
  bool takes_adjacent_columns(const SplitRequest& request) const {
    return copies_.values && !node_.has_classes() && !request.trends &&
           !node_.objective.may_have_categories;
  }
  // Then, the columns whose random thresholds share the best score, and the split of one of them.
  std::span<const std::uint32_t> best_columns(const SplitRequest& request);
  LaneSplit split_of(std::uint32_t feature) const {
    return {scores_[feature], {feature, 0}, 0, false, false, thresholds_[feature]};
  }

 private:
  struct alignas(64) Worker {
    LaneSplit best;
    Buffer<std::int32_t> items;
    RandomSearch random;
    std::vector<Lane> left_out;
  };

  void search_randomly(const SplitRequest& request, std::span<const Lane> lanes);
  bool search_sorted(std::span<const Lane> lanes);
  void search_screened(const SplitRequest& request, std::span<const Lane> lanes);
  void search_singly(const SplitRequest& request, std::span<const Lane> lanes);
  void try_lane(const SplitRequest& request, Lane lane, int worker);
  template <class Search>
  void search_batches(std::span<const Lane> lanes, double cycles_per_row, Search search);

  Job& job_;
  const RowCopies& copies_;
  const std::span<Splitter> splitters_;
  LaneNode node_;
  SortedSearch sorted_;
  Screen screen_;
  std::vector<Worker> workers_;
  std::vector<Lane> coarse_, others_, doubled_;
  Buffer<double> thresholds_, scores_;  // by column
  Buffer<std::uint32_t> leaders_;
};

}  // namespace brisk::tree

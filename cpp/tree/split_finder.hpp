// Draws a node's columns, and finds the best split among them.
#pragma once

#include "tree/lanes/lane_finder.hpp"

namespace brisk::tree {

// One for each grower. A node's draw depends on its seed alone.
class SplitFinder {
 public:
  // The nodes read `sparse`, or if that is null, `columns` and their `copies`.
  SplitFinder(Job& job, const Objective& objective, std::span<const Column> columns,
              const RowCopies& copies, const SparseNodes* sparse, Index max_features);

  // Valid until the next call. A node is not left impure just because the columns drawn for it were
  // constant: it draws on until one can be split. A dismissed column is replaced by another, so
  // that identifiers do not thin out the draw.
  Split& find(const SplitRequest& request, std::uint64_t seed);

 private:
  // The columns that reach the best score that one thread has seen.
  struct alignas(64) Leaders {
    double score, just_below;
    std::vector<std::uint32_t> features;
  };

  Index n_columns() const { return std::ssize(order_); }
  template <class Test>
  bool draw_until(Index last_turn, Random& random, Test is_wanted);
  void try_column(const SplitRequest& request, Index feature, Index turn, int worker);
  void try_drawn(const SplitRequest& request, Index first_turn);
  void try_in_lanes(const SplitRequest& request, Index first_turn);
  Index take_dismissed();
  bool draw_on(const SplitRequest& request, Index last_turn, Random& random);
  std::span<const std::uint32_t> best_columns(const SplitRequest& request);
  Index first_drawn(std::span<const std::uint32_t> features, Random& random);

  Job& job_;
  const std::span<const Column> columns_;
  const SparseNodes* const sparse_;
  const Index max_features_;
  std::vector<Splitter> splitters_;
  LaneFinder lane_finder_;
  const bool may_have_categories_;
  bool uses_lanes_ = false;  // in this node
  std::vector<Lane> lanes_;
  // A shuffle of the columns, done as far as `turns_`; and the place that each turn took from.
  std::vector<std::uint32_t> order_;
  Buffer<std::uint32_t> sources_;
  Index turns_ = 0;
  Buffer<std::uint32_t> useful_turns_;
  std::vector<Leaders> leaders_;
  std::vector<bool> is_leader_;  // by column; all false between uses
};

}  // namespace brisk::tree

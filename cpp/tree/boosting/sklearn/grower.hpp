// Grows one tree, always splitting the leaf that gains most.
#pragma once

#include <cmath>
#include <deque>
#include <functional>

#include "tree/boosting/sklearn/split.hpp"

namespace brisk::tree::boosting::sklearn {

struct Settings {
  Index max_leaf_nodes, max_depth, min_samples_leaf;
  double l2, rate;
  bool lists_rows;                  // for Grower::rows_by_leaf()
  std::vector<std::int8_t> trends;  // of each column; see CutRules
  // Given the columns that were split above a node, those that it may split; of equal gains the
  // first wins. Empty for all. It is called on the thread that called grow().
  std::function<std::vector<Index>(const std::vector<Index>&)> choose_columns;
};

struct GrownTree {
  std::vector<Record> nodes;                        // in preorder
  std::vector<Subset> binned_subsets, raw_subsets;  // with and without the bin of gaps
};

// Keeps its memory from tree to tree.
class Grower {
 public:
  Grower(const TrainingRows& rows, const Settings& settings);

  // `hessians` is not read if they are all 1.
  GrownTree grow(Job& job, const float* gradients, const float* hessians);

  // The rows of the last tree, leaf by leaf from the left.
  std::span<const RowIndex> rows_by_leaf() const {
    return {order_.data(), order_.data() + rows_.n_rows()};
  }

 private:
  struct Node {
    Index begin, count, depth = 0, parent = -1;
    Cell sums = {};
    double value = 0, lowest = -HUGE_VAL, highest = HUGE_VAL;
    Split split = {};
    Index left = 0;  // or 0 at a leaf; the right child follows the left
    Histograms* histograms = nullptr;
  };

  // What threads do together, each for its share of the columns. They never share out a node's
  // rows, since that would change the sums.
  struct Step {
    const Node* filled = nullptr;
    Histograms* rest = nullptr;       // from which the filled ones are subtracted
    Index first = 0, n_searched = 0;  // nodes
  };

  struct alignas(64) Found {
    Split of_node[2];
  };

  bool may_split(const Node& node) const;
  SplitRules rules_of(const Node& node, const std::int32_t* ranks) const;
  void rank_columns(const Node& node, std::int32_t* ranks) const;
  Histograms* take_histograms();
  void release_histograms(Node& node);
  void take_part(Job& job, const Step& step, Index part, Index n_parts);
  void take_step(Job& job, Step step);
  void add_children(Index parent);
  void search_children(Job& job, Index parent);
  void add_nodes(Job& job);
  GrownTree records() const;

  const TrainingRows& rows_;
  const Settings& settings_;
  Buffer<RowIndex> order_, spare_;
  Buffer<Derivatives> derivatives_;
  std::deque<Histograms> histograms_;
  std::vector<Histograms*> idle_;
  std::vector<std::int32_t> ranks_[2];  // for each searched node
  std::vector<Found> found_;            // by each part
  std::vector<Node> nodes_;
  std::vector<Index> splittable_;  // a heap by gain
};

}  // namespace brisk::tree::boosting::sklearn

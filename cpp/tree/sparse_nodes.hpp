// How the nodes of one tree read a sparse table. Such trees are deep, since a split takes only a
// few rows off a node, so the aim is to pay for entries and not for the node's rows:
//   - A column lists just the rows that have an entry. A large node finds them by scanning the
//     column; a small one links all its rows' entries by column, and so knows which it lacks.
//   - For classes with whole weights, the order of the rows changes no sum. A split then moves only
//     the listed rows, and the larger child's class totals are its parent's less its sibling's.
#pragma once

#include <unordered_map>

#include "tree/criterion.hpp"
#include "tree/ranked_table.hpp"

namespace brisk::tree {

struct Split;

struct Division {
  Index n_left = 0;
  double threshold = 0;
  bool parts_close_values = false;
};

// A numeric split, ready to be carried out.
struct SparseDivision : Division {
  bool zeros_go_left = true;
  std::vector<std::uint32_t> movers = {};  // the rows that go the other way
};

class SparseNodes {
 public:
  // Each node is a part of `examples`, which only divide() may reorder.
  SparseNodes(const SparseTable& table, const Objective& objective, std::span<Example> examples,
              Index max_features);

  const SparseTable& table() const { return table_; }

  // In place of the criterion's own. After prepare(), the const methods describe that node.
  NodeSummary load(Criterion& criterion, std::span<const Example> examples, double* value);
  void prepare(Criterion& criterion, std::span<const Example> examples, LeafLimits limits);

  // Whether present() is known. It always is if nodes try all columns.
  bool is_linked() const { return is_linked_; }
  // The columns in which the node has an entry.
  std::span<const std::uint32_t> present() const {
    return {present_.data(), present_.data() + n_present_};
  }

  bool may_have_entries(Index feature) const {
    if (is_linked_) return heads_[feature] >= first_link_;
    // Most words are rare, and this rules them out without a branch that is hard to guess.
    const auto rows = table_.rows(feature);
    return !rows.empty() && ((rows.size() > 2) | has_row(rows.front()) | has_row(rows.back()));
  }
  // About what it takes to list and search such a column.
  double cycles_per_column() const;

  // Writes the rank of each of the node's entries in a column, and the place of its row in the
  // node, and returns their number. Both arrays need room for one more than the node's rows.
  Index list(Index feature, Rank* ranks, std::uint32_t* places) const;

  // A split of the prepared node can be carried out at any later time.
  SparseDivision plan(const Split& split);
  void divide(const SparseDivision& division, std::span<Example> examples);

 private:
  struct Link {
    std::uint32_t place;
    Rank rank;
    std::uint32_t previous;  // of the same column
  };
  struct Tally {
    std::size_t rows = 0;
    std::vector<double> of_class;
  };

  bool is_worth_tallying(std::span<const Example> examples) const;
  std::span<const Example> condensed(std::span<const Example> examples);
  void hand_down_tally(std::span<const Example> examples, Index n_left);
  void link(std::span<const Example> examples);
  void note_places(std::span<const Example> examples);
  bool has_row(std::int32_t row) const { return places_[row] - begin_ < size_; }
  void swap_movers(const SparseDivision& division, std::span<Example> examples);
  void sift_movers(const SparseDivision& division, std::span<Example> examples);

  const SparseTable& table_;
  Example* const examples_;
  const Index n_classes_;  // 0 if the order of the rows matters
  const Index most_linked_rows_;
  Buffer<std::uint32_t> places_;  // by row, in `examples_`

  std::uint32_t begin_ = 0, size_ = 0;  // of the prepared node
  bool is_linked_ = false;
  // Links are numbered on from node to node, so that the heads need no clearing.
  std::uint32_t first_link_ = 1, n_links_ = 0;
  Buffer<std::uint32_t> heads_, present_;
  Index n_present_ = 0;
  Buffer<Link> links_;

  std::unordered_map<const Example*, Tally> tallies_;  // by a node's first row
  Buffer<Example> condensed_;
  Buffer<Rank> listed_ranks_;
  Buffer<std::uint32_t> listed_places_;
  Buffer<bool> is_left_;
  Buffer<Example> spare_;
};

}  // namespace brisk::tree

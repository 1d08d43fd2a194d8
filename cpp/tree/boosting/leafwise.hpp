// Grows one tree on histograms, always splitting the leaf that gains most.
#pragma once

#include <array>

#include "tree/boosting/partition.hpp"
#include "tree/boosting/rare_events.hpp"
#include "tree/boosting/search.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::boosting {

// The rows that go down a tree: those that it is grown on, those that a subsample left out, and
// among the first the rare events.
enum RowKind { kDrawn, kLeftOut, kEvents, kRowKinds };

// What one tree is grown from.
struct Lesson {
  const Derivatives* derivatives;
  Masses masses;
  std::array<RowList, kRowKinds> rows;  // each in ascending order
  Rarity rarity;
  double least_curvature;  // that a node's step is taken with
  std::uint64_t seed;      // draws columns for `max_features`
  Index round;             // varies the neutral splits
};

// Keeps its memory from tree to tree.
class LeafwiseGrower {
 public:
  LeafwiseGrower(const Stripes& stripes, const Constraints& constraints, const Limits& limits,
                 int threads);

  // Each node's value is its Newton step, and its weight is left to the caller.
  Tree grow(Job& job, const Lesson& lesson);

  // The rows of a node of the last tree. A leaf's are in ascending order.
  RowList rows_of(Index node, RowKind kind = kDrawn) const { return places_[node].rows[kind]; }

  // 1 if no leaf on a split's right may be below one on its left, -1 if not above, or 0.
  int trend_of(Index node) const { return places_[node].split.trend; }

  // Whether the last tree is a stump, on rare events or on categories, that chance could explain.
  bool is_a_guess() const { return is_a_guess_; }

 private:
  struct Place {
    Scales scales;  // of the sums below, and of its rows' terms
    Sums total = {};
    std::array<std::span<RowIndex>, kRowKinds> rows = {};
    Index parent = -1, depth = 0;
    double lowest = -HUGE_VAL, highest = HUGE_VAL;  // of the values below it
    Split split = {};
    Cell* histogram = nullptr;
    bool has_unlike_rows = true;
    Moments moments = {};     // only if categories are doubted
    Index gaining_slot = -1;  // of the last split above that was not neutral
  };

  Sums write_terms(Job& job, RowList rows, const Scales& scales);
  bool refine_scales(Job& job, Index node);
  void divide_moments(Index node, Index smaller, Index larger);
  SplitRules rules_of(Index node) const;
  double value_of(Index node) const;
  bool may_split(Index node) const;
  Query query_of(Index node, std::vector<char>& is_drawn);
  void find_splits(Job& job, Index node, Index larger = -1);
  void settle_split(Index node, const Query& query);
  bool has_unlike_rows(Index node) const;
  Split find_neutral_split(Index node, const Query& query) const;
  void record_split(Index node);
  void add_children(Job& job, Index node);
  bool split_root_on_trial(Job& job);
  void split(Job& job, Index node, bool is_last);

  const Stripes& stripes_;
  const Constraints& constraints_;
  Limits limits_;
  SplitSearch search_;
  RowDivider divider_;
  Buffer<RowIndex> order_;
  Buffer<Cell> terms_;
  std::vector<char> is_drawn_[2];

  const Lesson* lesson_ = nullptr;
  bool is_a_guess_ = false;
  Tree tree_;
  std::vector<Place> places_;
};

}  // namespace brisk::tree::boosting

// Finds the best splits of nodes: fills their histograms, or takes one from its parent's, and
// searches those columns whose ceilings are high enough.
#pragma once

#include "tree/boosting/constraints.hpp"
#include "tree/boosting/split.hpp"

namespace brisk::tree::boosting {

struct Query {
  SplitRules rules;
  RowList rows;
  bool wants_split;
  // By slot. The search clears the flags of those that have no cut with enough rows.
  std::vector<char>& is_drawn;
  Cell*& histogram;  // that the node keeps for its children, or null
  Split& best;
  // A split that gains less than `sure_gain` needs this deviance among the events.
  RowList events;
  double evidence, sure_gain;
};

class SplitSearch {
 public:
  SplitSearch(const Stripes& stripes, const Constraints& constraints, int threads);

  // `terms` has one for each row, in the scales of the node that it is in.
  void start_tree(const Cell* terms, RowList rows, const Scales& scales);

  // `larger` may be null. Otherwise it is the node's sibling, and holds their parent's histogram.
  void find(Job& job, const Query& node, const Query* larger);

  Split find_neutral(Index slot, const SplitRules& rules, RowList rows) const;

  void release(Cell*& histogram);

 private:
  struct alignas(64) Worker {
    HistogramFiller filler;
    Buffer<Cell> cells;
    Buffer<double> ceilings;
    Split leaders[2];
  };

  // Into how many parts a node's rows are cut, and each stripe into how many bands.
  struct Shares {
    Index n_parts, n_bands;
  };

  Cell* take_histogram();
  Shares share_out(const Job& job, Index n_rows) const;
  void fill(Job& job, Worker& worker, const Band& band, RowList rows, Cell* cells) const;
  void fill_by_workers(Job& job, RowList rows, Cell* histogram);
  void fill_in_parts(Job& job, RowList rows, Shares shares, Cell* histogram);
  void search_many_parts(Job& job, const Query& node, const Query* larger, Index n_parts,
                         Cell* histogram);
  void take_leaders(const Query& node, const Query* larger) const;
  void add_parts(Index n_parts, Index begin, Index count, Cell* histogram) const;
  void search(const Query& node, const Band& band, Cell* cells, Worker& worker, Split& leader);
  void try_slot(const Query& node, Index slot, const Cell* cells, double ceiling, Split& leader);
  ColumnCells column_cells(Index slot, const Cell* cells) const;
  bool beats(const Split& split, const Split& other) const;

  const Stripes& stripes_;
  const Constraints& constraints_;
  const Cell* terms_ = nullptr;
  std::vector<Worker> workers_;
  Index most_histograms_;
  std::vector<Buffer<Cell>> histograms_, parts_;
  std::vector<Cell*> idle_;
  std::vector<char> trusts_small_categories_;  // by slot, in this tree
};

}  // namespace brisk::tree::boosting

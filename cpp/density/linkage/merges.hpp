// What every linkage gives, and the way from there to scikit-learn's children and labels.
#pragma once

#include <cmath>

#include "density/disjoint_sets.hpp"
#include "density/hierarchy.hpp"

namespace brisk::density {

// Each edge joins the clusters of two rows at a height.
struct Merges {
  std::vector<Edge> edges;
  bool has_ties = false;  // a cluster had two nearest, so other rounding could give another tree
};

// Wide enough for what a long series of updates to a distance can round away.
inline bool are_tied(double least, double next) { return next - least <= 1e-12 * std::abs(least); }

// Turns each edge of a tree so that `a` is the end on the side of row 0.
void point_away_from_first_row(std::span<Edge> edges);

// Replaces the rows in each edge by the nodes that hold them by then, where merge i makes node
// n_rows + i. Drops the edges that lie within one cluster.
void name_nodes(Job& job, Index n_rows, std::vector<Edge>& edges);

// Labels the clusters that are left without the last n_clusters - 1 merges. They are numbered as
// scikit-learn does: by node for a tree that it stops early, and else by their places in a heap.
void cut_tree(Matrix<const Index> children, Index n_clusters, bool by_node, Index* labels);

}  // namespace brisk::density

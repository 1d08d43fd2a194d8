// From a spanning tree to a hierarchy of clusters, and from that to HDBSCAN's labels.
#pragma once

#include <span>
#include <vector>

#include "runtime/job.hpp"

namespace brisk::density {

struct Edge {
  Index a, b;
  double weight;
};

// Lightest first, and otherwise as they were.
void sort_edges(Job& job, std::vector<Edge>& edges);

// A row of SciPy's linkage table. Nodes below the number of rows are rows; merge i makes node n +
// i.
struct Merge {
  double left, right, height, size;
};

// From the sorted edges of a tree, a merge for each, with the lesser node on the left.
void link_edges(Job& job, std::span<const Edge> edges, Merge* merges);

// Labels the groups that the merges below `height` make, in the order of their first rows. Those
// with fewer than `min_size` rows get -1. Any values in the table are safe.
void cut_linkage(std::span<const Merge> merges, double height, Index min_size, Index* labels);

struct Selection {
  Index min_size;
  Index max_size;
  double epsilon;
  bool takes_leaves;  // and not the clusters of the greatest excess of mass
  bool allows_root;
};

// Merges of equal height count as one, so the result depends on no order among them. Clusters are
// numbered in the order of their first rows. Returns, for each, the greatest height at which a
// row can join it.
std::vector<double> select_clusters(Job& job, std::span<const Merge> merges, const Selection& rules,
                                    Index* labels, double* probabilities);

}  // namespace brisk::density

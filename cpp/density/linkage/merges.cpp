#include "density/linkage/merges.hpp"

#include <numeric>

namespace brisk::density {
namespace {

// The last node gives way to its children until there are enough. The order of the result is the
// labels' order, so the heap's steps are spelled out: those of std::pop_heap are not specified.
std::vector<Index> top_nodes(Matrix<const Index> children, Index count) {
  std::vector<Index> heap = {2 * children.rows};
  while (std::ssize(heap) < count) {
    const Index* pair = children.row(heap[0] - children.rows - 1);
    heap.push_back(pair[0]);
    for (Index at = std::ssize(heap) - 1; at > 0 && heap[(at - 1) / 2] < heap[at];) {
      std::swap(heap[at], heap[(at - 1) / 2]);
      at = (at - 1) / 2;
    }
    heap[0] = pair[1];
    for (Index at = 0, below; (below = 2 * at + 1) < std::ssize(heap); at = below) {
      below += below + 1 < std::ssize(heap) && heap[below + 1] > heap[below];
      if (heap[below] < heap[at]) break;
      std::swap(heap[at], heap[below]);
    }
  }
  return heap;
}

}  // namespace

// Leaves are plucked one by one. The XOR of a row's remaining edges names the last of them.
void point_away_from_first_row(std::span<Edge> edges) {
  std::vector<Index> degrees(edges.size() + 1), remaining(edges.size() + 1);
  for (Index e = 0; e < std::ssize(edges); ++e) {
    for (const Index row : {edges[e].a, edges[e].b}) ++degrees[row], remaining[row] ^= e;
  }
  for (Index start = 1; start < std::ssize(degrees); ++start) {
    for (Index row = start; row != 0 && degrees[row] == 1;) {
      Edge& edge = edges[remaining[row]];
      if (edge.a == row) std::swap(edge.a, edge.b);
      --degrees[row], --degrees[edge.a], remaining[edge.a] ^= remaining[row];
      row = edge.a;
    }
  }
}

void name_nodes(Job& job, Index n_rows, std::vector<Edge>& edges) {
  DisjointSets sets(n_rows);
  std::vector<Index> nodes(n_rows);
  std::iota(nodes.begin(), nodes.end(), 0);
  Index kept = 0;
  for (Index e = 0; e < std::ssize(edges); ++e) {
    if (e % 65536 == 0) job.checkpoint();
    const Item a = sets.find(edges[e].a), b = sets.find(edges[e].b);
    if (!sets.unite(a, b)) continue;
    edges[kept] = {nodes[a], nodes[b], edges[e].weight};
    nodes[std::min(a, b)] = n_rows + kept++;
  }
  edges.resize(kept);
}

void cut_tree(Matrix<const Index> children, Index n_clusters, bool by_node, Index* labels) {
  const Index n = children.rows + 1;
  require(children.cols == 2 && n_clusters >= 1 && n_clusters <= n, "n_clusters is out of range");
  std::vector<bool> has_parent(2 * n - 1);
  for (Index i = 0; i < 2 * children.rows; ++i) {
    const Index child = children.data[i];
    require(child >= 0 && child < n + i / 2 && !has_parent[child], "the merges are not a tree");
    has_parent[child] = true;
  }
  std::vector<Index> tops = top_nodes(children, n_clusters), of_node(2 * n - 1);
  if (by_node) std::ranges::sort(tops);
  for (Index label = 0; label < n_clusters; ++label) of_node[tops[label]] = label;
  for (Index i = n - n_clusters - 1; i >= 0; --i) {
    of_node[children.row(i)[0]] = of_node[children.row(i)[1]] = of_node[n + i];
  }
  std::copy_n(of_node.begin(), n, labels);
}

}  // namespace brisk::density

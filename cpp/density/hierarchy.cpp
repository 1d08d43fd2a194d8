#include "density/hierarchy.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "density/disjoint_sets.hpp"

namespace brisk::density {
namespace {

constexpr Index kRowsPerCheckpoint = 1 << 16;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void require_children_first(std::span<const Merge> merges) {
  double node = static_cast<double>(merges.size()) + 1;
  for (const Merge& merge : merges) {
    require(merge.left >= 0 && merge.left < node && merge.right >= 0 && merge.right < node,
            "The linkage table is damaged: a merge names a node that does not yet exist.");
    ++node;
  }
}

// Replaces each group, which is below `n_groups` or -1, by its rank in order of appearance.
std::vector<Index> number_by_first_rows(std::span<Index> labels, Index n_groups) {
  std::vector<Index> numbers(n_groups, -1), groups;
  for (Index& label : labels) {
    if (label < 0) continue;
    if (numbers[label] < 0) numbers[label] = std::ssize(groups), groups.push_back(label);
    label = numbers[label];
  }
  return groups;
}

// The clusters of at least `min_size` rows, from the root down. One ends where it splits into
// several such, or has none left.
class CondensedTree {
 public:
  struct Cluster {
    Index parent, size;
    double birth, death = kInfinity;  // heights
    double stability = 0;
    Index first_child = 0, n_children = 0;
  };

  CondensedTree(Job& job, std::span<const Merge> merges, Index min_size)
      : merges_(merges), n_(std::ssize(merges) + 1), homes_(n_, 0), exits_(n_, kInfinity) {
    clusters.push_back({-1, n_, kInfinity});
    std::vector<Index> tops = {2 * n_ - 2}, parts, large;
    for (Index c = 0, steps = 0; c < std::ssize(clusters); ++c) {
      for (Index node = tops[c]; node >= n_; node = large.size() == 1 ? large[0] : -1) {
        if (++steps % kRowsPerCheckpoint == 0) job.checkpoint();
        const double height = clusters[c].death = merge(node).height;
        split(node, height, parts);
        large.clear();
        for (const Index part : parts) {
          size(part) >= min_size ? large.push_back(part) : drop(part, c, height);
        }
        const Index n_leaving = size(node) - (large.size() == 1 ? size(large[0]) : 0);
        clusters[c].stability += (1 / height - 1 / clusters[c].birth) * n_leaving;
      }
      if (large.size() < 2) continue;
      clusters[c].first_child = std::ssize(clusters), clusters[c].n_children = std::ssize(large);
      for (const Index part : large) {
        clusters.push_back({c, size(part), clusters[c].death});
        tops.push_back(part);
      }
    }
  }

  // The last cluster that a row is in, and the height at which it leaves.
  Index home(Index row) const { return homes_[row]; }
  double exit(Index row) const { return exits_[row]; }

  std::vector<Cluster> clusters;

 private:
  const Merge& merge(Index node) const { return merges_[node - n_]; }
  Index size(Index node) const { return node < n_ ? 1 : static_cast<Index>(merge(node).size); }

  // The nodes into which one falls without its merges of this height or more.
  void split(Index node, double height, std::vector<Index>& parts) const {
    parts.assign(1, node);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      while (parts[i] >= n_ && merge(parts[i]).height >= height) {
        const Merge& undone = merge(parts[i]);
        parts[i] = static_cast<Index>(undone.left);
        parts.push_back(static_cast<Index>(undone.right));
      }
    }
  }

  void drop(Index node, Index cluster, double height) {
    split(node, -kInfinity, dropped_);
    for (const Index row : dropped_) homes_[row] = cluster, exits_[row] = height;
  }

  std::span<const Merge> merges_;
  Index n_;
  std::vector<Index> homes_, dropped_;
  std::vector<double> exits_;
};

using Clusters = std::vector<CondensedTree::Cluster>;

// Each cluster that is at least as stable as the best choice among its descendants.
std::vector<bool> by_excess_of_mass(const Clusters& clusters, const Selection& rules) {
  std::vector<bool> is_chosen(clusters.size());
  std::vector<double> best(clusters.size());
  for (Index c = std::ssize(clusters) - 1; c >= !rules.allows_root; --c) {
    const auto& cluster = clusters[c];
    // Sorted, so that rounding does not depend on the order of the rows.
    const std::span children(best.data() + cluster.first_child, cluster.n_children);
    std::ranges::sort(children);
    const double below = std::accumulate(children.begin(), children.end(), 0.0);
    // The root holds all rows, but is a cluster only of those that last until it splits.
    Index size = c == 0 ? 0 : cluster.size;
    for (Index i = 0; c == 0 && i < cluster.n_children; ++i) size += clusters[1 + i].size;
    is_chosen[c] = !(below > cluster.stability) && size <= rules.max_size;
    best[c] = is_chosen[c] ? cluster.stability : below;
  }
  return is_chosen;
}

// For each cluster, the highest chosen one that holds it, or -1.
std::vector<Index> owners_of(const Clusters& clusters, const std::vector<bool>& is_chosen) {
  std::vector<Index> owners(clusters.size());
  for (Index c = 0; c < std::ssize(clusters); ++c) {
    const Index above = c == 0 ? -1 : owners[clusters[c].parent];
    owners[c] = above >= 0 ? above : is_chosen[c] ? c : -1;
  }
  return owners;
}

std::vector<Index> choose_owners(const Clusters& clusters, const Selection& rules) {
  std::vector<bool> is_chosen(clusters.size());
  if (rules.takes_leaves) {
    for (Index c = 1; c < std::ssize(clusters); ++c) is_chosen[c] = clusters[c].n_children == 0;
  } else {
    is_chosen = by_excess_of_mass(clusters, rules);
  }
  // A cluster that split off below epsilon gives way to the first ancestor that did so above.
  const std::vector<Index> owners = owners_of(clusters, is_chosen);
  std::vector<Index> stand_ins(clusters.size());
  for (Index c = 1; c < std::ssize(clusters); ++c) {
    const Index parent = clusters[c].parent;
    if (parent == 0) {
      stand_ins[c] = rules.allows_root ? 0 : c;
    } else {
      stand_ins[c] = clusters[parent].birth > rules.epsilon ? parent : stand_ins[parent];
    }
    if (owners[c] == c && clusters[c].birth < rules.epsilon) is_chosen[stand_ins[c]] = true;
  }
  return owners_of(clusters, is_chosen);
}

}  // namespace

void sort_edges(Job& job, std::vector<Edge>& edges) {
  const Index count = std::ssize(edges);
  const auto at = [&](Index i) { return edges.begin() + std::min(i, count); };
  const auto is_lighter = [](const Edge& a, const Edge& b) { return a.weight < b.weight; };
  constexpr Index kRun = 1 << 11;
  job.for_ranges(count, kRun, 150, [&](Index first, Index last, int) {
    std::stable_sort(at(first), at(last), is_lighter);
  });
  for (Index run = kRun; run < count; run *= 2) {
    job.for_ranges(count, 2 * run, 15, [&](Index first, Index last, int) {
      std::inplace_merge(at(first), at(first + run), at(last), is_lighter);
    });
  }
}

void link_edges(Job& job, std::span<const Edge> edges, Merge* merges) {
  const Index n = std::ssize(edges) + 1;
  require_item_count(n);
  DisjointSets sets(n);
  std::vector<Item> nodes(n), sizes(n, 1);
  std::iota(nodes.begin(), nodes.end(), 0);
  for (Index i = 0; i < n - 1; ++i) {
    if (i % kRowsPerCheckpoint == 0) job.checkpoint();
    const auto [from, to, weight] = edges[i];
    require(from >= 0 && from < n && to >= 0 && to < n, "an edge names a row that is not there");
    require(weight >= (i == 0 ? 0 : edges[i - 1].weight), "the weights must rise from 0 or more");
    const Item a = sets.find(from), b = sets.find(to), root = std::min(a, b);
    require(sets.unite(a, b), "the edges are not a tree");
    const Item size = sizes[a] + sizes[b];
    merges[i] = {1.0 * std::min(nodes[a], nodes[b]), 1.0 * std::max(nodes[a], nodes[b]), weight,
                 1.0 * size};
    nodes[root] = n + i, sizes[root] = size;
  }
}

void cut_linkage(std::span<const Merge> merges, double height, Index min_size, Index* labels) {
  require_children_first(merges);
  const Index n = std::ssize(merges) + 1;
  std::vector<Index> groups(2 * n - 1), sizes(2 * n - 1);
  std::iota(groups.begin(), groups.end(), 0);
  for (Index i = n - 2; i >= 0; --i) {
    if (!(merges[i].height < height)) continue;
    groups[static_cast<Index>(merges[i].left)] = groups[n + i];
    groups[static_cast<Index>(merges[i].right)] = groups[n + i];
  }
  for (Index row = 0; row < n; ++row) ++sizes[groups[row]];
  for (Index row = 0; row < n; ++row)
    labels[row] = sizes[groups[row]] < min_size ? -1 : groups[row];
  number_by_first_rows({labels, labels + n}, 2 * n - 1);
}

std::vector<double> select_clusters(Job& job, std::span<const Merge> merges, const Selection& rules,
                                    Index* labels, double* probabilities) {
  require(rules.min_size >= 2, "a cluster has at least two rows");
  const Index n = std::ssize(merges) + 1;
  const CondensedTree tree(job, merges, rules.min_size);
  const Clusters& clusters = tree.clusters;
  const std::vector<Index> owners = choose_owners(clusters, rules);
  const auto limit = [&](Index c) {
    if (c > 0) return std::nextafter(clusters[c].birth, 0.0);
    return rules.epsilon > 0 ? rules.epsilon : clusters[0].death;
  };
  for (Index row = 0; row < n; ++row) {
    const Index owner = owners[tree.home(row)];
    const double exit = tree.exit(row);
    labels[row] = owner == 0 && exit > limit(0) ? -1 : owner;
    probabilities[row] = labels[row] < 0                 ? 0
                         : exit <= clusters[owner].death ? 1
                                                         : clusters[owner].death / exit;
  }
  std::vector<double> limits;
  for (const Index c : number_by_first_rows({labels, labels + n}, std::ssize(clusters))) {
    limits.push_back(limit(c));
  }
  return limits;
}

}  // namespace brisk::density

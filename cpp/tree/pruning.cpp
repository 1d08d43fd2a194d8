#include "tree/pruning.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace brisk::tree {
namespace {

// The top of a heap is the last cut.
using Heap = std::vector<Pruning>;

bool is_earlier(const Pruning& a, const Pruning& b) {
  return std::tie(a.alpha, b.rise, b.leaves_removed) < std::tie(b.alpha, a.rise, a.leaves_removed);
}

void push(Heap& heap, const Pruning& cut) {
  heap.push_back(cut);
  std::ranges::push_heap(heap, is_earlier);
}

Heap merged(Heap larger, Heap smaller) {
  if (larger.size() < smaller.size()) std::swap(larger, smaller);
  for (const Pruning& cut : smaller) push(larger, cut);
  return larger;
}

// The cut of a whole branch. It takes from `inner` the cuts that would come no earlier.
Pruning absorb(double fall, Heap& inner) {
  Pruning own{fall, fall, 1};
  while (!inner.empty() && inner.front().alpha >= own.alpha) {
    own.rise += inner.front().rise;
    own.leaves_removed += inner.front().leaves_removed;
    own.alpha = own.rise / own.leaves_removed;
    std::ranges::pop_heap(inner, is_earlier);
    inner.pop_back();
  }
  return own;
}

}  // namespace

WeakestLinks weakest_links(Job& job, const Index* left, const Index* right,
                           std::span<const double> falls) {
  const Index size = std::ssize(falls);
  require(size >= 1, "a fitted tree is damaged: it has no nodes");
  std::vector<double> alphas(size);
  std::vector<Heap> heaps(size);
  for (Index node = size - 1; node >= 0; --node) {
    if (node % (1 << 16) == 0) job.checkpoint();
    if (left[node] < 0) continue;
    require(std::min(left[node], right[node]) > node && std::max(left[node], right[node]) < size,
            "a fitted tree is damaged: a child is out of place");
    heaps[node] = merged(std::move(heaps[left[node]]), std::move(heaps[right[node]]));
    const Pruning own = absorb(falls[node], heaps[node]);
    push(heaps[node], own);
    alphas[node] = own.alpha;
  }
  for (Index node = 0; node < size; ++node) {
    if (left[node] < 0) continue;
    for (const Index child : {left[node], right[node]}) {
      alphas[child] = std::min(alphas[child], alphas[node]);
    }
  }
  std::ranges::sort_heap(heaps[0], is_earlier);
  return {std::move(alphas), std::move(heaps[0])};
}

}  // namespace brisk::tree

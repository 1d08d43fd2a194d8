// Selection and heaps with their steps spelled out. The standard leaves open where std::nth_element
// puts the other items, and which of two equals leaves a heap first, and libraries differ in both.
// Use these wherever that order can reach a result, be it only through the rounding of a sum.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

namespace brisk::table {

// Puts at `nth` the item that sorting would, with no greater one before it and no lesser one after.
template <class Iterator, class Less = std::less<>>
void select_nth(Iterator low, Iterator nth, Iterator high, Less less = {}) {
  if (nth == high) return;
  const auto median_of = [&](Iterator a, Iterator b, Iterator c) {
    if (!less(*a, *b)) std::swap(a, b);
    return less(*b, *c) ? b : less(*a, *c) ? c : a;
  };
  for (int rounds = 2 * std::bit_width(static_cast<std::size_t>(high - low)) - 2; high - low > 3;) {
    // Bad pivots may not make it quadratic.
    if (rounds-- == 0) return std::stable_sort(low, high, less);
    std::iter_swap(low, median_of(low + 1, low + (high - low) / 2, high - 1));
    // The two other candidates for the pivot stop the first scans, and swapped items the later.
    Iterator up = low, down = high;
    while (true) {
      do ++up;
      while (less(*up, *low));
      do --down;
      while (less(*low, *down));
      if (up >= down) break;
      std::iter_swap(up, down);
    }
    (up <= nth ? low : high) = up;
  }
  for (Iterator next = low + 1; next < high; ++next) {
    for (Iterator at = next; at > low && less(*at, at[-1]); --at) std::iter_swap(at, at - 1);
  }
}

// Lets the item at `at` rise in a heap that has its greatest on top.
template <class Item, class Less>
void rise_in_heap(std::vector<Item>& heap, std::size_t at, Less less) {
  for (; at > 0 && less(heap[(at - 1) / 2], heap[at]); at = (at - 1) / 2) {
    std::swap(heap[(at - 1) / 2], heap[at]);
  }
}

template <class Item, class Less = std::less<>>
void add_to_heap(std::vector<Item>& heap, const Item& item, Less less = {}) {
  heap.push_back(item);
  rise_in_heap(heap, heap.size() - 1, less);
}

// Equals leave in the order of Python's heapq, in which the right one of two children moves up.
template <class Item, class Less = std::less<>>
Item take_from_heap(std::vector<Item>& heap, Less less = {}) {
  std::swap(heap.front(), heap.back());
  Item top = std::move(heap.back());
  heap.pop_back();
  std::size_t at = 0;
  for (std::size_t child = 1; child < heap.size(); at = child, child = 2 * at + 1) {
    child += child + 1 < heap.size() && !less(heap[child + 1], heap[child]);
    std::swap(heap[at], heap[child]);
  }
  rise_in_heap(heap, at, less);
  return top;
}

}  // namespace brisk::table

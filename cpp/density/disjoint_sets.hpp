#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::density {

// A row's number or position. Half the size of an Index, since most of the memory is lists of them.
using Item = std::int32_t;
constexpr Item kNoItem = -1;

inline void require_item_count(Index count) {
  require(count > 0 && count < Index{1} << 30, "There must be from 1 to 2**30 - 1 rows.");
}

// Union-find that any number of threads may use at once. A set's root is its least item, so the
// result does not depend on their order. Parents only fall, so a stale one is still in the set.
class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(count) {
    for (Item item = 0; item < count; ++item) parents_[item].store(item, kRelaxed);
  }

  Item find(Item item) {
    for (Item parent; (parent = parents_[item].load(kRelaxed)) != item;) {
      const Item above = parents_[parent].load(kRelaxed);
      if (above == parent) return parent;
      parents_[item].store(above, kRelaxed);
      item = above;
    }
    return item;
  }

  // False if they were in one set already.
  bool unite(Item a, Item b) {
    while ((a = find(a)) != (b = find(b))) {
      if (a < b) std::swap(a, b);
      if (Item root = a; parents_[a].compare_exchange_strong(root, b, kRelaxed)) return true;
    }
    return false;
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  std::vector<std::atomic<Item>> parents_;
};

}  // namespace brisk::density

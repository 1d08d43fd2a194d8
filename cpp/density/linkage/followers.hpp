#pragma once

#include <numeric>
#include <utility>

#include "density/disjoint_sets.hpp"

namespace brisk::density {

// For each item, those that follow it. An item follows at most one other.
class Followers {
 public:
  explicit Followers(Index count) : count_(count), next_(2 * count) {
    std::iota(next_.begin(), next_.end(), 0);
    previous_ = next_;
  }

  void add(Item follower, Item leader) {
    const Item head = count_ + leader;
    next_[follower] = next_[head], previous_[follower] = head;
    previous_[next_[head]] = follower, next_[head] = follower;
  }

  // It need not be following any.
  void remove(Item follower) {
    next_[previous_[follower]] = next_[follower], previous_[next_[follower]] = previous_[follower];
    next_[follower] = previous_[follower] = follower;
  }

  // `visit` may remove the follower that it is given.
  template <class Visit>
  void for_each(Item leader, Visit visit) const {
    for (Item at = next_[count_ + leader]; at < count_;) visit(std::exchange(at, next_[at]));
  }

 private:
  // A ring for each leader, through a head that lies past the items.
  Item count_;
  std::vector<Item> next_, previous_;
};

}  // namespace brisk::density

// Finds most partners of small clusters without a search, from the rows' nearest neighbours.
//
// Each cluster has a list of rows, and a floor: no cluster without a listed row costs less. Since a
// union is never nearer than the nearer of its parts, a floor holds whatever merges elsewhere. So a
// listed cluster that costs less than the floor is the cheapest of all.
#pragma once

#include <optional>

#include "density/linkage/ward_index.hpp"

namespace brisk::density {

class WardShortlists {
 public:
  static bool would_pay(const WardClusters& clusters, Index n_distinct);

  // Only copies may have been merged so far.
  WardShortlists(Job& job, const RealMatrix& rows, const WardClusters& clusters);

  // About what one call of partner_of() costs.
  double cycles() const;

  // Follows a merge at this cost, after which `kept` names the union.
  void follow(Item kept, Item gone, double cost);

  // Nothing if the list cannot tell. Threads may ask about different clusters at once.
  std::optional<Partner> partner_of(Item cluster);

 private:
  struct State {
    double floor = 0;
    Item joined = kNoItem;  // a former cluster whose list counts as part of this one's
    int n_tries = 0;
  };

  const WardClusters& clusters_;
  Buffer<Item> lists_;
  std::vector<State> states_;
};

}  // namespace brisk::density

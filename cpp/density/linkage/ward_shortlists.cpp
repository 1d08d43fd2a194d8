#include "density/linkage/ward_shortlists.hpp"

#include <utility>

#include "distance/neighbor_index.hpp"

namespace brisk::density {
namespace {

// Longer lists serve larger clusters, but take longer to find and to go through.
constexpr Index kListed = 12;
// With fewer rows or columns, a search of the index costs no more than a list.
constexpr Index kFewestRows = 4000, kFewestCols = 7;
// Copies fill each other's lists.
constexpr double kLeastDistinctShare = 0.7;
// The search for neighbours is slow where squares leave the range of float64.
constexpr double kMostExponent = 400;
// A cluster that is the nearest of all would otherwise have them all ask again after each merge.
constexpr int kMostTries = 8;
// Far more than rounding can take from a cost, and than underflow can.
constexpr double kRounding = 1e-9, kUnderflow = 0x1p-1000;

}  // namespace

bool WardShortlists::would_pay(const WardClusters& clusters, Index n_distinct) {
  return n_distinct >= kFewestRows && clusters.cols() >= kFewestCols &&
         n_distinct >= kLeastDistinctShare * clusters.n_rows() &&
         std::abs(std::log2(clusters.widest_gap())) < kMostExponent;
}

WardShortlists::WardShortlists(Job& job, const RealMatrix& rows, const WardClusters& clusters)
    : clusters_(clusters), lists_(rows.rows * kListed), states_(rows.rows) {
  const auto keep = [&](Index row, const std::vector<distance::Neighbor>& nearest) {
    for (Index i = 0; i < kListed; ++i) lists_[row * kListed + i] = nearest[i].index;
    states_[row].floor = clusters.cost_of_rows(std::nextafter(nearest[kListed].distance, 0.0));
  };
  distance::NeighborIndex(rows, {}, distance::Algorithm::automatic)
      .search(job, rows, {.count = kListed + 1}, keep);
}

double WardShortlists::cycles() const { return kListed * (100.0 + 2 * clusters_.cols()); }

// By Lance and Williams' formula, the cost from the union to a third cluster moves one way with
// that cluster's size. So it is least for one row or for endlessly many.
void WardShortlists::follow(Item kept, Item gone, double cost) {
  // Nothing was cheaper than the merge. That is all that is known of a list that is left out.
  const auto floor_of = [&](Item part) {
    return states_[part].joined == kNoItem ? std::max(states_[part].floor, cost) : cost;
  };
  const double a = floor_of(kept), b = floor_of(gone), size = clusters_.size(kept);
  const double size_b = clusters_.size(gone), size_a = size - size_b;
  const double for_one_row = ((size_a + 1) * a + (size_b + 1) * b - cost) / (size + 1);
  states_[kept] = {std::min(for_one_row, a + b - cost), gone, 0};
}

std::optional<Partner> WardShortlists::partner_of(Item cluster) {
  State& state = states_[cluster];
  if (state.n_tries == kMostTries) return {};
  std::pair<double, Item> found[2 * kListed];
  Index count = 0;
  for (const Item owner : {cluster, std::exchange(state.joined, kNoItem)}) {
    for (Index i = 0; owner != kNoItem && i < kListed; ++i) {
      const Item other = clusters_.holder_of(lists_[owner * kListed + i]);
      const auto is_other = [&](const auto& each) { return each.second == other; };
      if (other != cluster && std::none_of(found, found + count, is_other)) {
        found[count++] = {clusters_.cost(cluster, other), other};
      }
    }
  }
  std::sort(found, found + count);
  if (count > kListed) state.floor = std::min(state.floor, found[kListed].first);
  for (Index i = 0; i < kListed; ++i) {
    lists_[cluster * kListed + i] = i < count ? found[i].second : cluster;
  }
  const double safe_floor = state.floor * (1 - kRounding) - kUnderflow;
  if (count == 0 || !(found[0].first < safe_floor)) {
    state.n_tries = kMostTries;
    return {};
  }
  ++state.n_tries;
  return Partner{found[0].second, found[0].first, count > 1 ? found[1].first : state.floor};
}

}  // namespace brisk::density

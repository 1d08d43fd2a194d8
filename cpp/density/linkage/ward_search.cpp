#include <numeric>

#include "density/linkage/ward_index.hpp"

namespace brisk::density {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kTile = simd::kWardTileQueries;
// Queries that walk the tree together, so that each leaf is fetched once for all.
constexpr Index kMostQueries = 16 * kTile;
// Sorting costs as much for each query as going through this many slots.
constexpr Index kSlotsPerSortedQuery = 40;
// A position is off by up to 2^-50 of its length. Since (d + s)^2 <= (1 + e) d^2 + (1 + 1/e) s^2,
// that takes a share of the cost and a share of the position's square.
constexpr double kCostShare = 0x1p-15, kPositionShare = 0x1p-83;
// More than underflow can take from a float32 score, and from a float64 square.
constexpr double kLocalUnderflow = 1e-30, kUnderflow = 0x1p-1000;

}  // namespace

// One task's. The result does not depend on which queries are together.
class WardIndex::Search {
 public:
  Search(Job& job, const WardIndex& index, std::span<const Item> clusters)
      : job_(job), index_(index), stride_(index.width_ + 8), tile_(kTile * stride_, 0.0f) {
    for (const Item cluster : clusters) {
      const double* x = index.position(cluster);
      const double square = std::inner_product(x, x + index.cols_, x, 0.0);
      queries_.push_back({cluster, index.slot_of_[cluster], 1 / index.clusters_.size(cluster),
                          kPositionShare * square + kUnderflow});
    }
  }

  // Each query's own leaf comes first, since that gives a bound for all other boxes.
  void run(Partner* partners) {
    Group all, same_leaf;
    for (Query& query : queries_) {
      if (same_leaf.count > 0 && leaf_of(query) != leaf_of(*same_leaf.queries[0])) {
        scan(leaf_of(*same_leaf.queries[0]), same_leaf);
        same_leaf.count = 0;
      }
      if ((query.slot ^ 1) < std::ssize(index_.slots_)) verify(query, query.slot ^ 1);
      all.add(&query), same_leaf.add(&query);
    }
    scan(leaf_of(queries_.back()), same_leaf);
    descend(std::ssize(index_.levels_) - 1, 0, all);
    for (const Query& query : queries_) {
      partners[query.cluster] = {index_.slots_[query.best], query.cost, query.next_cost};
    }
  }

 private:
  struct Query {
    Item cluster, slot;
    double inverse_size;
    double slack;  // on a squared distance between positions
    Item best = kNoItem;
    double cost = kInfinity, next_cost = kInfinity;
  };

  struct Group {
    Query* queries[kMostQueries];
    Item clusters[kMostQueries];
    Index count = 0;

    void add(Query* query) { queries[count] = query, clusters[count++] = query->cluster; }
  };

  Index leaf_of(const Query& query) const { return query.slot / index_.leaf_slots_; }
  double reach(const Query& query) const {
    return query.cost * (1 + kCostShare + index_.error_share_);
  }
  simd::ListedPoints points(const Item* clusters, Index count) const {
    return {index_.positions_.data(), index_.width_, clusters, count};
  }

  void descend(Index height, Index box, const Group& group) {
    const Level& level = index_.levels_[height];
    double gaps[kMostQueries];
    kernels_.box_gaps(points(group.clusters, group.count), &level.low[box * index_.width_],
                      &level.high[box * index_.width_], gaps);
    const Index first_slot = box * index_.leaf_slots_;
    Group near;
    for (Index i = 0; i < group.count; ++i) {
      Query* query = group.queries[i];
      const bool is_done =
          height == 0 && query->slot >= first_slot && query->slot < first_slot + index_.leaf_slots_;
      const double most = reach(*query) * (query->inverse_size + level.inverse_sizes[box]);
      if (!(is_done || gaps[i] > most + query->slack)) near.add(query);
    }
    if (near.count == 0) return;
    if (height == 0) return scan(box, near);
    // The branch that holds the queries, and then its sibling, are likely the nearest.
    static_assert(kBranches == 4);
    const Index own = leaf_of(*near.queries[near.count / 2]) >> 2 * (height - 1);
    for (Index i = 0; i < kBranches; ++i) {
      const Index below = box * kBranches + (i ^ own % kBranches);
      if (below < std::ssize(index_.levels_[height - 1].inverse_sizes)) {
        descend(height - 1, below, near);
      }
    }
  }

  void scan(Index leaf, const Group& group) {
    const Index begin = leaf * index_.leaf_slots_, lanes = index_.lanes_;
    const Index count = std::min(index_.leaf_slots_, std::ssize(index_.slots_) - begin);
    if ((unchecked_ += group.count * count * index_.width_) > 8 * tuning::kCyclesPerCheckpoint) {
      unchecked_ = 0;
      job_.checkpoint();
    }
    const simd::WardTile tile{tile_.data(),
                              stride_,
                              limits_,
                              &index_.panels_[begin / lanes * index_.panel_floats()],
                              ceil_div(count, lanes),
                              index_.cols_ + 1};
    unit_ = index_.units_[leaf];
    for (Index first = 0; first < group.count; first += kTile) {
      const Index height = std::min(kTile, group.count - first);
      Query* const* queries = group.queries + first;
      kernels_.localize(points(group.clusters + first, height),
                        &index_.centres_[leaf * index_.width_], unit_, tile_.data(), stride_,
                        norms_);
      for (Index q = 0; q < height; ++q) aim(q, *queries[q]);
      std::fill(limits_ + height, limits_ + kTile, -kEndless);
      std::uint32_t masks[kTile];
      for (Index p = 0; (p = kernels_.next_passed(tile, p, masks)) < tile.n_panels; ++p) {
        for (Index q = 0; q < height; ++q) {
          if (masks[q] == 0) continue;
          for (std::uint32_t left = masks[q]; left != 0; left &= left - 1) {
            const Index place = p * lanes + __builtin_ctz(left);
            if (place < count) verify(*queries[q], static_cast<Item>(begin + place));
          }
          aim(q, *queries[q]);
        }
      }
    }
  }

  // Sets a row of the tile to pass every cluster that may cost as little as the best so far.
  void aim(Index q, const Query& query) {
    float* row = &tile_[q * stride_];
    const double cost = reach(query) * unit_ * unit_, slack = query.slack * unit_ * unit_;
    const bool is_far = !(norms_[q] < kMostLocalSquare && index_.error_share_ < 0.5);
    if (is_far) std::fill_n(row, index_.cols_, 0.0f);
    if (is_far || !(cost + slack < kMostLocalSquare)) {
      row[index_.cols_] = 0, limits_[q] = kEndless;
      return;
    }
    row[index_.cols_] = static_cast<float>(-cost);
    limits_[q] = static_cast<float>(cost * query.inverse_size + slack + kLocalUnderflow -
                                    (1 - index_.error_share_) * norms_[q]);
  }

  // Among equals, the least XOR of the slots wins. That pairs them off, where preferring the first
  // would make all of them wait for one.
  void verify(Query& query, Item slot) const {
    const Item other = index_.slots_[slot];
    if (other == kNoItem || slot == query.slot || slot == query.best) return;
    const double cost = index_.clusters_.cost(query.cluster, other);
    query.next_cost = std::min(query.next_cost, std::max(cost, query.cost));
    const bool wins_tie = cost == query.cost && (slot ^ query.slot) < (query.best ^ query.slot);
    if (query.best == kNoItem || cost < query.cost || wins_tie) {
      query.best = slot, query.cost = cost;
    }
  }

  const simd::LinkageKernels& kernels_ = *simd::kernels().linkage;
  Job& job_;
  const WardIndex& index_;
  const Index stride_;
  std::vector<Query> queries_;
  Index unchecked_ = 0;
  // The queries of one tile, as the present leaf sees them.
  Buffer<float> tile_;
  double unit_ = 1;
  double norms_[kTile];
  float limits_[kTile];
};

void WardIndex::search(Job& job, std::span<Item> queries, Partner* partners) const {
  for (Item& query : queries) query = slot_of_[query];
  if (std::ssize(queries) * kSlotsPerSortedQuery < std::ssize(slots_)) {
    std::ranges::sort(queries);
  } else {
    std::vector<char> is_asking(slots_.size());
    for (const Item slot : queries) is_asking[slot] = true;
    for (Item slot = 0, i = 0; i < std::ssize(queries); i += is_asking[slot++]) queries[i] = slot;
  }
  for (Item& query : queries) query = slots_[query];
  const Index count = std::ssize(queries);
  const Index step = std::min(kMostQueries, round_up(ceil_div(count, 2 * job.threads()), kTile));
  const double cycles = 1000 + std::ssize(slots_) * (cols_ > 4 ? cols_ / 16.0 : 0.01);
  job.for_ranges(count, step, cycles, [&](Index begin, Index end, int) {
    Search(job, *this, queries.subspan(begin, end - begin)).run(partners);
  });
}

}  // namespace brisk::density

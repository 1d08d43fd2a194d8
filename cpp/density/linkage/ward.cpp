// A union is never nearer to a third cluster than the nearer of its parts was. So two clusters that
// are each other's nearest can be merged at once, whatever happens elsewhere, and a cost that was
// once a cluster's least stays a bound below. Each round searches for many clusters, on all
// threads, and then merges all such pairs. It touches only what changed, since on a line of ever
// wider gaps there is a round for each merge.
#include "density/linkage/ward.hpp"

#include <bit>
#include <optional>

#include "density/linkage/followers.hpp"
#include "density/linkage/ward_shortlists.hpp"
#include "distance/equal_rows.hpp"
#include "table/ordering.hpp"

namespace brisk::density {
namespace {

// Searches are rationed by the merges that they bring. Otherwise one cluster that is the nearest of
// all would have them all search again after each merge, in cubic time.
constexpr Index kSearchesPerMerge = 3;

class WardRounds {
 public:
  WardRounds(Job& job, const RealMatrix& rows)
      : job_(job),
        clusters_(job, rows),
        partners_(rows.rows),
        levels_(rows.rows, 0.0),
        states_(rows.rows, State::lost),
        followers_(rows.rows) {
    merges_.edges.reserve(rows.rows - 1);
    lost_ = merge_duplicates(rows);
    if (WardShortlists::would_pay(clusters_, std::ssize(lost_)))
      lists_.emplace(job, rows, clusters_);
    index_.emplace(job, clusters_, lost_);
  }

  // The lists go first, since each merge that they bring makes all searches shorter.
  Merges run() {
    job_.expect_short_loops();
    for (Index ration = 3 * clusters_.n_rows();;) {
      while (!lost_.empty()) merge_mutual_pairs(ask_lists());
      if (std::ssize(merges_.edges) == clusters_.n_rows() - 1) return std::move(merges_);
      ration = std::max({kSearchesPerMerge * std::exchange(n_merged_, 0), ration / 3, Index{1}});
      std::vector<Item> queries = take_most_urgent(round_up(ration, simd::kWardTileQueries));
      index_->tidy(job_);
      index_->search(job_, queries, partners_.data());
      merge_mutual_pairs(queries);
    }
  }

 private:
  // A cluster that has lost its partner asks its list, and if that fails it waits for a search.
  enum class State : char { lost, waiting, known, gone };

  // Returns the clusters that are left. No filter could tell copies apart.
  std::vector<Item> merge_duplicates(const RealMatrix& rows) {
    Buffer<Index> firsts(rows.rows);
    distance::first_equal_rows(job_, rows, firsts.data());
    std::vector<Item> distinct;
    for (Item row = 0; row < rows.rows; ++row) {
      if (row % 1024 == 0) job_.checkpoint();
      if (const Item first = firsts[row]; first == row) {
        distinct.push_back(row);
      } else {
        merges_.has_ties |= clusters_.size(first) > 1;
        merge(first, row, 0);
      }
    }
    return distinct;
  }

  Item merge(Item a, Item b, double cost) {
    // Rounding must not put a merge below one of its parts.
    const double level = std::max({cost, levels_[a], levels_[b]});
    merges_.edges.push_back({a, b, clusters_.height(level)});
    job_.advance(1);
    const Item kept = clusters_.merge(a, b);
    levels_[kept] = level;
    return kept;
  }

  // Returns the lost clusters whose nearest the lists know. The others wait for a search.
  std::vector<Item> ask_lists() {
    std::vector<Item> asked = std::exchange(lost_, {});
    std::erase_if(asked, [&](Item cluster) { return states_[cluster] == State::gone; });
    if (lists_) {
      const double cycles = lists_->cycles();
      job_.for_ranges(std::ssize(asked), items_per_task(8 * cycles), cycles,
                      [&](Index i, Index end, int) {
                        for (; i < end; ++i) {
                          if (const auto partner = lists_->partner_of(asked[i])) {
                            partners_[asked[i]] = *partner, states_[asked[i]] = State::known;
                          }
                        }
                      });
    }
    std::erase_if(asked, [&](Item cluster) {
      if (states_[cluster] == State::known) return false;
      states_[cluster] = State::waiting;
      waiting_.push_back(cluster);
      return true;
    });
    return asked;
  }

  // Of the waiting clusters, first those that another follows, and the cheapest of these first.
  // One search at a time, that would be the chain of nearest neighbours.
  std::vector<Item> take_most_urgent(Index ration) {
    std::erase_if(waiting_, [&](Item cluster) { return states_[cluster] == State::gone; });
    if (std::ssize(waiting_) <= ration) return std::exchange(waiting_, {});
    // Costs are not negative, so their bits sort like them, and the sign's is free for the flag.
    const auto key_of = [&](Item cluster) {
      return std::bit_cast<std::uint64_t>(std::abs(partners_[cluster].cost));
    };
    std::vector<std::pair<std::uint64_t, Item>> ranked(waiting_.size());
    job_.for_ranges(std::ssize(waiting_), 256, 60, [&](Index i, Index end, int) {
      for (; i < end; ++i) {
        std::uint64_t key = key_of(waiting_[i]) | std::uint64_t{1} << 63;
        followers_.for_each(waiting_[i], [&](Item each) { key = std::min(key, key_of(each)); });
        ranked[i] = {key, waiting_[i]};
      }
    });
    const auto beyond = ranked.begin() + ration;
    table::select_nth(ranked.begin(), beyond, ranked.end());
    std::vector<Item> urgent;
    waiting_.clear();
    for (auto each = ranked.begin(); each != ranked.end(); ++each) {
      (each < beyond ? urgent : waiting_).push_back(each->second);
    }
    return urgent;
  }

  // Only the clusters whose partners were just found, and their followers, can have come to a pair.
  void merge_mutual_pairs(std::span<const Item> found) {
    job_.checkpoint();
    for (const Item cluster : found) {
      const Partner& partner = partners_[cluster];
      states_[cluster] = State::known;
      followers_.add(cluster, partner.cluster);
      merges_.has_ties |= are_tied(partner.cost, partner.next_cost);
    }
    for (const Item cluster : found) {
      if (is_mutual(cluster)) merge_with_partner(cluster);
      Item first = kNoItem;
      followers_.for_each(cluster, [&](Item follower) {
        if (is_mutual(follower) && (first == kNoItem || follower < first)) first = follower;
      });
      if (first != kNoItem) merge_with_partner(first);
    }
  }

  // It is enough that the partner has nothing cheaper. Ties then pair off, and cannot go in
  // circles.
  bool is_mutual(Item cluster) const {
    const Partner& partner = partners_[cluster];
    return states_[cluster] == State::known && partners_[partner.cluster].cost >= partner.cost;
  }

  void merge_with_partner(Item a) {
    if (++n_merged_ % 256 == 0) job_.checkpoint();
    const Item b = partners_[a].cluster;
    const double cost = partners_[a].cost;
    const Item kept = merge(a, b, cost), gone = kept == a ? b : a;
    index_->follow(kept, gone);
    if (lists_) lists_->follow(kept, gone, cost);
    partners_[kept].cost = cost;
    followers_.remove(gone);
    states_[gone] = State::gone;
    if (states_[kept] == State::known) lose_partner(kept);
    for (const Item part : {a, b})
      followers_.for_each(part, [&](Item each) { lose_partner(each); });
  }

  void lose_partner(Item cluster) {
    followers_.remove(cluster);
    states_[cluster] = State::lost;
    lost_.push_back(cluster);
  }

  Job& job_;
  WardClusters clusters_;
  std::optional<WardIndex> index_;
  std::optional<WardShortlists> lists_;
  Merges merges_;
  // By cluster. Unless its partner is known, the cost there is only a bound below.
  std::vector<Partner> partners_;
  std::vector<double> levels_;
  std::vector<State> states_;
  Followers followers_;               // of each cluster, those that know it as their partner
  std::vector<Item> lost_, waiting_;  // they may hold some that are gone
  Index n_merged_ = 0;                // since the last search
};

}  // namespace

Merges ward_merges(Job& job, const RealMatrix& rows) { return WardRounds(job, rows).run(); }

}  // namespace brisk::density

// A union is never nearer to a third cluster than the nearer of its parts was. So two clusters that
// are each other's nearest can be merged at once, whatever happens elsewhere, and a cost that was
// once a cluster's least stays a bound below. Each round searches for many clusters, on all
// threads, and then merges all such pairs.
#include "density/linkage/ward.hpp"

#include <bit>
#include <optional>
#include <tuple>

#include "density/linkage/ward_index.hpp"
#include "runtime/random.hpp"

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
        urgency_(rows.rows),
        is_known_(rows.rows, false),
        is_merged_(rows.rows, false) {
    merges_.edges.reserve(rows.rows - 1);
    index_.emplace(job, clusters_, merge_duplicates(rows));
  }

  Merges run() {
    for (Index ration = clusters_.n_rows(); std::ssize(merges_.edges) < clusters_.n_rows() - 1;) {
      index_->tidy(job_);
      const std::vector<Item> queries = most_urgent(ration);
      index_->search(job_, queries, partners_.data());
      for (const Item query : queries) {
        is_known_[query] = true;
        merges_.has_ties |= are_tied(partners_[query].cost, partners_[query].next_cost);
      }
      const Index earned = kSearchesPerMerge * merge_mutual_pairs();
      ration = round_up(std::max({earned, ration / 3, Index{1}}), simd::kWardTileQueries);
    }
    return std::move(merges_);
  }

 private:
  // Returns the clusters that are left. No filter could tell copies apart.
  std::vector<Item> merge_duplicates(const RealMatrix& rows) {
    std::vector<Item> distinct, table(std::bit_ceil<std::uint64_t>(2 * rows.rows), kNoItem);
    rows.visit([&](auto matrix) {
      for (Item row = 0; row < rows.rows; ++row) {
        if (row % 1024 == 0) job_.checkpoint();
        const auto *begin = matrix.row(row), *end = begin + rows.cols;
        std::uint64_t hash = 0;
        for (const auto* x = begin; x < end; ++x) {
          hash += Random::derive(x - begin, std::bit_cast<std::uint64_t>(*x + 0.0));
        }
        const auto first = [&]() -> Item& { return table[hash & (table.size() - 1)]; };
        while (first() != kNoItem && !std::equal(begin, end, matrix.row(first()))) ++hash;
        if (first() == kNoItem) {
          distinct.push_back(first() = row);
        } else {
          merges_.has_ties |= clusters_.size(first()) > 1;
          merge(first(), row, 0);
        }
      }
    });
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

  // Of the clusters whose nearest is unknown, first those that another waits for, and the cheapest
  // of these first. One search at a time, that would be the chain of nearest neighbours.
  std::vector<Item> most_urgent(Index ration) {
    std::vector<Item> unknown;
    for (const Item cluster : index_->slots()) {
      if (cluster != kNoItem && !is_known_[cluster]) unknown.push_back(cluster);
    }
    if (std::ssize(unknown) <= ration) return unknown;
    for (const Item cluster : unknown) urgency_[cluster] = {true, partners_[cluster].cost, cluster};
    for (const Item cluster : index_->slots()) {
      if (cluster == kNoItem || !is_known_[cluster]) continue;
      const Partner& wanted = partners_[cluster];
      Urgency& urgency = urgency_[wanted.cluster];
      urgency = std::min(urgency, {false, wanted.cost, wanted.cluster});
    }
    std::vector<Item> ranked = unknown;
    std::ranges::nth_element(ranked, ranked.begin() + ration, {},
                             [&](Item cluster) -> const Urgency& { return urgency_[cluster]; });
    std::erase_if(unknown, [&](Item each) { return urgency_[each] >= urgency_[ranked[ration]]; });
    return unknown;
  }

  // It is enough that the partner has nothing cheaper. Ties then pair off, and cannot go in
  // circles.
  Index merge_mutual_pairs() {
    std::vector<Item> merged;
    for (const Item a : index_->slots()) {
      if (a == kNoItem || !is_known_[a] || is_merged_[a]) continue;
      const Item b = partners_[a].cluster;
      const double cost = partners_[a].cost;
      if (is_merged_[b] || partners_[b].cost < cost) continue;
      if (merged.size() % 512 == 0) job_.checkpoint();
      const Item kept = merge(a, b, cost);
      index_->follow(kept, kept == a ? b : a);
      for (const Item part : {a, b}) {
        is_merged_[part] = true, is_known_[part] = false, partners_[part].cost = cost;
        merged.push_back(part);
      }
    }
    if (merged.empty()) return 0;
    for (const Item a : index_->slots()) {
      if (a != kNoItem && is_known_[a] && is_merged_[partners_[a].cluster]) is_known_[a] = false;
    }
    for (const Item part : merged) is_merged_[part] = false;
    return std::ssize(merged) / 2;
  }

  using Urgency = std::tuple<bool, double, Item>;  // the least goes first

  Job& job_;
  WardClusters clusters_;
  std::optional<WardIndex> index_;
  Merges merges_;
  // By cluster. Unless its partner is known, the cost there is only a bound below.
  std::vector<Partner> partners_;
  std::vector<double> levels_;
  std::vector<Urgency> urgency_;
  std::vector<char> is_known_, is_merged_;
};

}  // namespace

Merges ward_merges(Job& job, const RealMatrix& rows) { return WardRounds(job, rows).run(); }

}  // namespace brisk::density

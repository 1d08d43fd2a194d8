#include "density/linkage/constrained.hpp"

#include <numeric>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "density/linkage/ward_clusters.hpp"

namespace brisk::density {
namespace {

// Every union is a new node, so a link's cost never changes. A link is offered by its later node,
// and only the cheapest of each node waits in the heap.
class LinkedNodes {
 public:
  LinkedNodes(Job& job, Linkage linkage, const RealMatrix& rows, std::span<const Edge> links,
              bool is_metric)
      : job_(job), linkage_(linkage), nodes_(rows.rows), places_(2 * rows.rows, kNoItem) {
    if (linkage == Linkage::ward) ward_.emplace(job, rows);
    nodes_.reserve(2 * rows.rows);
    for (Item row = 0; row < rows.rows; ++row) nodes_[row].row = row;
    const std::vector<Item> homes = merge_copies(is_metric ? links : links.first(0));
    for (const Edge& link : links) {
      const Item a = homes[link.a], b = homes[link.b];
      if (a == b) continue;
      const double cost = cost_of(link, a, b);
      nodes_[a].links.push_back({b, cost});
      nodes_[b].links.push_back({a, cost});
    }
    for (Item node = 0; node < std::ssize(nodes_); ++node) {
      std::erase_if(nodes_[node].links, [&](const Link& link) {
        return std::exchange(places_[link.node], node) == node;  // a repeat, by way of a copy
      });
      offer(node);
    }
    std::ranges::fill(places_, kNoItem);
  }

  Merges run() {
    while (!offers_.empty()) {
      const auto [cost, later, earlier] = offers_.top();
      offers_.pop();
      if (!nodes_[later].is_active) continue;
      nodes_[earlier].is_active ? merge(earlier, later, cost) : offer(later);
    }
    return std::move(merges_);
  }

 private:
  struct Link {
    Item node;
    double cost;
  };
  struct Node {
    Item row = kNoItem;
    bool is_active = true;
    double size = 1;
    std::vector<Link> links;  // some to nodes that are gone
  };
  using Offer = std::tuple<double, Item, Item>;

  void count_work(Index cycles) {
    if ((unchecked_ += cycles) < tuning::kCyclesPerCheckpoint) return;
    unchecked_ = 0;
    job_.checkpoint();
  }

  double cost_of(const Edge& link, Item a, Item b) {
    count_work(ward_ ? 50 + ward_->cols() : 50);
    return ward_ ? ward_->cost(nodes_[a].row, nodes_[b].row) : link.weight;
  }

  // Returns the node that holds each row. In a graph of neighbours a few copies are linked to all
  // the others, and moving those links at each merge would take quadratic time.
  std::vector<Item> merge_copies(std::span<const Edge> links) {
    std::vector<Item> homes(nodes_.size());
    std::iota(homes.begin(), homes.end(), 0);
    DisjointSets sets(std::ssize(homes));
    for (const Edge& link : links) {
      const Item a = sets.find(link.a), b = sets.find(link.b);
      if (a == b || cost_of(link, homes[a], homes[b]) != 0) continue;
      sets.unite(a, b);
      homes[std::min(a, b)] = add_union(homes[a], homes[b], 0);
    }
    for (Item row = 0; row < std::ssize(homes); ++row) homes[row] = homes[sets.find(row)];
    return homes;
  }

  void drop_dead_links(Node& node) {
    count_work(10 * std::ssize(node.links));
    std::erase_if(node.links, [&](const Link& link) { return !nodes_[link.node].is_active; });
  }

  void offer(Item node) {
    drop_dead_links(nodes_[node]);
    Offer best = {distance::kInfinity, node, node};
    for (const Link& link : nodes_[node].links) {
      if (link.node < node) best = std::min(best, {link.cost, node, link.node});
    }
    if (std::get<2>(best) != node) offers_.push(best);
  }

  // A node without links.
  Item add_union(Item a, Item b, double cost) {
    Node &both = nodes_.emplace_back(), &first = nodes_[a], &second = nodes_[b];
    distance::require_finite_distance(std::abs(cost));
    merges_.edges.push_back({first.row, second.row, ward_ ? ward_->height(cost) : cost});
    job_.advance(1);
    first.is_active = second.is_active = false;
    both.row = ward_ ? ward_->merge(first.row, second.row) : first.row;
    both.size = first.size + second.size;
    return static_cast<Item>(nodes_.size() - 1);
  }

  void merge(Item a, Item b, double cost) {
    const Item name = add_union(a, b, cost);
    Node &both = nodes_[name], &first = nodes_[a], &second = nodes_[b];
    for (Node* part : {&first, &second}) {
      for (const Link& link : std::vector(std::move(part->links))) {
        if (!nodes_[link.node].is_active) continue;
        merges_.has_ties |= are_tied(cost, link.cost);
        if (Item& place = places_[link.node]; place == kNoItem) {
          place = static_cast<Item>(both.links.size());
          both.links.push_back(link);
        } else {
          double& known = both.links[place].cost;
          known = combined(known, link.cost, second.size / both.size);
        }
      }
    }
    for (Link& link : both.links) {
      Node& other = nodes_[link.node];
      places_[link.node] = kNoItem;
      if (ward_) link.cost = ward_->cost(both.row, other.row);
      if (const std::size_t room = other.links.capacity(); other.links.size() == room) {
        drop_dead_links(other);
        other.links.reserve(other.links.size() * 3 / 2);
      }
      other.links.push_back({name, link.cost});
      count_work(ward_ ? 50 + ward_->cols() : 50);
    }
    offer(name);
  }

  double combined(double a, double b, double share_of_b) const {
    if (linkage_ == Linkage::average) return a + share_of_b * (b - a);
    return linkage_ == Linkage::single ? std::min(a, b) : std::max(a, b);
  }

  Job& job_;
  const Linkage linkage_;
  std::optional<WardClusters> ward_;
  std::vector<Node> nodes_;
  std::vector<Item> places_;  // of each node among the links being gathered
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
  Merges merges_;
  Index unchecked_ = 0;
};

}  // namespace

void measure_links(Job& job, distance::Metric metric, const RealMatrix& rows,
                   std::span<Edge> links) {
  const distance::Measure measure(metric, rows.cols);
  const double cycles = 50 + 2 * measure.cycles();
  job.for_ranges(std::ssize(links), items_per_task(cycles), cycles, [&](Index i, Index end, int) {
    std::vector<double> point(rows.cols);
    for (Edge& link : links.subspan(i, end - i)) {
      rows.copy_row(link.a, point.data());
      const double sum = simd::kernels().exact.pair_sum(metric, point.data(), rows.row(link.b),
                                                        rows.is_double, rows.cols);
      link.weight = measure.distance(sum, point.data(), rows, link.b);
      distance::require_finite_distance(link.weight);
    }
  });
}

Merges constrained_merges(Job& job, Linkage linkage, const RealMatrix& rows,
                          std::span<const Edge> links, bool is_metric) {
  require_item_count(rows.rows);
  return LinkedNodes(job, linkage, rows, links, is_metric).run();
}

}  // namespace brisk::density

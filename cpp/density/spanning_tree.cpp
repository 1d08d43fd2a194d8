// Borůvka's algorithm: in each round, each component takes the lightest edge that leaves it. Most
// of those are in the lists of nearest rows. Each row also has a floor, below which it has no other
// edge out of its component, and it is searched only if that is below the component's best so far.
#include "density/spanning_tree.hpp"

#include "density/own_neighbors.hpp"

namespace brisk::density {
namespace {

using namespace distance;

// A search looks this much farther than its component needs. With many columns that costs little,
// and the higher floor spares the row its search in the next rounds.
constexpr double kForesight = 1.04;
constexpr Index kMostListed = 48;

// The more columns, the dearer a search is beside a longer list.
Index neighbors_to_list(const Rows& rows, Index min_samples) {
  const Index least = rows.cols <= 4 ? 6 : rows.cols <= 16 ? 12 : rows.cols <= 64 ? 16 : 24;
  return std::min({std::max(least, min_samples + 1), kMostListed, rows.rows});
}

}  // namespace

SpanningTree::SpanningTree(Job& job, const Rows& rows, Metric metric, Index min_samples,
                           Index least_listed)
    : space_(Space::of(job, rows, metric)), core_distances_(rows.rows) {
  require(min_samples >= 1 && min_samples <= rows.rows, "min_samples is out of range");
  require(least_listed <= rows.rows, "there are too few rows to list");
  n_listed_ = std::max(neighbors_to_list(rows, min_samples), least_listed);
  listed_ = Buffer<Item>(rows.rows * n_listed_), distances_ = Buffer<double>(listed_.size());
  Buffer<Item> position_of(rows.rows);
  for (Item at = 0; at < rows.rows; ++at) position_of[space_->tree().row_at(at)] = at;
  const Index k = std::max(n_listed_, min_samples);
  find_own_neighbors(job, rows, metric, k, [&](Index row, const std::vector<Neighbor>& found) {
    require(std::ssize(found) == k, "too few rows have a distance that is a number");
    require_finite_distance(core_distances_[row] = found[min_samples - 1].distance);
    for (Index i = 0, at = position_of[row] * n_listed_; i < n_listed_; ++i, ++at) {
      listed_[at] = position_of[found[i].index], distances_[at] = found[i].distance;
    }
  });
}

void SpanningTree::copy_nearest(Matrix<double> distances, Matrix<Index> rows) const {
  require(rows.cols <= n_listed_, "fewer rows were listed");
  const LeafTree& tree = space_->tree();
  for (Item at = 0; at < tree.n_rows(); ++at) {
    for (Index i = 0; i < rows.cols; ++i) {
      distances.row(tree.row_at(at))[i] = distances_[at * n_listed_ + i];
      rows.row(tree.row_at(at))[i] = tree.row_at(listed_[at * n_listed_ + i]);
    }
  }
}

// Rows go by their positions here, and components by their least.
class SpanningTree::Forest {
 public:
  Forest(Job& job, const SpanningTree& source, const double* cores)
      : job_(job),
        source_(source),
        space_(*source.space_),
        tree_(space_.tree()),
        n_(tree_.n_rows()),
        sets_(n_),
        cores_(n_),
        floors_(n_),
        exits_(n_, Exit{}),
        is_list_spent_(n_, false),
        components_(n_),
        sizes_(n_),
        leaders_(n_),
        bounds_(n_) {
    for (Item at = 0; at < n_; ++at) {
      cores_[at] = cores ? cores[tree_.row_at(at)] : 0;
      require(cores_[at] >= 0 && cores_[at] < kInfinity, "core distances must be finite");
      floors_[at] = std::max(cores_[at], source.distances_[(at + 1) * source.n_listed_ - 1]);
    }
    edges_.reserve(n_ - 1);
  }

  std::vector<Edge> grow() {
    set_copies_aside();
    least_cores_ = tree_.least(job_, kInfinity, [&](Item at) { return cores_[at]; });
    while (std::ssize(edges_) < n_ - 1) {
      name_components();
      read_lists();
      search_in_waves();
      const auto before = edges_.size();
      for (Item root = 0; root < n_; ++root) {
        if (components_[root] != root || root == resting_) continue;
        if (const Item at = leaders_[root]; at != kNoItem) link(at, exits_[at].to, bounds_[root]);
      }
      require_finite_distance(edges_.size() > before ? 0 : kInfinity);
    }
    job_.checkpoint();
    return std::move(edges_);
  }

 private:
  // A row's lightest known edge out of its component.
  struct Exit {
    double weight = kInfinity;
    Item to = kNoItem;
  };
  static constexpr Item kMixed = -2;

  void link(Item a, Item b, double weight) {
    if (!sets_.unite(a, b)) return;
    edges_.push_back({tree_.row_at(a), tree_.row_at(b), weight});
    job_.advance(1);
  }

  // Piles of equal rows would tie in all their pairs. A copy joins the first of its pile, and then
  // has an infinite core, so that it neither searches nor is found.
  void set_copies_aside() {
    for (Item at = 0; at < n_; ++at) {
      const Item first = source_.listed_[at * source_.n_listed_];
      if (first == at || cores_[first] > cores_[at]) continue;
      link(at, first, cores_[at]);
      cores_[at] = floors_[at] = kInfinity, is_list_spent_[at] = true;
    }
  }

  void name_components() {
    resting_ = 0;
    for (Item at = 0; at < n_; ++at) {
      const Item root = components_[at] = sets_.find(at);
      if (root == at) sizes_[at] = 0, leaders_[at] = kNoItem, bounds_[at] = kInfinity;
      if (++sizes_[root] > sizes_[resting_]) resting_ = root;
    }
    const auto join = [](Item a, Item b) {
      return a == b || b == kNoItem ? a : a == kNoItem ? b : kMixed;
    };
    const auto of_leaf = [&](Index leaf) {
      Item common = kNoItem;
      for (Item at = tree_.begin(leaf); at < tree_.end(leaf); ++at) {
        if (cores_[at] < kInfinity) common = join(common, components_[at]);
      }
      return common;
    };
    node_components_ = tree_.fold(job_, of_leaf, join);
  }

  void read_lists() {
    const Index k = source_.n_listed_;
    job_.for_ranges(n_, 4096, 4.0 * k, [&](Index first, Index last, int) {
      for (Index at = first; at < last; ++at) {
        const Item own = components_[at];
        if (own == resting_) continue;
        if (exits_[at].to != kNoItem && components_[exits_[at].to] != own) continue;
        Exit exit;
        for (Index i = at * k; i < (at + 1) * k && !is_list_spent_[at]; ++i) {
          const Item to = source_.listed_[i];
          const double least = std::max(source_.distances_[i], cores_[at]);
          if (least >= exit.weight) break;
          const double weight = std::max(least, cores_[to]);
          if (components_[to] != own && weight < exit.weight) exit = {weight, to};
        }
        exits_[at] = exit, is_list_spent_[at] = exit.to == kNoItem;
      }
    });
    for (Item at = 0; at < n_; ++at) offer(at);
  }

  void offer(Item at) {
    const Item own = components_[at];
    if (exits_[at].weight < bounds_[own]) bounds_[own] = exits_[at].weight, leaders_[own] = at;
  }

  bool must_search(Item at) const {
    return components_[at] != resting_ && floors_[at] < bounds_[components_[at]];
  }

  // Bounds fall only between waves, so that no thread's timing can decide among tied edges. The
  // waves are spread over the table and grow, so most rows meet a bound that is nearly final.
  void search_in_waves() {
    const Batches batches =
        space_.batches(job_, tree_.choose(job_, [&](Item at) { return must_search(at); }));
    std::vector<Index> order;
    for_scattered_blocks(0, batches.count(), 1, [&](Index i, Index) { order.push_back(i); });
    for (Index first = 0, count; first < batches.count(); first += count) {
      count = std::min(std::max<Index>(8, 2 * first), batches.count() - first);
      std::sort(order.begin() + first, order.begin() + first + count);
      const auto batch = [&](Index i) { return batches[order[first + i]]; };
      space_.for_batches(job_, count, batch, [&](Probe& probe) { search(probe); });
      for (Index i = 0; i < count; ++i) {
        for (const Item at : batch(i)) offer(at);
      }
    }
  }

  void search(Probe& probe) {
    double reaches[kMaskBits], longest = 0;
    Mask searching = 0, hits[kMaskBits];
    for (const int q : Bits{probe.all()}) {
      const Item at = probe.position(q);
      if (!must_search(at)) continue;
      searching |= bit(q);
      reaches[q] = std::min(exits_[at].weight, kForesight * bounds_[components_[at]]);
      probe.set_reach(q, reaches[q]);
      longest = std::max(longest, reaches[q]);
    }
    if (searching == 0) return;
    Groups groups;
    groups.assign(searching, [&](int q) { return components_[probe.position(q)]; });

    Mask open = searching;
    const auto shorten = [&](int q, double reach) {
      if (reach >= reaches[q]) return;
      probe.set_reach(q, reaches[q] = reach);
      if (reach <= floors_[probe.position(q)]) open &= ~bit(q);
    };
    const auto narrow = [&](Index node, Mask queries) -> Mask {
      if ((queries &= open) == 0 || least_cores_[node] >= longest) return 0;
      const Item common = node_components_[node];
      return common == kMixed ? queries : queries & ~groups.in(common);
    };
    probe.walk(searching, narrow, [&](Index leaf, Mask queries) {
      for (const int q : Bits{probe.meet(leaf, queries, hits)}) {
        const Item at = probe.position(q), own = components_[at];
        const double before = reaches[q];
        for (const int i : Bits{hits[q]}) {
          const Item to = tree_.begin(leaf) + i;
          const double least = std::max(cores_[at], cores_[to]);
          if (components_[to] == own || least >= reaches[q]) continue;
          const double weight = std::max(least, probe.distance(q, to));
          if (weight < reaches[q]) exits_[at] = {weight, to}, shorten(q, weight);
        }
        if (reaches[q] == before || reaches[q] >= bounds_[own]) continue;
        for (const int other : Bits{groups.in(own)}) shorten(other, kForesight * reaches[q]);
      }
    });
    for (const int q : Bits{searching}) {
      floors_[probe.position(q)] = std::max(floors_[probe.position(q)], reaches[q]);
    }
  }

  Job& job_;
  const SpanningTree& source_;
  const Space& space_;
  const LeafTree& tree_;
  const Index n_;
  DisjointSets sets_;
  std::vector<Edge> edges_;
  // By position.
  Buffer<double> cores_, floors_;
  Buffer<Exit> exits_;
  Buffer<bool> is_list_spent_;
  Buffer<Item> components_;
  // By component: its rows, the one with the lightest exit, and that exit's weight.
  Buffer<Item> sizes_, leaders_;
  Buffer<double> bounds_;
  Item resting_ = 0;  // the largest, which need not search, since the others will find it
  // By node. Its component is kMixed unless it has one.
  std::vector<double> least_cores_;
  std::vector<Item> node_components_;
};

std::vector<Edge> SpanningTree::edges(Job& job, const double* cores) const {
  std::vector<Edge> found = Forest(job, *this, cores).grow();
  sort_edges(job, found);
  return found;
}

}  // namespace brisk::density

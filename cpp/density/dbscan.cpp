// Three passes, each of which leaves a row as soon as more pairs could change nothing: weighing
// stops at enough neighbours, linking passes over nodes that are already in a row's cluster, and
// bordering over nodes that have no lesser label. So a wider radius makes less work, not more.
#include "density/dbscan.hpp"

#include "density/space.hpp"

namespace brisk::density {
namespace {

// Rows go by their positions here.
class Passes {
 public:
  Passes(Job& job, const Space& space, const Density& density)
      : job_(job),
        space_(space),
        tree_(space.tree()),
        density_(density),
        n_(tree_.n_rows()),
        kinds_(n_),
        sets_(n_),
        witnesses_(tree_.n_nodes()),
        labels_(n_),
        first_rows_(ceil_div(n_, kMaskBits)) {}

  void run(Index* labels, bool* is_core) {
    for_positions([&](Item at) { kinds_[at] = Kind::alone, labels_[at] = kNoLabel; });
    find_cores();
    link_cores();
    name_clusters();
    label_borders();
    std::vector<Index> earlier{0};
    for (const auto& word : first_rows_)
      earlier.push_back(earlier.back() + std::popcount(word.load()));
    const auto number_of = [&](Item name) {
      const Index word = name / kMaskBits;
      return earlier[word] + std::popcount(first_rows_[word] & first_bits(name % kMaskBits));
    };
    for_positions([&](Item at) {
      labels[tree_.row_at(at)] = labels_[at] == kNoLabel ? -1 : number_of(labels_[at]);
      is_core[tree_.row_at(at)] = kinds_[at] == Kind::core;
    });
  }

 private:
  enum class Kind : std::uint8_t { alone, accompanied, core };
  static constexpr Item kNoLabel = std::numeric_limits<Item>::max();
  // Adding up whole nodes pays only if a core row needs more neighbours than this.
  static constexpr double kFewNeighbors = 200;
  static constexpr int kFewQueries = 8;

  template <class Visit>
  void for_positions(Visit visit) {
    tree_.for_leaves(job_, 20, [&](Index leaf) {
      for (Item at = tree_.begin(leaf); at < tree_.end(leaf); ++at) visit(at);
    });
  }

  std::vector<Mask> rows_of(Kind kind) const {
    return tree_.choose(job_, [&](Item at) { return kinds_[at] == kind; });
  }

  bool is_within(Probe& probe, int q, Item at) const {
    return probe.distance(q, at) <= density_.radius;
  }

  // ---- Weighing ----

  void find_cores() {
    WideSum positive{density_.weights ? 0.0 : n_};
    for (Index row = 0; density_.weights && row < n_; ++row) {
      positive.add(std::max(0.0, density_.weights[row]));
    }
    if (!density_.is_enough(positive)) return job_.advance(n_);
    if (density_.weights) {
      weights_ = Buffer<double>(n_);
      for (Item at = 0; at < n_; ++at) {
        weights_[at] = density_.weights[tree_.row_at(at)];
        negative_weight_ += std::min(0.0, weights_[at]) * (1 + 1e-6);
      }
    }
    if ((density_.least_weight - negative_weight_) * n_ > kFewNeighbors * positive.high) {
      const auto of_leaf = [&](Index leaf) {
        WideSum sum;
        for (Item at = tree_.begin(leaf); at < tree_.end(leaf); ++at) sum.add(weight_at(at));
        return sum;
      };
      node_weights_ = tree_.fold(job_, of_leaf, joined);
    }
    space_.for_batches(job_, space_.batches(job_, rows_of(Kind::alone)),
                       [&](Probe& probe) { weigh(probe); });
  }

  double weight_at(Item at) const { return density_.weights ? weights_[at] : 1; }

  static WideSum joined(WideSum a, WideSum b) {
    a.add(b.high);
    return {a.high, a.low + b.low};
  }

  void weigh(Probe& probe) {
    const bool are_hits_sure = probe.set_radius(density_.radius);
    WideSum sums[kMaskBits];
    Index counts[kMaskBits] = {};
    Mask open = probe.all(), hits[kMaskBits];
    // Whether the row is a core row even if it is near all the negative weights.
    const auto settle = [&](int q) {
      const bool is_sure = density_.is_enough({sums[q].high + negative_weight_, sums[q].low});
      open &= ~(Mask{is_sure} << q);
      return is_sure;
    };
    const auto narrow = [&](Index node, Mask queries) {
      if ((queries &= open) == 0 || node_weights_.empty()) return queries;
      const Mask covering = probe.covering(node, queries);
      for (const int q : Bits{covering}) {
        sums[q] = joined(sums[q], node_weights_[node]), counts[q] += tree_.size(node);
        settle(q);
      }
      return queries ^ covering;
    };
    probe.walk(open, narrow, [&](Index leaf, Mask queries) {
      for (const int q : Bits{probe.meet(leaf, queries, hits)}) {
        if (are_hits_sure && !density_.weights) {
          sums[q].high = counts[q] += std::popcount(hits[q]);
          settle(q);
          continue;
        }
        for (const int i : Bits{hits[q]}) {
          const Item at = tree_.begin(leaf) + i;
          if (!are_hits_sure && !is_within(probe, q, at)) continue;
          sums[q].add(weight_at(at)), ++counts[q];
          if (settle(q)) break;
        }
      }
    });
    for (const int q : Bits{probe.all()}) {
      kinds_[probe.position(q)] = density_.is_enough(sums[q]) ? Kind::core
                                  : counts[q] > 1             ? Kind::accompanied
                                                              : Kind::alone;
    }
    job_.advance(std::popcount(probe.all()));
  }

  // ---- Linking ----

  void link_cores() {
    cores_ = rows_of(Kind::core);
    for (auto& witness : witnesses_) witness.store(kNoItem, std::memory_order_relaxed);
    const Batches batches = space_.batches(job_, cores_);
    // Leaves that hold together can then be passed over, or joined by a single pair.
    if (tree_.cols() > 0) space_.for_batches(job_, batches, [&](Probe& p) { link_in_leaves(p); });
    space_.for_batches(job_, batches, [&](Probe& probe) { link_onward(probe); });
    job_.advance(n_ - batches.positions.size());
  }

  void link_in_leaves(Probe& probe) {
    const bool are_hits_sure = probe.set_radius(density_.radius);
    Mask hits[kMaskBits];
    for (int first = 0, count; first < std::popcount(probe.all()); first += count) {
      const Index leaf = tree_.leaf_at(probe.position(first));
      const Item begin = tree_.begin(leaf);
      count = std::popcount(cores_[leaf]);
      const Mask met = probe.meet(leaf, first_bits(count) << first, hits);
      int query_of[kMaskBits], next = first;
      for (const int i : Bits{cores_[leaf]}) query_of[i] = next++;
      // A flood from each row that no earlier one has reached.
      for (Mask dry = cores_[leaf]; dry != 0;) {
        const int source = std::countr_zero(dry);
        dry ^= bit(source);
        for (Mask front = bit(source); front != 0 && dry != 0;) {
          const int q = query_of[std::countr_zero(front)];
          front &= front - 1;
          for (const int i : Bits{met & bit(q) ? hits[q] & dry : 0}) {
            if (!are_hits_sure && !is_within(probe, q, begin + i)) continue;
            sets_.unite(begin + source, begin + i);
            dry ^= bit(i), front |= bit(i);
          }
        }
      }
    }
  }

  // The set that all core rows of a node are known to be in, or kNoItem. It must have some.
  Item common_set(Index node) {
    const auto known = [&](Index of) {
      const Item witness = witnesses_[of].load(std::memory_order_relaxed);
      return witness == kNoItem ? kNoItem : sets_.find(witness);
    };
    Item set = known(node);
    if (set != kNoItem) return set;
    if (tree_.is_leaf(node)) {
      set = sets_.find(tree_.begin(node) + std::countr_zero(cores_[node]));
      for (const int i : Bits{cores_[node]}) {
        if (sets_.find(tree_.begin(node) + i) != set) return kNoItem;
      }
    } else {
      const Index left = tree_.left(node), right = tree_.right(node);
      set = known(cores_[left] != 0 ? left : right);
      if (set == kNoItem || (cores_[right] != 0 && known(right) != set)) return kNoItem;
    }
    witnesses_[node].store(set, std::memory_order_relaxed);
    return set;
  }

  // Each pair is the business of its earlier row.
  void link_onward(Probe& probe) {
    const bool are_hits_sure = probe.set_radius(density_.radius);
    Groups groups, in_leaf;
    const auto regroup = [&] {
      groups.assign(probe.all(), [&](int q) { return sets_.find(probe.position(q)); });
    };
    regroup();
    Item common = kNoItem;
    const auto narrow = [&](Index node, Mask queries) -> Mask {
      if (tree_.end(node) <= probe.position(0) || cores_[node] == 0) return 0;
      common = common_set(node);
      return common == kNoItem ? queries : queries & ~groups.in(common);
    };
    Mask hits[kMaskBits];
    probe.walk(probe.all(), narrow, [&](Index leaf, Mask queries) {
      bool is_stale = false;
      const Mask met = probe.meet(leaf, queries, hits);
      // A leaf can hold several clusters for good, and is then met by all rows near any of them.
      const bool sorts_leaf = common == kNoItem && std::popcount(met) > kFewQueries;
      in_leaf.assign(sorts_leaf ? cores_[leaf] : 0,
                     [&](int i) { return sets_.find(tree_.begin(leaf) + i); });
      for (const int q : Bits{met}) {
        const Item at = probe.position(q);
        for (const int i : Bits{hits[q] & cores_[leaf] & ~in_leaf.in(sets_.find(at))}) {
          const Item other = tree_.begin(leaf) + i, set = sets_.find(at);
          if (set != sets_.find(other)) {
            if (!are_hits_sure && !is_within(probe, q, other)) continue;
            sets_.unite(set, other);
          }
          // Another thread's links can also have changed the name of the query's set.
          is_stale = is_stale || !(groups.in(sets_.find(set)) & bit(q));
          if (common != kNoItem) break;
        }
      }
      if (is_stale) regroup();
    });
    job_.advance(std::popcount(probe.all()));
  }

  // A cluster is named by its first core row, so names are in the order of the final numbers.
  void name_clusters() {
    for_positions([&](Item at) {
      if (kinds_[at] != Kind::core) return;
      Item* name = &labels_[sets_.find(at)];
      const auto row = static_cast<Item>(tree_.row_at(at));
      // std::atomic_ref is missing from some of the standard libraries that we build with.
      for (Item seen = __atomic_load_n(name, __ATOMIC_RELAXED); row < seen;) {
        if (__atomic_compare_exchange_n(name, &seen, row, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
          break;
      }
    });
    for_positions([&](Item at) {
      if (kinds_[at] != Kind::core) return;
      if (const Item root = sets_.find(at); root != at) {
        labels_[at] = labels_[root];
      } else {
        first_rows_[labels_[at] / kMaskBits] |= bit(labels_[at] % kMaskBits);
      }
    });
  }

  // ---- Bordering ----

  void label_borders() {
    const std::vector<Item> least =
        tree_.least(job_, kNoLabel, [&](Item at) { return labels_[at]; });
    if (least[0] == kNoLabel) return;
    space_.for_batches(job_, space_.batches(job_, rows_of(Kind::accompanied)), [&](Probe& probe) {
      const bool are_hits_sure = probe.set_radius(density_.radius);
      Mask labelled = 0, hits[kMaskBits];
      const auto narrow = [&](Index node, Mask queries) -> Mask {
        if (least[node] == kNoLabel) return 0;
        for (const int q : Bits{queries & labelled}) {
          queries ^= Mask{labels_[probe.position(q)] <= least[node]} << q;
        }
        return queries;
      };
      probe.walk(probe.all(), narrow, [&](Index leaf, Mask queries) {
        for (const int q : Bits{probe.meet(leaf, queries, hits)}) {
          Item& label = labels_[probe.position(q)];
          for (const int i : Bits{hits[q] & cores_[leaf]}) {
            const Item at = tree_.begin(leaf) + i;
            if (labels_[at] >= label || (!are_hits_sure && !is_within(probe, q, at))) continue;
            label = labels_[at], labelled |= bit(q);
          }
        }
      });
    });
  }

  Job& job_;
  const Space& space_;
  const LeafTree& tree_;
  const Density density_;
  const Index n_;
  Buffer<Kind> kinds_;
  Buffer<double> weights_;
  double negative_weight_ = 0;  // no more than the sum of all such
  std::vector<WideSum> node_weights_;
  std::vector<Mask> cores_;
  DisjointSets sets_;
  std::vector<std::atomic<Item>> witnesses_;   // for each node, a row of its common set
  Buffer<Item> labels_;                        // the names of clusters
  std::vector<std::atomic<Mask>> first_rows_;  // a bit for each row that names one
};

}  // namespace

void dbscan(Job& job, const Rows& rows, simd::Metric metric, const Density& density, Index* labels,
            bool* is_core) {
  require(density.radius >= 0, "the radius must not be negative");
  Passes(job, *Space::of(job, rows, metric), density).run(labels, is_core);
}

}  // namespace brisk::density

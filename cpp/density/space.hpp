// Searches of a table's rows among each other, for algorithms that decide as they go which pairs
// still matter. A batch of nearby queries walks a LeafTree together. Boxes rule out whole nodes,
// the distance engine's filters rule out pairs in a leaf, and the exact distance decides the rest.
#pragma once

#include <memory>
#include <span>

#include "density/leaf_tree.hpp"
#include "distance/searcher.hpp"

namespace brisk::density {

// One thread's batch of queries. Query q is the row at position(q).
class Probe {
 public:
  Probe(Job& job, const LeafTree& tree, simd::Metric box_metric);
  virtual ~Probe() = default;

  // Each query then needs its set_reach or set_radius.
  void aim(std::span<const Item> positions);
  Item position(int q) const { return positions_[q]; }
  Mask all() const { return first_bits(std::ssize(positions_)); }

  // Rows farther than this may be left out.
  virtual void set_reach(int q, double reach) = 0;
  // The same for all queries. Returns whether exactly those rows are then left out.
  virtual bool set_radius(double radius);

  // The queries that may reach some row of the leaf, and for each of those the rows, in hits[q].
  virtual Mask meet(Index leaf, Mask queries, Mask* hits) = 0;
  // For a hit of the last meeting: the exact distance or, if out of reach, any number that is.
  virtual double distance(int q, Item position) = 0;
  // Queries that surely have all rows of a node within the radius.
  virtual Mask covering(Index /*node*/, Mask /*queries*/) { return 0; }

  // Calls visit(leaf, queries) for the leaves in reach, roughly the nearest first. On the way,
  // narrow(node, queries) gives those that still care for a node.
  template <class Narrow, class Visit>
  void walk(Mask queries, Narrow narrow, Visit visit) {
    const Item anchor = positions_[positions_.size() / 2];
    const auto descend = [&](const auto& self, Index node, Mask open) -> void {
      if ((open = narrow(node, open)) == 0 || (open = touching(node, open)) == 0) return;
      if (tree_.is_leaf(node)) {
        if (++leaves_met_ % leaves_per_checkpoint_ == 0) job_.checkpoint();
        return visit(node, open);
      }
      const Index nearer = tree_.nearer_child(node, anchor);
      self(self, nearer, open);
      self(self, sibling(nearer), open);
    };
    Index node = tree_.leaf_at(anchor);
    descend(descend, node, queries);
    for (; node > 0; node = (node - 1) / 2) descend(descend, sibling(node), queries);
  }

 protected:
  virtual void load(std::span<const Item> positions) = 0;

  // The greatest sum, in the guide's units, at which a box still matters to a query.
  void set_box_limit(int q, double sum) { box_limits_[q] = sum * (1 + kSumRounding); }
  // Queries whose sum to every place in a box is surely at most this.
  Mask covering_box(Index node, Mask queries, double sum) const;

  Job& job_;
  const LeafTree& tree_;
  unsigned leaves_per_checkpoint_ = 64;

 private:
  static Index sibling(Index node) { return ((node - 1) ^ 1) + 1; }
  Mask touching(Index node, Mask queries) const {
    if (tree_.cols() == 0) return queries;
    return touch_box_(box_metric_, {panels_.data(), box_limits_, tree_.cols()}, queries,
                      tree_.box(node));
  }

  const simd::Metric box_metric_;
  const simd::BoxTest touch_box_ = simd::kernels().density->touch_box;
  std::span<const Item> positions_;
  Buffer<double> panels_;
  double box_limits_[kMaskBits] = {};
  unsigned leaves_met_ = 0;
};

// Positions in increasing order, cut into batches between leaves.
struct Batches {
  Buffer<Item> positions;
  std::vector<Index> starts = {0};

  Index count() const { return std::ssize(starts) - 1; }
  std::span<const Item> operator[](Index i) const {
    return {positions.data() + starts[i], positions.data() + starts[i + 1]};
  }
};

class Space {
 public:
  // The rows must be finite, and must outlive it unchanged.
  static std::unique_ptr<Space> of(Job& job, const Rows& rows, simd::Metric metric);
  virtual ~Space() = default;

  virtual const LeafTree& tree() const = 0;
  virtual std::unique_ptr<Probe> probe(Job& job) const = 0;
  // No leaf has more rows.
  virtual Index batch_size() const = 0;

  // Of the rows that LeafTree::choose chose.
  Batches batches(Job& job, const std::vector<Mask>& chosen) const;
  // Calls body(probe), from any thread, with a probe aimed at each of `count` batches.
  void for_batches(Job& job, Index count, const std::function<std::span<const Item>(Index)>& batch,
                   Callback<Probe&> body) const;
  void for_batches(Job& job, const Batches& all, Callback<Probe&> body) const {
    for_batches(job, all.count(), [&](Index i) { return all[i]; }, body);
  }
};

std::unique_ptr<Space> dense_space(Job& job, const RealMatrix& rows, simd::Metric metric);
std::unique_ptr<Space> sparse_space(Job& job, const SparseMatrix& rows, simd::Metric metric);

// The queries of a batch or the rows of a leaf, grouped by the set that each belongs to.
class Groups {
 public:
  template <class SetOf>
  void assign(Mask chosen, SetOf set_of) {
    count_ = 0;
    for (const int i : Bits{chosen}) {
      const Item set = set_of(i);
      const Index group = std::find(sets_, sets_ + count_, set) - sets_;
      if (group == count_) sets_[count_] = set, members_[count_++] = 0;
      members_[group] |= bit(i);
    }
  }

  Mask in(Item set) const {
    const Index group = std::find(sets_, sets_ + count_, set) - sets_;
    return group == count_ ? 0 : members_[group];
  }

 private:
  Item sets_[kMaskBits];
  Mask members_[kMaskBits];
  Index count_ = 0;
};

}  // namespace brisk::density

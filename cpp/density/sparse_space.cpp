#include "density/space.hpp"
#include "distance/sparse/inverted_index.hpp"

namespace brisk::density {
namespace {

using namespace distance;

// Filters by the inverted index. There are no boxes.
class SparseSpace : public Space {
 public:
  SparseSpace(Job& job, const SparseMatrix& rows, const Measure& measure)
      : rows_(float64_rows(rows)),
        measure_(measure),
        index_(job, rows, measure),
        tree_(job, RealMatrix::of(nullptr, rows.rows, 0), kLeafRows),
        // A query that is soon settled, as under a wide radius, never pays for its bounds.
        pairs_before_bounds_(index_.cycles() / 4 / merge_cycles(2.0 * rows.entries() / rows.rows)) {
  }

  const LeafTree& tree() const override { return tree_; }
  Index batch_size() const override { return kLeafRows; }
  std::unique_ptr<Probe> probe(Job& job) const override {
    return std::make_unique<SparseProbe>(job, *this);
  }

 private:
  // Each query of a batch keeps a bound for every row.
  static constexpr Index kLeafRows = 32;

  class SparseProbe : public Probe {
   public:
    SparseProbe(Job& job, const SparseSpace& space)
        : Probe(job, space.tree_, {}), space_(space), bounds_(kLeafRows * tree_.n_rows()) {
      leaves_per_checkpoint_ = 8;
    }

    void set_reach(int q, double reach) override {
      limits_[q] = std::max(space_.measure_.sum_limit(reach), 4 * kUnderflow);
    }

    Mask meet(Index leaf, Mask queries, Mask* hits) override {
      const Index count = tree_.size(leaf);
      Mask met = queries;
      for (const int q : Bits{queries}) {
        hits[q] = first_bits(count);
        if (!(bounded_ & bit(q))) continue;
        const double* bounds = bounds_of(q) + tree_.begin(leaf);
        if (least_of(bounds, count) > limits_[q]) {
          met ^= bit(q);
        } else {
          for (Index i = 0; i < count; ++i) hits[q] ^= Mask{bounds[i] > limits_[q]} << i;
        }
      }
      return met;
    }

    double distance(int q, Item row) override {
      const SparseRow query = space_.rows_.row(position(q)), other = space_.rows_.row(row);
      if (pairs_left_[q]-- == 0 && space_.index_.lower_bounds(query, bounds_of(q))) {
        job_.checkpoint();
        bounded_ |= bit(q);
      }
      if (bounded_ & bit(q) && bounds_of(q)[row] > limits_[q]) return kInfinity;
      const Measure& measure = space_.measure_;
      return distance_from_sum(measure, pair_sum(measure, query, other), query, other);
    }

   private:
    void load(std::span<const Item>) override {
      bounded_ = 0;
      std::fill_n(pairs_left_, kLeafRows, space_.pairs_before_bounds_);
    }
    double* bounds_of(int q) { return &bounds_[q * tree_.n_rows()]; }

    const SparseSpace& space_;
    Buffer<double> bounds_;
    double limits_[kLeafRows];
    Index pairs_left_[kLeafRows];
    Mask bounded_ = 0;
  };

  SparseRows rows_;
  Measure measure_;
  InvertedIndex index_;
  LeafTree tree_;
  Index pairs_before_bounds_;
};

}  // namespace

std::unique_ptr<Space> sparse_space(Job& job, const SparseMatrix& rows, Metric metric) {
  return std::make_unique<SparseSpace>(job, rows, Measure(metric, rows.cols));
}

}  // namespace brisk::density

#pragma once

#include "tree/cut_search.hpp"
#include "tree/plain_sums.hpp"

namespace brisk::tree {

// The part of a Criterion that is the same for every policy.
template <class Policy>
class SearchingCriterion : public Criterion {
 public:
  Cut best_cut(const Keys& keys, double floor, CutScratch& scratch) const final {
    if (!keys.listed.empty()) return search(keys, floor, scratch).best_listed_cut();
    return search(keys, floor, scratch).best_cut();
  }
  Cut best_subset(Keys keys, double floor, CutScratch& scratch) const final {
    return search(keys, floor, scratch).best_subset();
  }

  // The policy's ordering_amount(ordering, row) is what is averaged.
  void ordering_means(Keys keys, Index ordering, CutScratch& scratch, double* means) const final {
    const Index count = keys.high + Index{1};
    Mass* sums = scratch.sums.ensure(2 * count);
    std::fill_n(sums, 2 * count, 0);
    for (Index i = 0; i < policy().size(); ++i) {
      sums[keys.of_row[i]] += policy().ordering_amount(ordering, i);
      sums[count + keys.of_row[i]] += policy().row_mass(i);
    }
    for (Index key = 0; key < count; ++key) {
      means[key] = static_cast<double>(sums[key]) / static_cast<double>(sums[count + key]);
    }
  }

  void ordering_rows(Index ordering, Mass* masses, Mass* amounts) const final {
    for (Index i = 0; i < policy().size(); ++i) {
      masses[i] = policy().row_mass(i);
      amounts[i] = policy().ordering_amount(ordering, i);
    }
  }

 protected:
  // Bounds the work on a column of many categories, when there are many classes or outputs.
  static constexpr Index kMostOrderings = 8;

  void set_limits(LeafLimits limits, MassScale scale) {
    limits_ = {limits.rows, scale.at_least(limits.weight), limits.bounds};
  }

  void describe_limits(PlainSums& sums) const {
    sums.mass = policy().total_mass();
    sums.least_rows = limits_.rows, sums.least_mass = limits_.mass;
  }

 private:
  const Policy& policy() const { return static_cast<const Policy&>(*this); }
  CutSearch<Policy> search(const Keys& keys, double floor, CutScratch& scratch) const {
    return {policy(), limits_, keys, floor, scratch};
  }

  SideLimits limits_;
};

}  // namespace brisk::tree

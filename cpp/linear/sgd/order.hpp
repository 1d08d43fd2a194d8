// The order in which an epoch visits the rows.
#pragma once

#include <vector>

#include "linear/sgd/descent.hpp"

namespace brisk::sgd {

using RowList = std::vector<std::uint32_t>;

RowList rows_with(Role role, const Examples& examples);

class Order {
 public:
  Order(Job& job, const Examples& examples, const Plan& plan, std::uint64_t seed);

  // The training rows of the next epoch.
  const RowList& next();

 private:
  void shuffle();
  void shuffle_as_sklearn();

  Job& job_;
  const Examples& examples_;
  const Plan& plan_;
  const std::uint64_t seed_;
  Index epoch_ = 0;
  RowList training_;
  RowList permutation_, all_, spare_;  // for scikit-learn's order
};

// Hands the kernels a list of rows, in stretches that stay in the cache while several classes
// learn from them.
void visit_in_stretches(Job& job, const Examples& examples, const RowList& rows,
                        Callback<const simd::SgdVisit*, Index> use);

constexpr Index kLongestStretch = 256;

}  // namespace brisk::sgd

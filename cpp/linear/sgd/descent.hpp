// Stochastic gradient descent on linear models: the epochs, and when to end them.
#pragma once

#include <vector>

#include "runtime/sparse.hpp"
#include "simd/tables/sgd.hpp"

namespace brisk::sgd {

enum class Role : std::uint8_t { train, validate, ignore };

struct Examples {
  Rows X;
  const std::int32_t* labels;  // or null, for a regression
  const double* targets;
  const double* weights;      // or null
  const std::uint8_t* roles;  // or null, to train on all

  Role role(Index i) const { return roles ? static_cast<Role>(roles[i]) : Role::train; }
};

struct Plan {
  simd::SgdRule rule;  // `descend` fills in what describes the table
  double first_step;
  bool shuffles;
  Index most_epochs;
  double tolerance;  // NaN for none
  Index patience;
  bool watches_penalty;  // besides the loss, where no rows validate
};

struct Boundary {
  // The caller sets the weights, totals, label, factors and intercepts; the rest must be zero.
  simd::SgdBoundary state;
  const double* start;  // weights to copy first, or null to go on from those in place
  std::uint64_t seed;   // of the order of the rows; only a mimicked fit has one for each boundary
  Index epochs;
  bool has_overflowed;
};

// Trains the boundaries in place, and advances the job by one for each epoch of each.
void descend(Job& job, Examples examples, Plan plan, std::vector<Boundary>& boundaries);

}  // namespace brisk::sgd

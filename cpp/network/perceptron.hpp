// Rosenblatt's rule, for one class against the rest.
#pragma once

#include "network/outputs.hpp"
#include "runtime/job.hpp"

namespace brisk::network {

struct PerceptronRule {
  double rate;
  double l2;
  double l1;
  bool has_intercept;
  bool shuffles;
  bool averages;
  Index most_epochs;
  double tolerance;  // NaN for none
  Index patience;
};

// Each holds a coefficient for each column and then the intercept.
struct PerceptronState {
  double* weights;
  double* totals;  // of the weights after each step, if the rule averages
};

struct Positive {
  std::int32_t label;
  double factor;  // of its rows' weights
};

// Learns to tell the positive rows from the others, and returns the epochs that it took.
Index train_perceptron(Job& job, const Examples& examples, Positive positive,
                       const PerceptronRule& rule, std::uint64_t seed, PerceptronState state);

}  // namespace brisk::network

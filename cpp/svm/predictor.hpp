// A fitted machine's decisions. Each support vector's kernel value is computed once for all pairs
// of classes, and a row's result does not depend on the rows that come with it. The
// votes are first taken on rough values, and again in float64 if their errors could change the
// winner.
#pragma once

#include <mutex>

#include "svm/blocks.hpp"
#include "svm/probabilities.hpp"

namespace brisk::svm {

// In the layout of Fit. With the linear kernel, the vectors are instead each pair's weights, and
// there are no coefficients. A precomputed kernel has no vectors, but their columns in `support`.
struct Machine {
  Kernel kernel;
  Rows vectors;
  std::vector<Index> support, counts;
  std::vector<double> coefficients, intercepts;
  std::vector<Sigmoid> sigmoids;
};

class Predictor {
 public:
  enum Output {
    kPairs,          // each pair's decision
    kWinner,         // the class with most votes; the first of equals
    kVotes,          // each class's votes, plus less than a third for its decisions
    kProbabilities,  // of each class
  };

  // It checks the machine. The memory behind the vectors must outlive it.
  Predictor(Job& job, Machine machine, Index n_columns);

  Index width(Output output) const;
  void predict(Job& job, const Rows& X, Output output, Matrix<double> out) const;

 private:
  struct Scratch;

  Index n_classes() const { return std::ssize(machine_.counts); }
  Index n_pairs() const { return std::ssize(machine_.intercepts); }
  void decide(Job& job, Scratch& scratch) const;
  Index pair_of(Index own, Index row) const;
  void prepare_rough() const;
  bool is_winner_certain(Scratch& scratch, double term, Index winner) const;
  void find_probabilities(Scratch& scratch, double* out) const;
  void conclude(Scratch& scratch, Index target, Output output, double* out) const;

  Machine machine_;
  Index n_columns_;
  std::vector<Index> ids_;
  std::vector<double> terms_;
  bool allows_rough_ = false;
  // Each form of the vectors is made when it is first needed.
  mutable std::once_flag has_exact_, has_rough_;
  mutable Sources exact_, rough_;
  mutable std::vector<RoughError> errors_;  // by pair
};

}  // namespace brisk::svm

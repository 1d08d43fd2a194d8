#pragma once

#include <optional>
#include <vector>

#include "density/mixture/block.hpp"
#include "density/mixture/stages.hpp"
#include "runtime/job.hpp"

namespace brisk::mixture {

// A precision is its factor times that factor's transpose.
enum class Factors {
  full,     // an upper triangular matrix for each component
  shared,   // one for all
  diagonal  // a row of scales for each
};

// The components of a mixture, ready to score rows. It views the arrays that it is given.
class Gaussians {
 public:
  Gaussians(const double* weights, Matrix<const double> means, Factors kind, const double* factors);
  Gaussians(const Gaussians&) = delete;

  Index count() const { return means_.rows; }
  Index cols() const { return means_.cols; }
  double weight(Index component) const { return weights_[component]; }

  // About what scoring one row costs.
  double cycles() const;

  // Writes, for each component, the log of its weight times its density at the block's rows. It may
  // be minus infinity where the row's share is below `negligible` times the weight.
  void score(Job& job, Block& block, double negligible) const;

 private:
  void pack(const double* factor);
  void whiten_means(const double* factor);
  const double* packed(Index component) const;

  const double* weights_;
  Matrix<const double> means_;
  Factors kind_;
  const double* factors_;
  std::vector<double> bases_;  // each component's score at its mean
  std::vector<double> packed_;
  std::vector<double> whitened_means_;  // about the first mean; empty unless rows are whitened once
  std::optional<Stages> stages_;
};

bool are_upper_triangular(const double* matrices, Index count, Index side);

}  // namespace brisk::mixture

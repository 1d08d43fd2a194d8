// The losses of Friedman's gradient boosting: what each tree is fitted to, and its leaves' values.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/job.hpp"
#include "tree/gradient/node_rows.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::gradient {

enum class Loss { squared_error, absolute_error, quantile, huber, log_loss, exponential };

// What a row does in a round.
enum Role : std::uint8_t { kOutOfBag, kInBag, kHeldOut, kRoles };

struct Problem {
  Loss loss;
  double quantile;  // to predict, or of the errors that Huber's loss squares
  // Whether the absolute and pinball losses give an exact prediction no residual. Otherwise it
  // counts as too low.
  bool spares_exact_rows;
  Index n_rows, n_scores;
  const double* targets;  // numbers or class codes
  const double* weights;  // may be null
  double* scores;         // a line of rows for each score
};

class Residuals {
 public:
  explicit Residuals(const Problem& problem);

  // Finds each row's loss and residuals at the present scores; false if one is not finite.
  bool measure(Job& job);

  // Sets Huber's threshold from the training rows' errors, and clips the residuals at it.
  void clip(const std::uint8_t* roles);

  // Minus the loss's gradient.
  const double* of_score(Index k) const { return &residuals_[k * problem_.n_rows]; }

  // Gives each leaf the step that suits those of its rows that have weight; null weights are all 1.
  // For the squared error, that is the mean that it has.
  void set_leaf_values(Job& job, Index k, Tree& tree, const NodeRows& rows,
                       const double* weights) const;

  // By role; NaN for one without weight. Squared errors and binary log losses are not halved.
  std::array<double, kRoles> mean_losses(Job& job, const std::uint8_t* roles) const;

  double huber_threshold = 0;

 private:
  void measure_block(Index begin, Index count, std::vector<double>& scratch);
  void take_newton_steps(Job& job, Index k, Tree& tree, const NodeRows& rows,
                         const double* weights) const;
  double robust_step(const NodeRows& rows, Index leaf, const double* weights) const;

  Problem problem_;
  double per_weight_ = 1;  // brings the weights near 1, so that no product overflows
  std::vector<double> residuals_, losses_;
};

}  // namespace brisk::tree::gradient

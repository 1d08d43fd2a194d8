// What boosting lowers: a weighted loss over all rows, and how a leaf's step follows from it.
#pragma once

#include <cmath>

#include "loss/losses.hpp"
#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting {

using loss::Loss;

struct Objective {
  Loss loss;
  double quantile;
  Index n_rows;
  Index n_scores;         // of each row: one, or for three or more classes one for each
  const double* targets;  // for the entropies, the classes' codes
  const double* weights;  // or null
  // Of three or more classes, flags the rare ones; empty if there is none. See set_rare_apart().
  std::vector<char> is_rare = {};
  double common_score = 0;  // that the other classes have together before the first round

  bool has_classes() const {
    return loss == Loss::sigmoid_entropy || loss == Loss::softmax_entropy;
  }
  // These have no curvature, so a leaf's value is a quantile of its residuals.
  bool is_kinked() const { return loss == Loss::absolute_error || loss == Loss::quantile; }
  bool is_outer_quantile() const { return is_kinked() && std::abs(quantile - 0.5) >= 0.25; }

  // A leaf's value. Where scores are logarithms, the curvature at a rare class or a wrong,
  // confident row is tiny. Newton's step is then about the exponential of the right one, and
  // overshoots so far that later rounds never recover.
  double shrunk(double step, double rate) const {
    constexpr double kLong = 4;
    if (loss == Loss::squared_error || is_kinked()) return step * rate;
    const double length = std::abs(step);
    const double tamed = length <= kLong ? length : std::max(kLong, std::log(length));
    return std::copysign(std::min(tamed * rate, kLong), step);
  }

  // The summed weights of each class's rows.
  std::vector<double> class_weights() const;

  // Weighted and summed. `scores` has a line of `n_rows` for each score.
  double loss_of(Job& job, const double* scores) const;

  // Writes a line of derivatives, and their masses, for each score. Returns the loss if it is
  // wanted.
  double differentiate(Job& job, const double* scores, Derivatives* derivatives, Masses* masses,
                       bool wants_loss) const;

  // The least residual of these rows that reaches the quantile's share of their weight.
  double residual_quantile(std::span<const RowIndex> rows, const double* scores) const;
};

}  // namespace brisk::tree::boosting

// The losses of networks, boosting and linear models, and their derivatives by the scores. They
// know nothing of weights or of sums over rows, which each model takes in an order of its own.
//
// To add a loss of one score, name it in `Loss` and give its formulas a case in losses.cpp.
#pragma once

#include "loss/links.hpp"

namespace brisk::loss {

enum class Loss {
  squared_error,  // halved
  absolute_error,
  quantile,         // the pinball loss
  poisson,          // half the deviance; the score is the logarithm of the mean
  gamma,            // likewise
  sigmoid_entropy,  // the score is the log odds, and the target a probability
  sigmoid_squares,  // half the squared error of that probability
  softmax_entropy,  // of a score for each class; see softmax_entropy()
};

// Where results go. Gradients may take the place of the scores.
template <class T>
struct Terms {
  T* losses;
  T* gradients;
  // Or null. A loss without curvature gives 1, and sigmoid_squares the Gauss-Newton part.
  T* hessians = nullptr;
};

// Writes the terms of any number of scores, each with a target of its own. Only Loss::quantile
// reads `quantile`.
template <class T>
void differentiate(Loss loss, const T* scores, const T* targets, Index count, Terms<T> out,
                   double quantile = 0.5);

// Writes a loss for each row of a block, and derivatives in lines that are `stride` apart; see
// Softmax::write_shares() for the room that the gradients need. The labels must be in range.
template <class T>
void softmax_entropy(Lines<const T> scores, const std::int32_t* labels, Terms<T> out, Index stride);

}  // namespace brisk::loss

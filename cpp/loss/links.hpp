// Links turn a model's plain sums, which are called scores, into probabilities. They work on a
// block of rows at a time, so that every step runs along vectors of rows. T is float or double.
#pragma once

#include "runtime/matrix.hpp"

namespace brisk::loss {

// The most rows in a block.
constexpr Index kBlockRows = 256;

// Exponentials and logarithms are taken in whole vectors, so the arrays that receive them need room
// for this many values.
constexpr Index with_padding(Index count) { return round_up(count, 16); }

// A block's values class by class: line k has one for each row.
template <class T>
struct Lines {
  T* data;
  Index n_lines;
  Index n_rows;
  Index stride;

  T* line(Index k) const { return data + k * stride; }
  Index extent() const { return (n_lines - 1) * stride + n_rows; }
  operator Lines<const T>() const { return {data, n_lines, n_rows, stride}; }
};

// The probabilities of two classes, given the log odds of the second. They are held by size and not
// by class, because 1 - p has no digits left where p is near 1.
template <class T>
struct Sigmoid {
  Sigmoid(const T* scores, Index n_rows);

  alignas(64) T likelier[kBlockRows];
  alignas(64) T rarer[kBlockRows];
  alignas(64) T surprise[kBlockRows];  // -log(likelier)
};

// Each row's probabilities of several classes. The logarithm of class k's is
// (score k - top) - log_total, which keeps its digits where the probability underflows.
template <class T>
struct Softmax {
  // Finds `top`. The scores are read again by write_shares().
  explicit Softmax(Lines<const T> block_scores);

  // Writes the probabilities, and finds `log_total`. `shares` may be the scores' own memory; all of
  // with_padding(shares.extent()) is overwritten.
  void write_shares(Lines<T> shares);

  Lines<const T> scores;
  alignas(64) T top[kBlockRows];
  alignas(64) T log_total[kBlockRows];
};

}  // namespace brisk::loss

// Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

enum class SgdLoss {
  hinge,
  perceptron,
  squared_hinge,
  modified_huber,
  log_loss,
  squared_error,
  huber,
  epsilon_insensitive,
  squared_epsilon_insensitive
};

// The last two are Crammer and others' passive-aggressive steps.
enum class SgdSchedule { constant, adaptive, optimal, invscaling, pa1, pa2 };

// What holds for every step of a fit.
struct SgdRule {
  SgdLoss loss;
  double epsilon;
  double largest_slope;

  SgdSchedule schedule;
  double eta0;
  double power_t;
  double head_start;  // of "optimal", in steps

  double alpha;
  double l2_share;
  double l1_share;
  // Whether L1 later takes what it could not take from a weight at zero: Tsuruoka and others'
  // cumulative penalty.
  bool l1_keeps_account;

  double intercept_share;  // of a step
  bool steadies_intercept;
  double average_from;  // the first step that counts in the mean; infinity for none

  // Repeats scikit-learn's arithmetic, with weights of the type of X.
  bool mimics;

  Index cols;
  bool is_sparse;
  bool is_double;
  Index lines_ahead;  // the cache lines of a coming row's values to ask for
};

// One row's turn.
struct SgdVisit {
  const void* values;
  const std::int32_t* columns;  // null for a dense row
  Index count;
  double target;  // or the class's number
  double weight;
};

// The kernels look at the rows of this many visits past the last.
constexpr Index kVisitsAhead = 8;

// Running sums over the steps since the weights were last settled.
struct SgdSums {
  double scale;   // weight = scale * (the stored value, moved toward zero by `shrunk`)
  double shrunk;  // by the L1 penalty, in the units of the stored values
  double scales;  // over the steps that count in the mean
  double losses;  // what `shrunk` took from a weight in those steps
  double owed;    // what L1 has asked of every weight since the fit began
};

// One linear function in training: a regression, or one class against the rest.
struct SgdBoundary {
  void* weights;
  void* totals;      // of the weights over the steps that count in the mean; or null
  void* taken;       // from each weight by a cumulative L1 penalty; or null
  SgdSums* history;  // the sums after each step, for L1 on sparse rows
  Index history_size;
  Index history_capacity;

  double label;  // negative for a regression
  double positive_factor;
  double negative_factor;

  double intercept;
  double intercept_total;
  double steady_intercept;
  double n_averaged;

  double t;     // the number of the next step, from 1
  double rate;  // unless it follows t
  SgdSums sums;
  double divisor;  // of scikit-learn's mean
  double squares;  // of the weights
  double sizes;

  // Over this epoch's steps.
  double loss;
  double penalty;
  double spoiled;  // NaN once a score has overflowed, else 0
};

struct SgdNorms {
  double squares;
  double sizes;
  bool is_finite;
};

// The most vectors of classes that take their steps together.
constexpr Index kMostClassVectors = 4;

struct SgdKernels {
  Index lanes;
  // At most 1,000 steps.
  void (*take_steps)(const SgdRule& rule, const SgdVisit* visits, Index count, SgdBoundary& state);
  // The same for classes in the lanes of vectors, under an L2 penalty at most and with no mean.
  // `packed` has their weights, column by column, each padded to whole vectors.
  void (*take_steps_together)(const SgdRule& rule, const SgdVisit* visits, Index count,
                              SgdBoundary* const* states, Index n_states, double* packed);
  // Leaves the true weights and totals in the state's arrays.
  void (*settle)(const SgdRule& rule, SgdBoundary& state);
  // These two take the stored values as they are.
  SgdNorms (*measure)(const SgdRule& rule, const SgdBoundary& state);
  void (*score)(const SgdRule& rule, const SgdVisit* visits, Index count, const SgdBoundary& state,
                double* scores);
};

}  // namespace brisk::simd

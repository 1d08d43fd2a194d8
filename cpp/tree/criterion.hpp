// What a split is judged by. A Criterion holds one node's rows, and finds their best cut along any
// keys; the splitter turns columns, gaps and categories into keys.
//
// Every sum behind a score is an integer: whole weights as they are, fractional weights and targets
// in fixed point scaled to the node. So a cut's score does not depend on the order in which rows
// were added, equal cuts tie exactly, and a weight of 3 is the same as three copies of a row.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "tree/bounds.hpp"
#include "tree/sorting.hpp"
#include "tree/tree.hpp"
#include "tree/wide_real.hpp"

namespace brisk::tree {

using Mass = std::int64_t;

// A training row of positive weight.
struct Example {
  std::uint32_t row;     // in the columns
  std::uint32_t target;  // its class, or its row in Objective::targets
  double weight;
};

enum class Impurity { entropy, gini, squared_error, absolute_error, poisson };

inline bool is_of_classes(Impurity impurity) {
  return impurity == Impurity::entropy || impurity == Impurity::gini;
}

// What all nodes of a fit share.
struct Objective {
  Impurity impurity = Impurity::entropy;
  Index width = 1;  // classes or outputs
  const double* targets = nullptr;
  // Every node holds all class shares, and ties fall as scikit-learn's rounding has them.
  bool follows_scikit_learn = false;
  bool may_have_categories = true;
  bool has_whole_weights = true;
  // x ln x, times `entropy_scale`. The table is empty if weights are fractional or huge.
  double entropy_scale = 1;
  std::vector<Mass> entropy_table;

  // Sets the last three, for trees on `rows` rows whose weights sum to at most `total`.
  void prepare(bool whole_weights, double total, Index rows);

  bool lists_shares() const {
    return is_of_classes(impurity) && width > kMostDenseClasses && !follows_scikit_learn;
  }
};

struct NodeSummary {
  double weight;
  double impurity;
  bool is_pure;
  std::span<const ClassShare> shares = {};  // sorted by class; valid until the next load
};

// The least that each side of a cut must hold.
struct LeafLimits {
  Index rows = 1;
  double weight = 0;
  Bounds bounds = {};  // of its value, if the keys have a trend
};

// One key for each row of the node, all within [low, high]. Or, if some rows are `listed`, one for
// each of those, and then one that all other rows share, if there are any.
struct Keys {
  const Key* of_row;
  Key low;
  Key high;
  std::span<const std::uint32_t> listed = {};
  Trend trend = 0;
};

// Rows with keys up to `key` go left. For a subset, `key` has a bit for each key that goes left.
struct Cut {
  double score = -HUGE_VAL;
  Key key = 0;
  bool is_found = false;
};

// A thread's working memory.
struct CutScratch {
  Buffer<Mass> sums, side;
  Buffer<std::uint32_t> row_counts;
  Buffer<Pair> pairs, spare;
  Buffer<bool> is_promising;
  // Between the sides' values, of the last cut found along keys with a trend. As a part of Cut, it
  // would keep that out of registers.
  double middle = 0;
};

struct PlainSums;

class Criterion {
 public:
  virtual ~Criterion() = default;

  // Takes a node's rows, and writes what it predicts, but not class shares that are listed.
  virtual NodeSummary load(std::span<const Example> examples, double* value) = 0;

  // Readies the loaded node, which is not pure, for the methods below.
  virtual void prepare(std::span<const Example> examples, LeafLimits limits) = 0;

  // The same, but only for cuts along listed keys, which may then cost nothing per row. The node
  // was loaded from `condensed`: its rows, or fewer that have the same weight in each class.
  virtual void prepare_for_lists(std::span<const Example> examples,
                                 std::span<const Example> /*condensed*/, LeafLimits limits) {
    prepare(examples, limits);
  }

  // The best cut that scores above `floor`; of equals, the one with the lowest key.
  virtual Cut best_cut(const Keys& keys, double floor, CutScratch& scratch) const = 0;

  // The same over all subsets of the keys, which run from 0 to a small `high`.
  virtual Cut best_subset(Keys keys, double floor, CutScratch& scratch) const = 0;

  // The number of ways worth trying to order categories.
  virtual Index count_orderings() const = 0;

  // Whether the best subset is a cut of the first order, leaf limits aside.
  virtual bool has_exact_ordering() const { return count_orderings() == 1; }

  // Writes, for each key from 0 to `high`, the mean by which that ordering sorts it.
  virtual void ordering_means(Keys keys, Index ordering, CutScratch& scratch,
                              double* means) const = 0;

  // Writes each row's mass, and its mass times what that ordering averages.
  virtual void ordering_rows(Index ordering, Mass* masses, Mass* amounts) const = 0;

  // The score of a cut that gains nothing.
  virtual double unsplit_score() const = 0;

  // The fall in weight times impurity.
  virtual WideReal gain(double score) const = 0;

  // For squared error with one output, each prepared row's mass and amount; otherwise null.
  virtual const Mass* masses_and_amounts() const { return nullptr; }

  // False if the prepared node's scores do not follow from plain sums.
  virtual bool describe(PlainSums&) const { return false; }
};

std::unique_ptr<Criterion> make_class_criterion(const Objective& objective);
std::unique_ptr<Criterion> make_squared_error_criterion(const Objective& objective);
std::unique_ptr<Criterion> make_absolute_error_criterion(const Objective& objective);
std::unique_ptr<Criterion> make_poisson_criterion(const Objective& objective);

inline std::unique_ptr<Criterion> make_criterion(const Objective& objective) {
  const Impurity impurity = objective.impurity;
  if (impurity == Impurity::squared_error) return make_squared_error_criterion(objective);
  if (impurity == Impurity::absolute_error) return make_absolute_error_criterion(objective);
  if (impurity == Impurity::poisson) return make_poisson_criterion(objective);
  return make_class_criterion(objective);
}

// Fractional weights are scaled so that a node's sum to this. Times its logarithm, it fits 62 bits.
constexpr double kNodeMass = 0x1p55;

// Turns a node's weights into masses.
struct MassScale {
  bool is_whole;
  double node_weight;

  // Never zero, so that a side with rows has mass.
  Mass of(double weight) const {
    if (is_whole) return static_cast<Mass>(weight);
    return std::max<Mass>(1, static_cast<Mass>(weight / node_weight * kNodeMass));
  }
  Mass at_least(double weight) const {
    // The allowance admits a side that has just this weight, whatever the rounding.
    const double mass =
        is_whole ? std::ceil(weight) : weight / node_weight * kNodeMass * (1 - 1e-9);
    return std::max<Mass>(1, static_cast<Mass>(std::min(mass, 2 * kNodeMass)));
  }
  WideReal weight_per_mass() const { return is_whole ? 1 : WideReal(node_weight) / kNodeMass; }
};

}  // namespace brisk::tree

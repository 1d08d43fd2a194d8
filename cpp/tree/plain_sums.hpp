#pragma once

#include "tree/criterion.hpp"

namespace brisk::tree {

// A prepared node of a criterion whose scores follow from plain sums over the rows on the left:
// entropy, Gini impurity, or the squared error of one output.
struct PlainSums {
  Mass mass;
  Index least_rows;
  Mass least_mass;

  Index n_classes = 0;           // that are present
  const std::uint32_t* classes;  // of each row, numbered among those
  const Mass *masses, *totals;   // of each row, and of each class

  const Mass* pairs;  // each row's mass and amount; see centred_targets.hpp
  Mass amount;
  double steepest;
};

}  // namespace brisk::tree

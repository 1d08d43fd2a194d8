// The mean target of each category, shrunk towards that of all rows (Micci-Barreca, 2001).
#pragma once

#include <optional>
#include <span>

#include "runtime/job.hpp"

namespace brisk::table {

struct TargetProblem {
  // A row for each column of the table. A code beyond its column's categories is an unseen one.
  Matrix<const Index> codes;
  const Index* starts;  // the place of each column's first category among all, and their number
  const double* targets;
  Index width;            // 1 for numbers; else the number of classes, whose codes are the targets
  const double* weights;  // may be null
  std::optional<double> smooth;  // or else estimated for each category
};

// Learns from the rows `train`. Writes a row of `means` for each category and a last one for
// unseen ones, and encodes the rows `test` into their rows of `encoded`.
void encode_by_target(Job& job, const TargetProblem& problem, std::span<const Index> train,
                      std::span<const Index> test, double* means, double* encoded);

}  // namespace brisk::table

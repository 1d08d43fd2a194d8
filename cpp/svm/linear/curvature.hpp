// The Hessian of the losses: the outer products of the rows at which they bend, times their costs.
#pragma once

#include <vector>

#include "svm/linear/problem.hpp"

namespace brisk::margins {

class Curvature {
 public:
  Curvature(Job& job, const Samples& samples, const Bands& bands)
      : job_(job), samples_(samples), bands_(bands) {}

  // Takes a flag for each row, and a factor for all.
  void bend_at(const std::uint8_t* is_bent, double stiffness);

  Picks rows() const { return Picks(rows_.data(), count_); }
  double weight(Index i) const { return stiffness_ * bands_[i].cost; }

  double total_cost() const;  // of all rows

  // out = Hessian * vector
  void multiply(const double* vector, double* out) const;
  double multiplying_cycles() const { return 1.5 * count_ * samples_.row_cycles(); }
  void write_diagonal(double* out) const;

  // Two matrices for each thread must stay within a modest memory.
  static constexpr Index kWidest = 1601;
  bool can_form() const { return samples_.width <= kWidest; }
  double forming_cycles() const { return count_ * samples_.product_cycles(); }
  // Brings the matrix up to date. Errors far below `negligible` do no harm.
  void form(double negligible);
  // For j <= i.
  double at(Index i, Index j) const { return stiffness_ * matrix_[i * stride_ + j]; }

 private:
  void sum_products(Picks picks, std::vector<double>& out) const;
  bool update(double negligible);

  Job& job_;
  const Samples& samples_;
  const Bands& bands_;
  const std::uint8_t* is_bent_ = nullptr;
  double stiffness_ = 0;
  Buffer<Index> rows_;
  Index count_ = 0, stride_ = 0;
  std::vector<std::uint8_t> is_in_matrix_;
  std::vector<double> matrix_;
  std::vector<double> peaks_;  // of the diagonal, since the matrix was last formed afresh
};

}  // namespace brisk::margins

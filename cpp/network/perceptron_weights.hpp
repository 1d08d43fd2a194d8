// A perceptron's weights, under rules that touch only those of a row's entries.
//
// A penalty shrinks every weight at every step, and an average adds them all up. Both are kept as a
// few running sums instead, until `settle` applies them:
//
//   weight = scale * (the stored value, moved toward zero by `shrunk`)
//
// The totals assume that each stored value has stood since the last settling, and are corrected
// when one changes. A cell that is zero changes no bit, so dense and sparse rows agree exactly.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "network/perceptron.hpp"

namespace brisk::network {

class PerceptronWeights {
 public:
  PerceptronWeights(const PerceptronRule& rule, PerceptronState state, Index cols)
      : stored_(state.weights),
        totals_(rule.averages ? state.totals : nullptr),
        cols_(cols),
        decay_(std::max(0.0, 1 - rule.rate * rule.l2)),
        shrinkage_(rule.rate * rule.l1),
        has_intercept_(rule.has_intercept) {}

  // A row is a pointer to its cells, or its Entries.
  template <class Row>
  double score(Row row) const {
    const double sum = shrinkage_ > 0 ? dot(row, [&](Index j) { return after_shrinking(j); })
                                      : dot(row, [&](Index j) { return stored_[j]; });
    return scale_ * sum + stored_[cols_];
  }

  // A step is `decay`, then `add` if the row was misclassified, and then `finish_step`.
  void decay() {
    scale_ *= decay_;
    if (scale_ < (totals_ ? kLeastAveragedScale : kLeastScale)) settle();
  }

  template <class Row>
  void add(Row row, double step) {
    const double factor = step / scale_;
    if (shrinkage_ > 0) {
      for_each_cell(row, [&](Index j, double x) {
        if (x != 0) assign(j, after_shrinking(j) + factor * x);
      });
    } else {
      for_each_cell(row, [&](Index j, double x) { stored_[j] += factor * x; });
      const double missed = factor * sums_.scales;
      if (totals_) for_each_cell(row, [&](Index j, double x) { totals_[j] -= missed * x; });
    }
    if (!has_intercept_) return;
    stored_[cols_] += step;
    if (totals_) totals_[cols_] -= step * steps_;
  }

  void finish_step() {
    ++steps_;
    sums_.scales += scale_;
    if (shrinkage_ == 0) return;
    sums_.shrunk += shrinkage_ / scale_;
    sums_.losses += scale_ * sums_.shrunk;
    if (totals_) history_.push_back(sums_);
  }

  // Leaves the true weights and totals in the state's arrays.
  void settle() {
    if (totals_) {
      for (Index j = 0; j < cols_; ++j) totals_[j] += total_of(stored_[j]);
      totals_[cols_] += steps_ * stored_[cols_];
    }
    if (scale_ != 1 || shrinkage_ > 0) {
      for (Index j = 0; j < cols_; ++j) stored_[j] = scale_ * after_shrinking(j);
    }
    scale_ = 1, steps_ = 0, sums_ = {};
    history_.clear();
  }

 private:
  // Stored values grow as the scale falls. They must not overflow, and totals lose as many digits.
  static constexpr double kLeastScale = 1e-20, kLeastAveragedScale = 1e-4;

  // Over the steps since the last settling.
  struct Sums {
    double shrunk = 0;  // by the L1 penalty, in the units of the stored values
    double scales = 0;
    double losses = 0;  // what `shrunk` took from a weight
  };

  double after_shrinking(Index j) const {
    return stored_[j] - std::min(std::max(stored_[j], -sums_.shrunk), sums_.shrunk);
  }

  void assign(Index j, double value) {
    const double stored = value == 0 ? 0 : value + std::copysign(sums_.shrunk, value);
    if (totals_) totals_[j] += total_of(stored_[j]) - total_of(stored);
    stored_[j] = stored;
  }

  // The sum of the weights that this stored value would have stood for, until it reached zero.
  double total_of(double stored) const {
    if (shrinkage_ == 0 || stored == 0) return stored * sums_.scales;
    const double size = std::abs(stored);
    const auto end = std::partition_point(history_.begin(), history_.end(),
                                          [=](const Sums& sums) { return sums.shrunk < size; });
    if (end == history_.begin()) return 0;
    return std::copysign(size * end[-1].scales - end[-1].losses, stored);
  }

  template <class T, class Use>
  void for_each_cell(const T* row, Use use) const {
    for (Index j = 0; j < cols_; ++j) use(j, row[j]);
  }

  template <class T, class Use>
  void for_each_cell(Entries<T> row, Use use) const {
    for (Index at = 0; at < row.count; ++at) use(row.columns[at], row.values[at]);
  }

  // Eight partial sums do not wait on each other. Columns beyond the last eight join the first.
  template <class T, class Weight>
  double dot(const T* row, Weight weight) const {
    double sums[8] = {};
    Index j = 0;
    for (; j + 8 <= cols_; j += 8) {
      for (int lane = 0; lane < 8; ++lane) sums[lane] += row[j + lane] * weight(j + lane);
    }
    for (; j < cols_; ++j) sums[0] += row[j] * weight(j);
    return std::accumulate(sums, sums + 8, 0.0);
  }

  template <class T, class Weight>
  double dot(Entries<T> row, Weight weight) const {
    double sums[8] = {};
    const Index whole = cols_ - cols_ % 8;
    for_each_cell(row, [&](Index j, double x) { sums[j < whole ? j & 7 : 0] += x * weight(j); });
    return std::accumulate(sums, sums + 8, 0.0);
  }

  double* const stored_;
  double* const totals_;  // or null
  const Index cols_;
  const double decay_, shrinkage_;
  const bool has_intercept_;
  double scale_ = 1;
  Index steps_ = 0;
  Sums sums_;
  std::vector<Sums> history_;  // after each step, if an average needs it
};

}  // namespace brisk::network

// A node's targets as the criteria of means read them. A row's amount is its mass times its
// target's distance from the node's mean, in fixed point.
#pragma once

#include "tree/criterion.hpp"
#include "tree/power.hpp"

namespace brisk::tree {

template <bool kHasOneOutput>
class CentredTargets {
 public:
  struct Range {
    double low = 0, high = 0, centre = 0;
    double scaled_mean = 0;
    double origin = 0;    // what amounts are measured from, as a scaled distance from the centre
    double steepest = 0;  // no row's amount exceeds its mass times this
  };

  explicit CentredTargets(const Objective& objective)
      : objective_(objective), ranges_(objective.width), totals_(objective.width) {}

  // The summary's impurity is the variance.
  NodeSummary load(std::span<const Example> examples, double* means) {
    rows_ = std::ssize(examples);
    double* deviations = deviations_.ensure(rows_ * outputs());
    double weight = 0, spread = 0;
    for (Index k = 0; k < outputs(); ++k) {
      double low = HUGE_VAL, high = -HUGE_VAL;
      weight = 0;
      for (Index i = 0; i < rows_; ++i) {
        const double y = objective_.targets[examples[i].target * outputs() + k];
        deviations[k * rows_ + i] = y;
        low = std::min(low, y);
        high = std::max(high, y);
        weight += examples[i].weight;
      }
      means[k] = low;
      ranges_[k] = {low, high, low == high ? low : low / 2 + high / 2};
      spread = std::max({spread, high - ranges_[k].centre, ranges_[k].centre - low});
    }
    weight_ = weight;
    if (spread == 0) return {weight, 0, true};

    // Scaled to within 1 of the centre, targets of any size or offset behave alike.
    unit_ = Power::of(-exponent_of(spread) - 1);
    const Power share = Power::of(-exponent_of(weight) - 1), unit = unit_;
    double variance = 0;
    for (Index k = 0; k < outputs(); ++k) {
      Range& range = ranges_[k];
      double* deviation = deviations + k * rows_;
      double sum = 0, squares = 0;
      for (Index i = 0; i < rows_; ++i) {
        deviation[i] = unit.times(deviation[i] - range.centre);
        sum += share.times(examples[i].weight) * deviation[i];
      }
      const double mean = range.scaled_mean = sum / share.times(weight);
      for (Index i = 0; i < rows_; ++i) {
        squares += share.times(examples[i].weight) * (deviation[i] - mean) * (deviation[i] - mean);
      }
      means[k] = std::clamp(range.centre + unit.undo(mean), range.low, range.high);
      variance += squares / share.times(weight);
    }
    return {weight, unit.undo(unit.undo(variance / outputs())), false};
  }

  void prepare(std::span<const Example> examples) {
    const MassScale scale = mass_scale();
    const Index rows = rows_;
    Mass* amounts = amounts_.ensure(rows * stride());
    Mass mass = 0;
    for (Index i = 0; i < rows; ++i) mass += amounts[i * stride()] = scale.of(examples[i].weight);
    mass_ = mass;
    // Deviations from the mean are below 2, so the sizes of all amounts sum to less than 2^62.
    precision_ = power_of_two(60 - exponent_of(static_cast<double>(mass)));
    for (Index k = 0; k < outputs(); ++k) {
      const double* deviation = deviations_.data() + k * rows;
      Mass* amount = amounts + 1 + k;
      Mass total = 0, mean = 0;
      if (scale.is_whole) {
        // Rounded before it is weighted, a target counts exactly as its copies would.
        for (Index i = 0; i < rows; ++i) {
          amount[i * stride()] = static_cast<Mass>(deviation[i] * precision_);
          total += amount[i * stride()] * amounts[i * stride()];
        }
        mean = total / mass;
      }
      const double scaled_mean = ranges_[k].scaled_mean, precision = precision_;
      total = 0;
      for (Index i = 0; i < rows; ++i) {
        const Mass row = amounts[i * stride()];
        total += amount[i * stride()] =
            scale.is_whole ? (amount[i * stride()] - mean) * row
                           : static_cast<Mass>((deviation[i] - scaled_mean) * precision * row);
      }
      totals_[k] = total;
      ranges_[k].origin = scale.is_whole ? mean / precision : scaled_mean;
      const Range& range = ranges_[k];
      const double farthest = std::max(unit_.times(range.high - range.centre) - scaled_mean,
                                       scaled_mean - unit_.times(range.low - range.centre));
      ranges_[k].steepest = (farthest + 1e-6) * precision + 2;
    }
  }

  Index outputs() const { return kHasOneOutput ? 1 : objective_.width; }
  Index stride() const { return 1 + outputs(); }
  MassScale mass_scale() const { return {objective_.has_whole_weights, weight_}; }

  Index size() const { return rows_; }
  Mass mass() const { return mass_; }
  Mass total(Index k) const { return totals_[k]; }
  const Range& range(Index k) const { return ranges_[k]; }
  // Each row's mass, and then its amounts.
  const Mass* amounts() const { return amounts_.data(); }
  // Each row's distance from the centre, times unit().
  const double* deviations(Index k) const { return deviations_.data() + k * rows_; }
  Power unit() const { return unit_; }
  // An amount for each unit of mass and of scaled distance.
  double precision() const { return precision_; }
  WideReal amount_per_target() const { return WideReal(precision_) * unit_.first * unit_.second; }

  // Writes the mass and the amount of the rows that have a key, and returns their number. These
  // sums stay in registers, where those of two cells would wait on each other in memory.
  Index gather(const Key* keys, Key key, Mass* cell) const
    requires kHasOneOutput
  {
    const Mass* amounts = amounts_.data();
    Mass mass = 0, amount = 0, count = 0;
    for (Index i = 0; i < rows_; ++i) {
      const Mass mask = -Mass{keys[i] == key};
      count -= mask, mass += amounts[2 * i] & mask, amount += amounts[2 * i + 1] & mask;
    }
    cell[0] = mass, cell[1] = amount;
    return count;
  }

  // The mean first target of some rows, and that of the others.
  std::pair<double, double> means(Mass mass, Mass amount) const {
    return {mean_of(mass, amount), mean_of(mass_ - mass, totals_[0] - amount)};
  }

 private:
  double mean_of(Mass mass, Mass amount) const {
    const Range& range = ranges_[0];
    const double scaled = range.origin + static_cast<double>(amount) / mass / precision_;
    return std::clamp(range.centre + unit_.undo(scaled), range.low, range.high);
  }

  const Objective& objective_;
  Index rows_ = 0;
  double weight_ = 0;
  Mass mass_ = 0;
  Power unit_;
  double precision_ = 1;
  std::vector<Range> ranges_;
  std::vector<Mass> totals_;
  Buffer<double> deviations_;  // output by output
  Buffer<Mass> amounts_;
};

}  // namespace brisk::tree

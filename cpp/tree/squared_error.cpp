// Squared error. A row's amount is its weight times its target's distance from the node's mean, and
// a side scores (sum of amounts)^2 / mass. A cell holds the mass and then, for each output, the sum
// of the amounts and the sum of their sizes.
#include "tree/cut_search.hpp"

namespace brisk::tree {
namespace {

// A power of two in two factors, since it may itself be beyond float64.
struct Power {
  double first = 1, second = 1;

  static Power of(int exponent) {
    return {std::ldexp(1.0, exponent / 2), std::ldexp(1.0, exponent - exponent / 2)};
  }
  double times(double x) const { return x * first * second; }
  double undo(double x) const { return x / first / second; }
};

template <bool kHasOneOutput>
class SquaredError final : public SearchingCriterion<SquaredError<kHasOneOutput>> {
 public:
  explicit SquaredError(const Objective& objective)
      : objective_(objective), ranges_(objective.width), totals_(objective.width) {}

  NodeSummary load(std::span<const Example> examples, double* means) override {
    rows_ = std::ssize(examples);
    double* deviations = deviations_.ensure(rows_ * outputs());
    double weight = 0, spread = 0;
    for (const Example& example : examples) weight += example.weight;
    weight_ = weight;
    for (Index k = 0; k < outputs(); ++k) {
      double low = HUGE_VAL, high = -HUGE_VAL;
      for (Index i = 0; i < rows_; ++i) {
        const double y = objective_.targets[examples[i].target * outputs() + k];
        deviations[k * rows_ + i] = y;
        low = std::min(low, y);
        high = std::max(high, y);
      }
      means[k] = low;
      ranges_[k] = {low, high, low == high ? low : low / 2 + high / 2};
      spread = std::max({spread, high - ranges_[k].centre, ranges_[k].centre - low});
    }
    if (spread == 0) return {weight, 0, true};

    // Scaled to within 1 of the centre, targets of any size or offset behave alike.
    unit_ = Power::of(-std::ilogb(spread) - 1);
    const Power share = Power::of(-std::ilogb(weight) - 1), unit = unit_;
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

  void prepare(std::span<const Example> examples, LeafLimits limits) override {
    const MassScale scale = mass_scale();
    this->set_limits(limits, scale);
    const Index rows = rows_;
    Mass* amounts = amounts_.ensure(rows * stride());
    Mass mass = 0;
    for (Index i = 0; i < rows; ++i) mass += amounts[i * stride()] = scale.of(examples[i].weight);
    mass_ = mass;
    // Deviations from the mean are below 2, so the sizes of all amounts sum to less than 2^62.
    precision_ = std::ldexp(1.0, 60 - std::ilogb(static_cast<double>(mass)));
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
      const Range& range = ranges_[k];
      const double farthest = std::max(unit_.times(range.high - range.centre) - scaled_mean,
                                       scaled_mean - unit_.times(range.low - range.centre));
      ranges_[k].steepest = (farthest + 1e-6) * precision + 2;
    }
  }

  Index count_orderings() const override { return std::min(outputs(), this->kMostOrderings); }
  Mass ordering_amount(Index ordering, Index i) const {
    return amounts_[i * stride() + 1 + ordering];
  }

  long double gain(double score) const override {
    for (Index k = 0; k < outputs(); ++k) score -= squared(totals_[k]) / mass_;
    const long double unit = static_cast<long double>(precision_) * unit_.first * unit_.second;
    return score / unit / unit / outputs() * mass_scale().weight_per_mass();
  }

  const Mass* masses_and_amounts() const override {
    return kHasOneOutput ? amounts_.data() : nullptr;
  }

  Index size() const { return rows_; }
  Index width() const { return 1 + 2 * outputs(); }
  Mass total_mass() const { return mass_; }
  Mass row_mass(Index i) const { return amounts_[i * stride()]; }
  static Mass mass(const Mass* cell) { return cell[0]; }

  auto adder() const {
    return [amounts = amounts_.data(), count = outputs()](Mass* cell, Index i) {
      const Index n = kHasOneOutput ? 1 : count;
      const Mass* row = amounts + i * (1 + n);
      cell[0] += row[0];
      for (Index k = 0; k < n; ++k) {
        const Mass amount = row[1 + k];
        cell[1 + 2 * k] += amount;
        cell[2 + 2 * k] += std::abs(amount);
      }
    };
  }

  // A sum is most extreme when it takes only the bucket's positive amounts, or only the negative.
  // On a light side it helps more that no sum exceeds its mass times the steepest deviation.
  double bound(const Mass* before, const Mass* after) const {
    if (after[0] - before[0] < 2) return -HUGE_VAL;
    const double per_left = 1.0 / (before[0] + 1), per_right = 1.0 / (mass_ - after[0] + 1);
    double bound = 0;
    for (Index k = 0; k < outputs(); ++k) {
      const Mass start = before[1 + 2 * k], net = after[1 + 2 * k] - start;
      const Mass sizes = after[2 + 2 * k] - before[2 + 2 * k];
      const Mass most = start + (sizes + net) / 2, least = start - (sizes - net) / 2;
      const auto sum = static_cast<double>(std::max(most, -least) + std::abs(totals_[k]));
      const double steepest = ranges_[k].steepest;
      bound += sum * (std::min(steepest, sum * per_left) + std::min(steepest, sum * per_right));
    }
    return bound * (1 + 1e-10);
  }

  class Side {
   public:
    Side(const SquaredError& node, const Mass* cell, Mass* scratch)
        : node_(node), amounts_(node.amounts_.data()), mass_(cell[0]), sums_(scratch) {
      for (Index k = 0; k < node.outputs(); ++k) sum(k) = cell[1 + 2 * k];
    }

    Side(const SquaredError& node, Mass* scratch)
        : node_(node), amounts_(node.amounts_.data()), mass_(0), sums_(scratch) {
      for (Index k = 0; k < node.outputs(); ++k) sum(k) = 0;
    }

    void add_listed(Index i) { add(i); }
    void add(Index i) {
      const Mass* row = amounts_ + i * node_.stride();
      mass_ += row[0];
      for (Index k = 0; k < node_.outputs(); ++k) sum(k) += row[1 + k];
    }

    Mass mass() const { return mass_; }
    double score() const {
      double left = 0, right = 0;
      for (Index k = 0; k < node_.outputs(); ++k) {
        const Mass total = kHasOneOutput ? only_sum_ : sums_[k];
        left += squared(total);
        right += squared(node_.totals_[k] - total);
      }
      return left / mass_ + right / (node_.mass_ - mass_);
    }

   private:
    Mass& sum(Index k) { return kHasOneOutput ? only_sum_ : sums_[k]; }

    const SquaredError& node_;
    const Mass* amounts_;
    Mass mass_;
    Mass only_sum_ = 0;  // stays in a register
    Mass* sums_;
  };

 private:
  struct Range {
    double low = 0, high = 0, centre = 0;
    double scaled_mean = 0;
    double steepest = 0;  // no row's amount exceeds its mass times this
  };

  static double squared(Mass sum) { return static_cast<double>(sum) * static_cast<double>(sum); }
  Index outputs() const { return kHasOneOutput ? 1 : objective_.width; }
  Index stride() const { return 1 + outputs(); }
  MassScale mass_scale() const { return {objective_.has_whole_weights, weight_}; }

  const Objective& objective_;
  Index rows_ = 0;
  double weight_ = 0;
  Mass mass_ = 0;
  Power unit_;
  double precision_ = 1;
  std::vector<Range> ranges_;
  std::vector<Mass> totals_;
  Buffer<double> deviations_;  // output by output
  Buffer<Mass> amounts_;       // each row's mass and amounts
};

}  // namespace

std::unique_ptr<Criterion> make_squared_error_criterion(const Objective& objective) {
  if (objective.width == 1) return std::make_unique<SquaredError<true>>(objective);
  return std::make_unique<SquaredError<false>>(objective);
}

}  // namespace brisk::tree

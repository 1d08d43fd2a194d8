// Squared error. A side scores (sum of amounts)^2 / mass. A cell holds the mass and then, for each
// output, the sum of the amounts and the sum of their sizes.
#include "tree/centred_targets.hpp"
#include "tree/searching_criterion.hpp"

namespace brisk::tree {
namespace {

template <bool kHasOneOutput>
class SquaredError final : public SearchingCriterion<SquaredError<kHasOneOutput>> {
 public:
  explicit SquaredError(const Objective& objective) : targets_(objective) {}

  NodeSummary load(std::span<const Example> examples, double* means) override {
    return targets_.load(examples, means);
  }

  void prepare(std::span<const Example> examples, LeafLimits limits) override {
    this->set_limits(limits, targets_.mass_scale());
    targets_.prepare(examples);
  }

  Index count_orderings() const override { return std::min(outputs(), this->kMostOrderings); }
  Mass ordering_amount(Index ordering, Index i) const {
    return targets_.amounts()[i * stride() + 1 + ordering];
  }

  double unsplit_score() const override {
    double score = 0;
    for (Index k = 0; k < outputs(); ++k) score += squared(targets_.total(k)) / total_mass();
    return score;
  }
  WideReal gain(double score) const override {
    const WideReal unit = targets_.amount_per_target();
    return (score - unsplit_score()) / unit / unit / outputs() *
           targets_.mass_scale().weight_per_mass();
  }

  const Mass* masses_and_amounts() const override {
    return kHasOneOutput ? targets_.amounts() : nullptr;
  }

  bool describe(PlainSums& sums) const override {
    this->describe_limits(sums);
    sums.pairs = targets_.amounts();
    sums.amount = targets_.total(0), sums.steepest = targets_.range(0).steepest;
    return kHasOneOutput;
  }

  Index size() const { return targets_.size(); }
  Index width() const { return 1 + 2 * outputs(); }
  Mass total_mass() const { return targets_.mass(); }
  Mass row_mass(Index i) const { return targets_.amounts()[i * stride()]; }
  static Mass mass(const Mass* cell) { return cell[0]; }

  auto adder() const {
    return [amounts = targets_.amounts(), count = outputs()](Mass* cell, Index i) {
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

  Index gather(const Key* keys, Key key, Mass* cell) const
    requires kHasOneOutput
  {
    return targets_.gather(keys, key, cell);
  }

  // A sum is most extreme when it takes only the bucket's positive amounts, or only the negative.
  // On a light side it helps more that no sum exceeds its mass times the steepest deviation.
  double bound(const Mass* before, const Mass* after) const {
    if (after[0] - before[0] < 2) return -HUGE_VAL;
    const double per_left = 1.0 / (before[0] + 1), per_right = 1.0 / (total_mass() - after[0] + 1);
    double bound = 0;
    for (Index k = 0; k < outputs(); ++k) {
      const Mass start = before[1 + 2 * k], net = after[1 + 2 * k] - start;
      const Mass sizes = after[2 + 2 * k] - before[2 + 2 * k];
      const Mass most = start + (sizes + net) / 2, least = start - (sizes - net) / 2;
      const auto sum = static_cast<double>(std::max(most, -least) + std::abs(targets_.total(k)));
      const double steepest = targets_.range(k).steepest;
      bound += sum * (std::min(steepest, sum * per_left) + std::min(steepest, sum * per_right));
    }
    return bound * (1 + 1e-10);
  }

  class Side {
   public:
    Side(const SquaredError& node, const Mass* cell, Mass* scratch)
        : node_(node), amounts_(node.targets_.amounts()), mass_(cell[0]), sums_(scratch) {
      for (Index k = 0; k < node.outputs(); ++k) sum(k) = cell[1 + 2 * k];
    }

    Side(const SquaredError& node, Mass* scratch)
        : node_(node), amounts_(node.targets_.amounts()), mass_(0), sums_(scratch) {
      for (Index k = 0; k < node.outputs(); ++k) sum(k) = 0;
    }

    void add_listed(Index i) { add(i); }
    void add(Index i) {
      const Mass* row = amounts_ + i * node_.stride();
      mass_ += row[0];
      for (Index k = 0; k < node_.outputs(); ++k) sum(k) += row[1 + k];
    }

    Mass mass() const { return mass_; }
    std::pair<double, double> values() const { return node_.targets_.means(mass_, only_sum_); }
    double score() const {
      double left = 0, right = 0;
      for (Index k = 0; k < node_.outputs(); ++k) {
        const Mass total = kHasOneOutput ? only_sum_ : sums_[k];
        left += squared(total);
        right += squared(node_.targets_.total(k) - total);
      }
      return left / mass_ + right / (node_.total_mass() - mass_);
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
  static double squared(Mass sum) { return static_cast<double>(sum) * static_cast<double>(sum); }
  Index outputs() const { return targets_.outputs(); }
  Index stride() const { return targets_.stride(); }

  CentredTargets<kHasOneOutput> targets_;
};

}  // namespace

std::unique_ptr<Criterion> make_squared_error_criterion(const Objective& objective) {
  if (objective.width == 1) return std::make_unique<SquaredError<true>>(objective);
  return std::make_unique<SquaredError<false>>(objective);
}

}  // namespace brisk::tree

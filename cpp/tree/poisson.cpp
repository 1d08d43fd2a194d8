// Half the Poisson deviance. A side scores the divergence of its sum of targets from what the
// node's mean would give it. Found from the difference of the two, that keeps its digits at any
// offset. A cell holds the mass and then, for each output, the sum of the amounts, the sum of their
// sizes and the number of positive targets: a side must have one, or it would predict zero.
#include "tree/centred_targets.hpp"
#include "tree/searching_criterion.hpp"

namespace brisk::tree {
namespace {

// In units of the node's spread. Only weights that differ beyond all precision give a lower mean.
constexpr double kLeastMean = 0x1p-200;

// s ln(s / expected) - s + expected, where s = expected + excess. It rises with the size of the
// excess, also where s would be negative, and falls as more is expected.
double divergence(double expected, double excess) {
  const double u = excess / expected;
  if (std::abs(u) < 0x1p-7) {
    const double tail = 1. / 20 - u * (1. / 30 - u * (1. / 42 - u / 56));
    return excess * u * (1. / 2 - u * (1. / 6 - u * (1. / 12 - u * tail)));
  }
  return u <= -1 ? -excess : (expected + excess) * std::log(1 + u) - excess;
}

// No less than that, and without a logarithm.
double divergence_ceiling(double expected, double excess) {
  return excess * excess / (expected + std::clamp(expected + excess, 0.0, expected));
}

template <bool kHasOneOutput>
class Poisson final : public SearchingCriterion<Poisson<kHasOneOutput>> {
  static constexpr Index kSums = 3;  // for each output

 public:
  explicit Poisson(const Objective& objective)
      : objective_(objective),
        targets_(objective),
        rates_(objective.width),
        positives_(objective.width) {}

  NodeSummary load(std::span<const Example> examples, double* means) override {
    NodeSummary summary = targets_.load(examples, means);
    if (summary.is_pure) return summary;
    double deviance = 0;
    for (Index k = 0; k < outputs(); ++k) {
      if (!varies(k)) continue;
      const double* deviations = targets_.deviations(k);
      const double shift = targets_.range(k).scaled_mean, mean = scaled_target(k, shift);
      for (Index i = 0; i < size(); ++i) {
        deviance += examples[i].weight / summary.weight * divergence(mean, deviations[i] - shift);
      }
    }
    summary.impurity = targets_.unit().undo(deviance / outputs());
    return summary;
  }

  void prepare(std::span<const Example> examples, LeafLimits limits) override {
    this->set_limits(limits, targets_.mass_scale());
    targets_.prepare(examples);
    bool* is_positive = is_positive_.ensure(size() * outputs());
    has_zeros_ = false;
    for (Index k = 0; k < outputs(); ++k) {
      rates_[k] = scaled_target(k, targets_.range(k).origin) * targets_.precision();
      Mass count = 0;
      for (Index i = 0; i < size(); ++i) {
        const double target = objective_.targets[examples[i].target * outputs() + k];
        count += is_positive[i * outputs() + k] = target > 0;
      }
      positives_[k] = count;
      has_zeros_ |= count < size();
    }
  }

  Index count_orderings() const override { return std::min(outputs(), this->kMostOrderings); }
  bool has_exact_ordering() const override { return outputs() == 1 && !has_zeros_; }
  Mass ordering_amount(Index ordering, Index i) const { return row(i)[1 + ordering]; }

  double unsplit_score() const override {
    double score = 0;
    for (Index k = 0; k < outputs(); ++k) {
      if (varies(k)) score += divergence(rates_[k] * total_mass(), targets_.total(k));
    }
    return score;
  }
  WideReal gain(double score) const override {
    return (score - unsplit_score()) / targets_.amount_per_target() / outputs() *
           targets_.mass_scale().weight_per_mass();
  }

  Index size() const { return targets_.size(); }
  Index width() const { return 1 + kSums * outputs(); }
  Mass total_mass() const { return targets_.mass(); }
  Mass row_mass(Index i) const { return row(i)[0]; }
  static Mass mass(const Mass* cell) { return cell[0]; }

  auto adder() const {
    return [amounts = targets_.amounts(), is_positive = is_positive_.data(), count = outputs()](
               Mass* cell, Index i) {
      const Index n = kHasOneOutput ? 1 : count;
      const Mass* own = amounts + i * (1 + n);
      cell[0] += own[0];
      for (Index k = 0; k < n; ++k) {
        const Mass amount = own[1 + k];
        cell[1 + kSums * k] += amount;
        cell[2 + kSums * k] += std::abs(amount);
        cell[3 + kSums * k] += is_positive[i * n + k];
      }
    };
  }

  Index gather(const Key* keys, Key key, Mass* cell) const
    requires kHasOneOutput
  {
    const Index rows = targets_.gather(keys, key, cell);
    Mass positives = has_zeros_ ? 0 : rows;
    if (has_zeros_) {
      for (Index i = 0; i < size(); ++i) positives += (keys[i] == key) & is_positive_[i];
    }
    cell[2] = 0, cell[3] = positives;
    return rows;
  }

  // Both sides are at their lightest, and take only the bucket's amounts of one sign.
  double bound(const Mass* before, const Mass* after) const {
    if (after[0] - before[0] < 2) return -HUGE_VAL;
    double bound = 0;
    for (Index k = 0; k < outputs(); ++k) {
      if (!varies(k)) continue;
      const Mass start = before[1 + kSums * k], net = after[1 + kSums * k] - start;
      const Mass sizes = after[2 + kSums * k] - before[2 + kSums * k];
      const Mass most = start + (sizes + net) / 2, least = start - (sizes - net) / 2;
      const double left = rates_[k] * (before[0] + 1);
      const double right = rates_[k] * (total_mass() - after[0] + 1);
      const auto both = [&](double sum) { return divergence(left, sum) + divergence(right, -sum); };
      const Mass slack = std::abs(targets_.total(k));
      bound += std::max(both(most + slack), both(least - slack));
    }
    return bound * (1 + 1e-9);
  }

  class Side {
   public:
    Side(const Poisson& node, const Mass* cell, Mass* scratch) : node_(node), cell_(scratch) {
      std::copy_n(cell, node.width(), cell_);
    }
    Side(const Poisson& node, Mass* scratch) : node_(node), cell_(scratch) {
      std::fill_n(cell_, node.width(), 0);
    }

    void add_listed(Index i) { add(i); }
    void add(Index i) { node_.adder()(cell_, i); }

    Mass mass() const { return cell_[0]; }
    std::pair<double, double> values() const { return node_.targets_.means(cell_[0], cell_[1]); }
    bool may_reach(double score) const {
      return sum_of<divergence_ceiling>() * (1 + 1e-9) >= score;
    }
    double score() const { return sum_of<divergence>(); }

   private:
    template <auto kTerm>
    double sum_of() const {
      double score = 0;
      for (Index k = 0; k < node_.outputs(); ++k) {
        if (!node_.varies(k)) continue;
        const Mass sum = cell_[1 + kSums * k], positives = cell_[3 + kSums * k];
        if (positives == 0 || positives == node_.positives_[k]) return -HUGE_VAL;
        const double rate = node_.rates_[k];
        score += kTerm(rate * mass(), sum) +
                 kTerm(rate * (node_.total_mass() - mass()), node_.targets_.total(k) - sum);
      }
      return score;
    }

    const Poisson& node_;
    Mass* cell_;
  };

 private:
  Index outputs() const { return targets_.outputs(); }
  const Mass* row(Index i) const { return targets_.amounts() + i * targets_.stride(); }
  bool varies(Index k) const {
    return kHasOneOutput || targets_.range(k).low < targets_.range(k).high;
  }
  double scaled_target(Index k, double deviation) const {
    return std::max(kLeastMean, targets_.unit().times(targets_.range(k).centre) + deviation);
  }

  const Objective& objective_;
  CentredTargets<kHasOneOutput> targets_;
  std::vector<double> rates_;  // the node's means, as amounts for each unit of mass
  std::vector<Mass> positives_;
  Buffer<bool> is_positive_;
  bool has_zeros_ = false;
};

}  // namespace

std::unique_ptr<Criterion> make_poisson_criterion(const Objective& objective) {
  if (objective.width == 1) return std::make_unique<Poisson<true>>(objective);
  return std::make_unique<Poisson<false>>(objective);
}

}  // namespace brisk::tree

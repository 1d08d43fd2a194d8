// The criterion for classes. A cell holds the mass of each class that is present in the node.
#include <numeric>

#include "tree/class_measures.hpp"
#include "tree/searching_criterion.hpp"

namespace brisk::tree {
namespace {

template <class Measure>
class ClassCriterion final : public SearchingCriterion<ClassCriterion<Measure>> {
  using Sum = typename Measure::Sum;

 public:
  explicit ClassCriterion(const Objective& objective)
      : objective_(objective),
        measure_(objective),
        class_weights_(objective.width),
        whole_totals_(objective.width),
        totals_(objective.width) {}

  NodeSummary load(std::span<const Example> examples, double* value) override {
    rows_ = std::ssize(examples);
    weigh_classes(examples);
    double* weights = class_weights_.data();
    weight_ = 0;
    for (const Index k : present_) weight_ += weights[k];
    double impurity = 0;
    if constexpr (std::is_same_v<Measure, RoundedGini>) {
      Sum sum = 0;
      for (const Index k : present_) sum += Measure::term(static_cast<Mass>(weights[k]));
      impurity = Measure::impurity(sum, weight_);
    }
    shares_.clear();
    for (const Index k : present_) {
      const double share = weights[k] /= weight_;
      if constexpr (!std::is_same_v<Measure, RoundedGini>) {
        if (share > 0 && share < 1) impurity += Measure::impurity_term(share);
      }
      if (objective_.lists_shares()) shares_.push_back({static_cast<std::int32_t>(k), share});
    }
    if (!objective_.lists_shares()) std::ranges::copy(class_weights_, value);
    // The heaviest classes come first, and so give the orderings of categories.
    if (present_.size() > 2 && objective_.may_have_categories) {
      std::ranges::sort(present_, {}, [=](Index k) { return std::pair(-weights[k], k); });
    }
    for (const Index k : present_) weights[k] = 0;
    return {weight_, impurity, present_.size() == 1, shares_};
  }

  void prepare(std::span<const Example> examples, LeafLimits limits) override {
    const MassScale scale = mass_scale();
    this->set_limits(limits, scale);
    std::uint32_t* places = places_.ensure(objective_.width);
    Mass* totals = totals_.data();
    for (Index place = 0; place < width(); ++place) {
      places[present_[place]] = static_cast<std::uint32_t>(place);
      totals[place] = scale.is_whole ? whole_totals_[present_[place]] : 0;
    }
    std::uint32_t* classes = classes_.ensure(rows_);
    Mass* masses = masses_.ensure(rows_);
    for (Index i = 0, rows = rows_; i < rows; ++i) {
      classes[i] = places[examples[i].target];
      masses[i] = scale.of(examples[i].weight);
      if (!scale.is_whole) totals[classes[i]] += masses[i];
    }
    mass_ = mass(totals);
  }

  void prepare_for_lists(std::span<const Example> examples, std::span<const Example> condensed,
                         LeafLimits limits) override {
    prepare(condensed, limits);
    rows_ = std::ssize(examples);
    examples_ = examples.data();
    all_terms_ = 0;
    for (Index k = 0; k < width(); ++k) all_terms_ += measure_.term(totals_[k]);
  }

  Index count_orderings() const override {
    return width() == 2 ? 1 : std::min(width(), this->kMostOrderings);
  }
  Mass ordering_amount(Index ordering, Index i) const {
    return classes_[i] == ordering ? masses_[i] : 0;
  }

  double unsplit_score() const override {
    Sum sum = 0;
    for (Index k = 0; k < width(); ++k) sum += measure_.term(totals_[k]);
    return measure_.unsplit_score(sum, mass_);
  }
  WideReal gain(double score) const override {
    const double rise = score - unsplit_score();
    return rise / measure_.score_per_impurity() * mass_scale().weight_per_mass();
  }

  bool describe(PlainSums& sums) const override {
    this->describe_limits(sums);
    sums.n_classes = width(), sums.classes = classes_.data();
    sums.masses = masses_.data(), sums.totals = totals_.data();
    return !objective_.follows_scikit_learn;
  }

  Index size() const { return rows_; }
  Index width() const { return std::ssize(present_); }
  Mass total_mass() const { return mass_; }
  Mass row_mass(Index i) const { return masses_[i]; }
  Mass mass(const Mass* cell) const { return std::accumulate(cell, cell + width(), Mass{0}); }

  auto adder() const {
    return [classes = classes_.data(), masses = masses_.data()](Mass* cell, Index i) {
      cell[classes[i]] += masses[i];
    };
  }

  double bound(const Mass* before, const Mass* after) const {
    return measure_.bound({totals_.data(), width(), mass_}, before, after);
  }

  class Side {
   public:
    Side(const ClassCriterion& node, const Mass* cell, Mass* scratch) : Side(scratch, node) {
      for (Index k = 0; k < width_; ++k) {
        const Mass left = left_[k] = cell[k];
        mass_ += left;
        left_sum_ += measure_.term(left);
        right_sum_ += measure_.term(totals_[k] - left);
      }
    }

    Side(const ClassCriterion& node, Mass* scratch) : Side(scratch, node) {
      std::fill_n(left_, width_, 0);
      right_sum_ = node.all_terms_;
    }

    void add(Index i) { move(classes_[i], masses_[i]); }
    void add_listed(Index i) {
      const Example& example = node_.examples_[i];
      move(node_.places_[example.target], node_.mass_scale().of(example.weight));
    }

    Mass mass() const { return mass_; }
    std::pair<double, double> values() const {
      return {static_cast<double>(left_[0]) / mass_,
              static_cast<double>(totals_[0] - left_[0]) / (total_mass_ - mass_)};
    }
    double score() const {
      if constexpr (std::is_same_v<Measure, RoundedEntropy>) {
        if (total_mass_ <= Measure::kMostLight) {
          return Measure::light_score({totals_, width_, total_mass_}, left_, mass_);
        }
      }
      return measure_.score(left_sum_, right_sum_, mass_, total_mass_ - mass_);
    }

   private:
    Side(Mass* scratch, const ClassCriterion& node)
        : node_(node),
          measure_(node.measure_),
          classes_(node.classes_.data()),
          masses_(node.masses_.data()),
          totals_(node.totals_.data()),
          total_mass_(node.mass_),
          width_(node.width()),
          left_(scratch) {}

    void move(Index k, Mass moved) {
      const Mass left = left_[k], right = totals_[k] - left;
      left_sum_ += measure_.term(left + moved) - measure_.term(left);
      right_sum_ += measure_.term(right - moved) - measure_.term(right);
      left_[k] = left + moved;
      mass_ += moved;
    }

    const ClassCriterion& node_;
    const Measure measure_;
    const std::uint32_t* classes_;
    const Mass* masses_;
    const Mass* totals_;
    const Mass total_mass_;
    const Index width_;
    Mass* left_;
    Mass mass_ = 0;
    Sum left_sum_ = 0, right_sum_ = 0;
  };

 private:
  MassScale mass_scale() const { return {objective_.has_whole_weights, weight_}; }

  // Fills `class_weights_`, and lists the classes in `present_`, in time that the rows bound.
  void weigh_classes(std::span<const Example> examples) {
    const Index n_classes = objective_.width;
    double* weights = class_weights_.data();
    present_.clear();
    if (n_classes > std::max(rows_, kMostDenseClasses)) {
      for (const Example& example : examples) {
        if (weights[example.target] == 0) present_.push_back(example.target);
        weights[example.target] += example.weight;
      }
      std::ranges::sort(present_);
      for (const Index k : present_)
        whole_totals_[k] = objective_.has_whole_weights ? static_cast<Mass>(weights[k]) : 0;
      return;
    }
    if (objective_.has_whole_weights) {
      // Integer sums do not wait on each other as floating-point ones do.
      Mass* totals = whole_totals_.data();
      if (n_classes == 2) {
        Mass both = 0, second = 0;
        for (const Example& example : examples) {
          const auto mass = static_cast<Mass>(example.weight);
          both += mass, second += mass * example.target;
        }
        totals[0] = both - second, totals[1] = second;
      } else {
        std::fill_n(totals, n_classes, 0);
        for (const Example& example : examples) {
          totals[example.target] += static_cast<Mass>(example.weight);
        }
      }
      std::copy_n(totals, n_classes, weights);
    } else {
      for (const Example& example : examples) weights[example.target] += example.weight;
    }
    present_.resize(n_classes);
    Index count = 0;
    for (Index k = 0; k < n_classes; ++k) present_[count] = k, count += weights[k] > 0;
    present_.resize(count);
  }

  const Objective& objective_;
  const Measure measure_;
  Index rows_ = 0;
  double weight_ = 0;
  Mass mass_ = 0;
  std::vector<Index> present_;
  std::vector<ClassShare> shares_;
  std::vector<double> class_weights_;  // all zero between loads
  Buffer<std::uint32_t> places_;       // of each class in present_
  Buffer<std::uint32_t> classes_;      // of each row, as a place
  Buffer<Mass> whole_totals_;          // by class, of those present, if weights are whole
  Buffer<Mass> totals_, masses_;
  // For listed keys.
  const Example* examples_ = nullptr;
  Sum all_terms_ = 0;
};

}  // namespace

void Objective::prepare(bool whole_weights, double total, Index rows) {
  // Beyond this, whole weights would leave targets too few bits of fixed point.
  has_whole_weights = whole_weights && total <= 0x1p31;
  if (!has_whole_weights || impurity != Impurity::entropy) return;
  entropy_scale = std::ldexp(kNodeMass, -std::ilogb(total) - 1);
  if (total > 4.0 * rows + 1e4) return;
  entropy_table.resize(static_cast<Index>(total) + 1);
  for (Mass x = 0; x < std::ssize(entropy_table); ++x) {
    entropy_table[x] = entropy_term(x, entropy_scale);
  }
}

std::unique_ptr<Criterion> make_class_criterion(const Objective& objective) {
  const bool rounds = objective.follows_scikit_learn && objective.has_whole_weights;
  if (objective.impurity == Impurity::gini) {
    if (rounds) return std::make_unique<ClassCriterion<RoundedGini>>(objective);
    return std::make_unique<ClassCriterion<Gini>>(objective);
  }
  if (objective.entropy_table.empty()) {
    return std::make_unique<ClassCriterion<Entropy<false>>>(objective);
  }
  if (rounds) return std::make_unique<ClassCriterion<RoundedEntropy>>(objective);
  return std::make_unique<ClassCriterion<Entropy<true>>>(objective);
}

}  // namespace brisk::tree

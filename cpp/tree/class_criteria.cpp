// Entropy and Gini impurity. A cell holds the mass of each class that is present in the node.
#include <numbers>
#include <numeric>

#include "tree/cut_search.hpp"

namespace brisk::tree {
namespace {

Mass entropy_term(Mass mass, double scale) {
  const auto x = static_cast<double>(mass);
  return mass > 0 ? static_cast<Mass>(x * std::log(x) * scale) : 0;
}

// The node as a whole, for a bound.
struct Totals {
  const Mass* of_class;
  Index classes;
  Mass mass;
};

// A side of mass n with class masses c scores sum f(c) - f(n), where f(x) = x ln x: minus n times
// its entropy. Maximising that over both sides maximises the mutual information.
template <bool kIsTabulated>
struct Entropy {
  using Sum = Mass;
  const Mass* table;
  double scale;

  explicit Entropy(const Objective& objective)
      : table(objective.entropy_table.data()), scale(objective.entropy_scale) {}

  Sum term(Mass mass) const { return kIsTabulated ? table[mass] : entropy_term(mass, scale); }

  double score(Sum left, Sum right, Mass left_mass, Mass right_mass) const {
    return static_cast<double>((left - term(left_mass)) + (right - term(right_mass)));
  }
  double unsplit_score(Sum sum, Mass mass) const { return static_cast<double>(sum - term(mass)); }
  double score_per_impurity() const { return scale * std::numbers::ln2; }

  static double impurity_term(double share) { return -share * std::log2(share); }

  // With g(x) = f(x) + f(total - x), which is convex, a score is sum g(c) - g(n). The last term is
  // at most its tangent, and what then remains is largest with each c at one of its two ends.
  double bound(const Totals& totals, const Mass* before, const Mass* after) const {
    const auto g = [&](Mass x, Mass total) { return term(x) + term(total - x); };
    Mass first = 0, last = 0;
    for (Index k = 0; k < totals.classes; ++k) first += before[k], last += after[k];
    if (last - first < 2) return -HUGE_VAL;
    const Mass middle = first + (last - first) / 2;
    const Mass at_middle = g(middle, totals.mass);
    const double slope =
        kIsTabulated ? static_cast<double>(g(middle + 1, totals.mass) - at_middle)
                     : scale * std::log(static_cast<double>(middle) / (totals.mass - middle));
    double bound = slope * (middle - first) - at_middle;
    for (Index k = 0; k < totals.classes; ++k) {
      const Mass total = totals.of_class[k];
      bound += std::max(static_cast<double>(g(before[k], total)),
                        g(after[k], total) - slope * (after[k] - before[k]));
    }
    // A term is below 2^61 and so within 2^10 of the truth; a tabulated slope multiplies that.
    return bound + 0x1p13 * (totals.classes + 2 + (kIsTabulated ? last - first : 0));
  }
};

// A side scores sum c^2 / n: n times one minus its impurity.
struct Gini {
  using Sum = unsigned __int128;

  explicit Gini(const Objective&) {}

  static Sum term(Mass mass) {
    return static_cast<Sum>(static_cast<std::uint64_t>(mass)) * static_cast<std::uint64_t>(mass);
  }
  static double unsplit_score(Sum sum, Mass mass) {
    // Halves of 63 bits convert in one instruction each.
    const double squares =
        static_cast<Mass>(sum >> 63) * 0x1p63 + static_cast<Mass>(sum & INT64_MAX);
    return squares / static_cast<double>(mass);
  }
  static double score(Sum left, Sum right, Mass left_mass, Mass right_mass) {
    return unsplit_score(left, left_mass) + unsplit_score(right, right_mass);
  }
  static double score_per_impurity() { return 1; }

  static double impurity_term(double share) { return share * (1 - share); }

  // With d the excess of a class on the left over its even share, a cut gains
  // sum d^2 / n on each side, and |d| <= n.
  static double bound(const Totals& totals, const Mass* before, const Mass* after) {
    Mass first = 0, last = 0;
    for (Index k = 0; k < totals.classes; ++k) first += before[k], last += after[k];
    if (last - first < 2) return -HUGE_VAL;
    const double mass = static_cast<double>(totals.mass), per_mass = 1 / mass;
    double unsplit = 0, squares = 0, lengths = 0;
    for (Index k = 0; k < totals.classes; ++k) {
      const double share = totals.of_class[k] * per_mass;
      const Mass added = after[k] - before[k];
      const double most = after[k] - share * (first + added);
      const double least = before[k] - share * (last - added);
      const double excess = std::max(most, -least) + 1e-15 * mass;
      unsplit += share * totals.of_class[k];
      squares += excess * excess;
      lengths += excess;
    }
    return unsplit + std::min(lengths, squares / (first + 1)) +
           std::min(lengths, squares / (totals.mass - last + 1)) + 1e-14 * totals.classes * mass;
  }
};

// Cuts that are equally good differ by rounding in scikit-learn, which picks among them by that.
// With whole weights its sums are exact, so the next two measures can round just as it does.
struct RoundedGini {
  using Sum = Mass;

  explicit RoundedGini(const Objective&) {}

  static Sum term(Mass mass) { return mass * mass; }
  static double impurity(Sum sum, double mass) { return 1 - sum / (mass * mass); }
  static double unsplit_score(Sum sum, Mass mass) { return -(mass * impurity(sum, mass)); }
  static double score(Sum left, Sum right, Mass left_mass, Mass right_mass) {
    return unsplit_score(left, left_mass) + unsplit_score(right, right_mass);
  }
  static double score_per_impurity() { return 1; }
  static double bound(const Totals& totals, const Mass* before, const Mass* after) {
    return Gini::bound(totals, before, after) - totals.mass;
  }
};

// Only in light nodes, which is where unlike cuts tie, and where a table can hold every term.
struct RoundedEntropy : Entropy<true> {
  static constexpr Mass kMostLight = 256;

  using Entropy::Entropy;

  static double impurity_term(double share) {
    return -share * (std::log(share) / std::numbers::ln2);
  }

  static double light_score(const Totals& totals, const Mass* left, Mass left_mass) {
    static const std::vector<double> terms = [] {
      std::vector<double> all;
      for (double mass = 0; mass <= kMostLight; ++mass) {
        all.push_back(0);
        for (double part = 1; part <= mass; ++part) all.push_back(impurity_term(part / mass));
      }
      return all;
    }();
    const Mass right_mass = totals.mass - left_mass;
    const double* left_terms = &terms[left_mass * (left_mass + 1) / 2];
    const double* right_terms = &terms[right_mass * (right_mass + 1) / 2];
    double on_left = 0, on_right = 0;
    for (Index k = 0; k < totals.classes; ++k) {
      on_left += left_terms[left[k]];
      on_right += right_terms[totals.of_class[k] - left[k]];
    }
    return -(left_mass * on_left + right_mass * on_right);
  }

  double bound(const Totals& totals, const Mass* before, const Mass* after) const {
    return totals.mass <= kMostLight ? HUGE_VAL : Entropy::bound(totals, before, after);
  }
};

template <class Measure>
class ClassCriterion final : public SearchingCriterion<ClassCriterion<Measure>> {
  using Sum = typename Measure::Sum;

 public:
  explicit ClassCriterion(const Objective& objective)
      : objective_(objective),
        measure_(objective),
        class_weights_(objective.width),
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
    if (present_.size() > 2 && !objective_.follows_scikit_learn) {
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
      totals[place] = 0;
    }
    std::uint32_t* classes = classes_.ensure(rows_);
    Mass* masses = masses_.ensure(rows_);
    for (Index i = 0, rows = rows_; i < rows; ++i) {
      const std::uint32_t place = classes[i] = places[examples[i].target];
      totals[place] += masses[i] = scale.of(examples[i].weight);
    }
    mass_ = mass(totals);
  }

  Index count_orderings() const override {
    return width() == 2 ? 1 : std::min(width(), this->kMostOrderings);
  }
  Mass ordering_amount(Index ordering, Index i) const {
    return classes_[i] == ordering ? masses_[i] : 0;
  }

  long double gain(double score) const override {
    Sum sum = 0;
    for (Index k = 0; k < width(); ++k) sum += measure_.term(totals_[k]);
    const double rise = score - measure_.unsplit_score(sum, mass_);
    return rise / measure_.score_per_impurity() * mass_scale().weight_per_mass();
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
    Side(const ClassCriterion& node, const Mass* cell, Mass* scratch)
        : measure_(node.measure_),
          classes_(node.classes_.data()),
          masses_(node.masses_.data()),
          totals_(node.totals_.data()),
          total_mass_(node.mass_),
          width_(node.width()),
          left_(scratch) {
      for (Index k = 0; k < width_; ++k) {
        const Mass left = left_[k] = cell[k];
        mass_ += left;
        left_sum_ += measure_.term(left);
        right_sum_ += measure_.term(totals_[k] - left);
      }
    }

    void add(Index i) {
      const Index k = classes_[i];
      const Mass moved = masses_[i], left = left_[k], right = totals_[k] - left;
      left_sum_ += measure_.term(left + moved) - measure_.term(left);
      right_sum_ += measure_.term(right - moved) - measure_.term(right);
      left_[k] = left + moved;
      mass_ += moved;
    }

    Mass mass() const { return mass_; }
    double score() const {
      if constexpr (std::is_same_v<Measure, RoundedEntropy>) {
        if (total_mass_ <= Measure::kMostLight) {
          return Measure::light_score({totals_, width_, total_mass_}, left_, mass_);
        }
      }
      return measure_.score(left_sum_, right_sum_, mass_, total_mass_ - mass_);
    }

   private:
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
      return;
    }
    if (objective_.has_whole_weights) {
      // Integer sums do not wait on each other as floating-point ones do.
      Mass* totals = totals_.data();
      std::fill_n(totals, n_classes, 0);
      for (const Example& example : examples) {
        totals[example.target] += static_cast<Mass>(example.weight);
      }
      std::copy_n(totals, n_classes, weights);
    } else {
      for (const Example& example : examples) weights[example.target] += example.weight;
    }
    for (Index k = 0; k < n_classes; ++k) {
      if (weights[k] > 0) present_.push_back(k);
    }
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
  Buffer<Mass> totals_, masses_;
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

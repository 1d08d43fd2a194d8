// Absolute error. A cut scores the fall in the distances to the sides' weighted medians. That is no
// sum over rows, so there are no cells: every cut is reached by moving rows across, one at a time.
#include <array>

#include "tree/power.hpp"
#include "tree/running_median.hpp"
#include "tree/searching_criterion.hpp"

namespace brisk::tree {
namespace {

double midway(double low, double high) {
  return std::isfinite(low + high) ? (low + high) / 2 : low / 2 + high / 2;
}

template <bool kHasOneOutput>
class AbsoluteError final : public SearchingCriterion<AbsoluteError<kHasOneOutput>> {
 public:
  explicit AbsoluteError(const Objective& objective)
      : objective_(objective), medians_(objective.width), starts_(objective.width) {}

  NodeSummary load(std::span<const Example> examples, double* medians) override {
    rows_ = std::ssize(examples);
    weight_ = 0;
    for (const Example& example : examples) weight_ += example.weight;
    Mass* masses = masses_.ensure(rows_);
    mass_ = 0;
    for (Index i = 0; i < rows_; ++i) mass_ += masses[i] = mass_scale().of(examples[i].weight);

    sorted_.ensure(rows_ * outputs());
    double spread = 0;
    for (Index k = 0; k < outputs(); ++k) {
      const std::span targets(sorted_.data() + k * rows_, rows_);
      for (Index i = 0; i < rows_; ++i) {
        targets[i] = {objective_.targets[examples[i].target * outputs() + k], i};
      }
      std::ranges::sort(targets, {}, &Target::value);
      medians[k] = medians_[k] = median_of(targets);
      const double low = targets.front().value, high = targets.back().value;
      spread = std::max(spread, std::min(high - low, std::numeric_limits<double>::max()));
    }
    if (spread == 0) return {weight_, 0, true};

    // Scaled by this, no two targets are as much as 1 apart.
    unit_ = Power::of(-std::ilogb(spread) - 2);
    double error = 0;
    for (Index k = 0; k < outputs(); ++k) {
      for (Index i = 0; i < rows_; ++i) {
        const double target = objective_.targets[examples[i].target * outputs() + k];
        error += examples[i].weight / weight_ * std::abs(deviation(target, k));
      }
    }
    return {weight_, unit_.undo(error / outputs()), false};
  }

  void prepare(std::span<const Example>, LeafLimits limits) override {
    this->set_limits(limits, mass_scale());
    points_.ensure(rows_ * outputs());
    places_.ensure(rows_ * outputs());
    closeness_ = 0;
    for (Index k = 0; k < outputs(); ++k) {
      MedianStart& start = starts_[k] = {};
      for (Index place = 0; place < rows_; ++place) {
        const Target target = sorted_[k * rows_ + place];
        const Point point{masses_[target.row],
                          static_cast<Mass>(deviation(target.value, k) * precision_)};
        points_[k * rows_ + place] = point;
        places_[k * rows_ + target.row] = static_cast<std::uint32_t>(place);
        if (2 * start.all.mass < mass_) start.below = start.all, start.place = place;
        start.all.add(point.mass, point.level);
      }
      closeness_ += 2 * start.below.moment -
                    Moment{points_[k * rows_ + start.place].level} * (2 * start.below.mass - mass_);
    }
    if (objective_.may_have_categories) rank_targets();
    // As scikit-learn does where its sums are exact. Elsewhere its rounding picks any of them.
    const auto is_whole = [](Target target) { return target.value == std::floor(target.value); };
    takes_first_of_ties_ =
        objective_.follows_scikit_learn && objective_.has_whole_weights &&
        std::all_of(sorted_.data(), sorted_.data() + rows_ * outputs(), is_whole);
  }

  // Categories are ordered by the mean rank of their targets, which no outlier moves far.
  Index count_orderings() const override { return std::min(outputs(), this->kMostOrderings); }
  bool has_exact_ordering() const override { return false; }
  Mass ordering_amount(Index ordering, Index i) const { return standings_[ordering * rows_ + i]; }

  double unsplit_score() const override { return 0; }
  WideReal gain(double score) const override {
    const WideReal unit = WideReal(precision_) * unit_.first * unit_.second;
    return std::floor(score) / unit / outputs() * mass_scale().weight_per_mass();
  }

  Index size() const { return rows_; }
  Index width() const { return words_for(rows_) * outputs(); }
  Mass total_mass() const { return mass_; }
  Mass row_mass(Index i) const { return masses_[i]; }

  class Side {
   public:
    Side(const AbsoluteError& node, Mass* scratch)
        : node_(node), bits_(reinterpret_cast<std::uint64_t*>(scratch)) {
      std::fill_n(bits_, node.width(), 0);
      if constexpr (!kHasOneOutput) halves_.resize(node.outputs());
      for (Index k = 0; k < node.outputs(); ++k) {
        const std::span<const Point> points(node.points_.data() + k * node.rows_, node.rows_);
        halves_[k].own = {points, bits_of(k), {}};
        halves_[k].other = {points, bits_of(k), node.starts_[k]};
      }
    }

    void add_listed(Index i) { move(i, 1); }
    void add(Index i) { move(i, 1); }
    void remove(Index i) { move(i, -1); }

    Mass mass() const { return halves_[0].own.all().mass; }
    bool may_reach(double) const { return true; }

    double score() {
      Moment fall = -node_.closeness_;
      for (auto& [own, other] : halves_) fall += own.closeness() + other.closeness();
      if (fall > 0) return as_double(fall);
      return node_.takes_first_of_ties_ ? 0 : contrast();
    }

    std::pair<double, double> values() {
      const auto median = [&](std::pair<Index, Index> places) {
        return midway(node_.sorted_[places.first].value, node_.sorted_[places.second].value);
      };
      return {median(halves_[0].own.medians()), median(halves_[0].other.medians())};
    }

   private:
    struct Halves {
      RunningMedian<true> own;
      RunningMedian<false> other;
    };

    std::uint64_t* bits_of(Index k) const { return bits_ + k * words_for(node_.rows_); }

    void move(Index i, Mass sign) {
      for (Index k = 0; k < node_.outputs(); ++k) {
        const Index place = node_.places_[k * node_.rows_ + i];
        const Point point = node_.points_[k * node_.rows_ + place];
        bits_of(k)[place >> 6] ^= std::uint64_t{1} << (place & 63);
        halves_[k].own.change(place, sign * point.mass, point.level);
        halves_[k].other.change(place, -sign * point.mass, point.level);
      }
    }

    // Where most targets are equal, no cut moves a median, and taking the first would peel off one
    // row at each level. This ranks such cuts by squared error, with scores below 1.
    double contrast() const {
      double squares = 0;
      const double masses = static_cast<double>(mass()) * (node_.mass_ - mass());
      for (const auto& [own, other] : halves_) {
        const double gap = as_double(own.all().moment) * other.all().mass -
                           as_double(other.all().moment) * own.all().mass;
        squares += gap * gap;
      }
      return squares / masses * 0x1p-250;
    }

    const AbsoluteError& node_;
    std::uint64_t* bits_;
    std::conditional_t<kHasOneOutput, std::array<Halves, 1>, std::vector<Halves>> halves_;
  };

 private:
  struct Target {
    double value;
    Index row;
  };

  Index outputs() const { return kHasOneOutput ? 1 : objective_.width; }
  MassScale mass_scale() const { return {objective_.has_whole_weights, weight_}; }

  double deviation(double target, Index k) const {
    const double distance = target - medians_[k];
    if (std::isfinite(distance)) return unit_.times(distance);
    return unit_.times(target) - unit_.times(medians_[k]);
  }

  // Midway between two targets if they divide the weight evenly, to within its rounding.
  double median_of(std::span<const Target> targets) const {
    const Mass slack = objective_.has_whole_weights ? 0 : rows_ + 64;
    Index place = 0;
    Mass reached = masses_[targets[0].row];
    while (2 * reached < mass_ - slack) reached += masses_[targets[++place].row];
    const double lower = targets[place].value;
    while (2 * reached <= mass_ + slack) reached += masses_[targets[++place].row];
    return midway(lower, targets[place].value);
  }

  // A row's standing is its mass times the mass below its target less the mass above, rescaled.
  void rank_targets() {
    standings_.ensure(rows_ * count_orderings());
    const double scale = 0x1p60 / mass_ / mass_;
    for (Index k = 0; k < count_orderings(); ++k) {
      const Target* targets = sorted_.data() + k * rows_;
      Mass below = 0;
      for (Index begin = 0, end = 0; begin < rows_; begin = end) {
        Mass tied = 0;
        do tied += masses_[targets[end].row];
        while (++end < rows_ && targets[end].value == targets[begin].value);
        const double standing = (2 * below + tied - mass_) * scale;
        for (const Target& target : std::span(targets + begin, targets + end)) {
          standings_[k * rows_ + target.row] = static_cast<Mass>(standing * masses_[target.row]);
        }
        below += tied;
      }
    }
  }

  const Objective& objective_;
  // Moments, summed over the outputs, then stay below 2^120.
  const double precision_ =
      std::ldexp(1.0, 62 - std::bit_width(static_cast<std::uint64_t>(objective_.width)));
  Index rows_ = 0;
  double weight_ = 0;
  Mass mass_ = 0;
  Power unit_;
  Moment closeness_ = 0;  // of the whole node
  bool takes_first_of_ties_ = false;
  Buffer<Mass> masses_;
  std::vector<double> medians_;
  std::vector<MedianStart> starts_;
  // Output by output: two arrays in the order of the targets, and two by row.
  Buffer<Target> sorted_;
  Buffer<Point> points_;
  Buffer<std::uint32_t> places_;
  Buffer<Mass> standings_;
};

}  // namespace

std::unique_ptr<Criterion> make_absolute_error_criterion(const Objective& objective) {
  if (objective.width == 1) return std::make_unique<AbsoluteError<true>>(objective);
  return std::make_unique<AbsoluteError<false>>(objective);
}

}  // namespace brisk::tree

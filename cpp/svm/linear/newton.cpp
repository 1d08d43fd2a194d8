// Newton's method on the primal, whose pace does not depend on the columns' scales or offsets.
//
// A squared loss is quadratic in pieces, so the search ends once no row changes its piece (Keerthi
// and DeCoste, 2005). A loss with a corner is rounded off over an ever smaller width, and each
// row's band is shifted by its last pull, which puts the rounded optimum where the true one is:
// the method of multipliers.
#include "linear/design.hpp"
#include "svm/linear/line.hpp"

namespace brisk::margins {
namespace {

// The rounding narrows by the first factor at a time, or the second if no row changed its piece.
constexpr double kNarrowing = 0.25, kQuickNarrowing = 0.01;
// A rounded problem is solved until scores move by less than this share of the width.
constexpr double kShareOfWidth = 0.1;
// Scores cannot be placed more finely than this.
constexpr double kFinest = 1e-11;
// So many steps in a row that move nothing show that rounding has the say.
constexpr int kMostIdleSteps = 3;
// Where the penalty is tiny and the classes can be separated, rows lie so close to the margin that
// each step is cut short by the next row that it meets. The losses are then softened once, so that
// rows lie at a comfortable distance, and stiffened again by degrees.
constexpr double kShortStep = 0.2, kCramped = 3e-3, kComfortable = 0.1, kStiffening = 30;
// Losses as soft as this would need would underflow.
constexpr double kHopeless = 1e-100;

class Newton {
 public:
  Newton(Job& job, const Samples& samples, const Bands& bands, const Plan& plan)
      : job_(job),
        samples_(samples),
        bands_(bands),
        plan_(plan),
        parts_(samples.rows, 2 * samples.row_cycles(), samples.width),
        curvature_(job, samples, bands),
        stepper_((plan.is_l1 ? l1_stepper : l2_stepper)(job, samples, curvature_, plan)),
        scores_(samples.rows, 0),
        moves_(samples.rows),
        is_bent_(samples.rows),
        total_pulls_(samples.width),
        line_(parts_.count) {}

  Outcome run(double* coefficients) {
    start_from(coefficients);
    const bool has_converged = plan_.is_squared ? solve_squared() : solve_cornered();
    std::copy_n(point_.begin(), samples_.cols, coefficients);
    coefficients[samples_.cols] = point_.back() != 0 ? point_[samples_.cols] - at_centre() : 0;
    return {iterations_, has_converged};
  }

 private:
  enum Ending { kSolved, kUnsolved, kCrowded };

  double at_centre() const {
    double sum = 0;
    for (Index j = 0; j < samples_.cols; ++j) sum += point_[j] * samples_.centre(j);
    return sum;
  }

  void start_from(const double* coefficients) {
    point_.assign(coefficients, coefficients + samples_.width);
    point_.push_back(plan_.constant > 0 ? point_.back() / (plan_.is_l1 ? 1 : plan_.constant) : 0);
    point_[samples_.cols] += at_centre();
    if (std::ranges::all_of(point_, [](double value) { return value == 0; })) return;
    each_block(
        [&](Index, Picks rows) { samples_.multiply(rows, point_.data(), &scores_[rows[0]]); });
  }

  bool solve_squared() {
    const double tolerance = std::max(plan_.tolerance, kFinest);
    for (double softness = 1;; softness = std::max(softness / kStiffening, 1.0)) {
      shape_ = {2 / softness, kInfinity};
      const Ending ending = minimise(softness > 1 ? std::max(tolerance, 0.01) : tolerance);
      if (ending == kCrowded) {
        softness = kStiffening * kComfortable / balancing_excess();
      } else if (ending == kUnsolved || softness == 1) {
        return ending == kSolved;
      } else if (balancing_excess() < kCramped * tolerance) {
        // Stiffer losses would move no score by more than that.
        return minimise(tolerance) == kSolved;
      }
    }
  }

  bool solve_cornered() {
    shifts_ = Buffer<double>(samples_.rows, 0), pulls_ = Buffer<double>(samples_.rows);
    const double tolerance = std::max(plan_.tolerance, kFinest);
    bool has_converged = false;
    for (double width = 1;;) {
      shape_ = {1 / width, width};
      const Index before = iterations_;
      const double goal = std::max(kShareOfWidth * std::min(width, 1.0), kFinest);
      const Ending ending = minimise(goal);
      if (ending == kUnsolved) return has_converged;
      if (ending == kCrowded) {
        width *= kComfortable / balancing_excess();
        continue;
      }
      const bool is_settled = is_exact_ && iterations_ == before + 1;
      const double narrowing = is_settled ? kQuickNarrowing : kNarrowing;
      const double violation = shift_bands(narrowing);
      has_converged |= violation <= tolerance && (is_exact_ || goal <= tolerance);
      // Once the pieces are known, each further step gains many digits.
      if (has_converged && (!is_exact_ || violation <= kFinest)) return true;
      width *= narrowing;
    }
  }

  // Returns by how much, at most, a row's score contradicts its pull.
  double shift_bands(double narrowing) {
    std::vector<double> worst(parts_.count);
    each_block([&](Index part, Picks rows) {
      double largest = worst[part];
      for (const Index i : rows) {
        const Band band = bands_[i];
        const double shift = std::clamp(band.excess(scores_[i]), -shape_.width, shape_.width);
        largest = std::max(largest, std::abs(shift - shifts_[i]) * (band.cost > 0));
        scores_[i] += narrowing * shift - shifts_[i], shifts_[i] = narrowing * shift;
      }
      worst[part] = largest;
    });
    return std::ranges::max(worst);
  }

  // Until no score moves by more than `goal`. A row that has just left its piece may have held the
  // others back, so one small step is no proof unless it is exact.
  Ending minimise(double goal) {
    double last_size = kInfinity;
    fresh_mass_ = kInfinity;
    for (int idle = 0;;) {
      if (iterations_ == plan_.most_iterations) return kUnsolved;
      ++iterations_;
      survey();

      const Step step = stepper_->step(point_, total_pulls_.data(), last_size < 30 * goal);
      follow(step);
      is_exact_ = step.accuracy == Step::kExact && !line_.crosses();
      const bool is_small = line_.size() <= goal && step.accuracy != Step::kUnfinished;
      const bool is_done =
          is_exact_ ? is_small || !plan_.is_squared : is_small && last_size <= goal;
      // Only a whole step leaves an L1 penalty's zeros exact.
      const bool is_whole = plan_.is_l1 ? is_done || !line_.crosses() : is_exact_;
      const double length = is_whole ? 1 : line_.best_length(job_, plan_.is_squared ? 1e-3 : 1e-9);
      advance(step, length);
      idle = length * line_.size() < 1e-3 * kFinest ? idle + 1 : 0;
      if (idle == kMostIdleSteps && step.accuracy == Step::kUnfinished) return kUnsolved;
      if (is_done || idle == kMostIdleSteps) break;
      if (may_soften_ && length < kShortStep && is_crowded()) {
        may_soften_ = false;
        return kCrowded;
      }
      last_size = line_.size();
    }
    may_soften_ = false;
    return kSolved;
  }

  // How far outside their bands the rows that bend must be to balance the penalty.
  double balancing_excess() const {
    double norm = 0, costs = 0;
    for (Index j = 0; j < samples_.cols; ++j) {
      norm += plan_.is_l1 ? std::abs(point_[j]) : point_[j] * point_[j];
    }
    for (const Index i : curvature_.rows()) costs += bands_[i].cost;
    return costs > 0 && norm > 0
               ? std::max(plan_.penalty * norm / (shape_.stiffness * costs), 1e-300)
               : 1;
  }

  bool is_crowded() const {
    const double excess = balancing_excess();
    const auto is_far = [&](Index i) {
      return std::abs(bands_[i].excess(scores_[i])) > kComfortable;
    };
    return std::ranges::none_of(curvature_.rows(), is_far) && excess < kCramped &&
           excess > kHopeless;
  }

  template <class Visitor>
  void each_block_of(Index part, Visitor visitor) {
    const Index block = samples_.block_rows();
    for (Index first = parts_.begin(part); first < parts_.end(part); first += block) {
      job_.checkpoint();
      Index rows[kBlockRows];
      const Index count = std::min(block, parts_.end(part) - first);
      std::iota(rows, rows + count, first);
      visitor(part, Picks(rows, count));
    }
  }

  template <class Visitor>
  void each_block(Visitor visitor) {
    job_.for_each(parts_.count, parts_.cycles,
                  [&](Index part, int) { each_block_of(part, visitor); });
  }

  // Sums the rows' pulls and finds those that bend. Beyond a corner a pull is constant, so only
  // changes are added, until the sum has shrunk so far that their rounding would show.
  void survey() {
    const bool keeps_pulls = !plan_.is_squared;
    const bool is_fresh = !keeps_pulls || mass_ < 0.1 * fresh_mass_;
    std::vector<double> sum(samples_.width);
    const Matrix<double> total{sum.data(), 1, samples_.width};
    mass_ = linear::add_up(job_, parts_, total, [&](Index part, Matrix<double> sums) {
      double mass = 0;
      each_block_of(part, [&](Index, Picks rows) {
        const Bands bands = bands_;
        const Shape shape = shape_;
        Index picks[kBlockRows], count = 0;
        double factors[kBlockRows], block_mass = 0;
        for (const Index i : rows) {
          const Band band = bands[i];
          const double score = scores_[i], pull = shape.pull(band, score);
          const double factor = is_fresh ? pull : pull - pulls_[i];
          picks[count] = i, factors[count] = factor, count += factor != 0;
          if (keeps_pulls) pulls_[i] = pull, block_mass += std::abs(pull);
          is_bent_[i] = shape.bends(band, shape.piece(band, score));
        }
        samples_.combine(Picks(picks, count), factors, sums.data);
        mass += block_mass;
      });
      return mass;
    });
    if (is_fresh) fresh_mass_ = mass_;
    for (Index j = 0; j < samples_.width; ++j) {
      total_pulls_[j] = is_fresh ? sum[j] : total_pulls_[j] + sum[j];
      require(std::isfinite(total_pulls_[j]), kOverflow);
    }
    curvature_.bend_at(is_bent_.data(), shape_.stiffness);
  }

  void follow(const Step& step) {
    line_.start(shape_, step);
    each_block([&](Index part, Picks rows) {
      samples_.multiply(rows, step.direction.data(), &moves_[rows[0]]);
      line_.add(part, bands_, rows, scores_.data(), moves_.data());
    });
    line_.finish();
  }

  void advance(const Step& step, double length) {
    for (std::size_t j = 0; j < point_.size(); ++j) point_[j] += length * step.direction[j];
    job_.for_ranges(samples_.rows, 65536, 1, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) scores_[i] += length * moves_[i];
    });
  }

  Job& job_;
  const Samples& samples_;
  const Bands& bands_;
  const Plan plan_;
  const linear::Parts parts_;
  Curvature curvature_;
  std::unique_ptr<Stepper> stepper_;
  Shape shape_{};
  Point point_;
  Buffer<double> scores_;  // plus the shifts
  Buffer<double> moves_, shifts_, pulls_;
  Buffer<std::uint8_t> is_bent_;
  std::vector<double> total_pulls_;
  Line line_;
  double mass_ = 0, fresh_mass_ = 0;  // the pulls' total size now, and when last summed afresh
  Index iterations_ = 0;
  bool may_soften_ = true;
  bool is_exact_ = false;  // the last step reached the minimum
};

}  // namespace

Outcome solve_primal(Job& job, const Samples& samples, const Bands& bands, const Plan& plan,
                     double* coefficients) {
  return Newton(job, samples, bands, plan).run(coefficients);
}

}  // namespace brisk::margins

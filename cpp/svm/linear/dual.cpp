// The coefficients are a sum of rows, each times its pull, and a step finds one row's best pull
// given the others (Hsieh and others, 2008). Few rows of a text pull at all, so sweeps go over a
// working set, and a review of the rest admits those that are out of place.
#include <vector>

#include "runtime/random.hpp"
#include "simd/product.hpp"
#include "svm/linear/momentum.hpp"
#include "svm/linear/problem.hpp"

namespace brisk::margins {
namespace {

// The first working set has the rarer side's rows, and so many of the other's for each, and more.
constexpr double kOthersPerRareRow = 10, kMoreOthers = 200;
// The sweeps between two reviews reduce the worst violation by this factor.
constexpr double kReduction = 0.06;
// But they visit no more rows than so many reviews would.
constexpr Index kReviewsOfSweeping = 10;

// Steps go past a row's own optimum by up to this factor, since like rows would pull it back.
constexpr double kOvershoot = 1.35;
// After so many iterations, momentum takes the overshoot's place. One sweep between two pushes
// would not damp them enough.
constexpr Index kPlainIterations = 4, kSweepsPerPush = 2;
// The constant column makes all rows alike, which slows the descent. So the intercept follows each
// step only as if the constant's square were this share of a row's, and catches up between sweeps.
constexpr double kShareOfRow = 0.1;

class DualDescent {
 public:
  DualDescent(Job& job, const Samples& samples, const double* squared_lengths, const Bands& bands,
              const Plan& plan, double* coefficients)
      : job_(job),
        samples_(samples),
        squares_(squared_lengths),
        bands_(bands),
        plan_(plan),
        constant_square_(std::min(plan.constant * plan.constant, typical_square())),
        following_(std::min(plan.constant * plan.constant, kShareOfRow * typical_square())),
        coefficients_(coefficients),
        reviewed_(samples.width, 0),
        pulls_(samples.rows, 0),
        safe_drifts_(samples.rows, 0),
        violations_(samples.rows) {
    std::fill_n(coefficients, samples.width, 0);
  }

  Outcome run() {
    const Index rows = samples_.rows, most_visits = plan_.most_iterations * rows;
    const double goal = plan_.tolerance;
    choose_first_rows();
    double worst = kInfinity, aim = 0.3;
    while (visits_ < most_visits) {
      const Index until = std::min(most_visits, visits_ + kReviewsOfSweeping * rows);
      for (double met = kInfinity; met > aim && visits_ < until;) {
        if (visits_ >= kPlainIterations * rows && ++late_sweeps_ % kSweepsPerPush == 0) push_on();
        met = sweep(met);
      }
      worst = review();
      if (!(worst > goal)) break;
      const bool is_judged = plan_.may_give_up && visits_ >= kReviewsOfSweeping * rows;
      if (is_judged && !keeps_pace(worst, goal, 1.0 * visits_ / most_visits)) break;
      aim = std::max(kReduction * worst, 0.6 * goal);
    }
    return {std::min(ceil_div(visits_, rows), plan_.most_iterations), worst <= goal};
  }

 private:
  // What one row's part of the dual is like at its present score.
  struct Footing {
    double rise, fall;  // the gain for each unit by which its pull rises or falls
    double bound, softness;

    double violation() const { return std::max(rise, fall); }
  };

  Footing footing(const Band& band, double pull, double score) const {
    const double cost = band.cost * inverse_penalty_;
    if (cost == 0) return {-kInfinity, -kInfinity, 0, 0};
    const double bound = plan_.is_squared ? kInfinity : cost;
    const double softness = plan_.is_squared ? 0.5 / cost : 0;
    score += softness * pull;
    const double rise = (pull < 0 ? band.high : band.low) - score;
    const double fall = score - (pull > 0 ? band.low : band.high);
    return {pull < bound ? rise : -kInfinity, pull > -bound ? fall : -kInfinity, bound, softness};
  }

  double typical_square() const {
    double squares = 0, costs = 0;
    for (Index i = 0; i < samples_.rows; ++i) squares += squares_[i], costs += bands_[i].cost;
    return squares / samples_.rows + 0.5 * samples_.rows * plan_.penalty / costs;
  }

  // Returns by how much the intercept's lag may disturb the scores.
  double catch_up() {
    if (following_ == 0) return 0;
    double& intercept = coefficients_[samples_.cols];
    const double lagging = 1 - following_ / plan_.constant / plan_.constant;
    const double change = lagging * (intercept - anchor_);
    anchor_ = intercept, intercept += change;
    return std::abs(change) * constant_square_ / following_;
  }

  void choose_first_rows() {
    Index own = 0;
    for (Index i = 0; i < samples_.rows; ++i) own += bands_.is_own(i);
    const bool is_own_rare = 2 * own < samples_.rows;
    const Index rare = is_own_rare ? own : samples_.rows - own;
    const double share =
        bands_.targets ? 1 : (kOthersPerRareRow * rare + kMoreOthers) / (samples_.rows - rare);
    for (Index i = 0; i < samples_.rows; ++i) {
      if (bands_.is_own(i) == is_own_rare || random_.uniform() < share) working_.push_back(i);
    }
  }

  // Returns the worst violation that it met. Rows that rest more firmly than the last sweep's
  // leave the working set.
  double sweep(double last_worst) {
    const Index count = std::ssize(working_), block = samples_.block_rows();
    const double firm = -0.5 * std::min(last_worst, 0.2);
    random_.shuffle(working_.data(), count);
    double worst = 0;
    Index kept = 0;
    for (Index at = 0, unchecked = 0; at < count; ++at) {
      if (--unchecked < 0) job_.checkpoint(), unchecked = 4 * block;
      if (at + 3 < count) samples_.prefetch(working_[at + 3]);
      if (at + 6 < count) prefetch_state(working_[at + 6]);
      const Index i = working_[at];
      const double score = samples_.times(i, coefficients_, working_[std::min(at + 1, count - 1)]);
      const Band band = bands_[i];
      const Footing now = footing(band, pulls_[i], score);
      if (now.violation() > firm) working_[kept++] = i;
      if (!(now.violation() > 0)) continue;
      worst = std::max(worst, now.violation());
      move(i, band, now, score);
    }
    working_.resize(kept);
    visits_ += count + 1, lag_ = catch_up();
    return std::max(worst, lag_);
  }

  [[gnu::always_inline]] void prefetch_state(Index i) const {
    __builtin_prefetch(&pulls_[i]);
    __builtin_prefetch(&squares_[i]);
    bands_.targets ? __builtin_prefetch(&bands_.targets[i]) : __builtin_prefetch(&bands_.codes[i]);
  }

  void move(Index i, const Band& band, const Footing& now, double score) {
    const double square = (squares_[i] + following_) * (late_sweeps_ ? 1 : 1 / kOvershoot);
    const double excess = band.excess(score - square * pulls_[i]);
    const double free = excess == 0 ? 0 : -excess / (square + now.softness);
    set_pull(i, std::clamp(free, -now.bound, now.bound));
  }

  void set_pull(Index i, double pull) {
    samples_.add_row(i, pull - pulls_[i], coefficients_, following_);
    pulls_[i] = pull, safe_drifts_[i] = 0;
  }

  void push_on() {
    Index pushes = 0;
    const Index block = 4 * samples_.block_rows();
    momentum_.apply(working_, pulls_.data(), squares_, [&](Index i, double wanted) {
      if (++pushes == block) job_.checkpoint(), pushes = 0;
      const Band band = bands_[i];
      const double pull = pulls_[i], bound = footing(band, pull, 0).bound;
      // A band with any width has a corner where the pull is zero.
      const bool is_smooth = band.low == band.high;
      set_pull(i, std::clamp(wanted, is_smooth || pull < 0 ? -bound : 0,
                             is_smooth || pull > 0 ? bound : 0));
      return pulls_[i];
    });
  }

  // Finds the worst violation of all rows, and the next working set. A row at rest is not read
  // again until the coefficients have drifted far enough to disturb it.
  double review() {
    drift_ += distance_since_review();
    const Index block = samples_.block_rows();
    job_.for_ranges(samples_.rows, 4 * block, samples_.row_cycles(), [&](Index i, Index end, int) {
      while (i < end) {
        Index picks[kBlockRows], count = 0;
        for (; i < end && count < block; ++i) {
          violations_[i] = -kInfinity;
          picks[count] = i, count += !(drift_ < safe_drifts_[i]);
        }
        double scores[kBlockRows];
        samples_.multiply(Picks(picks, count), coefficients_, scores);
        for (Index at = 0; at < count; ++at) judge(picks[at], scores[at]);
      }
    });
    double worst = lag_;
    for (Index i = 0; i < samples_.rows; ++i) worst = std::max(worst, violations_[i]);
    working_.clear();
    const double near = -0.1 * std::min(worst, 0.2);
    for (Index i = 0; i < samples_.rows; ++i) {
      if (violations_[i] >= near) working_.push_back(i);
    }
    visits_ += samples_.rows / 2;
    return std::isfinite(drift_) ? worst : std::nan("");
  }

  void judge(Index i, double score) {
    const Band band = bands_[i];
    const double violation = pulls_[i] == 0 && band.cost > 0
                                 ? std::max(band.low - score, score - band.high)
                                 : footing(band, pulls_[i], score).violation();
    violations_[i] = violation;
    safe_drifts_[i] = drift_ - violation / std::sqrt(squares_[i] + constant_square_);
  }

  double distance_since_review() {
    double* changes = reviewed_.data();
    for (Index j = 0; j < samples_.width; ++j) changes[j] -= coefficients_[j];
    const double last = changes[samples_.cols];
    const double squares = simd::dot(changes, changes, samples_.cols) +
                           (last != 0 ? last * last / constant_square_ : 0);
    std::copy_n(coefficients_, samples_.width, changes);
    return std::sqrt(squares);
  }

  Job& job_;
  const Samples& samples_;
  const double* squares_;
  const Bands bands_;
  const Plan plan_;
  const double constant_square_;  // at most a typical row's
  const double following_;
  const double inverse_penalty_ = 1 / plan_.penalty;
  double* coefficients_;
  Buffer<double> reviewed_, pulls_, safe_drifts_, violations_;
  std::vector<Index> working_;
  // The optimum does not depend on the order of the steps, so no seed of the user's is needed.
  Random random_{0, 0};
  double drift_ = 0, anchor_ = 0, lag_ = 0;
  Momentum momentum_{samples_.rows};
  Index visits_ = 0, late_sweeps_ = 0;
};

}  // namespace

Outcome descend_dual(Job& job, const Samples& samples, const double* squared_lengths,
                     const Bands& bands, const Plan& plan, double* coefficients) {
  return DualDescent(job, samples, squared_lengths, bands, plan, coefficients).run();
}

}  // namespace brisk::margins

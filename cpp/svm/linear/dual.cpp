// The coefficients are a sum of rows, each times its pull, and a step finds one row's best pull
// given the others (Hsieh and others, 2008). Few rows of a text pull at all, so sweeps go over a
// working set, and a review of the rest admits those that are out of place.
#include <numeric>
#include <vector>

#include "runtime/random.hpp"
#include "svm/linear/problem.hpp"

namespace brisk::margins {
namespace {

// The first working set has the rarer side's rows, and so many of the other's for each, and more.
constexpr double kOthersPerRareRow = 4, kMoreOthers = 200;
// The sweeps between two reviews reduce the worst violation by this factor.
constexpr double kReduction = 0.03;
// But they visit no more rows than so many reviews would.
constexpr Index kReviewsOfSweeping = 10;

class DualDescent {
 public:
  DualDescent(Job& job, const Samples& samples, const double* squared_lengths, const Bands& bands,
              const Plan& plan, double* coefficients)
      : job_(job),
        samples_(samples),
        squares_(squared_lengths),
        bands_(bands),
        plan_(plan),
        constant_square_(plan.constant * plan.constant),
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
      for (double met = kInfinity; met > aim && visits_ < until;) met = sweep(met);
      worst = review();
      if (!(worst > goal)) break;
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
    const double cost = band.cost / plan_.penalty;
    if (cost == 0) return {-kInfinity, -kInfinity, 0, 0};
    const double bound = plan_.is_squared ? kInfinity : cost;
    const double softness = plan_.is_squared ? 0.5 / cost : 0;
    score += softness * pull;
    const double rise = (pull < 0 ? band.high : band.low) - score;
    const double fall = score - (pull > 0 ? band.low : band.high);
    return {pull < bound ? rise : -kInfinity, pull > -bound ? fall : -kInfinity, bound, softness};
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
      if (at + 2 < count) samples_.prefetch(working_[at + 2]);
      if (at + 6 < count) prefetch_state(working_[at + 6]);
      const Index i = working_[at];
      double score;
      samples_.multiply({&i, 1}, coefficients_, &score);
      const Band band = bands_[i];
      const Footing now = footing(band, pulls_[i], score);
      if (now.violation() > firm) working_[kept++] = i;
      if (!(now.violation() > 0)) continue;
      worst = std::max(worst, now.violation());
      move(i, band, now, score);
    }
    working_.resize(kept);
    visits_ += count + 1;
    return worst;
  }

  [[gnu::always_inline]] void prefetch_state(Index i) const {
    __builtin_prefetch(&pulls_[i]);
    __builtin_prefetch(&squares_[i]);
    bands_.targets ? __builtin_prefetch(&bands_.targets[i]) : __builtin_prefetch(&bands_.codes[i]);
  }

  void move(Index i, const Band& band, const Footing& now, double score) {
    const double square = squares_[i] + constant_square_;
    const double excess = band.excess(score - square * pulls_[i]);
    const double free = excess == 0 ? 0 : -excess / (square + now.softness);
    const double pull = std::clamp(free, -now.bound, now.bound), change = pull - pulls_[i];
    samples_.combine({&i, 1}, &change, coefficients_, constant_square_);
    pulls_[i] = pull, safe_drifts_[i] = 0;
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
    double worst = 0;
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
    violations_[i] = footing(bands_[i], pulls_[i], score).violation();
    safe_drifts_[i] = drift_ - violations_[i] / std::sqrt(squares_[i] + constant_square_);
  }

  double distance_since_review() {
    double squares = 0;
    for (Index j = 0; j < samples_.width; ++j) {
      double change = coefficients_[j] - reviewed_[j];
      if (j == samples_.cols && change != 0) change /= plan_.constant;
      squares += change * change, reviewed_[j] = coefficients_[j];
    }
    return std::sqrt(squares);
  }

  Job& job_;
  const Samples& samples_;
  const double* squares_;
  const Bands bands_;
  const Plan plan_;
  const double constant_square_;
  double* coefficients_;
  Buffer<double> reviewed_, pulls_, safe_drifts_, violations_;
  std::vector<Index> working_;
  // The optimum does not depend on the order of the steps, so no seed of the user's is needed.
  Random random_{0, 0};
  double drift_ = 0;
  Index visits_ = 0;
};

}  // namespace

Outcome descend_dual(Job& job, const Samples& samples, const double* squared_lengths,
                     const Bands& bands, const Plan& plan, double* coefficients) {
  return DualDescent(job, samples, squared_lengths, bands, plan, coefficients).run();
}

}  // namespace brisk::margins

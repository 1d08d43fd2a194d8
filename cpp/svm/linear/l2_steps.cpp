// The intercept is penalised, so centring the rows changes the problem unless the score at the
// centre stays tied to it: score = intercept + coefficients . centre. Steps keep that tie as a
// constraint. Substituting it would add the centre's square to the Hessian, and drown the rest.
#include "simd/product.hpp"
#include "svm/linear/cholesky.hpp"
#include "svm/linear/steps.hpp"

namespace brisk::margins {
namespace {

// Conjugate gradients are not tried if the matrix costs less than twice so many of their rounds.
constexpr double kFewestRounds = 10;
constexpr Index kMostRounds = 500;
// With fewer bent rows than columns most of the Hessian's eigenvalues equal the penalty, and its
// whole diagonal would scatter them (Hsia, Chiang and Lin, 2018).
constexpr double kShareOfDiagonalIfWide = 0.01;
// While many rows are leaving the margin, the best step is longer than Newton's. With few, it
// would throw out those that must stay.
constexpr double kReach = 2.5;

// Along a direction in which the losses are straight and the penalty is next to nothing, a step is
// held to about this length, lest it overflow.
constexpr double kLongestMove = 1e20;

double dot(const Point& a, const Point& b) { return simd::dot(a.data(), b.data(), std::ssize(a)); }

void add_multiple(double factor, const Point& from, Point& to) {
  for (std::size_t j = 0; j < to.size(); ++j) to[j] += factor * from[j];
}

class L2Stepper : public Stepper {
 public:
  L2Stepper(Job& job, const Samples& samples, Curvature& curvature, const Plan& plan)
      : job_(job),
        curvature_(curvature),
        cols_(samples.cols),
        penalty_(plan.penalty),
        own_bends_(cols_ + 1),
        tie_(cols_ + 2) {
    for (Index j = 0; j < cols_; ++j) tie_[j] = samples.centre(j);
    tie_[cols_] = -1, tie_[cols_ + 1] = plan.constant;
    double largest = 0;
    for (const double value : tie_) largest = std::max(largest, std::abs(value));
    for (double& value : tie_) value /= largest;
    const double others = dot(tie_, tie_) - tie_[cols_] * tie_[cols_];
    idle_bend_ = penalty_ * tie_[cols_] * tie_[cols_] / std::max(others, 1e-3) * 1e-3;
  }

  Step step(const Point& point, const double* pulls, bool may_be_last) override {
    const double precision = may_be_last ? kLastPrecision : kPrecision;
    set_own_bends(pulls);
    Point residual(cols_ + 2);
    std::copy_n(pulls, cols_ + 1, residual.begin());
    add_penalty(-1, point, residual);
    const bool is_tall = std::ssize(curvature_.rows()) > 2 * cols_;
    Step step{{}, 0, 0, is_tall ? kReach : 1, Step::kExact};
    const double of_matrix = curvature_.forming_cycles() + Cholesky::cycles(cols_ + 1);
    const double rounds = of_matrix / (curvature_.multiplying_cycles() + 10.0 * cols_) / 2;
    if (!has_matrix_ && !(curvature_.can_form() && rounds < kFewestRounds)) {
      const Index most =
          curvature_.can_form() ? std::min<double>(rounds, kMostRounds) : kMostRounds;
      step.accuracy = conjugate_gradients(residual, precision, most, step.direction);
      has_matrix_ = step.accuracy == Step::kUnfinished && curvature_.can_form();
    } else {
      has_matrix_ = true;
    }
    if (has_matrix_) {
      factor();
      step.direction = preconditioned(residual), step.accuracy = Step::kExact;
    }
    Point pushed(cols_ + 2);
    add_penalty(1, step.direction, pushed);
    step.slope = dot(pushed, point), step.bend = dot(pushed, step.direction);
    return step;
  }

 private:
  void add_penalty(double sign, const Point& from, Point& to) const {
    for (Index j = 0; j < cols_; ++j) to[j] += sign * penalty_ * from[j];
    to[cols_ + 1] += sign * penalty_ * from[cols_ + 1];
  }

  void set_own_bends(const double* pulls) {
    const double factor = 1 / total_cost_ / kLongestMove;
    for (Index j = 0; j < cols_; ++j)
      own_bends_[j] = std::max(penalty_, pulls[j] * factor * pulls[j]);
    // Where no row bends, the score at the centre would have no curvature.
    const double idle = std::max({idle_bend_, pulls[cols_] * factor * pulls[cols_], 1e-300});
    own_bends_[cols_] = curvature_.rows().empty() ? idle : 0;
  }

  void factor() {
    curvature_.form(penalty_);
    cholesky_.factor(job_, cols_ + 1, [&](Index i, Index j) {
      return curvature_.at(i, j) + (i == j ? own_bends_[j] : 0);
    });
    solved_tie_ = solved(tie_);
  }

  Point solved(Point vector) const {
    if (has_matrix_) {
      cholesky_.solve_in_place(vector.data());
    } else {
      for (Index j = 0; j <= cols_; ++j) vector[j] *= inverse_diagonal_[j];
    }
    vector[cols_ + 1] /= penalty_;
    return vector;
  }

  // Also takes from the residual what the constraint bears. The second round mends the rounding
  // of the first, which would loosen the tie.
  Point preconditioned(Point& residual) const {
    Point found = solved(residual);
    const double firmness = dot(tie_, solved_tie_);
    for (int round = 0; round < 2; ++round) {
      const double borne = dot(tie_, found) / firmness;
      add_multiple(-borne, solved_tie_, found);
      add_multiple(-borne, tie_, residual);
    }
    return found;
  }

  Step::Accuracy conjugate_gradients(Point residual, double precision, Index most, Point& found) {
    inverse_diagonal_.resize(cols_ + 1);
    curvature_.write_diagonal(inverse_diagonal_.data());
    const double share = std::ssize(curvature_.rows()) < cols_ ? kShareOfDiagonalIfWide : 1;
    for (Index j = 0; j <= cols_; ++j) {
      inverse_diagonal_[j] = 1 / (share * inverse_diagonal_[j] + own_bends_[j]);
    }
    solved_tie_ = solved(tie_);
    found.assign(cols_ + 2, 0);
    Point direction = preconditioned(residual), bent(cols_ + 2);
    double size = dot(residual, direction), gained = 0;
    const double first_size = size;
    for (Index round = 1; round <= most; ++round) {
      if (!(size > 0)) return Step::kApproximate;
      curvature_.multiply(direction.data(), bent.data());

      for (Index j = 0; j <= cols_; ++j) bent[j] += own_bends_[j] * direction[j];
      bent[cols_ + 1] = penalty_ * direction[cols_ + 1];
      const double length = size / dot(direction, bent), gain = length * size;
      add_multiple(length, direction, found);
      add_multiple(-length, bent, residual);
      Point next = preconditioned(residual);
      const double next_size = dot(residual, next);
      // A small residual alone may hide much gain along flat directions (Nash and Sofer, 1990).
      gained += gain;
      const bool is_small = next_size <= precision * precision * first_size;
      if (is_small && round * gain <= precision * gained) return Step::kApproximate;
      add_multiple(next_size / size, direction, next);
      direction = std::move(next), size = next_size;
    }
    return Step::kUnfinished;
  }

  Job& job_;
  Curvature& curvature_;
  const Index cols_;
  const double penalty_;
  const double total_cost_ = curvature_.total_cost();
  double idle_bend_;
  Point own_bends_, tie_, solved_tie_, inverse_diagonal_;
  Cholesky cholesky_;
  bool has_matrix_ = false;
};

}  // namespace

std::unique_ptr<Stepper> l2_stepper(Job& job, const Samples& samples, Curvature& curvature,
                                    const Plan& plan) {
  return std::make_unique<L2Stepper>(job, samples, curvature, plan);
}

}  // namespace brisk::margins

// Under an L1 penalty a step is a lasso over the coefficients that are not zero and those that are
// pulled hardest.
#include "svm/linear/lasso.hpp"
#include "svm/linear/steps.hpp"

namespace brisk::margins {
namespace {

// A step may admit as many coefficients as are in use, and so many more.
constexpr Index kMoreAdmitted = 100;
// The whole Hessian is kept if it costs no more than so many passes over the rows.
constexpr double kPassesForMatrix = 40;

class L1Stepper : public Stepper {
 public:
  L1Stepper(Job& job, const Samples& samples, Curvature& curvature, const Plan& plan)
      : job_(job), samples_(samples), curvature_(curvature), plan_(plan) {}

  Step step(const Point& point, const double* pulls, bool may_be_last) override {
    const Choice choice = choose(point, pulls);
    // An offset can make up nearly all of the violations, so a share of them is no proof.
    const double goal = may_be_last ? std::min(kLastPrecision * choice.violations, 1.0)
                                    : kPrecision * choice.violations;
    Lasso lasso = choice.lasso;
    const bool is_finished = solve(choice.lasso, goal, lasso) && choice.is_complete;
    Step step{Point(point.size()), 0, 0, 1, is_finished ? Step::kApproximate : Step::kUnfinished};
    for (std::size_t k = 0; k < lasso.coordinates.size(); ++k) {
      const Coordinate &from = choice.lasso.coordinates[k], &to = lasso.coordinates[k];
      if (to.value == from.value) continue;
      step.direction[to.column + (to.column == samples_.cols)] = to.value - from.value;
      step.slope += to.price * (std::abs(to.value) - std::abs(from.value));
    }
    step.direction[samples_.cols] = lasso.central_move;
    return step;
  }

 private:
  struct Choice {
    Lasso lasso;
    double violations = 0;
    bool is_complete;  // no coefficient that is pulled from zero had to wait
  };

  Choice choose(const Point& point, const double* pulls) const {
    const Index cols = samples_.cols;
    const auto violation = [&](const Coordinate& each) {
      return each.violation(each.centred_pull + each.offset * pulls[cols]);
    };
    std::vector<Coordinate> chosen, waiting;
    for (Index j = 0; j < cols; ++j) {
      const Coordinate each{j, samples_.centre(j), point[j], plan_.penalty, pulls[j]};
      if (each.value != 0) {
        chosen.push_back(each);
      } else if (violation(each) > 0) {
        waiting.push_back(each);
      }
    }
    const Index admitted = std::min<Index>(std::ssize(waiting), std::ssize(chosen) + kMoreAdmitted);
    std::ranges::nth_element(waiting, waiting.begin() + admitted, {}, [&](const Coordinate& each) {
      return std::pair(-violation(each), each.column);
    });
    chosen.insert(chosen.end(), waiting.begin(), waiting.begin() + admitted);
    std::ranges::sort(chosen, {}, &Coordinate::column);
    double violations = 0;
    for (const Coordinate& each : chosen) violations += violation(each);
    chosen.push_back({cols, 1, point[cols + 1], plan_.penalty / plan_.constant, pulls[cols]});
    violations += std::max(chosen.back().violation(pulls[cols]), 0.0);
    return {{std::move(chosen)}, violations, admitted == std::ssize(waiting)};
  }

  bool solve(const Lasso& start, double goal, Lasso& lasso) {
    const double of_pass = samples_.rows * samples_.row_cycles();
    const double of_matrix = curvature_.forming_cycles() + 5.0 * samples_.width * samples_.width;
    has_hessian_ |= curvature_.can_form() && of_matrix < kPassesForMatrix * of_pass + 1e6;
    if (has_hessian_) return solve_by_matrix(job_, part_of_hessian(lasso), goal, lasso);
    const bool can_form = std::ssize(lasso.coordinates) <= Curvature::kWidest;
    if (!(can_form && are_columns_slow_)) {
      const bool is_solved = solve_by_columns(job_, samples_, curvature_, goal, can_form, lasso);
      if (is_solved || !can_form) return is_solved;
      lasso = start, are_columns_slow_ = true;
    }
    return solve_by_matrix(job_, matrix_of(job_, samples_, curvature_, lasso), goal, lasso);
  }

  std::vector<double> part_of_hessian(const Lasso& lasso) {
    curvature_.form(0);
    const std::vector<Coordinate>& chosen = lasso.coordinates;
    const Index size = std::ssize(chosen);
    std::vector<double> matrix(size * size);
    for (Index k = 0; k < size; ++k) {
      for (Index m = 0; m <= k; ++m) {
        matrix[k * size + m] = curvature_.at(chosen[k].column, chosen[m].column);
      }
    }
    return matrix;
  }

  Job& job_;
  const Samples& samples_;
  Curvature& curvature_;
  const Plan plan_;
  bool has_hessian_ = false, are_columns_slow_ = false;
};

}  // namespace

std::unique_ptr<Stepper> l1_stepper(Job& job, const Samples& samples, Curvature& curvature,
                                    const Plan& plan) {
  return std::make_unique<L1Stepper>(job, samples, curvature, plan);
}

}  // namespace brisk::margins

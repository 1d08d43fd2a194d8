// Under an L1 penalty a step is a lasso, solved by coordinate descent over the coefficients that
// are not zero and those that are pulled hardest. Where the Hessian is at hand, exact solves for
// the present signs make up for columns that are nearly collinear.
#include <numeric>

#include "svm/linear/cholesky.hpp"
#include "svm/linear/steps.hpp"

namespace brisk::margins {
namespace {

// A step may admit as many coefficients as are in use, and so many more.
constexpr Index kMoreAdmitted = 100;
constexpr Index kMostSweeps = 200;
constexpr Index kSweepsPerSolve = 5;
// The Hessian is formed if that costs no more than so many passes over the rows.
constexpr double kPassesForMatrix = 40;
// Solves that each end at a change of sign may follow each other for so long.
constexpr double kCyclesOfSolving = 2e7;

struct Coordinate {
  Index column;
  double value, price;
  double pull;  // at the start of the step
  double bend = 0;

  // By how much a pull differs from those that the penalty balances.
  double violation(double by) const {
    return value == 0 ? std::abs(by) - price : std::abs(by - std::copysign(price, value));
  }
};

using Coordinates = std::vector<Coordinate>;

// One pass of descent. Returns the sum of the violations that it met, in units of the prices.
template <class Model>
double sweep(Model& model, Coordinates& coordinates) {
  double violations = 0;
  for (Index k = 0; k < std::ssize(coordinates); ++k) {
    Coordinate& each = coordinates[k];
    const double pull = model.pull(k), violation = each.violation(pull);
    if (!(violation > 0)) continue;
    violations += violation / each.price;
    const double free = each.bend * each.value + pull, rest = std::abs(free) - each.price;
    const double value = rest > 0 && each.bend > 0 ? std::copysign(rest, free) / each.bend : 0;
    model.move(k, value - each.value);
    each.value = value;
  }
  return violations;
}

class MatrixModel {
 public:
  MatrixModel(const Curvature& curvature, Coordinates& coordinates)
      : size_(std::ssize(coordinates)), matrix_(size_ * size_) {
    for (Index k = 0; k < size_; ++k) {
      for (Index m = 0; m <= k; ++m) {
        const double entry = curvature.at(coordinates[k].column, coordinates[m].column);
        matrix_[k * size_ + m] = matrix_[m * size_ + k] = entry;
      }
      coordinates[k].bend = matrix_[k * size_ + k];
      pulls_.push_back(coordinates[k].pull);
    }
  }

  double pull(Index k) const { return pulls_[k]; }

  void move(Index k, double change) {
    for (Index m = 0; m < size_; ++m) pulls_[m] -= change * matrix_[k * size_ + m];
  }

  // Goes towards the optimum for the present signs. Returns whether none had to change.
  bool solve(Job& job, Coordinates& coordinates, double& cycles) {
    std::vector<Index> used;
    std::vector<double> changes;
    for (Index k = 0; k < size_; ++k) {
      if (coordinates[k].value == 0 || !(coordinates[k].bend > 0)) continue;
      used.push_back(k);
      changes.push_back(pulls_[k] - std::copysign(coordinates[k].price, coordinates[k].value));
    }
    const Index count = std::ssize(used);
    cholesky_.factor(job, count,
                     [&](Index i, Index j) { return matrix_[used[i] * size_ + used[j]]; });
    cholesky_.solve_in_place(changes.data());
    cycles += Cholesky::cycles(count) + 1000;
    double length = 1;
    Index blocking = -1;
    for (Index at = 0; at < count; ++at) {
      const double to_zero = -coordinates[used[at]].value / changes[at];
      if (to_zero > 0 && to_zero < length) length = to_zero, blocking = at;
    }
    for (Index at = 0; at < count; ++at) {
      double& value = coordinates[used[at]].value;
      const double change = at == blocking ? -value : length * changes[at];
      move(used[at], change), value += change;
    }
    return blocking < 0;
  }

 private:
  Index size_;
  std::vector<double> matrix_, pulls_;
  Cholesky cholesky_;
};

// The chosen columns of the bent rows, each row times the root of its weight.
class ColumnModel {
 public:
  ColumnModel(Job& job, const Samples& samples, const Curvature& curvature, Coordinates& chosen)
      : chosen_(chosen), columns_(chosen.size()), moves_(curvature.rows().size()) {
    std::vector<std::int32_t> places(samples.width, -1);
    for (Index k = 0; k < std::ssize(chosen); ++k) places[chosen[k].column] = k;
    const Index block = samples.block_rows();
    for (Index at = 0; at < std::ssize(moves_); ++at) {
      if (at % block == 0) job.checkpoint();
      const double root = std::sqrt(curvature.weight(curvature.rows()[at]));
      const auto keep = [&](Index j, double value) {
        if (places[j] < 0 || value == 0) return;
        columns_[places[j]].push_back({at, root * value});
        chosen[places[j]].bend += (root * value) * (root * value);
      };
      samples.each_entry(curvature.rows()[at], keep);
      keep(samples.cols, 1);
    }
  }

  double pull(Index k) const {
    const std::vector<Entry>& column = columns_[k];
    double even = 0, odd = 0;
    std::size_t at = 0;
    for (; at + 2 <= column.size(); at += 2) {
      even += column[at].value * moves_[column[at].row];
      odd += column[at + 1].value * moves_[column[at + 1].row];
    }
    if (at < column.size()) even += column[at].value * moves_[column[at].row];
    return chosen_[k].pull - (even + odd);
  }

  void move(Index k, double change) {
    for (const Entry& entry : columns_[k]) moves_[entry.row] += change * entry.value;
  }

 private:
  struct Entry {
    Index row;
    double value;
  };

  const Coordinates& chosen_;
  std::vector<std::vector<Entry>> columns_;
  std::vector<double> moves_;
};

class L1Stepper : public Stepper {
 public:
  L1Stepper(Job& job, const Samples& samples, Curvature& curvature, const Plan& plan)
      : job_(job), samples_(samples), curvature_(curvature), plan_(plan) {}

  Step step(const Point& point, const double* pulls, double precision) override {
    bool is_complete;
    Coordinates chosen = choose(point, pulls, is_complete);
    double violations = 0;
    for (const Coordinate& each : chosen) violations += each.violation(each.pull) / each.price;
    const double of_pass = samples_.rows * samples_.row_cycles();
    const double of_matrix = curvature_.forming_cycles() + 5.0 * samples_.width * samples_.width;
    has_matrix_ |= curvature_.can_form() && of_matrix < kPassesForMatrix * of_pass + 1e6;
    const double goal = precision * violations;
    const bool is_solved = has_matrix_ ? by_matrix(chosen, goal) : by_columns(chosen, goal);
    Step step{Point(point.size()), 0, 0, 1,
              is_solved && is_complete ? Step::kApproximate : Step::kUnfinished};
    for (const Coordinate& each : chosen) {
      step.direction[each.column] = each.value - point[each.column];
      step.slope += each.price * (std::abs(each.value) - std::abs(point[each.column]));
    }
    return step;
  }

 private:
  // In the order of their columns.
  Coordinates choose(const Point& point, const double* pulls, bool& is_complete) const {
    Coordinates chosen, waiting;
    for (Index j = 0; j < samples_.cols + (plan_.constant > 0); ++j) {
      const double price = j < samples_.cols ? plan_.penalty : plan_.penalty / plan_.constant;
      const Coordinate each{j, point[j], price, pulls[j]};
      if (each.value != 0 || each.violation(each.pull) > 0) {
        (each.value != 0 || j == samples_.cols ? chosen : waiting).push_back(each);
      }
    }
    const Index admitted = std::min(std::ssize(waiting), std::ssize(chosen) + kMoreAdmitted);
    is_complete = admitted == std::ssize(waiting);
    std::ranges::nth_element(waiting, waiting.begin() + admitted, {}, [](const Coordinate& each) {
      return std::pair(-std::abs(each.pull), each.column);
    });
    chosen.insert(chosen.end(), waiting.begin(), waiting.begin() + admitted);
    std::ranges::sort(chosen, {}, &Coordinate::column);
    return chosen;
  }

  bool by_matrix(Coordinates& chosen, double goal) {
    curvature_.form(0);
    MatrixModel model(curvature_, chosen);
    for (Index done = 0; done < kMostSweeps; done += kSweepsPerSolve) {
      job_.checkpoint();
      for (Index more = 0; more < kSweepsPerSolve; ++more) sweep(model, chosen);
      bool is_level = false;
      for (double cycles = 0; !is_level && cycles < kCyclesOfSolving;) {
        is_level = model.solve(job_, chosen, cycles);
      }
      const auto is_content = [&](const Coordinate& each) {
        return each.value != 0 || each.violation(model.pull(&each - chosen.data())) <= 0;
      };
      if (is_level && std::ranges::all_of(chosen, is_content)) return true;
      if (sweep(model, chosen) <= goal) return true;
    }
    return false;
  }

  bool by_columns(Coordinates& chosen, double goal) {
    ColumnModel model(job_, samples_, curvature_, chosen);
    for (Index done = 0; done < kMostSweeps; ++done) {
      job_.checkpoint();
      if (sweep(model, chosen) <= goal) return true;
    }
    return false;
  }

  Job& job_;
  const Samples& samples_;
  Curvature& curvature_;
  const Plan plan_;
  bool has_matrix_ = false;
};

}  // namespace

std::unique_ptr<Stepper> l1_stepper(Job& job, const Samples& samples, Curvature& curvature,
                                    const Plan& plan) {
  return std::make_unique<L1Stepper>(job, samples, curvature, plan);
}

}  // namespace brisk::margins

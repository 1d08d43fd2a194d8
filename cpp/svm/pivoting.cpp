#include "svm/pivoting.hpp"

#include <cmath>
#include <numeric>

#include "simd/product.hpp"
#include "simd/tables/svm.hpp"

namespace brisk::svm {
namespace {

// The Cholesky factor L of a matrix that gains and loses rows.
class Factor {
 public:
  // x = L⁻¹x, for the values from `first` on.
  void forward(std::vector<double>& x, Index first = 0) const {
    for (Index i = first; i < std::ssize(rows_); ++i) {
      x[i] = (x[i] - simd::dot(rows_[i].data(), x.data(), i)) / rows_[i][i];
    }
  }

  // x = L⁻ᵀx
  void backward(std::vector<double>& x) const {
    for (Index i = std::ssize(rows_) - 1; i >= 0; --i) {
      const double* row = rows_[i].data();
      const double value = x[i] /= row[i];
      for (Index j = 0; j < i; ++j) x[j] -= value * row[j];
    }
  }

  void append(std::vector<double> solved, double diagonal) {
    solved.push_back(diagonal);
    rows_.push_back(std::move(solved));
  }

  // The later rows are then one too long, which rotations of neighbouring columns mend.
  void remove(Index gone) {
    rows_.erase(rows_.begin() + gone);
    for (Index j = gone; j < std::ssize(rows_); ++j) {
      const double length = std::hypot(rows_[j][j], rows_[j][j + 1]);
      const double cosine = rows_[j][j] / length, sine = rows_[j][j + 1] / length;
      for (Index i = j; i < std::ssize(rows_); ++i) {
        double* pair = rows_[i].data() + j;
        const double first = pair[0];
        pair[0] = cosine * first + sine * pair[1];
        pair[1] = cosine * pair[1] - sine * first;
      }
      rows_[j].pop_back();
    }
  }

 private:
  std::vector<std::vector<double>> rows_;
};

// A coefficient on a stretch over which its slope does not jump.
struct Mover {
  Index place;
  double floor, ceiling, offset;
};

class Basis {
 public:
  Basis(Coefficients& set, Matrix<const double> kernel)
      : set_(set), kernel_(kernel), is_member_(kernel.rows), change_(kernel.cols) {
    // The median of the diagonal, since an outlier's share of a mean would drown the other rows.
    std::vector<double> diagonal;
    for (Index i = 0; i < kernel.rows; ++i) {
      if (kernel.row(i)[i] != 0) diagonal.push_back(std::abs(kernel.row(i)[i]));
    }
    const auto middle = diagonal.begin() + diagonal.size() / 2;
    std::ranges::nth_element(diagonal, middle);
    if (!diagonal.empty()) lift_ = *middle;
  }

  Index size() const { return std::ssize(members_); }

  // Chooses who enters, unless all are within half the tolerance of the basis.
  bool choose(double tolerance) {
    const double level = members_.empty() ? lowest_fall() : slope_of(members_[0]);
    double worst = tolerance / 2;
    Index found = -1;
    for (Index i = 0; i < kernel_.rows; ++i) {
      const double distance = std::max(set_.rise(i) - level, level - set_.fall(i));
      if (distance > worst && !is_member_[i]) worst = distance, found = i;
    }
    if (found < 0) return false;
    const double value = set_.values[found];
    if (set_.is_free(found)) {
      entrant_ = {found, set_.floor(found), set_.ceiling(found), set_.rises[found]};
    } else if (set_.rise(found) > level) {
      entrant_ = {found, value, set_.ceiling(found), set_.rises[found]};
    } else {
      entrant_ = {found, set_.floor(found), value, set_.falls[found]};
    }
    return true;
  }

  enum Outcome { kSettled, kUnderWay, kStuck };

  Outcome step() {
    solved_.clear();
    for (const Mover& member : members_) solved_.push_back(lifted(member.place));
    factor_.forward(solved_);
    if (members_.empty()) return admit();
    aim();
    members_.push_back(entrant_);
    const Index blocker = move();
    members_.pop_back();
    if (blocker == kNoStep) return kStuck;
    if (blocker == kNoBlocker) return admit();
    if (blocker == size()) return kSettled;
    is_member_[members_[blocker].place] = false;
    members_.erase(members_.begin() + blocker);
    factor_.remove(blocker);
    ones_.resize(size());
    std::fill(ones_.begin() + blocker, ones_.end(), 1);
    factor_.forward(ones_, blocker);
    return kUnderWay;
  }

 private:
  static constexpr Index kNoBlocker = -1, kNoStep = -2;

  double slope_of(const Mover& mover) const { return set_.residuals[mover.place] + mover.offset; }

  double lowest_fall() const {
    double lowest = kInfinity;
    for (Index i = 0; i < kernel_.rows; ++i) lowest = std::min(lowest, set_.fall(i));
    return lowest;
  }

  // A constant added to the kernel changes no step whose sum is zero. It makes the matrix of the
  // basis definite whenever those steps are determined.
  double lifted(Index place) const { return kernel_.row(entrant_.place)[place] + lift_; }

  Outcome admit() {
    const double own = lifted(entrant_.place);
    const double rest = own - simd::dot(solved_.data(), solved_.data(), size());
    if (!(rest > 4 * kRounding * std::abs(own))) return kStuck;
    factor_.append(solved_, std::sqrt(rest));
    ones_.push_back(1);
    factor_.forward(ones_, size());
    members_.push_back(entrant_);
    is_member_[entrant_.place] = true;
    return kSettled;
  }

  // The moves that make up for a unit rise of the entrant and keep the members' slopes equal.
  void aim() {
    const double level = (simd::dot(ones_.data(), solved_.data(), size()) - 1) /
                         simd::dot(ones_.data(), ones_.data(), size());
    direction_.resize(size());
    for (Index k = 0; k < size(); ++k) direction_[k] = level * ones_[k] - solved_[k];
    factor_.backward(direction_);
    direction_.push_back(1);
    // The sum of the coefficients must not drift with the rounding of the factor.
    const double excess = std::accumulate(direction_.begin(), direction_.end(), 0.0);
    *std::ranges::max_element(direction_, {}, [](double x) { return std::abs(x); }) -= excess;
  }

  // The best step along the direction, with the entrant as the last member. Returns who ended it.
  Index move() {
    rows_.clear();
    for (const Mover& member : members_) rows_.push_back(kernel_.row(member.place));
    std::ranges::fill(change_, 0);
    simd::kernels().svm->add_rows(rows_.data(), direction_.data(), size(), 0, kernel_.cols,
                                  change_.data());
    double slope = 0, curvature = 0;
    for (Index k = 0; k < size(); ++k) {
      slope += direction_[k] * (slope_of(members_[k]) - slope_of(members_[0]));
      curvature += direction_[k] * change_[members_[k].place];
    }
    const double sign = slope < 0 ? -1 : 1;
    double length = curvature > 0 ? std::abs(slope) / curvature : kInfinity;
    Index blocker = kNoBlocker;
    const auto bound = [&](Index k) {
      return sign * direction_[k] > 0 ? members_[k].ceiling : members_[k].floor;
    };
    for (Index k = 0; k < size(); ++k) {
      const double room = std::abs((bound(k) - set_.values[members_[k].place]) / direction_[k]);
      if (room <= length) length = room, blocker = k;
    }
    if (!(length < kInfinity) || (length == 0 && blocker == size() - 1)) return kNoStep;
    for (Index k = 0; k < size(); ++k) {
      const auto [place, floor, ceiling, offset] = members_[k];
      const double value = set_.values[place] + sign * length * direction_[k];
      set_.set(place, k == blocker ? bound(k) : std::clamp(value, floor, ceiling));
    }
    for (Index i = 0; i < kernel_.rows; ++i) set_.residuals[i] -= sign * length * change_[i];
    return blocker;
  }

  Coefficients& set_;
  Matrix<const double> kernel_;
  double lift_ = 0;
  std::vector<Mover> members_;
  std::vector<char> is_member_;
  Mover entrant_{};
  Factor factor_;
  std::vector<double> ones_, solved_;  // L⁻¹ times ones, and times the entrant's column
  std::vector<double> direction_, change_;
  std::vector<const double*> rows_;
};

}  // namespace

Pivots pivot(Job& job, Coefficients& set, Matrix<const double> kernel, double tolerance,
             double most_cycles, Index most_steps) {
  Basis basis(set, kernel);
  Basis::Outcome outcome = Basis::kSettled;
  Index steps = 0;
  for (double cycles = 0; cycles < most_cycles && steps < most_steps; ++steps) {
    if (outcome == Basis::kSettled && !basis.choose(tolerance)) return {steps, true};
    if ((outcome = basis.step()) == Basis::kStuck) break;
    cycles += 0.6 * (basis.size() + 8) * (basis.size() + kernel.rows + 50);
    if (steps % 16 == 15) job.checkpoint();
  }
  return {steps, false};
}

}  // namespace brisk::svm

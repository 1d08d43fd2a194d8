// Crammer and Singer's dual: each row shares out its cost among the classes that come within the
// margin of its own. A step finds one row's best shares given the others. Between sweeps over all
// rows and classes come shorter ones over the classes that hold shares, in rows that have several.
#include <vector>

#include "runtime/random.hpp"
#include "svm/linear/problem.hpp"

namespace brisk::margins {
namespace {

// The short sweeps reduce the worst violation by this factor, or visit all rows so many times.
constexpr double kReduction = 0.1;
constexpr Index kShortVisitsPerRow = 5;

constexpr Index kFewestSweeps = 8;

struct Share {
  Index code;
  double amount;
};

class JointDescent {
 public:
  JointDescent(Job& job, const Samples& samples, const std::int32_t* codes, const double* costs,
               const Plan& plan, Matrix<double> coefficients)
      : job_(job),
        samples_(samples),
        codes_(codes),
        costs_(costs),
        plan_(plan),
        coefficients_(coefficients),
        squares_(samples.squared_lengths(job)),
        shares_(samples.rows),
        scores_(coefficients.cols),
        sorted_(coefficients.cols) {
    std::fill_n(coefficients.data, coefficients.rows * coefficients.cols, 0);
    for (Index i = 0; i < samples.rows; ++i) {
      squares_[i] += plan.constant * plan.constant;
      shares_[i] = {{codes[i], costs[i] / plan.penalty}};
      if (squares_[i] > 0) all_.push_back(i);
    }
  }

  Outcome run() {
    for (Index done = 1; done <= plan_.most_iterations; ++done) {
      const double worst = sweep(all_, true);
      job_.advance(1);
      if (!(worst > plan_.tolerance)) return {done, worst <= plan_.tolerance};
      const double spent = 1.0 * done / plan_.most_iterations;
      if (plan_.may_give_up && done >= kFewestSweeps && !keeps_pace(worst, plan_.tolerance, spent))
        return {done, false};
      std::vector<Index> divided = all_;
      const double aim = std::max(kReduction * worst, 0.5 * plan_.tolerance);
      for (Index visits = 0; visits < kShortVisitsPerRow * samples_.rows;) {
        std::erase_if(divided, [&](Index i) { return shares_[i].size() < 2; });
        visits += std::ssize(divided);
        if (!(sweep(divided, false) > aim)) break;
      }
    }
    return {plan_.most_iterations, false};
  }

 private:
  double sweep(std::vector<Index>& rows, bool is_full) {
    random_.shuffle(rows.data(), std::ssize(rows));
    const double cycles = samples_.row_cycles() * coefficients_.cols;
    const Index between_checks = items_per_task(cycles);
    double worst = 0;
    for (Index at = 0; at < std::ssize(rows); ++at) {
      if (at % between_checks == 0) job_.checkpoint();
      if (at + 1 < std::ssize(rows)) samples_.prefetch(rows[at + 1]);
      is_full ? score_all(rows[at]) : score_holders(rows[at]);
      worst = std::max(worst, step(rows[at]));
    }
    return worst;
  }

  // These two list the classes that may get a share, and leave their scores in that order.
  void score_all(Index i) {
    const Index classes = coefficients_.cols;
    double* scores = scores_.data();
    std::copy_n(coefficients_.row(samples_.cols), classes, scores);
    samples_.each_entry(i, [&](Index j, double value) {
      const double* row = coefficients_.row(j);
      for (Index k = 0; k < classes; ++k) scores[k] += value * row[k];
    });
    const auto raised = [&](Index k) { return scores[k] + (k != codes_[i]); };
    double lowest = kInfinity;
    rivals_ = shares_[i], values_.clear();
    for (const Share& share : rivals_) {
      values_.push_back(raised(share.code));
      lowest = std::min(lowest, values_.back());
      scores[share.code] = -kInfinity;
    }
    for (Index k = 0; k < classes; ++k) {
      if (raised(k) > lowest) rivals_.push_back({k, 0}), values_.push_back(raised(k));
    }
  }

  void score_holders(Index i) {
    rivals_ = shares_[i], values_.clear();
    for (const Share& share : rivals_) {
      const double* column = coefficients_.data + share.code;
      const Index stride = coefficients_.cols;
      double score = column[samples_.cols * stride] + (share.code != codes_[i]);
      samples_.each_entry(i, [&](Index j, double value) { score += value * column[j * stride]; });
      values_.push_back(score);
    }
  }

  // Returns the row's violation before the step.
  double step(Index i) {
    const Index count = std::ssize(rivals_);
    if (count < 2) return 0;
    const double highest = *std::max_element(values_.begin(), values_.end());
    const double violation = highest - *std::min_element(values_.begin(), values_.end());
    for (Index at = 0; at < count; ++at) {
      sorted_[at] = values_[at] = rivals_[at].amount + (values_[at] - highest) / squares_[i];
      require(!std::isnan(values_[at]), kOverflow);
    }
    const double level = water_level(count, costs_[i] / plan_.penalty);
    shares_[i].clear();
    for (Index at = 0; at < count; ++at) {
      const double amount = std::max(values_[at] - level, 0.0);
      if (amount > 0) shares_[i].push_back({rivals_[at].code, amount});
      if (amount != rivals_[at].amount) add(i, rivals_[at].code, rivals_[at].amount - amount);
    }
    return violation;
  }

  // The level above which the values add up to `total`.
  double water_level(Index count, double total) {
    std::sort(sorted_.begin(), sorted_.begin() + count, std::greater());
    double sum = sorted_[0] - total;
    Index above = 1;
    while (above < count && sum < above * sorted_[above]) sum += sorted_[above++];
    return sum / above;
  }

  void add(Index i, Index code, double factor) {
    double* column = coefficients_.data + code;
    const Index stride = coefficients_.cols;
    samples_.each_entry(i, [&](Index j, double value) { column[j * stride] += factor * value; });
    column[samples_.cols * stride] += factor * plan_.constant * plan_.constant;
  }

  Job& job_;
  const Samples& samples_;
  const std::int32_t* codes_;
  const double* costs_;
  const Plan plan_;
  Matrix<double> coefficients_;
  Buffer<double> squares_;
  std::vector<std::vector<Share>> shares_;
  std::vector<Index> all_;
  std::vector<Share> rivals_;
  std::vector<double> scores_, values_, sorted_;
  Random random_{0, 0};
};

}  // namespace

Outcome descend_jointly(Job& job, const Samples& samples, const std::int32_t* codes,
                        const double* costs, const Plan& plan, Matrix<double> coefficients) {
  return JointDescent(job, samples, codes, costs, plan, coefficients).run();
}

}  // namespace brisk::margins

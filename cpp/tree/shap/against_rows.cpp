// SHAP values against a background, one pair of rows at a time.
//
// A mixture of two rows reaches a leaf if it takes some a players from the explained row and some b
// from the other. Each of the a then gains the leaf's value times (a - 1)! b! / (a + b)!, and each
// of the b loses its value times a! (b - 1)! / (a + b)!.
#include <cmath>

#include "tree/shap/plans.hpp"

namespace brisk::tree::shap {
namespace {

// The walk recurses once for each player on a path, and a thread's stack may be small.
constexpr Index kMostPlayersOnPath = 2000;
constexpr double kCyclesPerLevel = 60;

bool goes_first(const Split& split, const double* row) {
  const double x = row[split.column];
  if (!split.categories) {
    return (split.gaps_left ? !(x > split.threshold) : x <= split.threshold) !=
           split.is_right_first;
  }
  const bool is_listed =
      !std::isnan(x) &&
      std::binary_search(split.categories, split.categories + split.n_categories, x);
  return (is_listed != split.gaps_left) != split.is_right_first;
}

// A split, or else a leaf's value.
struct Branch {
  const Split* split;
  double value = 0;
};

Branch branch_of(const Split* split, bool is_first) {
  if (is_first) return {split->is_twig ? nullptr : split + 1, split->first_value};
  return {split->second ? split + split->second : nullptr, split->second_value};
}

class PairWalk {
 public:
  explicit PairWalk(Index n_players) : credits(n_players), sides_(n_players, kOpen) {}

  void add(const Plan& plan, const double* own, const double* other) {
    own_ = own, other_ = other;
    walk({plan.splits.data()}, 0, 0, 1);
  }

  std::vector<double> credits;

 private:
  enum Side : char { kOpen, kOwn, kOther };
  // What a branch's leaves give to each player taken from the own row, and take from the others.
  struct Sums {
    double gain, loss;
  };

  // `weight` is a! b! / (a + b)!.
  Sums walk(Branch at, double a, double b, double weight) {
    while (const Split* split = at.split) {
      const bool own = goes_first(*split, own_), other = goes_first(*split, other_);
      Side& side = sides_[split->player];
      if (own == other || side != kOpen) {
        at = branch_of(split, side == kOther ? other : own);
        continue;
      }
      const double part = weight / (a + b + 1);
      side = kOwn;
      const Sums with = walk(branch_of(split, own), a + 1, b, part * (a + 1));
      side = kOther;
      const Sums without = walk(branch_of(split, other), a, b + 1, part * (b + 1));
      side = kOpen;
      credits[split->player] += with.gain - without.loss;
      return {with.gain + without.gain, with.loss + without.loss};
    }
    return {at.value * weight / std::max(a, 1.0), at.value * weight / std::max(b, 1.0)};
  }

  std::vector<Side> sides_;
  const double *own_ = nullptr, *other_ = nullptr;
};

}  // namespace

std::vector<double> explain_against_rows(Job& job, const Plans& plans, const Rows& X,
                                         const Rows& background, double* values) {
  require(background.rows > 0, "the background has no rows");
  const Index width = std::ssize(plans.used_columns), n_outputs = plans.n_outputs();
  const auto n_others = static_cast<double>(background.rows);
  std::vector<double> others(background.rows * width), base = plans.means;
  for (Index i = 0; i < background.rows; ++i) {
    plans.gather(background, i, others.data() + i * width, 1);
  }
  double levels = 0;
  for (const auto& of_output : plans.by_output) {
    for (const Plan& plan : of_output) {
      require(plan.most_players <= kMostPlayersOnPath,
              "a tree is too deep to be explained against a background; leave that out");
      job.checkpoint();
      levels += static_cast<double>(plan.depth);
      for (Index i = 0; i < background.rows; ++i) {
        Branch at{plan.splits.data()};
        while (at.split) at = branch_of(at.split, goes_first(*at.split, &others[i * width]));
        base[plan.output] += at.value / n_others;
      }
    }
  }
  const double cycles = levels * kCyclesPerLevel * n_others * static_cast<double>(X.rows);
  job.for_each(X.rows, cycles, [&](Index i, int) {
    std::vector<double> own(width);
    plans.gather(X, i, own.data(), 1);
    PairWalk walk(std::ssize(plans.used_players));
    for (Index output = 0; output < n_outputs; ++output) {
      for (const Plan& plan : plans.by_output[output]) {
        job.checkpoint();
        for (Index other = 0; other < background.rows; ++other) {
          walk.add(plan, own.data(), &others[other * width]);
        }
      }
      double* row = values + i * plans.n_all_players * n_outputs + output;
      for (Index p = 0; p < std::ssize(walk.credits); ++p) {
        row[plans.used_players[p] * n_outputs] += walk.credits[p] / n_others;
        walk.credits[p] = 0;
      }
    }
    job.advance(1);
  });
  return base;
}

}  // namespace brisk::tree::shap

// Entropy and Gini impurity as scores of a cut, with bounds on the scores between two cuts.
#pragma once

#include <numbers>

#include "tree/criterion.hpp"

namespace brisk::tree {

inline Mass entropy_term(Mass mass, double scale) {
  const auto x = static_cast<double>(mass);
  return mass > 0 ? static_cast<Mass>(x * std::log(x) * scale) : 0;
}

// The node as a whole, for a bound.
struct Totals {
  const Mass* of_class;
  Index classes;
  Mass mass;
};

// A side of mass n with class masses c scores sum f(c) - f(n), where f(x) = x ln x: minus n times
// its entropy. Maximising that over both sides maximises the mutual information.
template <bool kIsTabulated>
struct Entropy {
  using Sum = Mass;
  const Mass* table;
  double scale;

  explicit Entropy(const Objective& objective)
      : table(objective.entropy_table.data()), scale(objective.entropy_scale) {}

  Sum term(Mass mass) const { return kIsTabulated ? table[mass] : entropy_term(mass, scale); }

  double score(Sum left, Sum right, Mass left_mass, Mass right_mass) const {
    return static_cast<double>((left - term(left_mass)) + (right - term(right_mass)));
  }
  double unsplit_score(Sum sum, Mass mass) const { return static_cast<double>(sum - term(mass)); }
  double score_per_impurity() const { return scale * std::numbers::ln2; }

  static double impurity_term(double share) { return -share * std::log2(share); }

  // With g(x) = f(x) + f(total - x), which is convex, a score is sum g(c) - g(n). The last term is
  // at most its tangent, and what then remains is largest with each c at one of its two ends.
  double bound(const Totals& totals, const Mass* before, const Mass* after) const {
    const auto g = [&](Mass x, Mass total) { return term(x) + term(total - x); };
    Mass first = 0, last = 0;
    for (Index k = 0; k < totals.classes; ++k) first += before[k], last += after[k];
    if (last - first < 2) return -HUGE_VAL;
    const Mass middle = first + (last - first) / 2;
    const Mass at_middle = g(middle, totals.mass);
    const double slope =
        kIsTabulated ? static_cast<double>(g(middle + 1, totals.mass) - at_middle)
                     : scale * std::log(static_cast<double>(middle) / (totals.mass - middle));
    double bound = slope * (middle - first) - at_middle;
    for (Index k = 0; k < totals.classes; ++k) {
      const Mass total = totals.of_class[k];
      bound += std::max(static_cast<double>(g(before[k], total)),
                        g(after[k], total) - slope * (after[k] - before[k]));
    }
    // A term is below 2^61 and so within 2^10 of the truth; a tabulated slope multiplies that.
    return bound + 0x1p13 * (totals.classes + 2 + (kIsTabulated ? last - first : 0));
  }
};

// A side scores sum c^2 / n: n times one minus its impurity.
struct Gini {
  using Sum = unsigned __int128;

  explicit Gini(const Objective&) {}

  static Sum term(Mass mass) {
    return static_cast<Sum>(static_cast<std::uint64_t>(mass)) * static_cast<std::uint64_t>(mass);
  }
  static double unsplit_score(Sum sum, Mass mass) {
    // Halves of 63 bits convert in one instruction each.
    const double squares =
        static_cast<Mass>(sum >> 63) * 0x1p63 + static_cast<Mass>(sum & INT64_MAX);
    return squares / static_cast<double>(mass);
  }
  static double score(Sum left, Sum right, Mass left_mass, Mass right_mass) {
    return unsplit_score(left, left_mass) + unsplit_score(right, right_mass);
  }
  static double score_per_impurity() { return 1; }

  static double impurity_term(double share) { return share * (1 - share); }

  // With d the excess of a class on the left over its even share, a cut gains
  // sum d^2 / n on each side, and |d| <= n.
  static double bound(const Totals& totals, const Mass* before, const Mass* after) {
    Mass first = 0, last = 0;
    for (Index k = 0; k < totals.classes; ++k) first += before[k], last += after[k];
    if (last - first < 2) return -HUGE_VAL;
    const double mass = static_cast<double>(totals.mass), per_mass = 1 / mass;
    double unsplit = 0, squares = 0, lengths = 0;
    for (Index k = 0; k < totals.classes; ++k) {
      const double share = totals.of_class[k] * per_mass;
      const Mass added = after[k] - before[k];
      const double most = after[k] - share * (first + added);
      const double least = before[k] - share * (last - added);
      const double excess = std::max(most, -least) + 1e-15 * mass;
      unsplit += share * totals.of_class[k];
      squares += excess * excess;
      lengths += excess;
    }
    return unsplit + std::min(lengths, squares / (first + 1)) +
           std::min(lengths, squares / (totals.mass - last + 1)) + 1e-14 * totals.classes * mass;
  }
};

// Cuts that are equally good differ by rounding in scikit-learn, which picks among them by that.
// With whole weights its sums are exact, so the next two measures can round just as it does.
struct RoundedGini {
  using Sum = Mass;

  explicit RoundedGini(const Objective&) {}

  static Sum term(Mass mass) { return mass * mass; }
  static double impurity(Sum sum, double mass) { return 1 - sum / (mass * mass); }
  static double unsplit_score(Sum sum, Mass mass) { return -(mass * impurity(sum, mass)); }
  static double score(Sum left, Sum right, Mass left_mass, Mass right_mass) {
    return unsplit_score(left, left_mass) + unsplit_score(right, right_mass);
  }
  static double score_per_impurity() { return 1; }
  static double bound(const Totals& totals, const Mass* before, const Mass* after) {
    return Gini::bound(totals, before, after) - totals.mass;
  }
};

// Only in light nodes, which is where unlike cuts tie, and where a table can hold every term.
struct RoundedEntropy : Entropy<true> {
  static constexpr Mass kMostLight = 256;

  using Entropy::Entropy;

  static double impurity_term(double share) {
    return -share * (std::log(share) / std::numbers::ln2);
  }

  static double light_score(const Totals& totals, const Mass* left, Mass left_mass) {
    static const std::vector<double> terms = [] {
      std::vector<double> all;
      for (double mass = 0; mass <= kMostLight; ++mass) {
        all.push_back(0);
        for (double part = 1; part <= mass; ++part) all.push_back(impurity_term(part / mass));
      }
      return all;
    }();
    const Mass right_mass = totals.mass - left_mass;
    const double* left_terms = &terms[left_mass * (left_mass + 1) / 2];
    const double* right_terms = &terms[right_mass * (right_mass + 1) / 2];
    double on_left = 0, on_right = 0;
    for (Index k = 0; k < totals.classes; ++k) {
      on_left += left_terms[left[k]];
      on_right += right_terms[totals.of_class[k] - left[k]];
    }
    return -(left_mass * on_left + right_mass * on_right);
  }

  double bound(const Totals& totals, const Mass* before, const Mass* after) const {
    return totals.mass <= kMostLight ? HUGE_VAL : Entropy::bound(totals, before, after);
  }
};

}  // namespace brisk::tree

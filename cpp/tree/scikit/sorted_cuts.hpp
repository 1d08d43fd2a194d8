// What the sorted grower adds up over rows, and how it finds the best cut from that.
#pragma once

#include <bit>

#include "tree/criterion.hpp"
#include "tree/scikit/table.hpp"

namespace brisk::tree::scikit {

// The number of some rows above their mass, and then their amount: the mass of the second class, or
// the weighted targets in fixed point. As integers, they do not depend on the order of the rows.
using Sums = Mass __attribute__((vector_size(16)));

constexpr Mass kOneRow = Mass{1} << 32;

inline Index rows_of(Sums sums) { return sums[0] >> 32; }
inline Mass mass_of(Sums sums) { return static_cast<std::uint32_t>(sums[0]); }

// A cut lowers the variance, or the Gini impurity, in proportion to contrast^2 / balance. Both
// are the same from either side.
struct Gain {
  Gain(Mass mass, Mass amount, Mass all_mass, Mass all_amount) {
    const auto near = static_cast<double>(mass), far = static_cast<double>(all_mass - mass);
    const double on_near = static_cast<double>(amount) * far;
    const double on_far = static_cast<double>(all_amount - amount) * near;
    contrast = on_near - on_far, balance = near * far;
  }

  bool reaches(double bar) const { return contrast * contrast >= bar * balance; }
  double value() const { return contrast * contrast / balance; }

  double contrast, balance;
};

// Rounded as scikit-learn's is, since that decides among equally good splits.
inline double gini_of(Mass mass, Mass second) {
  const Mass first = mass - second;
  const auto total = static_cast<double>(mass);
  return 1 - static_cast<double>(first * first + second * second) / (total * total);
}

inline double gini_score(Mass mass, Mass second, Mass all_mass, Mass all_second) {
  const Mass other = all_mass - mass;
  const double near = static_cast<double>(mass) * gini_of(mass, second);
  const double far = static_cast<double>(other) * gini_of(other, all_second - second);
  return -near - far;
}

// The best of a node's cuts, and of equals the first that is offered.
template <bool kHasClasses>
class BestCut {
 public:
  Index feature = -1;
  Sums side = {};             // the left one, or the rows that have a flag
  Rank below = 0, above = 0;  // the cut, in a counted column

  BestCut(Sums all, Index least_rows, Mass least_mass, const Sums* of_row)
      : all_(all), least_rows_(least_rows), least_mass_(least_mass), of_row_(of_row) {}

  bool try_side(Index column, Sums sums) {
    const Gain gain(mass_of(sums), sums[1], mass_of(all_), all_[1]);
    const bool is_large = std::min(rows_of(sums), rows_of(all_ - sums)) >= least_rows_;
    return (is_large & gain.reaches(bar_)) && offer(column, sums, gain);
  }

  [[gnu::noinline]] void try_list(Index column, const SortedColumns::Entry* list) {
    const Sums* of_row = of_row_;
    const Index least = least_rows_, last = rows_of(all_) - least;
    const Mass all_mass = mass_of(all_), all_amount = all_[1];
    Mass mass = 0, amount = 0;
    const auto add = [&](Index i) {
      mass += static_cast<std::uint32_t>(of_row[list[i].row][0]), amount += of_row[list[i].row][1];
    };
    if (last < least) return;
    for (Index i = 0; i + 1 < least; ++i) add(i);
    for (Index i = least; i <= last; ++i) {
      add(i - 1);
      const Gain gain(mass, amount, all_mass, all_amount);
      if (gain.reaches(bar_) && !are_close(list[i - 1].value, list[i].value)) [[unlikely]] {
        offer(column, Sums{i * kOneRow + mass, amount}, gain);
      }
    }
  }

  // There is a cell for each value, which is zero before and after.
  [[gnu::noinline]] void try_counted(Index column, const Column& values,
                                     std::span<const std::uint32_t> rows, Sums* cells) {
    const auto* ranks = static_cast<const std::uint8_t*>(values.ranks);
    const Sums* of_row = of_row_;
    std::uint8_t present[SortedColumns::kMostCounted + 1];
    Index count = 0;
    if (rows.size() >= values.n_values / 2) {
      for (const std::uint32_t row : rows) cells[ranks[row]] += of_row[row];
      for (Rank rank = 0; rank < values.n_values; ++rank) {
        present[count] = static_cast<std::uint8_t>(rank);
        count += cells[rank][0] != 0;
      }
    } else {
      std::uint64_t words[SortedColumns::kMostCounted / 64] = {};
      for (const std::uint32_t row : rows) {
        const Rank rank = ranks[row];
        cells[rank] += of_row[row], words[rank / 64] |= std::uint64_t{1} << rank % 64;
      }
      for (Rank first = 0; first < values.n_values; first += 64) {
        for (std::uint64_t word = words[first / 64]; word; word &= word - 1) {
          present[count++] = static_cast<std::uint8_t>(first + std::countr_zero(word));
        }
      }
    }
    Sums left = {};
    for (Index i = 0; i + 1 < count; ++i) {
      left += cells[present[i]], cells[present[i]] = Sums{};
      if (try_side(column, left)) below = present[i], above = present[i + 1];
    }
    cells[present[count - 1]] = Sums{};
  }

 private:
  [[gnu::always_inline]] bool offer(Index column, Sums sums, Gain gain) {
    const Mass mass = mass_of(sums), all_mass = mass_of(all_);
    if (std::min(mass, all_mass - mass) < least_mass_) return false;
    const double value = gain.value();
    const double score = kHasClasses ? gini_score(mass, sums[1], all_mass, all_[1]) : value;
    if (score <= score_) return false;
    // Well beyond what rounding does to either score.
    const double doubt = 1e-14 * (kHasClasses ? static_cast<double>(all_mass * all_mass) : value);
    feature = column, side = sums, score_ = score, bar_ = value - doubt;
    return true;
  }

  const Sums all_;
  const Index least_rows_;
  const Mass least_mass_;
  const Sums* const of_row_;
  double score_ = -HUGE_VAL;
  double bar_ = 0;  // a lower gain cannot win
};

}  // namespace brisk::tree::scikit

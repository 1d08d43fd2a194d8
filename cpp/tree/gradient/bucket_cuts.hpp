// The exact best cut of a node in one column, from the node's sums by bucket.
//
// Cuts between buckets are scored from the sums, which also bound the score of any cut inside a
// bucket. Only buckets whose bound reaches the best score of all columns are then read row by row,
// in the order that was found once for the fit. Sums are integers, so a node's follow exactly from
// its parent's and its sibling's, and columns that divide the rows alike tie exactly.
#pragma once

#include <bit>
#include <tuple>
#include <utility>

#include "tree/gradient/buckets.hpp"
#include "tree/splitter.hpp"

namespace brisk::tree::gradient {

// Sums over rows. A row's amount is its mass times its residual, in fixed point; the sizes of all
// amounts sum to less than 2^61. Without weights a row's mass is 1, and a cell is one vector.
template <bool kIsWeighted>
class Cell {
 public:
  static Cell of_row(Mass amount, [[maybe_unused]] Mass mass) {
    Cell cell;
    cell.words_[0] = Words{amount, ((std::abs(amount) >> kSizeShift) + 1) << 32 | 1};
    if constexpr (kIsWeighted) cell.words_[1] = Words{mass, 0};
    return cell;
  }

  Mass amount() const { return words_[0][0]; }
  Index rows() const { return words_[0][1] & 0xffffffff; }
  Mass mass() const { return kIsWeighted ? words_[kIsWeighted][0] : rows(); }
  // No less than the sum of the amounts' sizes.
  Mass size() const { return words_[0][1] >> 32 << kSizeShift; }

  void operator+=(const Cell& other) {
    for (int k = 0; k <= kIsWeighted; ++k) words_[k] += other.words_[k];
  }
  void operator-=(const Cell& other) {
    for (int k = 0; k <= kIsWeighted; ++k) words_[k] -= other.words_[k];
  }

 private:
  using Words = Mass __attribute__((vector_size(16)));
  static constexpr int kSizeShift = 31;

  Words words_[1 + kIsWeighted] = {};
};

struct BucketCut {
  double score = -1;  // the fall in squared error times the node's mass; negative if there is none
  bool gaps_left = false;
  Rank first_right = 0;

  // Of equal cuts in a column, that with the gaps on the right wins, and then the lowest.
  bool beats(const BucketCut& other) const {
    if (score != other.score) return score > other.score;
    return std::tie(gaps_left, first_right) < std::tie(other.gaps_left, other.first_right);
  }
};

template <bool kIsWeighted>
class BucketCuts {
 public:
  using Sums = Cell<kIsWeighted>;

  const Buckets& buckets;
  const Sums* histogram;
  Sums total;
  Index least_rows;
  Mass least_mass;
  bool has_leaf_limits;

  const Sums& gaps(Index j) const { return histogram[buckets.first_cell(j + 1) - 1]; }

  BucketCut between_buckets(Index j) const {
    BucketCut best;
    const auto parts = buckets.of_column(j);
    const Sums* cells = histogram + buckets.first_cell(j);
    for_sides_of_gaps(j, [&](bool gaps_left, Sums left) {
      for (Index b = 0; b < std::ssize(parts); ++b) {
        left += cells[b];
        offer(left, gaps_left, parts[b].last + 1, best);
      }
    });
    return best;
  }

  // A bucket that may hold a better cut than any between buckets.
  struct Doubt {
    Sums before;
    Index bucket;
    bool gaps_left;
  };

  // Lists those in which a cut may score at least `floor`.
  void list_doubts(Index j, const Column& column, double floor, std::vector<Doubt>& doubts) const {
    doubts.clear();
    const auto parts = buckets.of_column(j);
    if (std::size(parts) == column.n_values) return;
    const Sums* cells = histogram + buckets.first_cell(j);
    for_sides_of_gaps(j, [&](bool gaps_left, Sums before) {
      for (Index b = 0; b < std::ssize(parts); before += cells[b++]) {
        if (!may_reach(before, cells[b], floor)) [[likely]] {
          continue;
        }
        if (cells[b].rows() >= 2 && parts[b].is_mixed) doubts.push_back({before, b, gaps_left});
      }
    });
  }

  // Improves `best` if a cut inside the bucket scores at least `floor`. It reads the rows for which
  // is_member(row), and their sums in `of_row`, until those that are left cannot hold such a cut.
  template <class IsMember>
  void within_bucket(Index j, const Column& column, const Doubt& doubt, const Sums* of_row,
                     IsMember is_member, double floor, BucketCut& best) const {
    constexpr Index kRowsAtOnce = 128;
    const Buckets::Bucket& bucket = buckets.of_column(j)[doubt.bucket];
    const std::uint32_t* sorted = buckets.sorted_rows(j);
    Sums left = doubt.before, through = doubt.before;
    through += histogram[buckets.first_cell(j) + doubt.bucket];
    std::uint32_t rows[1 + kRowsAtOnce];
    Index count = 0;
    for (Index begin = bucket.begin; begin < bucket.end; begin += kRowsAtOnce) {
      Sums rest = through;
      rest -= left;
      if (rest.rows() < 2 || !may_reach(left, rest, floor = std::max(floor, best.score))) return;
      const Index end = std::min<Index>(begin + kRowsAtOnce, bucket.end);
      for (const std::uint32_t row : std::span(sorted + begin, sorted + end)) {
        rows[count] = row;
        count += is_member(row);
      }
      for (Index i = 0; i + 1 < count; ++i) {
        left += of_row[rows[i]];
        if (!reaches(left, floor)) [[likely]] {
          continue;
        }
        // Ranks lie all over memory, so they are read only for a cut that matters.
        column.visit([&](const auto* ranks) {
          const Rank rank = ranks[rows[i]];
          if (rank != ranks[rows[i + 1]]) offer(left, doubt.gaps_left, rank + 1, best);
        });
      }
      // The cut after the last row needs the rank of the next.
      if (count > 1) rows[0] = rows[std::exchange(count, 1) - 1];
    }
  }

  // The best subset of a column's categories, of which a gap is one, as Splitter chooses it. Lists
  // the ranks that go left.
  BucketCut among_categories(Index j, std::vector<Rank>& left_ranks) const {
    const Sums* cells = histogram + buckets.first_cell(j);
    std::vector<std::pair<double, Rank>> present;  // with their mean amounts
    for (Rank rank = 0; rank <= buckets.of_column(j).size(); ++rank) {
      if (cells[rank].rows() == 0) continue;
      present.emplace_back(static_cast<double>(cells[rank].amount()) / cells[rank].mass(), rank);
    }
    const Rank count = static_cast<Rank>(present.size());
    const bool tries_all = has_leaf_limits && count <= kMostExhaustiveCategories;
    BucketCut best;
    Sums left;
    if (tries_all) {
      // A Gray code moves one category at a time. The last stays on the right.
      for (Rank step = 1; step < Rank{1} << (count - 1); ++step) {
        const Rank subset = step ^ (step >> 1), moved = std::countr_zero(step);
        const Sums& cell = cells[present[moved].second];
        subset >> moved& 1 ? left += cell : left -= cell;
        offer(left, false, subset, best);
      }
    } else {
      std::ranges::sort(present);
      for (Rank i = 0; i < count; ++i) {
        left += cells[present[i].second];
        offer(left, false, i + 1, best);
      }
    }
    left_ranks.clear();
    for (Rank i = 0; i < count; ++i) {
      if (tries_all ? best.first_right >> i & 1 : i < best.first_right) {
        left_ranks.push_back(present[i].second);
      }
    }
    std::ranges::sort(left_ranks);
    best.gaps_left = !left_ranks.empty() && left_ranks.back() == buckets.of_column(j).size();
    return best;
  }

 private:
  template <class Scan>
  void for_sides_of_gaps(Index j, Scan scan) const {
    scan(false, Sums{});
    if (gaps(j).rows() > 0) scan(true, gaps(j));
  }

  // The two terms of the score's fraction.
  [[gnu::always_inline]] std::pair<double, double> score_of(const Sums& left) const {
    const double on_left = left.mass(), on_right = total.mass() - left.mass();
    const double gap = left.amount() * on_right - (total.amount() - left.amount()) * on_left;
    return {gap * gap, on_left * on_right};
  }

  [[gnu::always_inline]] bool reaches(const Sums& left, double floor) const {
    const auto [square, masses] = score_of(left);
    return square >= floor * (1 - 1e-12) * masses;
  }

  [[gnu::always_inline]] void offer(const Sums& left, bool gaps_left, Rank first_right,
                                    BucketCut& best) const {
    if (!reaches(left, best.score)) [[likely]] {
      return;
    }
    if (std::min(left.rows(), total.rows() - left.rows()) < least_rows) return;
    if (std::min(left.mass(), total.mass() - left.mass()) < least_mass) return;
    const auto [square, masses] = score_of(left);
    const BucketCut cut{square / masses, gaps_left, first_right};
    if (cut.beats(best)) best = cut;
  }

  // A left side strays farthest from its share of the total if it takes only the bucket's amounts
  // of one sign. The product of the sides' masses is least at one end of the bucket.
  bool may_reach(const Sums& before, const Sums& cell, double floor) const {
    const double mass = total.mass(), amount = total.amount();
    const double first = before.mass(), width = cell.mass();
    const double middle =
        (before.amount() + 0.5 * cell.amount()) * mass - amount * (first + 0.5 * width);
    const double slack = 0.5 * (cell.size() * mass + std::abs(amount) * width);
    const double gap = std::abs(middle) + slack + 0x1p14 * mass;  // the last is for rounding
    const double after = total.mass() - before.mass() - cell.mass();
    const double masses =
        std::min((first + 1) * (after + width - 1), (first + width - 1) * (after + 1));
    return gap * gap >= floor * (1 - 1e-9) * masses;
  }
};

}  // namespace brisk::tree::gradient

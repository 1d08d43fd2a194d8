#include "tree/lanes/random_search.hpp"

#include <bit>

#include "tree/class_measures.hpp"

namespace brisk::tree {
namespace {

// The ranks of so many rows stay in the cache between their two passes. More are gathered twice.
constexpr Index kKeptRows = tuning::cache_percent(50) / (kColumnLanes * sizeof(Rank));

Index count_sums(const LaneNode& node) { return node.has_classes() ? node.sums.n_classes : 2; }

template <class Measure>
double class_score(const LaneNode& node, const Mass* lefts) {
  const Measure measure(node.objective);
  const PlainSums& sums = node.sums;
  typename Measure::Sum left_sum = 0, right_sum = 0;
  Mass mass = 0;
  for (Index k = 0; k < sums.n_classes; ++k) {
    const Mass left = lefts[k * kColumnLanes];
    mass += left, left_sum += measure.term(left), right_sum += measure.term(sums.totals[k] - left);
  }
  if (std::min(mass, sums.mass - mass) < sums.least_mass) return -HUGE_VAL;
  return measure.score(left_sum, right_sum, mass, sums.mass - mass);
}

simd::LaneValues values_of(const LaneNode& node, const ValuesByRow& table, Index first,
                           const std::uint32_t* columns, Index count) {
  const RealMatrix& X = table.matrix();
  const char* values = static_cast<const char*>(X.data) + first * (X.is_double ? 8 : 4);
  return {&node.examples[0].row, node.size(), values, X.is_double, X.cols, columns, count};
}

simd::SquaredLimits squared_limits(const PlainSums& sums) {
  return {sums.pairs, sums.mass, sums.amount, sums.least_rows, sums.least_mass};
}

}  // namespace

void try_adjacent_columns(const LaneNode& node, const ValuesByRow& table, std::uint64_t seed,
                          Index begin, Index end, double* thresholds, double* scores) {
  for (Index j = begin; j < round_up(end, kColumnLanes / 2); ++j)
    thresholds[j] = random_share(seed, j);
  node.kernels.try_values_by_squares(values_of(node, table, begin, nullptr, end - begin),
                                     squared_limits(node.sums), thresholds + begin, scores + begin);
}

LaneSplit RandomSearch::search(const LaneNode& node, const ValuesByRow& table,
                               std::span<const Lane> batch, std::uint64_t seed) {
  const PlainSums& sums = node.sums;
  const int count = static_cast<int>(batch.size());
  std::uint32_t columns[kColumnLanes];
  std::ranges::fill(columns, batch[0].feature), std::ranges::fill(thresholds_, 0);
  for (int l = 0; l < count; ++l)
    thresholds_[l] = random_share(seed, columns[l] = batch[l].feature);
  const simd::LaneValues values = values_of(node, table, 0, columns, count);
  double scores[kColumnLanes];
  if (node.has_classes()) {
    node.kernels.try_values_by_classes(
        values, sums.n_classes, sums.classes, sums.masses, thresholds_,
        left_.sums.ensure(sums.n_classes * kColumnLanes), left_.rows);
    for (int l = 0; l < count; ++l) scores[l] = left_.score(node, l);
  } else {
    node.kernels.try_values_by_squares(values, squared_limits(sums), thresholds_, scores);
  }
  return best_of(batch, scores);
}

LaneSplit RandomSearch::best_of(std::span<const Lane> batch, const double* scores) const {
  double best = scores[0];
  Index leader = 0;
  for (Index l = 1; l < std::ssize(batch); ++l) {
    leader += (l - leader) & -Index{scores[l] > best};
    best = std::max(best, scores[l]);
  }
  return {best,  batch[leader], static_cast<Rank>(first_rights_[leader]),
          false, false,         thresholds_[leader]};
}

LaneSplit RandomSearch::search(const LaneNode& node, std::span<const Lane> batch,
                               std::uint64_t seed, std::vector<Lane>& left_out) {
  simd::LaneRanks ranks = node.ranks_of(batch);
  const Index rows = node.size();
  ranks_.ensure(std::min(rows, kKeptRows) * kColumnLanes);
  const auto gather = [&](Index begin, Index end) {
    node.choose_rows(ranks, begin, end);
    node.kernels.gather(ranks, ranks_.data(), lows_, highs_);
  };
  std::ranges::fill(lows_, INT32_MAX), std::ranges::fill(highs_, 0);
  for (Index begin = 0; begin < rows; begin += kKeptRows)
    gather(begin, std::min(begin + kKeptRows, rows));
  bool may_have_gaps = false;
  for (int l = 0; l < ranks.count; ++l) {
    may_have_gaps |= node.columns[batch[l].feature].has_gaps;
    lows_[l] = std::min(lows_[l], highs_[l]);  // if there are only gaps
  }
  const bool is_double = node.columns[batch[0].feature].values.is_double;
  is_double ? draw_thresholds<double>(node, batch, seed)
            : draw_thresholds<float>(node, batch, seed);

  left_.clear(node);
  if (may_have_gaps) known_.clear(node);
  for (Index begin = 0; begin < rows; begin += kKeptRows) {
    const Index end = std::min(begin + kKeptRows, rows);
    if (rows > kKeptRows) gather(begin, end);
    add_below(node, first_rights_, begin, end, left_);
    if (may_have_gaps) add_below(node, ranks.gaps, begin, end, known_);
  }
  double scores[kColumnLanes] = {};
  for (int l = 0; l < ranks.count; ++l) scores[l] = left_.score(node, l);
  if (!may_have_gaps) return best_of(batch, scores);

  bool gaps_left[kColumnLanes] = {};
  for (int l = 0; l < ranks.count; ++l) {
    if (known_.rows[l] == rows) continue;
    if (first_rights_[l] == 0) {
      left_out.push_back(batch[l]);
      continue;
    }
    move_gaps_left(node, l);
    const double score = left_.score(node, l);
    gaps_left[l] = score > scores[l], scores[l] = std::max(scores[l], score);
  }
  LaneSplit best = best_of(batch, scores);
  const auto lane = std::ranges::find(batch, best.lane.turn, &Lane::turn) - batch.begin();
  best.has_gaps = known_.rows[lane] < rows, best.gaps_left = gaps_left[lane];
  return best;
}

void RandomSearch::move_gaps_left(const LaneNode& node, int lane) {
  const PlainSums& sums = node.sums;
  const Mass pair[2] = {sums.mass, sums.amount};
  const Mass* totals = node.has_classes() ? sums.totals : pair;
  for (Index k = 0; k < count_sums(node); ++k) {
    left_.sums[k * kColumnLanes + lane] += totals[k] - known_.sums[k * kColumnLanes + lane];
  }
  left_.rows[lane] += static_cast<std::int32_t>(node.size()) - known_.rows[lane];
}

// In a constant lane, no row goes left.
template <class T>
void RandomSearch::draw_thresholds(const LaneNode& node, std::span<const Lane> batch,
                                   std::uint64_t seed) {
  const int count = static_cast<int>(batch.size());
  const T* values[kColumnLanes];
  Rank widest = 0;
  std::ranges::fill(first_rights_, 0);
  for (int l = 0; l < count; ++l) {
    values[l] = static_cast<const T*>(node.columns[batch[l].feature].values.data);
    thresholds_[l] =
        random_threshold(values[l][lows_[l]], values[l][highs_[l]], seed, batch[l].feature);
    widest = std::max(widest, static_cast<Rank>(highs_[l] - lows_[l]));
  }
  // The last rank on the left: among a few rows' own, or else by bisection. That takes all lanes a
  // step at a time, so that they wait for memory together.
  const Index steps = std::bit_width(widest), rows = node.size();
  std::int32_t lasts[kColumnLanes], counts[kColumnLanes];
  for (int l = 0; l < count; ++l) lasts[l] = lows_[l], counts[l] = highs_[l] - lows_[l] + 1;
  if (rows <= 2 * steps) {
    for (int l = 0; l < count; ++l) {
      std::int32_t last = lasts[l];
      for (Index i = 0; i < rows; ++i) {
        const std::int32_t rank = std::min(ranks_[i * kColumnLanes + l], highs_[l]);
        last = std::max(last, rank & -std::int32_t{values[l][rank] <= thresholds_[l]});
      }
      lasts[l] = last;
    }
  } else {
    for (Index step = 0; step < steps; ++step) {
      for (int l = 0; l < count; ++l) {
        const std::int32_t half = counts[l] >> 1;
        lasts[l] += half & -std::int32_t{values[l][lasts[l] + half] <= thresholds_[l]};
        counts[l] -= half;
      }
    }
  }
  for (int l = 0; l < count; ++l) first_rights_[l] = lows_[l] < highs_[l] ? lasts[l] + 1 : 0;
}

void RandomSearch::add_below(const LaneNode& node, const std::int32_t* limits, Index begin,
                             Index end, Side& side) {
  const PlainSums& sums = node.sums;
  if (node.has_classes()) {
    node.kernels.add_classes_below(ranks_.data(), end - begin, limits, sums.classes + begin,
                                   sums.masses + begin, side.sums.data(), side.rows);
  } else {
    node.kernels.add_pairs_below(ranks_.data(), end - begin, limits, sums.pairs + 2 * begin,
                                 side.sums.data(), side.rows);
  }
}

void RandomSearch::Side::clear(const LaneNode& node) {
  const Index count = count_sums(node) * kColumnLanes;
  std::fill_n(sums.ensure(count), count, 0);
  std::ranges::fill(rows, 0);
}

double RandomSearch::Side::score(const LaneNode& node, int lane) const {
  const PlainSums& all = node.sums;
  const Mass* lefts = sums.data() + lane;
  if (std::min<Index>(rows[lane], node.size() - rows[lane]) < all.least_rows) return -HUGE_VAL;
  if (node.has_classes()) {
    if (node.objective.impurity == Impurity::gini) return class_score<Gini>(node, lefts);
    if (node.objective.entropy_table.empty()) return class_score<Entropy<false>>(node, lefts);
    return class_score<Entropy<true>>(node, lefts);
  }
  const Mass mass = lefts[0], amount = lefts[kColumnLanes];
  if (std::min(mass, all.mass - mass) < all.least_mass) return -HUGE_VAL;
  const auto left = static_cast<double>(amount), right = static_cast<double>(all.amount - amount);
  return left * left / mass + right * right / (all.mass - mass);
}

}  // namespace brisk::tree

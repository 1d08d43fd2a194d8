#include "tree/lanes/sorted_search.hpp"

#include <bit>
#include <numeric>

namespace brisk::tree {
namespace {

// Entropy's terms are tabulated for every mass, which heavy rows would not repay.
constexpr Mass kMostMassPerRow = 32;

int bits_of(Index x) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(x))); }

}  // namespace

bool SortedSearch::prepare(const LaneNode& node, Rank rank_limit) {
  const int most_bits = 31 - bits_of(rank_limit);
  if (node.has_classes()) return prepare_classes(node, most_bits);
  tag_bits_ = bits_of(node.size() - 1);
  if (tags_.size() < node.size()) {
    std::int32_t* tags = tags_.ensure(2 * node.size());
    std::iota(tags, tags + tags_.size(), 0);
  }
  return tag_bits_ <= most_bits;
}

bool SortedSearch::prepare_classes(const LaneNode& node, int most_bits) {
  const PlainSums& sums = node.sums;
  const Index rows = node.size();
  const bool is_gini = node.objective.impurity == Impurity::gini;
  if (!node.objective.has_whole_weights) return false;
  if (is_gini ? sums.mass > simd::kMostGiniMass
              : node.objective.entropy_table.empty() || sums.mass > kMostMassPerRow * rows) {
    return false;
  }
  Mass all_bits = 0;
  for (Index i = 0; i < rows; ++i) all_bits |= sums.masses[i];
  const int mass_bits = mass_bits_ = bits_of(all_bits);
  tag_bits_ = mass_bits + bits_of(sums.n_classes - 1);
  if (tag_bits_ > most_bits) return false;
  std::int32_t* tags = tags_.ensure(rows);
  for (Index i = 0; i < rows; ++i) {
    tags[i] = static_cast<std::int32_t>(sums.classes[i] << mass_bits |
                                        static_cast<std::uint32_t>(sums.masses[i]));
  }
  if (!is_gini) tabulate_entropy(node);
  return true;
}

void SortedSearch::tabulate_entropy(const LaneNode& node) {
  const PlainSums& sums = node.sums;
  const Mass* __restrict table = node.objective.entropy_table.data();
  Mass* __restrict next = terms_.ensure(2 * sums.mass + 1 + sums.n_classes);
  for (Index k = -1; k < sums.n_classes; ++k) {
    const Mass total = k < 0 ? sums.mass : sums.totals[k];
    for (Mass left = 0; left <= total; ++left) next[left] = table[left] + table[total - left];
    if (k < 0) next[0] = Mass{1} << 62;  // four times any sum of terms
    next += total + 1;
  }
}

LaneSplit SortedSearch::search(const LaneNode& node, std::span<const Lane> batch,
                               Buffer<std::int32_t>& scratch) const {
  const PlainSums& sums = node.sums;
  const simd::LaneRanks ranks = node.ranks_of(batch);
  const Index rows = node.size(), places = Index{1} << std::max(3, bits_of(rows - 1));
  std::int32_t* items = scratch.ensure((places + sums.n_classes) * kColumnLanes);
  std::int32_t firsts[kColumnLanes];
  std::ranges::fill(firsts, -1);
  for (int l = 0; l < ranks.count; ++l) {
    if (batch[l].has_gaps_first) firsts[l] = ranks.gaps[l];
  }
  node.kernels.sort(ranks, firsts, tags_.data(), tag_bits_, items);

  const simd::SortedLanes sorted{items,           rows,           ranks.count, tag_bits_, sums.mass,
                                 sums.least_rows, sums.least_mass};
  simd::TaggedClasses classes{
      mass_bits_, sums.n_classes, sums.totals, items + places * kColumnLanes, nullptr, nullptr};
  simd::LaneCut cut;
  if (!node.has_classes()) {
    cut = node.kernels.cut_by_squares(sorted, sums.pairs, sums.amount);
  } else if (node.objective.impurity == Impurity::gini) {
    cut = node.kernels.cut_by_gini(sorted, classes);
  } else {
    classes.side_terms = terms_.data(), classes.class_terms = terms_.data() + sums.mass + 1;
    cut = node.kernels.cut_by_entropy(sorted, classes);
  }
  const Lane lane = batch[cut.lane];
  const auto key = [&](Index i) {
    return static_cast<Rank>(items[i * kColumnLanes + cut.lane] >> tag_bits_);
  };
  // The threshold will be worked out from these two values.
  const RealMatrix& values = node.columns[lane.feature].values;
  for (const Index i : {cut.last, cut.last + 1}) {
    const Index rank = std::max<Index>(key(i), 1) - 1;
    __builtin_prefetch(static_cast<const char*>(values.data) + rank * (values.is_double ? 8 : 4));
  }
  const bool has_gaps = lane.has_gaps_first || key(rows - 1) > node.columns[lane.feature].n_values;
  return {cut.score, lane, key(cut.last), has_gaps, lane.has_gaps_first};
}

}  // namespace brisk::tree

#include "tree/boosting/rare_events.hpp"

namespace brisk::tree::boosting {
namespace {

// Shares of the rows, and of their weight. The guard fades in from the first to the second.
constexpr double kCommon = 0.03, kRare = 0.01;
// The penalty grows with the evidence, up to this: among few cuts there is nothing to memorise.
constexpr double kEvidenceOfFullPenalty = 8;

}  // namespace

std::vector<Rarity> find_rarities(const Objective& objective, const Stripes& stripes) {
  std::vector<Rarity> rarities(objective.n_scores);
  const bool has_counts = objective.loss == Loss::poisson;
  if (!has_counts && !objective.has_classes()) return rarities;
  struct Class {
    double rows = 0, weight = 0, events = 0;
  };
  std::vector<Class> classes(std::max<Index>(2, objective.n_scores));
  double all_weight = 0, n_cuts = 0;
  for (Index i = 0; i < objective.n_rows; ++i) {
    const double y = objective.targets[i], weight = objective.weights ? objective.weights[i] : 1;
    Class& own = classes[objective.n_scores > 1 ? static_cast<Index>(y) : y > 0];
    own.rows += 1, own.weight += weight, own.events += has_counts ? weight * y : weight;
    all_weight += weight;
  }
  for (Index at = 0; at < stripes.n_slots(); ++at) n_cuts += stripes.slot(at).n_bins - 2;
  for (Index k = 0; k < objective.n_scores; ++k) {
    const Index label =
        objective.n_scores > 1 ? k : has_counts || classes[1].rows < classes[0].rows;
    const Class& own = classes[label];
    // One of many even classes is not rare.
    const double share =
        std::max(own.rows / objective.n_rows, own.weight / all_weight) * classes.size() / 2;
    if (share >= kCommon || own.rows == 0 || n_cuts <= 1) continue;
    const double strength = std::min(1.0, (kCommon - share) / (kCommon - kRare));
    const double evidence = strength * 2 * std::log(n_cuts), weight = own.events / own.rows;
    rarities[k] = {evidence, weight, weight * std::min(1.0, evidence / kEvidenceOfFullPenalty),
                   has_counts ? NAN : static_cast<double>(label)};
  }
  return rarities;
}

Objective with_rare_classes(Objective objective, std::span<const Rarity> rarities,
                            std::span<const double> baseline) {
  const auto is_rare = [](const Rarity& rarity) { return rarity.evidence > 0; };
  if (objective.n_scores == 1 || std::ranges::none_of(rarities, is_rare)) return objective;
  require(std::ssize(baseline) == objective.n_scores, "each class needs a baseline");
  double odds = 0;
  for (Index k = 0; k < objective.n_scores; ++k) {
    objective.is_rare.push_back(is_rare(rarities[k]));
    if (!is_rare(rarities[k])) odds += std::exp(baseline[k]);
  }
  objective.common_score = std::log(odds);
  return objective;
}

double deviance_of(const Split& split, const BinnedColumn& column, RowList events, Index n_rows) {
  const auto likelihood = [](double hits, double rows) {
    const auto term = [&](double count) { return count > 0 ? count * std::log(count / rows) : 0; };
    return term(hits) + term(rows - hits);
  };
  const double all = events.size(), left = std::ranges::count_if(events, [&](RowIndex row) {
                                      return split.goes_left[column.bin_of(row)];
                                    });
  return 2 * (likelihood(left, split.left.count) +
              likelihood(all - left, n_rows - split.left.count) - likelihood(all, n_rows));
}

}  // namespace brisk::tree::boosting

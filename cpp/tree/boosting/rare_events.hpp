// Keeps trees from memorising the few rows of a rare class, or the few counts that are not zero.
//
// Where a leaf expects far less than one event, the second-order gain overstates what a single
// event shows. Trees then give each event a leaf of its own, and push all other rows down without
// end. So leaves are penalised by one event, and a split must show more than the best of all cuts
// would by chance: in the residuals, or in the events themselves, so that a true split can be
// fitted in full.
#pragma once

#include "tree/boosting/objective.hpp"
#include "tree/boosting/split.hpp"

namespace brisk::tree::boosting {

struct Rarity {
  double evidence = 0;  // the deviance that a split needs; zero unless events are rare
  double event_weight = 0;
  double l2 = 0;
  double label = 0;  // of the rare class; NaN for counts

  bool is_event(double target) const { return std::isnan(label) ? target > 0 : target == label; }
};

// For each score.
std::vector<Rarity> find_rarities(const Objective& objective, const Stripes& stripes);

// The objective, told which of its three or more classes are rare.
Objective with_rare_classes(Objective objective, std::span<const Rarity> rarities,
                            std::span<const double> baseline);

// Twice the log-likelihood that a rate for each side gains over one for all of the node's rows.
double deviance_of(const Split& split, const BinnedColumn& column, RowList events, Index n_rows);

}  // namespace brisk::tree::boosting

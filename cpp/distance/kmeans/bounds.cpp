#include "distance/kmeans/bounds.hpp"

#include "runtime/tuning.hpp"

namespace brisk::distance {

void LeadBounds::follow(const GriddedCentres& before, const GriddedCentres& after) {
  constexpr Length kAnyLead = 1 << 20;
  const std::vector<std::uint16_t> drifts = after.drifts_from(before);
  std::uint16_t longest = 0, second_longest = 0;
  for (const std::uint16_t drift : drifts) {
    second_longest = std::max(second_longest, std::min(longest, drift));
    longest = std::max(longest, drift);
  }
  losses_.resize(after.count());
  for (Label c = 0; c < after.count(); ++c) {
    const Length longest_other = drifts[c] == longest ? second_longest : longest;
    losses_[c] = after.is_inside(c) ? drifts[c] + longest_other : kAnyLead;
  }
}

bool CentreBounds::would_pay(const RealMatrix& rows, Index n_centres) {
  const double bytes = 1.0 * sizeof(std::uint16_t) * n_centres * rows.rows;
  const double allowed = std::max(tuning::kCentreBoundsShare * rows.row_bytes() * rows.rows,
                                  tuning::kCentreBoundsBytes);
  return rows.cols >= tuning::kLeastColsForCentreBounds &&
         n_centres >= tuning::kLeastCentresForCentreBounds && bytes <= allowed;
}

void CentreBounds::remember(Index row, const Comparison& comparison, const CentreSearch& search) {
  const std::int32_t norm = search.rows.quantized.norm(row);
  simd::kernels().grid.root_bounds(comparison.scores, norm, n_centres_, lower(row));
  const std::int32_t squared = comparison.scores[comparison.nearest.centre] + norm;
  upper_[row] = search.rows.grid->is_inside(norm) ? root_above(squared) : kUnknown;
}

bool CentreBounds::settle(Index row, Label& label, CentreSearch& search) {
  if (upper_[row] == kUnknown) return false;
  std::optional<Candidate> best = Candidate{label, upper_[row] + drifts_[label]};
  search.shortlist.fill([&](Label* listed) {
    return simd::kernels().grid.decay_bounds(lower(row), drifts_.data(), n_centres_,
                                             best->upper + search.margin, listed);
  });
  if (search.shortlist.size() > 1) best = best_listed(row, label, search);
  if (!best || !search.centres.is_inside(best->centre)) return false;
  upper_[row] = best->upper;
  label = best->centre;
  return true;
}

// Nothing, if a full comparison would be cheaper or the bounds do not hold.
std::optional<CentreBounds::Candidate> CentreBounds::best_listed(Index row, Label label,
                                                                 CentreSearch& search) {
  Shortlist& shortlist = search.shortlist;
  Candidate best = tighten(row, label, search);
  const auto is_rival = [&best, bounds = lower(row), margin = search.margin](Label centre) {
    return bounds[centre] <= best.upper + margin;
  };
  shortlist.keep_if(is_rival);
  if (shortlist.size() > search.most_single_products) return {};

  for (const Label centre : shortlist) {
    if (centre == label || !is_rival(centre)) continue;
    const Candidate rival = tighten(row, centre, search);
    if (rival.upper < best.upper) best = rival;
  }
  if (!search.centres.is_inside(best.centre)) return {};
  shortlist.keep_if(is_rival);
  if (shortlist.size() <= 1) return best;
  return tighten(row, search.nearest_listed(row, best.centre), search);
}

// Takes one product, which makes both of a centre's bounds sharp.
inline CentreBounds::Candidate CentreBounds::tighten(Index row, Label centre,
                                                     const CentreSearch& search) {
  const std::int32_t squared =
      search.rows.quantized.squared_distance(row, search.centres.quantized, centre);
  lower(row)[centre] = static_cast<std::uint16_t>(root_below(squared));
  return {centre, root_above(squared)};
}

}  // namespace brisk::distance

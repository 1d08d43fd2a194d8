#include "distance/kmeans/bounds.hpp"

#include <utility>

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

Index LeadBounds::wear(Index begin, Index end, const Label* labels, Index* doubtful,
                       const CentreSearch&) {
  return kmeans_kernels().wear_leads(leads_.data(), labels, losses_.data(), begin, end, doubtful);
}

bool CentreBounds::would_pay(const RealMatrix& rows, Index n_centres) {
  const double bytes =
      1.0 * sizeof(std::uint16_t) * round_up(n_centres, simd::kBoundsStep) * rows.rows;
  const double allowed = std::max(tuning::kCentreBoundsShare * rows.row_bytes() * rows.rows,
                                  tuning::kCentreBoundsBytes);
  return rows.cols >= tuning::kLeastColsForCentreBounds &&
         n_centres >= tuning::kLeastCentresForCentreBounds && bytes <= allowed;
}

void CentreBounds::remember(Index row, const Comparison& comparison, const CentreSearch& search) {
  const std::int32_t norm = search.rows.quantized.norm(row);
  simd::kernels().grid.root_bounds(comparison.scores, norm, n_centres_, lower(row));
  std::fill(lower(row) + n_centres_, lower(row) + stride_, simd::kNoBound);
  const std::int32_t squared = comparison.scores[comparison.nearest.centre] + norm;
  upper_[row] = search.rows.grid->is_inside(norm) ? root_above(squared) : kUnknown;
}

Index CentreBounds::wear(Index begin, Index end, const Label* labels, Index* doubtful,
                         const CentreSearch& search) {
  const auto wear_bounds = kmeans_kernels().wear_bounds;
  Index count = 0;
  for (Index row = begin; row < end; ++row) {
    doubtful[count++] = row;
    if (upper_[row] == kUnknown) continue;
    upper_[row] += drifts_[labels[row]];
    // The row's own centre is always within the limit.
    const Index n_within = wear_bounds(lower(row), drifts_.data(), stride_, limit(row, search));
    count -= (n_within == 1) & search.centres.is_inside(labels[row]);
  }
  return count;
}

bool CentreBounds::settle(Index row, Label& label, CentreSearch& search) {
  if (upper_[row] == kUnknown) return false;
  std::uint16_t* bounds = lower(row);
  Shortlist& rivals = search.shortlist;
  std::int32_t least = tighten(row, label, search),
               second = std::numeric_limits<std::int32_t>::max();
  const std::uint16_t own = std::exchange(bounds[label], simd::kNoBound);
  rivals.fill([&](Label* listed) {
    return kmeans_kernels().list_bounds(bounds, stride_, limit(row, search),
                                        search.most_single_products, listed);
  });
  bounds[label] = own;
  if (rivals.size() > search.most_single_products) return false;

  const std::int32_t* squared = search.squared_on_grid(row, rivals.begin(), rivals.size());
  Label best = label;
  for (const Label centre : rivals) {
    const std::int32_t next = *squared++;
    bounds[centre] = static_cast<std::uint16_t>(root_below(next));
    best += (centre - best) & -Label{next < least};  // A branch could not be predicted.
    second = std::min(second, std::max(least, next));
    least = std::min(least, next);
  }
  if (!search.centres.is_inside(best)) return false;
  upper_[row] = root_above(least);
  if (rivals.size() == 0 || root_below(second) > limit(row, search)) {
    label = best;
    return true;
  }

  rivals.add(label);
  rivals.keep_if([bounds, most = limit(row, search)](Label c) { return bounds[c] <= most; });
  label = search.nearest_listed(row, best);
  if (label != best) tighten(row, label, search);
  return search.centres.is_inside(label);
}

// Takes one product, which makes the centre the row's own and both its bounds sharp. Returns their
// squared distance.
std::int32_t CentreBounds::tighten(Index row, Label centre, CentreSearch& search) {
  const std::int32_t squared = *search.squared_on_grid(row, &centre, 1);
  lower(row)[centre] = static_cast<std::uint16_t>(root_below(squared));
  upper_[row] = root_above(squared);
  return squared;
}

}  // namespace brisk::distance

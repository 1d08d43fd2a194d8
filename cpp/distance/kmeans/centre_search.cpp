#include "distance/kmeans/centre_search.hpp"

#include <numeric>

namespace brisk::distance {
namespace {

double single_product_cycles(Index cols) { return 12 + cols / 14.0; }

}  // namespace

CentreSearch::CentreSearch(const GriddedRows& gridded_rows, const GriddedCentres& gridded_centres)
    : rows(gridded_rows),
      centres(gridded_centres),
      margin(rows.grid ? static_cast<Length>(2 * rows.grid->slack()) + 1 : 0),
      most_single_products(2 +
                           static_cast<Index>(comparison_cycles(rows.real.cols, centres.count()) /
                                              single_product_cycles(rows.real.cols))),
      shortlist(std::max(centres.count(), centres.panels.padded_rows())),
      scores_(kGridTileRows * centres.panels.padded_rows()) {}

simd::LeadFindings CentreSearch::find_leads(const Index* batch, const Label* labels, Label* nearest,
                                            Length* leads) const {
  simd::LeadFindings found = kmeans_kernels().find_leads({.rows = view_of(rows.quantized),
                                                          .centres = centres.quantized.row(0),
                                                          .offsets = centres.lead_offsets.data(),
                                                          .n_centres = centres.count(),
                                                          .margin = margin,
                                                          .inside_norm = centres.inside_norm},
                                                         batch, labels, nearest, leads);
  if (centres.are_all_inside) return found;
  for (Index i = 0; i < simd::kLeadBatch; ++i) {
    if (leads[i] > 0 && !centres.is_inside(nearest[i])) found.undecided |= std::uint64_t{1} << i;
  }
  found.changed &= ~found.undecided;
  return found;
}

void CentreSearch::compare_with_all(std::span<const Index> tile, Comparison* out) {
  const Index count = std::ssize(tile), width = centres.panels.padded_rows();
  const std::int16_t* values[kGridTileRows];
  for (Index i = 0; i < kGridTileRows; ++i) {
    values[i] = rows.quantized.row(tile[std::min(i, count - 1)]);
  }
  const simd::GridKernels& kernels = simd::kernels().grid;
  simd::NearestTwo on_grid[kGridTileRows];
  kernels.scores(values, centres.panels.panel(0), centres.panels.count(), centres.lane_norms.data(),
                 scores_.data());
  kernels.nearest_two(scores_.data(), width, on_grid);
  for (Index i = 0; i < count; ++i) {
    const std::int32_t* scores = &scores_[i * width];
    out[i] = {judge(tile[i], on_grid[i], scores), scores};
  }
}

inline Nearest CentreSearch::judge(Index row, simd::NearestTwo on_grid,
                                   const std::int32_t* scores) {
  const std::int32_t norm = rows.quantized.norm(row);
  const Length lead = root_below(on_grid.second + norm) - root_above(on_grid.least + norm) - margin;
  const bool is_proof = lead > 0 && rows.grid->is_inside(norm) && centres.is_inside(on_grid.index);
  if (is_proof) return {on_grid.index, lead};
  return {verify(row, on_grid.index, scores), kNoLead};
}

// Uses only the bound that holds outside the grid's ball too.
Label CentreSearch::verify(Index row, Label guess, const std::int32_t* scores) {
  const double distance = measure(row, guess);
  const std::int32_t limit = squared_reach(rows.grid->reach(distance)) - rows.quantized.norm(row);
  shortlist.fill([&](Label* listed) {
    Index count = kmeans_kernels().list_scores(scores, centres.panels.padded_rows(), limit, listed);
    while (count > 0 && listed[count - 1] >= centres.count()) --count;
    return count;
  });
  return nearest_listed(row, guess, distance);
}

void CentreSearch::label_directly(Index begin, Index end, Label* nearest) {
  const simd::KMeansKernels& kernels = kmeans_kernels();
  if (4 * (end - begin) <= kernels.strip_rows) {
    std::fill_n(nearest, end - begin, -1);
  } else {
    Buffer<double> strip(kernels.strip_rows * rows.real.cols);
    kernels.clearly_nearest(view_of(rows.real.slice(begin, end)), end - begin, centres.real.data,
                            centres.count(), strip.data(), nearest);
  }
  for (Index i = 0; i < end - begin; ++i) {
    if (nearest[i] < 0) nearest[i] = nearest_of_all(begin + i);
  }
}

Label CentreSearch::nearest_of_all(Index row) {
  shortlist.fill([count = centres.count()](Label* listed) {
    std::iota(listed, listed + count, 0);
    return count;
  });
  return nearest_listed(row, 0);
}

Label CentreSearch::nearest_listed(Index row, Label guess, double guess_distance) const {
  std::pair best(guess_distance, guess);
  for (const Label centre : shortlist) {
    if (centre != guess) best = std::min(best, {measure(row, centre), centre});
  }
  return best.second;
}

}  // namespace brisk::distance

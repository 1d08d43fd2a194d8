// Finds the nearest centre of rows about which nothing is remembered: filter, then verify.
//
// A row's lead is how much farther its second nearest centre is on the grid than its nearest, less
// the margin that rounding to the grid could explain. A positive lead proves the label. Otherwise
// the few centres that might be nearest are measured directly, and the first of equals wins.
#pragma once

#include <span>

#include "distance/kmeans/gridded.hpp"

namespace brisk::distance {

constexpr Length kNoLead = 0;

struct Nearest {
  Label centre;
  Length lead;  // proves nothing unless it is positive
};

// What comparing a row with every centre has shown.
struct Comparison {
  Nearest nearest;
  // By centre, the squared grid distance less the row's norm. Valid until the next comparison.
  const std::int32_t* scores;
};

// About what comparing one row with every centre costs.
inline double comparison_cycles(Index cols, Index n_centres) {
  return 40 + (n_centres + 8) * (cols / 30.0 + 0.3);
}

// The same without a grid.
inline double direct_comparison_cycles(Index cols, Index n_centres) {
  const double lanes = static_cast<double>(kmeans_kernels().strip_rows);
  return 4 + 0.7 * cols + round_up(n_centres, 4) * (1.2 * cols + 6) / lanes;
}

// The centres that may yet be a row's nearest.
class Shortlist {
 public:
  explicit Shortlist(Index n_centres) : centres_(n_centres + simd::kListPadding) {}

  Index size() const { return size_; }
  const Label* begin() const { return centres_.data(); }
  const Label* end() const { return begin() + size_; }

  void add(Label centre) { centres_[size_++] = centre; }

  // Takes the centres that write(out) lists; it returns their number.
  template <class Write>
  void fill(Write write) {
    size_ = write(centres_.data());
  }

  // Without a branch, which could not be predicted.
  template <class Test>
  void keep_if(Test passes) {
    Index kept = 0;
    for (Index i = 0, count = size_; i < count; ++i) {
      const Label centre = centres_[kept] = centres_[i];
      kept += passes(centre);
    }
    size_ = kept;
  }

 private:
  Buffer<Label> centres_;
  Index size_ = 0;
};

// One thread's.
class CentreSearch {
 public:
  CentreSearch(const GriddedRows& gridded_rows, const GriddedCentres& gridded_centres);

  // The cheapest way for narrow rows, but it leaves those without a lead undecided. Takes
  // simd::kLeadBatch rows, and looks as far ahead again.
  bool can_find_leads() const { return rows.real.cols <= simd::kWidestLeadRow; }
  simd::LeadFindings find_leads(const Index* batch, const Label* labels, Label* nearest,
                                Length* leads) const;

  // Decides up to kGridTileRows rows.
  void compare_with_all(std::span<const Index> tile, Comparison* out);

  // These two measure directly, and need no grid.
  void label_directly(Index begin, Index end, Label* nearest);
  Label nearest_listed(Index row, Label guess) const {
    return nearest_listed(row, guess, measure(row, guess));
  }

  // The squared grid distances to some centres. Valid until the next call or comparison.
  const std::int32_t* squared_on_grid(Index row, const Label* listed, Index count) {
    kmeans_kernels().listed_distances(view_of(rows.quantized), row, view_of(centres.quantized),
                                      listed, count, scores_.data());
    return scores_.data();
  }

  const GriddedRows& rows;
  const GriddedCentres& centres;
  // A centre that is farther on the grid by more than this is truly farther.
  const Length margin;
  // Beyond this many, products with single centres cost more than compare_with_all().
  const Index most_single_products;
  Shortlist shortlist;

 private:
  Label nearest_of_all(Index row);
  Nearest judge(Index row, simd::NearestTwo on_grid, const std::int32_t* scores);
  Label verify(Index row, Label guess, const std::int32_t* scores);
  Label nearest_listed(Index row, Label guess, double guess_distance) const;
  double measure(Index row, Label centre) const {
    return euclidean_distance(centres.real.row(centre), rows.real, row);
  }

  Buffer<std::int32_t> scores_;  // of a tile
};

}  // namespace brisk::distance

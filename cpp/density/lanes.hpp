// The grid's filter (distance/grid.hpp) between a batch of queries and a leaf.
#pragma once

#include <span>

#include "density/leaf_tree.hpp"
#include "distance/grid.hpp"

namespace brisk::density {

// Grid rows by position, as the filter kernel takes them.
struct Screen {
  Screen(Job& job, const distance::GridRows& given, const LeafTree& tree)
      : rows(given.rows(), given.cols()), offsets(given.rows() + distance::kGridTileRows, 0) {
    tree.for_leaves(job, 20.0 + given.cols() / 4, [&](Index leaf) {
      for (Item at = tree.begin(leaf); at < tree.end(leaf); ++at) {
        std::copy_n(given.row(tree.row_at(at)), given.stride(), rows.row(at));
        offsets[at] = distance::filter_offset(rows.norm(at) = given.norm(tree.row_at(at)));
      }
    });
  }

  distance::GridRows rows;
  Buffer<std::int32_t> offsets;
};

// A batch's queries in the lanes of the filter kernel's panels.
class Lanes {
 public:
  explicit Lanes(const Screen& screen)
      : screen_(screen),
        values_(kMaskBits * screen.rows.stride(), 0),
        hits_((kMaskBits + distance::kGridTileRows) * kernels_.panel_rows) {}

  void load(std::span<const Item> positions) { positions_ = positions, packed_ = 0; }
  void set_reach(int q, double reach) {
    thresholds_[q] = distance::score_threshold(screen_.rows.norm(positions_[q]), reach);
  }

  // As Probe::meet, for the rows at `count` positions. Adds their number to `n_hits`.
  Mask meet(Item begin, Index count, Mask queries, Mask* hits, Index& n_hits) {
    // Packing a query costs about as much as its meeting a quarter of a leaf.
    const Index n_lanes = round_up(std::popcount(queries), kernels_.lanes);
    if ((queries & ~packed_) != 0 || 3 * n_lanes < 2 * n_packed_) pack(queries);
    for (const int q : Bits{queries}) hits[q] = 0;
    Mask met = 0;
    for (Index first = 0; first < n_packed_; first += width_from(first)) {
      const simd::GridPanel panel{&values_[first * stride()], width_from(first), stride() / 2};
      std::int32_t thresholds[kMaskBits];
      std::fill_n(thresholds, panel.width, std::numeric_limits<std::int32_t>::max());
      bool is_wanted = false;
      for (Index lane = 0; lane < std::min(panel.width, n_packed_ - first); ++lane) {
        const int q = query_in_[first + lane];
        if (queries & bit(q)) thresholds[lane] = thresholds_[q], is_wanted = true;
      }
      if (!is_wanted) continue;
      const Index n_found =
          kernels_.filter(screen_.rows.row(begin), stride(), &screen_.offsets[begin], count, panel,
                          thresholds, hits_.data());
      n_hits += n_found;
      for (const simd::GridHit& hit : std::span(hits_.data(), n_found)) {
        if (hit.row >= count) continue;
        const int q = query_in_[first + hit.lane];
        hits[q] |= bit(hit.row), met |= bit(q);
      }
    }
    return met;
  }

 private:
  Index stride() const { return screen_.rows.stride(); }
  // Narrow panels are slower per lane, but waste fewer.
  Index width_from(Index first) const {
    return n_packed_ - first > kernels_.panel_rows - kernels_.lanes ? kernels_.panel_rows
                                                                    : kernels_.lanes;
  }

  void pack(Mask queries) {
    packed_ = queries, n_packed_ = 0;
    for (const int q : Bits{queries}) query_in_[n_packed_++] = q;
    for (Index first = 0, width; first < n_packed_; first += width) {
      width = width_from(first);
      // What is left in unused lanes from other panels could overflow a score.
      if (n_packed_ - first < width) std::fill_n(&values_[first * stride()], width * stride(), 0);
      for (Index lane = 0; lane < std::min(width, n_packed_ - first); ++lane) {
        distance::put_in_lane(screen_.rows.row(positions_[query_in_[first + lane]]), stride() / 2,
                              &values_[first * stride() + 2 * lane], width);
      }
    }
  }

  const simd::GridKernels& kernels_ = simd::kernels().grid;
  const Screen& screen_;
  std::span<const Item> positions_;
  Buffer<std::int16_t> values_;
  Buffer<simd::GridHit> hits_;
  std::int32_t thresholds_[kMaskBits];
  int query_in_[kMaskBits];
  Mask packed_ = 0;
  Index n_packed_ = 0;
};

}  // namespace brisk::density

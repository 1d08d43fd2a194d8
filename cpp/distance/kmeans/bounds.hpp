// What is remembered about each row between iterations, so that most need no search once the
// centres move little. By the triangle inequality, no distance changes by more than its centre has
// drifted.
//
// A kind of bounds has:
//   follow(before, after)        takes note that the centres have moved
//   wear(begin, end, labels, doubtful, search)
//                                lists the rows whose labels the bounds then fail to prove, and
//                                returns their number; to be called for each row after follow()
//   remember(row, comparison, search)
//   forget(row)
//   kNeedsScores                 if false, it also has remember_lead(row, lead), for when no more
//                                than that is known; if true, settle(row, label, search)
#pragma once

#include <numeric>

#include "distance/kmeans/centre_search.hpp"

namespace brisk::distance {

struct NoBounds {
  static constexpr bool kNeedsScores = false;

  void follow(const GriddedCentres&, const GriddedCentres&) {}
  Index wear(Index begin, Index end, const Label*, Index* doubtful, const CentreSearch&) {
    std::iota(doubtful, doubtful + (end - begin), begin);
    return end - begin;
  }
  void remember(Index, const Comparison&, const CentreSearch&) {}
  void remember_lead(Index, Length) {}
  void forget(Index) {}
};

// Hamerly's: each row's lead. It shrinks by the drift of the row's own centre and by the longest
// drift of another.
class LeadBounds {
 public:
  static constexpr bool kNeedsScores = false;

  explicit LeadBounds(Index n_rows) : leads_(n_rows) {}

  void follow(const GriddedCentres& before, const GriddedCentres& after);
  Index wear(Index begin, Index end, const Label* labels, Index* doubtful,
             const CentreSearch& search);
  void remember(Index row, const Comparison& comparison, const CentreSearch&) {
    leads_[row] = comparison.nearest.lead;
  }
  void remember_lead(Index row, Length lead) { leads_[row] = lead; }
  void forget(Index row) { leads_[row] = kNoLead; }

 private:
  Buffer<Length> leads_;        // by row
  std::vector<Length> losses_;  // by centre: what the last move can take from its rows' leads
};

// Elkan's: an upper bound on the distance to the row's own centre, and a lower bound for every
// centre. Where a few of them overlap, single products tighten those.
class CentreBounds {
 public:
  static constexpr bool kNeedsScores = true;

  CentreBounds(Index n_rows, Index n_centres)
      : n_centres_(n_centres),
        stride_(round_up(n_centres, simd::kBoundsStep)),
        upper_(n_rows),
        lower_(n_rows * stride_) {}

  static bool would_pay(const RealMatrix& rows, Index n_centres);

  void follow(const GriddedCentres& before, const GriddedCentres& after) {
    drifts_ = after.drifts_from(before);
    drifts_.resize(stride_);
  }
  Index wear(Index begin, Index end, const Label* labels, Index* doubtful,
             const CentreSearch& search);
  // Whether single products prove the row's nearest centre, which then replaces `label`.
  bool settle(Index row, Label& label, CentreSearch& search);
  void remember(Index row, const Comparison& comparison, const CentreSearch& search);
  void forget(Index row) { upper_[row] = kUnknown; }

 private:
  static constexpr Length kUnknown = -1;

  std::uint16_t* lower(Index row) { return &lower_[row * stride_]; }
  // A centre whose lower bound is above this is truly farther than the row's own.
  std::uint16_t limit(Index row, const CentreSearch& search) const {
    return static_cast<std::uint16_t>(std::min(upper_[row] + search.margin, simd::kNoBound - 1));
  }
  std::int32_t tighten(Index row, Label centre, CentreSearch& search);

  Index n_centres_, stride_;
  Buffer<Length> upper_;               // by row
  Buffer<std::uint16_t> lower_;        // by row and centre
  std::vector<std::uint16_t> drifts_;  // by centre, in the last move
};

}  // namespace brisk::distance

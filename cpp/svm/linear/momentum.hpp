// Rows that are nearly sums of others make the descent creep the same way for thousands of sweeps.
// So now and then each pull is pushed on by most of its last change, and the pushes
// start afresh when the sweeps undo them.
#pragma once

#include <vector>

#include "svm/linear/samples.hpp"

namespace brisk::margins {

class Momentum {
 public:
  explicit Momentum(Index rows) : rows_(rows) {}

  // Calls push(row, wanted pull) for each row that has moved. It returns the pull that it has set.
  template <class Push>
  void apply(Picks rows, const double* pulls, const double* squares, Push push) {
    tracks_.resize(rows_);
    double agreement = 0;
    ++turn_;
    for (const Index i : rows) {
      Track& track = tracks_[i];
      if (track.turn != turn_ - 1) track.before = track.pushed = pulls[i];
      track.turn = turn_;
      agreement += (pulls[i] - track.pushed) * ((pulls[i] - track.before) * squares[i]);
    }
    streak_ = agreement < 0 ? 0 : streak_ + 1;
    const double share = streak_ / (streak_ + 3.0);
    for (const Index i : rows) {
      Track& track = tracks_[i];
      const double change = share * (pulls[i] - track.before);
      track.before = pulls[i];
      track.pushed = change != 0 ? push(i, pulls[i] + change) : pulls[i];
    }
  }

 private:
  struct Track {
    double before = 0, pushed = 0;  // the pull before and after the last push
    Index turn = -1;
  };

  Index rows_, turn_ = 0, streak_ = 0;
  std::vector<Track> tracks_;
};

}  // namespace brisk::margins

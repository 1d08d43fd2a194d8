// The objective along one of Newton's steps, and how far to go.
#pragma once

#include "svm/linear/steps.hpp"

namespace brisk::margins {

// The loss for a unit of cost is stiffness * excess² / 2 up to `width`, and straight beyond.
struct Shape {
  double stiffness, width;

  double pull(const Band& band, double score) const {
    return -stiffness * band.cost * std::min(std::max(band.excess(score), -width), width);
  }

  // 0 within the band, ±1 where the loss bends, and ±2 beyond.
  int piece(const Band& band, double score) const {
    const int above = (score >= band.high) + (score > band.high + width);
    const int below = (score < band.low) + (score < band.low - width);
    return above - below + 2 * ((below == 1) & (band.low == band.high));
  }

  bool bends(const Band& band, int piece) const { return (piece & 1) & (band.cost > 0); }
};

// Rows that keep their piece add up to one parabola, and only the others are kept.
class Line {
 public:
  explicit Line(Index parts) : parts_(parts) {}

  void start(Shape shape, const Step& step);
  // Different parts may be added to at once. Scores and moves are indexed by row.
  void add(Index part, Bands bands, Picks rows, const double* scores, const double* moves);
  void finish();

  // Of the largest move, beside that row's distance from its band's edge.
  double size() const { return sum_.size; }
  // Whether a row changes its piece within the whole step.
  bool crosses() const { return sum_.crosses; }
  double best_length(Job& job, double precision) const;

 private:
  struct Crossing {
    Band band;
    double score, move;
  };

  struct Sums {
    double slope = 0, bend = 0, size = 0;
    bool crosses = false;
  };

  struct alignas(64) Part {
    Sums sums;
    std::vector<Crossing> crossings;
  };

  // The objective's slope and curvature at a length.
  std::pair<double, double> probe(Job& job, double length) const;

  std::vector<Part> parts_;
  Shape shape_{};
  double reach_ = 1;
  Sums sum_;
};

}  // namespace brisk::margins

#include "svm/linear/line.hpp"

namespace brisk::margins {
namespace {

constexpr int kMostProbes = 60;

}  // namespace

void Line::start(Shape shape, const Step& step) {
  shape_ = shape, reach_ = step.reach, sum_ = {step.slope, step.bend};
  for (Part& part : parts_) part.sums = {}, part.crossings.clear();
}

void Line::add(Index part, Bands bands, Picks rows, const double* scores, const double* moves) {
  const Shape shape = shape_;
  const double reach = reach_;
  Sums& sums = parts_[part].sums;
  double slope = 0, bend = 0, size = sums.size;
  for (const Index i : rows) {
    const Band band = bands[i];
    const double score = scores[i], move = moves[i];
    const double room = 1 + band.distance(score);
    if (std::abs(move) > size * room) size = std::abs(move) / room;
    const int piece = shape.piece(band, score);
    if (piece == shape.piece(band, score + reach * move)) {
      slope -= shape.pull(band, score) * move;
      bend += (piece & 1) * band.cost * move * move;
    } else if (band.cost > 0) {
      parts_[part].crossings.push_back({band, score, move});
      sums.crosses |= piece != shape.piece(band, score + move);
    }
  }
  sums.slope += slope, sums.bend += shape.stiffness * bend, sums.size = size;
}

void Line::finish() {
  for (const auto& [sums, crossings] : parts_) {
    sum_.slope += sums.slope, sum_.bend += sums.bend, sum_.crosses |= sums.crosses;
    sum_.size = std::max(sum_.size, sums.size);
  }
  require(!std::isnan(sum_.slope + sum_.bend), kOverflow);
}

std::pair<double, double> Line::probe(Job& job, double length) const {
  std::vector<std::pair<double, double>> found(parts_.size());
  const double cycles = 10.0 * parts_.size() * parts_[0].crossings.size();
  job.for_each(parts_.size(), cycles, [&](Index part, int) {
    const Shape shape = shape_;
    double slope = 0, bend = 0;
    for (const auto& [band, start, move] : parts_[part].crossings) {
      const double score = start + length * move;
      slope -= shape.pull(band, score) * move;
      bend += (shape.piece(band, score) & 1) * band.cost * move * move;
    }
    found[part] = {slope, shape.stiffness * bend};
  });
  std::pair total(sum_.slope + length * sum_.bend, sum_.bend);
  for (const auto& [slope, bend] : found) total.first += slope, total.second += bend;
  return total;
}

// The slope rises in straight pieces, so Newton's method finds its zero, kept within a bracket.
double Line::best_length(Job& job, double precision) const {
  double low = 0, high = kInfinity, length = 1, cut = 4;
  for (int probes = 0; probes < kMostProbes; ++probes) {
    const auto [slope, bend] = probe(job, length);
    (slope > 0 ? high : low) = length;
    if (low == reach_) break;
    const double next = std::min(length - slope / bend, reach_);
    const bool is_inside = next >= low && next <= high;
    if (is_inside && std::abs(next - length) <= precision * length) {
      return next;
    }
    if (next > low && next < high) {
      length = next;
    } else {
      length = low > 0 ? std::sqrt(low * std::min(high, reach_)) : high / (cut *= 4);
    }
  }
  return high < kInfinity ? high : low;
}

}  // namespace brisk::margins

#include "tree/isolation/sampler.hpp"

#include <cmath>
#include <numeric>
#include <span>

namespace brisk::tree::isolation {
namespace {

constexpr std::uint64_t kStream = 0;
constexpr Index kDrawsPerCheckpoint = 1 << 16;

}  // namespace

Sampler::Sampler(Index rows, const double* weights, Index draws, bool with_replacement)
    : rows_(rows), draws_(draws), with_replacement_(with_replacement), n_weighted_(rows) {
  for (Index row = 0; weights && row < rows; ++row) {
    if (!(weights[row] > 0)) continue;
    weighted_rows_.push_back(row);
    weights_.push_back(weights[row]);
  }
  if (weights) n_weighted_ = std::ssize(weighted_rows_);
  require(draws >= 1 && draws <= n_weighted_, "the number of draws is out of range");
  if (std::ranges::all_of(weights_, [&](double w) { return w == weights_[0]; })) weights_.clear();
  std::partial_sum(weights_.begin(), weights_.end(), std::back_inserter(running_weights_));
}

Index Sampler::draw_one(Random& random) const {
  if (weights_.empty()) return random.below(n_weighted_);
  const double lot = random.uniform() * running_weights_.back();
  return std::upper_bound(running_weights_.begin(), running_weights_.end() - 1, lot) -
         running_weights_.begin();
}

std::vector<Index> Sampler::draw_distinct(Job& job, Random& random) const {
  std::vector<Index> drawn;
  std::vector<bool> is_drawn(n_weighted_);
  // Drawing again after a repeat is slow once the rows that are left have little of the weight.
  for (Index tries = 0; tries < 2 * draws_ + n_weighted_ / 8 && std::ssize(drawn) < draws_;
       ++tries) {
    if (tries % kDrawsPerCheckpoint == 0) job.checkpoint();
    const Index row = draw_one(random);
    if (!is_drawn[row]) drawn.push_back(row);
    is_drawn[row] = true;
  }
  if (std::ssize(drawn) < draws_) draw_rest(random, is_drawn, drawn);
  return drawn;
}

// Each row waits for an exponential time whose rate is its weight, and the first to come are drawn.
void Sampler::draw_rest(Random& random, const std::vector<bool>& is_drawn,
                        std::vector<Index>& drawn) const {
  std::vector<std::pair<double, Index>> log_times;
  for (Index row = 0; row < n_weighted_; ++row) {
    if (is_drawn[row]) continue;
    const double lot = random.uniform();
    log_times.emplace_back(
        weights_.empty() ? lot : std::log(-std::log1p(-lot)) - std::log(weights_[row]), row);
  }
  const auto end = log_times.begin() + (draws_ - std::ssize(drawn));
  std::ranges::nth_element(log_times, end);
  for (const auto& [time, row] : std::span(log_times.begin(), end)) drawn.push_back(row);
}

std::vector<Index> Sampler::draw(Job& job, std::uint64_t seed) const {
  Random random(seed, kStream);
  std::vector<Index> drawn(draws_);
  if (with_replacement_) {
    for (Index i = 0; i < draws_; ++i) {
      if (i % kDrawsPerCheckpoint == 0) job.checkpoint();
      drawn[i] = draw_one(random);
    }
  } else if (draws_ < n_weighted_) {
    drawn = draw_distinct(job, random);
  } else {
    std::iota(drawn.begin(), drawn.end(), 0);
  }
  if (!std::ranges::is_sorted(drawn)) std::ranges::sort(drawn);
  if (!weighted_rows_.empty()) {
    for (Index& row : drawn) row = weighted_rows_[row];
  }
  return drawn;
}

}  // namespace brisk::tree::isolation

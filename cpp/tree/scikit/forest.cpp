#include "tree/scikit/forest.hpp"

#include <bit>
#include <random>

namespace brisk::tree::scikit {
namespace {

// std::mt19937's words may be 64 bits wide, which makes it slower.
using Twister =
    std::mersenne_twister_engine<std::uint32_t, 32, 624, 397, 31, 0x9908b0df, 11, 0xffffffff, 7,
                                 0x9d2c5680, 15, 0xefc60000, 18, 1812433253>;

std::vector<std::uint32_t> even_counts(Job& job, Twister twister, Index rows, Index draws) {
  const auto mask = std::bit_ceil(static_cast<std::uint32_t>(rows)) - 1;
  // A number beyond the rows is drawn again. The last place takes those, to spare a branch.
  std::vector<std::uint32_t> counts(rows + 1);
  for (Index tries = 1; draws > 0; ++tries) {
    if (tries % (1 << 20) == 0) job.checkpoint();
    const Index row = std::min<Index>(twister() & mask, rows);
    ++counts[row];
    draws -= row < rows;
  }
  return counts;
}

std::vector<std::uint32_t> weighted_counts(Job& job, Twister twister,
                                           std::span<const double> cumulative, Index draws) {
  const Index rows = std::ssize(cumulative);
  // Where to start looking for a chance in each of some equal parts of [0, 1).
  const Index parts = std::bit_ceil(cumulative.size());
  std::vector<std::uint32_t> counts(rows), firsts(parts);
  const auto first_above = [&](Index row, double chance) {
    while (row + 1 < rows && cumulative[row] <= chance) ++row;
    return static_cast<std::uint32_t>(row);
  };
  for (Index part = 1; part < parts; ++part) {
    firsts[part] = first_above(firsts[part - 1], static_cast<double>(part) / parts);
  }
  for (Index draw = 1; draw <= draws; ++draw) {
    if (draw % (1 << 20) == 0) job.checkpoint();
    const double high = twister() >> 5, low = twister() >> 6;
    const double chance = (high * 0x1p26 + low) * 0x1p-53;
    ++counts[first_above(firsts[static_cast<Index>(chance * parts)], chance)];
  }
  return counts;
}

}  // namespace

std::uint32_t stream_start(std::uint32_t seed) {
  for (Twister twister(seed);;) {
    if (const std::uint32_t start = twister() & 0x7fffffff; start < 0x7fffffff) return start;
  }
}

std::vector<Tree> grow_forest(Job& job, const Table& table, const Training& training,
                              const Growth& growth, Sampling sampling,
                              std::span<const Seeds> seeds) {
  require(sampling.draws >= 0 && sampling.draws < Index{1} << 31,
          "the number of draws is out of range");
  Objective objective = objective_of(training, sampling);
  objective.follows_scikit_learn = true;
  const Index rows = table.rows(), count = std::ssize(seeds);
  std::vector<Tree> trees(count);
  const auto grow = [&](Index i, int) {
    std::vector<std::uint32_t> counts;
    if (sampling.draws) {
      const Twister twister(seeds[i].of_rows);
      counts = training.weights ? weighted_counts(job, twister, std::span(training.weights, rows),
                                                  sampling.draws)
                                : even_counts(job, twister, rows, sampling.draws);
    }
    std::vector<Example> examples =
        examples_of(training, sampling, sampling.draws ? counts.data() : nullptr);
    trees[i] = grow_tree(job, table, objective, growth, examples, seeds[i].start);
    job.advance(1);
  };
  if (count == 1) {
    grow(0, 0);
  } else {
    job.for_each(count, count * (1e4 + 100.0 * rows * growth.max_features), grow);
  }
  return trees;
}

}  // namespace brisk::tree::scikit

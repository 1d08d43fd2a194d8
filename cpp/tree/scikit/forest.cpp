#include "tree/scikit/forest.hpp"

#include <bit>
#include <mutex>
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

// Draws rows by their cumulative chances.
class WeightedDraw {
 public:
  explicit WeightedDraw(std::span<const double> cumulative)
      : cumulative_(cumulative), firsts_(2 * std::bit_ceil(cumulative.size())) {
    const auto parts = static_cast<double>(firsts_.size());
    for (Index part = 1; part < std::ssize(firsts_); ++part) {
      firsts_[part] = first_above(firsts_[part - 1], static_cast<double>(part) / parts);
    }
  }

  std::vector<std::uint32_t> counts(Job& job, Twister twister, Index draws) const {
    std::vector<std::uint32_t> counts(cumulative_.size());
    const auto parts = static_cast<double>(firsts_.size());
    for (Index draw = 1; draw <= draws; ++draw) {
      if (draw % (1 << 20) == 0) job.checkpoint();
      const double high = twister() >> 5, low = twister() >> 6;
      const double chance = (high * 0x1p26 + low) * 0x1p-53;
      ++counts[first_above(firsts_[static_cast<Index>(chance * parts)], chance)];
    }
    return counts;
  }

 private:
  std::uint32_t first_above(Index row, double chance) const {
    const Index last = std::ssize(cumulative_) - 1;
    row += (row < last) & (cumulative_[row] <= chance);  // a step that no processor could guess
    while (row < last && cumulative_[row] <= chance) ++row;
    return static_cast<std::uint32_t>(row);
  }

  std::span<const double> cumulative_;
  std::vector<std::uint32_t> firsts_;  // where to start looking, in each equal part of [0, 1)
};

// Carries grown trees to the calling thread, and their memory back: a forest of many classes takes
// about as long to fault in as to grow.
class Handover {
 public:
  Tree spare() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return {};
    Tree tree = std::move(spare_.back());
    spare_.pop_back();
    return tree;
  }

  void add(Index number, Tree tree) {
    const std::lock_guard lock(mutex_);
    grown_.emplace_back(number, std::move(tree));
  }

  void empty_into(Callback<Index, Tree&> take) {
    for (std::unique_lock lock(mutex_); !grown_.empty();) {
      auto [number, tree] = std::move(grown_.back());
      grown_.pop_back();
      lock.unlock();
      take(number, tree);
      lock.lock();
      spare_.push_back(std::move(tree));
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<Index, Tree>> grown_;
  std::vector<Tree> spare_;
};

}  // namespace

std::uint32_t stream_start(std::uint32_t seed) {
  for (Twister twister(seed);;) {
    if (const std::uint32_t start = twister() & 0x7fffffff; start < 0x7fffffff) return start;
  }
}

void grow_forest(Job& job, Table& table, const Training& training, const Growth& growth,
                 Sampling sampling, std::span<const Seeds> seeds, Callback<Index, Tree&> take) {
  require(sampling.draws >= 0 && sampling.draws < Index{1} << 31,
          "the number of draws is out of range");
  Objective objective = objective_of(training, sampling);
  objective.follows_scikit_learn = true;
  objective.may_have_categories = false;  // so that its sums run in the order of the classes
  const Index rows = table.rows(), count = std::ssize(seeds);
  const Task task(job, table, objective, growth);
  std::optional<WeightedDraw> weighted;
  if (sampling.draws && training.weights) weighted.emplace(std::span(training.weights, rows));
  Handover handover;
  const auto grow = [&](Index i, int worker) {
    std::vector<std::uint32_t> counts;
    if (sampling.draws) {
      const Twister twister(seeds[i].of_rows);
      counts = weighted ? weighted->counts(job, twister, sampling.draws)
                        : even_counts(job, twister, rows, sampling.draws);
    }
    std::vector<Example> examples =
        examples_of(training, sampling, sampling.draws ? counts.data() : nullptr);
    Tree tree = handover.spare();
    grow_tree(job, task, examples, seeds[i].start, tree);
    handover.add(i, std::move(tree));
    if (worker == 0) handover.empty_into(take);
    job.advance(1);
  };
  if (count == 1) {
    grow(0, 0);
  } else {
    job.for_each(count, count * (1e4 + 100.0 * rows * growth.max_features), grow);
  }
  handover.empty_into(take);
}

}  // namespace brisk::tree::scikit

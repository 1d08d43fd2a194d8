#include "distance/kmeans/seeding.hpp"

#include <numeric>

#include "distance/kmeans/candidates.hpp"

namespace brisk::distance {
namespace {

// Sums run over chunks of rows, in order, whatever the number of threads.
template <class Candidates>
class Seeding {
 public:
  Seeding(Job& job, Candidates& candidates, Index n_rows, const double* weights, Index n_candidates)
      : job_(job),
        candidates_(candidates),
        n_rows_(n_rows),
        weights_(weights),
        n_candidates_(n_candidates),
        squared_(n_rows, 1.0),  // so that the first draw is by weight alone
        chunks_(ceil_div(n_rows, kChunkRows)) {
    for_chunks(2, [&](Index c, int) { sum_potential(c); });
  }

  Index add_first(double uniform) {
    const Index pick = draw(uniform);
    candidates_.set({pick});
    for_chunks(10 + candidates_.cycles_per_row(), [&](Index chunk, int) {
      candidates_.measure(begin(chunk), end(chunk), &squared_[begin(chunk)]);
      for (Index row = begin(chunk); row < end(chunk); ++row) candidates_.note(row, squared_[row]);
      sum_potential(chunk);
    });
    return pick;
  }

  Index add_next(const double* uniforms) {
    std::vector<Index> picks(n_candidates_);
    for (Index i = 0; i < n_candidates_; ++i) picks[i] = draw(uniforms[i]);
    candidates_.set(picks);
    find_improvements();
    std::vector<double> gains(n_candidates_, 0.0);
    for (const Chunk& chunk : chunks_) {
      for (Index i = 0; i < n_candidates_; ++i) gains[i] += chunk.gains[i];
    }
    const Index best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    for_chunks(4, [&](Index c, int) {
      for (const Improvement& better : chunks_[c].improvements) {
        if (better.candidate == best) set_squared(begin(c) + better.row, better.squared);
      }
      if (chunks_[c].gains[best] > 0) sum_potential(c);
    });
    return picks[best];
  }

 private:
  struct Improvement {
    std::int32_t row;
    std::int32_t candidate;
    double squared;
  };
  struct alignas(64) Chunk {
    double potential = 0;
    std::vector<double> gains;
    std::vector<Improvement> improvements;
  };

  Index begin(Index chunk) const { return chunk * kChunkRows; }
  Index end(Index chunk) const { return std::min(n_rows_, begin(chunk + 1)); }
  double weight(Index row) const { return weights_ ? weights_[row] : 1.0; }

  void for_chunks(double cycles_per_row, Callback<Index, int> body) {
    job_.for_ranges(std::ssize(chunks_), items_per_task(4 * cycles_per_row * kChunkRows),
                    cycles_per_row * kChunkRows, [&](Index first, Index last, int worker) {
                      for (Index chunk = first; chunk < last; ++chunk) body(chunk, worker);
                    });
  }

  void set_squared(Index row, double squared) {
    squared_[row] = squared;
    candidates_.note(row, squared);
  }

  void sum_potential(Index chunk) {
    double even = 0, odd = 0;
    Index row = begin(chunk);
    for (; row + 1 < end(chunk); row += 2) {
      even += weight(row) * squared_[row];
      odd += weight(row + 1) * squared_[row + 1];
    }
    chunks_[chunk].potential = even + odd + (row < end(chunk) ? weight(row) * squared_[row] : 0);
  }

  // Once every row lies on a centre, it returns the first row that has weight.
  Index draw(double uniform) const {
    double total = 0;
    for (const Chunk& chunk : chunks_) total += chunk.potential;
    double target = uniform * total;
    const auto walk = [&target](Index first, Index last, auto share_of) {
      Index found = -1;
      for (Index i = first; i < last; ++i) {
        const double share = share_of(i);
        if (share > 0) found = i;
        if (share > target) break;
        target -= share;
      }
      return found;
    };
    const Index chunk = walk(0, std::ssize(chunks_), [&](Index c) { return chunks_[c].potential; });
    if (chunk >= 0) {
      return walk(begin(chunk), end(chunk), [&](Index row) { return weight(row) * squared_[row]; });
    }
    return std::max<Index>(0, walk(0, n_rows_, [&](Index row) { return weight(row); }));
  }

  void find_improvements() {
    if constexpr (Candidates::kScreens) {
      for_chunks(candidates_.cycles_per_row(),
                 [&](Index c, int worker) { candidates_.screen(begin(c), end(c), worker); });
      candidates_.drop_losers();
    }
    for_chunks(candidates_.cycles_per_find(), [&](Index c, int) {
      Chunk& chunk = chunks_[c];
      chunk.gains.assign(n_candidates_, 0.0);
      chunk.improvements.clear();
      const auto consider = [&](Index row, Index candidate, double squared) {
        if (squared >= squared_[row]) return;
        chunk.gains[candidate] += weight(row) * (squared_[row] - squared);
        chunk.improvements.push_back(
            {std::int32_t(row - begin(c)), std::int32_t(candidate), squared});
      };
      candidates_.find(begin(c), end(c), squared_.data(), consider);
    });
  }

  Job& job_;
  Candidates& candidates_;
  const Index n_rows_;
  const double* weights_;
  const Index n_candidates_;
  Buffer<double> squared_;  // from each row to its nearest centre so far
  std::vector<Chunk> chunks_;
};

Index count_candidates(Index n_centres) { return 2 + static_cast<Index>(std::log(n_centres)); }

}  // namespace

Index seeding_draws(Index n_centres) { return 1 + (n_centres - 1) * count_candidates(n_centres); }

std::vector<Index> seed_plus_plus(Job& job, const PreparedRows& rows, const double* weights,
                                  Index n_centres, std::span<const double> draws) {
  require(std::ssize(draws) == seeding_draws(n_centres),
          "the seeding needs another number of draws");
  const Index n_candidates = count_candidates(n_centres);
  const auto seed_with = [&](auto candidates) {
    Seeding seeding(job, candidates, rows.all.rows, weights, n_candidates);
    std::vector<Index> picks = {seeding.add_first(draws[0])};
    for (Index used = 1; used < std::ssize(draws); used += n_candidates) {
      job.checkpoint();
      picks.push_back(seeding.add_next(&draws[used]));
    }
    return picks;
  };
  return rows.gridded ? seed_with(DenseCandidates(job, *rows.gridded, weights))
                      : seed_with(SparseCandidates(job, rows.all.sparse()));
}

}  // namespace brisk::distance

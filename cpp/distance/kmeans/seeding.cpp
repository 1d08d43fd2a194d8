#include "distance/kmeans/seeding.hpp"

#include <numeric>

namespace brisk::distance {
namespace {

// Sums run over chunks of this many rows, in order, whatever the number of threads.
constexpr Index kChunkRows = 128 * kGridTileRows;

class Seeding {
 public:
  Seeding(Job& job, const GriddedRows& rows, const double* weights, Index n_candidates)
      : job_(job),
        rows_(rows),
        weights_(weights),
        n_candidates_(n_candidates),
        squared_(rows.real.rows, 1.0),  // so that the first draw is by weight alone
        offsets_(rows.real.rows + kGridTileRows, 0),
        chunks_(ceil_div(rows.real.rows, kChunkRows)),
        values_(n_candidates * rows.real.cols),
        hits_(job.threads()) {
    for (Index c = 0; c < std::ssize(chunks_); ++c) sum_potential(c);
  }

  Index add_first(double uniform) {
    const Index pick = draw(uniform);
    rows_.real.copy_row(pick, values_.data());
    for_chunks(15 + 0.5 * rows_.real.cols, [&](Index chunk, int) {
      for (Index row = begin(chunk); row < end(chunk); ++row) set_squared(row, measure(0, row));
      sum_potential(chunk);
    });
    return pick;
  }

  Index add_next(const double* uniforms) {
    std::vector<Index> picks(n_candidates_);
    for (Index i = 0; i < n_candidates_; ++i) {
      picks[i] = draw(uniforms[i]);
      rows_.real.copy_row(picks[i], &values_[i * rows_.real.cols]);
    }
    find_improvements();
    std::vector<double> gains(n_candidates_, 0.0);
    for (const Chunk& chunk : chunks_) {
      for (Index i = 0; i < n_candidates_; ++i) gains[i] += chunk.gains[i];
    }
    const Index best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    for_chunks(2, [&](Index c, int) {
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
  Index end(Index chunk) const { return std::min(rows_.real.rows, begin(chunk + 1)); }
  double weight(Index row) const { return weights_ ? weights_[row] : 1.0; }

  void for_chunks(double cycles_per_row, Callback<Index, int> body) {
    job_.for_ranges(std::ssize(chunks_), items_per_task(4 * cycles_per_row * kChunkRows),
                    cycles_per_row * kChunkRows, [&](Index first, Index last, int worker) {
                      for (Index chunk = first; chunk < last; ++chunk) body(chunk, worker);
                    });
  }

  double measure(Index candidate, Index row) const {
    return squared_distance(&values_[candidate * rows_.real.cols], rows_.real, row);
  }

  // A candidate can be nearer only if |x|^2 + |c|^2 - 2 x.c is within the row's squared reach,
  // that is, if x.c + offset is above |c|^2 / 2 - 1.
  void set_squared(Index row, double squared) {
    squared_[row] = squared;
    if (!rows_.grid) return;
    const std::int32_t reach = squared_reach(rows_.grid->reach(std::sqrt(squared)));
    offsets_[row] = (reach - rows_.quantized.norm(row)) / 2 + 1;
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
    return std::max<Index>(0, walk(0, rows_.real.rows, [&](Index row) { return weight(row); }));
  }

  void find_improvements() {
    GridPanels panels;
    std::vector<std::int32_t> thresholds;
    if (rows_.grid) {
      const GridRows candidates = rows_.grid->quantize(
          job_, RealMatrix::of(values_.data(), n_candidates_, rows_.real.cols));
      panels = GridPanels(candidates);
      thresholds.assign(panels.padded_rows(), std::numeric_limits<std::int32_t>::max());
      for (Index i = 0; i < n_candidates_; ++i) thresholds[i] = candidates.norm(i) / 2 - 1;
    }
    for_chunks(5 + 0.4 * rows_.real.cols, [&](Index c, int worker) {
      Chunk& chunk = chunks_[c];
      chunk.gains.assign(n_candidates_, 0.0);
      chunk.improvements.clear();
      const Index first = begin(c), count = end(c) - first;
      const auto consider = [&](Index i, Index candidate) {
        const double squared = measure(candidate, first + i);
        if (squared >= squared_[first + i]) return;
        chunk.gains[candidate] += weight(first + i) * (squared_[first + i] - squared);
        chunk.improvements.push_back({std::int32_t(i), std::int32_t(candidate), squared});
      };
      for (Index i = 0; !rows_.grid && i < count; ++i) {
        job_.checkpoint();
        for (Index candidate = 0; candidate < n_candidates_; ++candidate) consider(i, candidate);
      }
      for (Index panel = 0; panel < panels.count(); ++panel) {
        simd::GridHit* hits = hits_[worker].ensure(kChunkRows * panels.width());
        const Index lane = panel * panels.width();
        const Index n_hits = simd::kernels().grid.filter(
            rows_.quantized.row(first), rows_.quantized.stride(), &offsets_[first], count,
            panels.panel(panel), &thresholds[lane], hits);
        for (Index i = 0; i < n_hits; ++i) {
          if (i + 8 < n_hits) __builtin_prefetch(rows_.real.row(first + hits[i + 8].row));
          if (hits[i].row < count) consider(hits[i].row, lane + hits[i].lane);
        }
      }
    });
  }

  Job& job_;
  const GriddedRows& rows_;
  const double* weights_;
  const Index n_candidates_;
  Buffer<double> squared_;  // from each row to its nearest centre so far
  Buffer<std::int32_t> offsets_;
  std::vector<Chunk> chunks_;
  std::vector<double> values_;  // the candidates' rows
  std::vector<Buffer<simd::GridHit>> hits_;
};

Index count_candidates(Index n_centres) { return 2 + static_cast<Index>(std::log(n_centres)); }

}  // namespace

Index seeding_draws(Index n_centres) { return 1 + (n_centres - 1) * count_candidates(n_centres); }

std::vector<Index> seed_plus_plus(Job& job, const GriddedRows& rows, const double* weights,
                                  Index n_centres, std::span<const double> draws) {
  require(std::ssize(draws) == seeding_draws(n_centres),
          "the seeding needs another number of draws");
  const Index n_candidates = count_candidates(n_centres);
  Seeding seeding(job, rows, weights, n_candidates);
  std::vector<Index> picks = {seeding.add_first(draws[0])};
  for (Index used = 1; used < std::ssize(draws); used += n_candidates) {
    job.checkpoint();
    picks.push_back(seeding.add_next(&draws[used]));
  }
  return picks;
}

}  // namespace brisk::distance

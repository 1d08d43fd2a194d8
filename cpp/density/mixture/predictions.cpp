#include "density/mixture/predictions.hpp"

#include <optional>

namespace brisk::mixture {
namespace {

// Calls take(block, its first row) once a block is scored.
void for_scored_blocks(Job& job, const Gaussians& gaussians, const RealMatrix& rows,
                       double negligible, Callback<Block&, Index> take) {
  const double cycles = gaussians.cycles();
  std::vector<std::optional<Block>> blocks(job.threads_for(cycles * rows.rows));
  const Index step = round_up(items_per_task(cycles), kBlockRows);
  job.for_ranges(rows.rows, step, cycles, [&](Index begin, Index end, int worker) {
    std::optional<Block>& block = blocks[worker];
    if (!block) block.emplace(rows.cols, gaussians.count());
    for (Index top = begin; top < end; top += kBlockRows) {
      block->load(rows.slice(top, std::min(end, top + kBlockRows)));
      gaussians.score(job, *block, negligible);
      take(*block, top);
    }
  });
}

}  // namespace

void likeliest_components(Job& job, const Gaussians& gaussians, const RealMatrix& rows,
                          Index* out) {
  if (gaussians.count() == 1) return void(std::fill_n(out, rows.rows, 0));
  for_scored_blocks(job, gaussians, rows, 1, [&](Block& block, Index top) {
    const Index size = block.size();
    double* highest = block.of(0);
    Index* labels = out + top;
    std::fill_n(labels, size, 0);
    for (Index c = 1; c < gaussians.count(); ++c) {
      const double* scores = block.of(c);
      for (Index i = 0; i < size; ++i) {
        labels[i] = std::max(labels[i], c * (scores[i] > highest[i]));
        highest[i] = std::max(highest[i], scores[i]);
      }
    }
  });
}

void log_densities(Job& job, const Gaussians& gaussians, const RealMatrix& rows, double* out) {
  for_scored_blocks(job, gaussians, rows, kNegligibleShare, [&](Block& block, Index top) {
    block.exponentiate();
    std::copy_n(block.log_densities(), block.size(), out + top);
  });
}

void probabilities(Job& job, const Gaussians& gaussians, const RealMatrix& rows, double* out) {
  const Index k = gaussians.count();
  for_scored_blocks(job, gaussians, rows, kLeastShare, [&](Block& block, Index top) {
    block.exponentiate();
    for (Index c = 0; c < k; ++c) {
      block.settle(c, 0);
      const double* roots = block.of(c);
      for (Index i = 0; i < block.size(); ++i) out[(top + i) * k + c] = roots[i] * roots[i];
    }
  });
}

}  // namespace brisk::mixture

#include "density/mixture/moments.hpp"

#include <cmath>
#include <numeric>
#include <optional>

#include "simd/product.hpp"

namespace brisk::mixture {
namespace {

// Clearing a part's sums and adding them up can cost as much as forty rows do.
constexpr Index kFewestPartRows = 4 * kBlockRows;
// Parts run in waves, whose sums take this many values unless there are more threads than parts.
constexpr Index kMostSumsInAWave = 500'000;

// Where one part keeps its sums: the log densities', then the totals, first and second moments.
class Layout {
 public:
  explicit Layout(const Moments& wanted)
      : k_(wanted.anchors.rows), d_(wanted.anchors.cols), kind_(wanted.kind) {}

  bool has_products() const { return kind_ == Seconds::products || kind_ == Seconds::pooled; }
  Index stride() const { return stride_; }
  Index total(Index c) const { return 1 + c; }
  Index firsts(Index c) const { return round_up(1 + k_, 8) + c * stride_; }
  Index seconds(Index c) const { return firsts(k_) + (kind_ == Seconds::pooled ? 0 : c * each()); }
  Index size() const { return round_up(seconds(k_ - 1) + each(), 8); }

  // About what a component costs for each row of a whole block, and for a row taken by itself.
  double cycles_in_strips() const { return has_products() ? d_ * (d_ + 6.0) / 14 : d_ / 3.5; }
  double cycles_alone() const { return 20 + (has_products() ? d_ * (d_ + 24.0) / 14 : d_ / 1.5); }

  void write(const double* sums, const Moments& out) const {
    std::copy_n(sums + total(0), k_, out.totals);
    for (Index c = 0; c < k_; ++c) {
      std::copy_n(sums + firsts(c), d_, out.firsts + c * d_);
      if (kind_ == Seconds::squares) std::copy_n(sums + seconds(c), d_, out.seconds + c * d_);
      if (kind_ == Seconds::products || (kind_ == Seconds::pooled && c == 0)) {
        write_symmetric(sums + seconds(c), out.seconds + c * d_ * d_);
      }
    }
  }

 private:
  Index each() const { return kind_ == Seconds::none ? 0 : stride_ * (has_products() ? d_ : 1); }

  void write_symmetric(const double* upper, double* out) const {
    for (Index i = 0; i < d_; ++i) {
      for (Index j = i; j < d_; ++j) out[i * d_ + j] = out[j * d_ + i] = upper[i * stride_ + j];
    }
  }

  Index k_, d_;
  Seconds kind_;
  Index stride_ = simd::padded<double>(d_);
};

// Adds the products of weighted rows, panel by panel down to the diagonal.
void add_upper_products(const double* rows, Index count, Index cols, Index stride, double* out) {
  const simd::DenseKernels<double>& dense = simd::kernels().dense64;
  for (Index left = 0; left < cols; left += dense.panel_cols) {
    const Index right = std::min(cols, left + dense.panel_cols);
    const simd::Product<double> product{
        rows, 1, stride, rows + left, stride, dense.panel_cols, right, right - left, count};
    dense.multiply(product, true, out + left, stride);
  }
}

// Adds a block's moments in one component: of all rows side by side, or of those few with a share.
void add_component(Block& block, Index c, double least, const Moments& wanted, const Layout& layout,
                   double* sums) {
  const auto [total, count] = block.settle(c, least);
  if (count == 0) return;
  sums[layout.total(c)] += total;
  const Index cols = wanted.anchors.cols, stride = layout.stride();
  const simd::Shares shares{block.of(c), wanted.anchors.row(c)};
  double* firsts = sums + layout.firsts(c);
  double* seconds = wanted.kind == Seconds::none ? nullptr : sums + layout.seconds(c);
  double* scratch = block.scratch();

  if (block.size() * (layout.cycles_in_strips() - 1) <= count * layout.cycles_alone()) {
    if (!layout.has_products())
      return kernels().add_powers(block.strips(), shares, firsts, seconds);
    return kernels().add_products(block.strips(), shares, scratch, firsts, seconds, stride);
  }
  Index members[kBlockRows], found = 0;
  for (Index i = 0; i < block.size(); ++i) {
    members[found] = i;
    found += shares.roots[i] > 0;
  }
  for (Index m = 0; m < found; ++m) {
    const double* row = block.row(members[m]);
    const double root = shares.roots[members[m]];
    if (wanted.kind == Seconds::squares) {
      simd::kernels().add_moments(row, true, shares.anchor, root * root, cols, firsts, seconds);
    } else {
      double* weighted = scratch + (seconds ? m * stride : 0);
      kernels().weigh_row(row, shares.anchor, root, cols, weighted, firsts);
      for (Index j = cols; j < stride; ++j) weighted[j] = 0;
    }
  }
  if (layout.has_products()) add_upper_products(scratch, found, cols, stride, seconds);
}

// share_out(block, its first row, the sum of log densities) prepares a block for settle().
double accumulate(Job& job, const RealMatrix& rows, const Gaussians* gaussians, const Moments& out,
                  Callback<Block&, Index, double&> share_out) {
  const Layout layout(out);
  const Index k = out.anchors.rows, size = layout.size();
  const double cycles = (gaussians ? gaussians->cycles() : rows.cols) + k * 2 +
                        (gaussians ? k : 1) * layout.cycles_in_strips();
  const bool is_slow = layout.cycles_in_strips() * kBlockRows > tuning::kCyclesPerCheckpoint;
  const Index fewest = std::max(items_per_task(cycles), kFewestPartRows);
  const Index part_rows =
      round_up(std::max(fewest, ceil_div(rows.rows, 2 * tuning::kMostParts)), kBlockRows);
  const Index parts = ceil_div(rows.rows, part_rows);
  // Parts are added up in their order, so the size of a wave changes no bit.
  const Index wave = std::min(parts, round_up(ceil_div(kMostSumsInAWave, size), job.threads()));
  Buffer<double> all(size, 0.0), partial(wave * size);
  std::vector<std::optional<Block>> blocks(job.threads());

  for (Index first = 0; first < parts; first += wave) {
    const Index count = std::min(wave, parts - first);
    job.for_each(count, cycles * count * part_rows, [&](Index task, int worker) {
      std::optional<Block>& block = blocks[worker];
      if (!block) block.emplace(rows.cols, k);
      double* sums = partial.data() + task * size;
      std::fill_n(sums, size, 0.0);
      const Index begin = (first + task) * part_rows, end = std::min(rows.rows, begin + part_rows);
      double unchecked = 0;
      for (Index top = begin; top < end; top += kBlockRows) {
        block->load(rows.slice(top, std::min(end, top + kBlockRows)));
        share_out(*block, top, sums[0]);
        for (Index c = 0; c < k; ++c) {
          if (is_slow) job.checkpoint();
          const double least = gaussians ? kNegligibleShare * gaussians->weight(c) : 0;
          add_component(*block, c, least, out, layout, sums);
        }
        if ((unchecked += cycles * kBlockRows) < tuning::kCyclesPerCheckpoint) continue;
        unchecked = 0;
        job.checkpoint();
      }
    });
    job.for_ranges(size, 2048, count * 0.5, [&](Index begin, Index end, int) {
      for (Index part = 0; part < count; ++part) {
        const double* sums = partial.data() + part * size;
        for (Index i = begin; i < end; ++i) all[i] += sums[i];
      }
    });
  }
  layout.write(all.data(), out);
  return all[0];
}

// With root_of(row, component) for the roots of the shares.
template <class RootOf>
void given_moments(Job& job, const RealMatrix& rows, const Moments& out, RootOf root_of) {
  accumulate(job, rows, nullptr, out, [&](Block& block, Index top, double&) {
    for (Index c = 0; c < out.anchors.rows; ++c) {
      double* roots = block.of(c);
      for (Index i = 0; i < block.size(); ++i) roots[i] = root_of(top + i, c);
      std::fill(roots + block.size(), roots + kBlockRows, 0.0);
    }
    block.keep_roots();
  });
}

}  // namespace

double expected_moments(Job& job, const RealMatrix& rows, const Gaussians& gaussians,
                        const Moments& out) {
  return accumulate(job, rows, &gaussians, out, [&](Block& block, Index, double& total) {
    gaussians.score(job, block, kNegligibleShare);
    block.exponentiate();
    total += std::accumulate(block.log_densities(), block.log_densities() + block.size(), 0.0);
  });
}

void labelled_moments(Job& job, const RealMatrix& rows, const Index* labels, const Moments& out) {
  given_moments(job, rows, out, [=](Index i, Index c) { return double(labels[i] == c); });
}

void weighted_moments(Job& job, const RealMatrix& rows, const double* shares, const Moments& out) {
  const Index k = out.anchors.rows;
  given_moments(job, rows, out, [=](Index i, Index c) { return std::sqrt(shares[i * k + c]); });
}

}  // namespace brisk::mixture

#include "svm/kernel_matrix.hpp"

#include "simd/dispatch.hpp"

namespace brisk::svm {
namespace {

// Laying out a target costs as much as this many of its values.
constexpr Index kValuesPerLayout = 8;
// With this many tasks for each, threads finish at nearly the same time.
constexpr Index kTasksPerThread = 8;

}  // namespace

// Enough to pay for laying out the targets, and few enough to stay in the cache.
Index KernelMatrix::sources_at_once() const {
  return Targets::kBlockRows * static_cast<Index>(std::clamp(150 / rows_.cycles, 8.0, 32.0));
}

void KernelMatrix::for_blocks(Ids targets, Callback<Index, Targets&> use) {
  const double cycles = (sources_.size() + kValuesPerLayout) * rows_.cycles;
  Index most = Targets::most(rows_.X), step = most * items_per_task(cycles * most);
  // No sum runs across targets, so the threads may decide how those are divided.
  if (const int threads = job_.threads_for(cycles * targets.size()); threads > 1) {
    const Index panel = simd::kernels().dense32.panel_cols;
    most = std::min(most, round_up(ceil_div(std::ssize(targets), 2 * threads), panel));
    step = std::min(step, most * ceil_div(std::ssize(targets), most * kTasksPerThread * threads));
  }
  const bool has_short_rows = !rows_.X.is_sparse() && rows_.X.dense().row_bytes() <= 512;
  job_.for_ranges(std::ssize(targets), step, cycles, [&](Index begin, Index end, int worker) {
    for (Index first = begin; first < end; first += most) {
      targets_[worker].load(rows_.kernel, sources_, rows_.X, rows_.terms.data(),
                            targets.subspan(first, std::min(most, end - first)));
      // Short rows are read in an order that the hardware does not foresee.
      for (Index t = first + most; has_short_rows && t < std::min(first + 2 * most, end); ++t) {
        rows_.X.dense().prefetch_row(targets[t]);
      }
      use(first, targets_[worker]);
    }
  });
}

void KernelMatrix::fill(Ids sources, Ids targets, double* const* out) {
  for (Index begin = 0, step = sources_at_once(); begin < std::ssize(sources); begin += step) {
    const Index count = std::min<Index>(step, std::ssize(sources) - begin);
    sources_.load(job_, rows_.kernel, rows_.X, rows_.terms.data(), sources.subspan(begin, count),
                  is_rough_);
    for_blocks(targets, [&](Index first, Targets& loaded) {
      for (Index at = 0; at < count; at += Targets::kBlockRows) {
        const Index some = std::min(Targets::kBlockRows, count - at), width = loaded.width();
        const double* values = loaded.block(at, some);
        for (Index i = 0; i < some; ++i) {
          std::copy_n(values + i * width, width, out[begin + at + i] + first);
        }
      }
    });
  }
}

void KernelMatrix::add(Ids sources, const double* weights, Ids targets, double* sums) {
  static constexpr double kOne = 1;
  const bool is_linear = rows_.kernel.kind == Kernel::kLinear;
  const Index step = sources_at_once() * (is_linear ? 4 : 1);
  for (Index begin = 0; begin < std::ssize(sources); begin += step) {
    const Index count = std::min<Index>(step, std::ssize(sources) - begin);
    sources_.load(job_, rows_.kernel, rows_.X, rows_.terms.data(), sources.subspan(begin, count),
                  is_rough_);
    if (is_linear) sources_.add_up(weights + begin);
    for_blocks(targets, [&](Index first, Targets& loaded) {
      loaded.add(0, sources_.size(), is_linear ? &kOne : weights + begin, sums + first);
    });
  }
}

}  // namespace brisk::svm

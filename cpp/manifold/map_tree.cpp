#include "manifold/map_tree.hpp"

#include <bit>
#include <limits>

#include "runtime/denormals.hpp"
#include "simd/dispatch.hpp"
#include "table/ordering.hpp"

namespace brisk::manifold {
namespace {

using simd::MapBox;
using simd::MapQuad;

// One task measures the cells of so many levels, which hold 1,024 points.
constexpr int kBlockLevels = 5;
constexpr Index kBlockPoints = Index{1} << 2 * kBlockLevels;

// A cell's width is taken as its radius about its centre of mass times this, over the root of the
// number of axes. A cube's is 2; from a leaf's nearest edge, this errs no more than a quadtree
// does.
constexpr double kWidthPerRadius = 1.7;
// The similarity is smooth at distances below 1, so even from within, a cell may count as this far.
constexpr double kLeastDistance = 0.5;

// Taking a cell as one point makes it seem too weak from afar, and too strong from within. This
// cancels that to second order in its spread, for a round cell at the squared distance x. The
// factor gave the least error in the forces on maps of Fashion-MNIST at several scales.
template <int Axes>
float base_of(float variance, float reach) {
  const float x = std::min(0.7f * reach, 1e9f);
  return 1 - variance * (Axes == 2 ? (x - 1) / (x + 1) : (x - 3) / (3 * (x + 2)));
}

struct Numbered {
  float at[3];
  std::int32_t number;
};

// Puts the first `half` points on one side of the rest.
void split(std::span<Numbered> points, Index half) {
  if (std::ssize(points) <= half) return;
  Numbered low = points[0], high = low;
  for (const Numbered& point : points) {
    for (int a = 0; a < 3; ++a) {
      low.at[a] = std::min(low.at[a], point.at[a]);
      high.at[a] = std::max(high.at[a], point.at[a]);
    }
  }
  int axis = 0;
  for (int a = 1; a < 3; ++a) {
    if (high.at[a] - low.at[a] > high.at[axis] - low.at[axis]) axis = a;
  }
  table::select_nth(points.begin(), points.begin() + half, points.end(),
                    [=](const Numbered& a, const Numbered& b) { return a.at[axis] < b.at[axis]; });
}

void split_runs(std::span<Numbered> points, Index run) {
  for (Index begin = 0; begin < std::ssize(points); begin += run) {
    split(points.subspan(begin, std::min(run, std::ssize(points) - begin)), run / 2);
  }
}

}  // namespace

std::vector<std::int32_t> compact_order(Job& job, const float* points, Index n_points,
                                        Index n_axes) {
  constexpr double kCyclesPerSplit = 30;
  std::vector<Numbered> all(n_points);
  for (std::int32_t i = 0; i < n_points; ++i) {
    std::copy_n(points + i * tree_stride(n_axes), n_axes, all[i].at);
    all[i].number = i;
  }
  Index run = std::bit_ceil<std::uint64_t>(n_points);
  for (; run > kBlockPoints; run /= 2) {
    job.for_ranges(n_points, run, kCyclesPerSplit, [&](Index begin, Index end, int) {
      split({all.data() + begin, all.data() + end}, run / 2);
    });
  }
  job.for_ranges(n_points, run, 8 * kCyclesPerSplit, [&](Index begin, Index end, int) {
    for (Index part = run; part > 4; part /= 2) {
      split_runs({all.data() + begin, all.data() + end}, part);
    }
  });
  std::vector<std::int32_t> order(n_points);
  for (Index i = 0; i < n_points; ++i) order[i] = all[i].number;
  return order;
}

MapTree::MapTree(Index n_points, Index n_axes, double angle)
    : n_points_(n_points),
      stride_(tree_stride(n_axes)),
      reach_per_square_(std::pow(kWidthPerRadius / std::max(angle, 1e-10), 2) / n_axes),
      softness_(angle > 0 ? kLeastDistance * kLeastDistance * degrees_of_freedom(n_axes) : 0),
      first_quads_{0} {
  require(n_axes >= 1 && n_axes <= 3, "a map's tree has one to three axes");
  for (Index cells = n_points, level = 0; cells > 1 || level <= kBlockLevels; ++level) {
    const Index n_quads = ceil_div(cells, 4), first = first_quads_.back();
    // The last leaf is read whole.
    quads_.resize(first + (level == 0 ? round_up(n_quads, 4) : n_quads));
    for (Index q = 0; q < n_quads; ++q) {
      quads_[first + q].present = (1 << std::min<Index>(4, cells - 4 * q)) - 1;
      if (level > 0) quads_[first + q].first_inner = first_quads_[level - 1] + 4 * q;
    }
    first_quads_.push_back(std::ssize(quads_));
    cells = n_quads;
  }
  for (Index i = 0; i < n_points; ++i) quads_[i / 4].mass[i % 4] = quads_[i / 4].base[i % 4] = 1;
  boxes_.resize(quads_.size());
  scatters_.resize(quads_.size());
}

const simd::MapTreeKernels& MapTree::kernels() const {
  return stride_ == 2 ? simd::kernels().manifold->plane : simd::kernels().manifold->space;
}

std::span<const std::int32_t> MapTree::list(const MapBox& box, Index own_leaf,
                                            Scratch& scratch) const {
  const simd::MapLevels levels{quads_.data(), first_quads_.data(),
                               static_cast<int>(first_quads_.size()) - 1};
  std::int32_t* cells = scratch.cells.ensure(n_points_ + 4);
  std::int32_t* waiting = scratch.waiting.ensure(std::ssize(quads_) + 4);
  return {cells, cells + kernels().list_cells(levels, box, own_leaf, waiting, cells)};
}

// Makes a cell of the next level from each of these quads.
template <int Axes>
void MapTree::summarize(int level, Index begin, Index end) {
  for (Index q = begin; q < end; ++q) {
    const MapQuad& quad = quads_[first_quads_[level] + q];
    MapBox box;
    float scatter = 0;
    if (level == 0) {
      for (int a = 0; a < Axes; ++a) {
        const float* c = quad.centre[a];
        box.low[a] = std::min(std::min(c[0], c[1]), std::min(c[2], c[3]));
        box.high[a] = std::max(std::max(c[0], c[1]), std::max(c[2], c[3]));
      }
    } else {
      const MapBox* inner = &boxes_[quad.first_inner];
      box = inner[0];
      scatter = scatters_[quad.first_inner];
      for (int c = 1; quad.present >> c; ++c) {
        scatter += scatters_[quad.first_inner + c];
        for (int a = 0; a < Axes; ++a) {
          box.low[a] = std::min(box.low[a], inner[c].low[a]);
          box.high[a] = std::max(box.high[a], inner[c].high[a]);
        }
      }
    }
    MapQuad& outer = quads_[first_quads_[level + 1] + q / 4];
    MapBox& kept = boxes_[first_quads_[level] + q];
    const float* m = quad.mass;
    const float mass = (m[0] + m[1]) + (m[2] + m[3]), share = 1 / mass;
    float square = 0;
    for (int a = 0; a < Axes; ++a) {
      const float* c = quad.centre[a];
      // Measured from the first, so that equal points have their very place as the centre.
      const float moment = m[1] * (c[1] - c[0]) + m[2] * (c[2] - c[0]) + m[3] * (c[3] - c[0]);
      const float centre = c[0] + moment * share;
      const float radius = std::max(centre - box.low[a], box.high[a] - centre);
      square += radius * radius;
      const auto part = [&](int i) { return m[i] * (c[i] - centre) * (c[i] - centre); };
      scatter += (part(0) + part(1)) + (part(2) + part(3));
      outer.centre[a][q % 4] = centre;
      kept.low[a] = box.low[a];
      kept.high[a] = box.high[a];
    }
    outer.mass[q % 4] = mass;
    outer.reach[q % 4] = square * reach_per_square_ - softness_;
    outer.base[q % 4] = base_of<Axes>(scatter * share, square * reach_per_square_);
    scatters_[first_quads_[level] + q] = scatter;
  }
}

template <int Axes>
void MapTree::fit_all(Job& job, const float* points) {
  constexpr double kCyclesPerPoint = 15;
  constexpr Index kStride = tree_stride(Axes);
  job.for_ranges(n_points_, kBlockPoints, kCyclesPerPoint, [&](Index begin, Index end, int) {
    const FlushDenormals flush;
    for (Index i = begin; i < round_up(end, simd::kLeafPoints); ++i) {
      // Spare places repeat the last point, which keeps them in their leaf's box.
      const float* point = points + std::min(i, end - 1) * kStride;
      for (int a = 0; a < Axes; ++a) quads_[i >> 2].centre[a][i & 3] = point[a];
    }
    for (int level = 0; level < kBlockLevels; ++level) {
      summarize<Axes>(level, begin /= 4, end = ceil_div(end, 4));
    }
  });
  for (int level = kBlockLevels; level + 2 < std::ssize(first_quads_); ++level) {
    summarize<Axes>(level, 0, first_quads_[level + 1] - first_quads_[level]);
  }
}

void MapTree::fit(Job& job, const float* points) {
  stride_ == 2 ? fit_all<2>(job, points) : fit_all<3>(job, points);
}

}  // namespace brisk::manifold

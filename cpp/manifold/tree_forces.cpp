// The pull of the nearest neighbours, and the push of all points by Barnes and Hut's method.
#include <numeric>

#include "manifold/joint_graph.hpp"
#include "manifold/map_tree.hpp"
#include "runtime/denormals.hpp"
#include "simd/dispatch.hpp"

namespace brisk::manifold {
namespace {

using simd::kLeafPoints;

// Orders sums.
constexpr Index kTaskPoints = 8 * kLeafPoints;
// What it takes to list a cell and push a leaf with it, and to follow an edge.
constexpr double kCyclesPerCell = 10, kCyclesPerEdge = 1.2;
// What sorting and renumbering take for each point, beside an edge's worth for each edge.
constexpr double kCyclesToSort = 400;
// Sorting also keeps neighbours close in memory, which the count of cells does not show.
constexpr Index kMostMovesUnsorted = 60;

class TreeForces final : public Forces {
 public:
  TreeForces(Job& job, const SparseMatrix& affinities, ForceLaw law)
      : n_points_(affinities.rows),
        n_axes_(law.n_axes),
        is_steep_(law.is_steep && law.n_axes == 3),
        graph_(job, affinities),
        tree_(n_points_, n_axes_, law.angle) {}

  Index stride() const override { return tree_stride(n_axes_); }
  double negative_entropy() const override { return graph_.negative_entropy(); }

  // As points move, cells overlap and lists grow. They are sorted again once that has cost as much
  // as sorting does.
  std::span<const std::int32_t> rearrange(Job& job, const float* points) override {
    const double cost = kCyclesToSort * n_points_ + kCyclesPerEdge * graph_.n_edges();
    if (moves_ < kMostMovesUnsorted && kCyclesPerCell * spare_cells_ < cost) return {};
    former_ = compact_order(job, points, n_points_, n_axes_);
    graph_.renumber(job, former_);
    moves_ = spare_cells_ = 0;
    return former_;
  }

  simd::MapSums evaluate(Job& job, const float* points, bool wants_strain, float* pull,
                         float* push) override {
    tree_.fit(job, points);
    const simd::MapTreeKernels& kernels =
        is_steep_ ? simd::kernels().manifold->steep_space : tree_.kernels();
    const Index n_tasks = ceil_div(n_points_, kTaskPoints);
    std::vector<simd::MapSums> sums(n_tasks);
    std::vector<Index> listed(n_tasks);
    scratch_.resize(job.threads());
    const double cycles = kCyclesPerEdge * graph_.n_edges() + kCyclesPerCell * cells_;
    job.for_each(n_tasks, cycles, [&](Index task, int worker) {
      const FlushDenormals flush;
      const Index begin = task * kTaskPoints, end = std::min(n_points_, begin + kTaskPoints);
      double similarity = 0;
      Index n_cells = 0;
      for (Index first = begin; first < end; first += kLeafPoints) {
        const auto cells = tree_.cells_around(first / kLeafPoints, scratch_[worker]);
        similarity += kernels.repel(tree_.quads(), first / kLeafPoints, cells.data(),
                                    std::ssize(cells), push + first * stride());
        n_cells += std::ssize(cells);
      }
      listed[task] = n_cells;
      sums[task] = {similarity,
                    kernels.attract(graph_.edges(), points, begin, end, wants_strain, pull)};
    });
    std::fill(push + n_points_ * stride(), push + round_up(n_points_, kLeafPoints) * stride(),
              0.0f);
    cells_ = std::accumulate(listed.begin(), listed.end(), Index{0});
    fewest_cells_ = moves_++ == 0 ? cells_ : std::min(fewest_cells_, cells_);
    spare_cells_ += cells_ - fewest_cells_;
    return total_of(sums);
  }

 private:
  Index n_points_, n_axes_;
  bool is_steep_;
  JointGraph graph_;
  MapTree tree_;
  std::vector<MapTree::Scratch> scratch_;
  std::vector<std::int32_t> former_;
  Index moves_ = kMostMovesUnsorted;  // since the last sort
  Index cells_ = 0, fewest_cells_ = 0, spare_cells_ = 0;
};

}  // namespace

std::unique_ptr<Forces> tree_forces(Job& job, const SparseMatrix& affinities, ForceLaw law) {
  return std::make_unique<TreeForces>(job, affinities, law);
}

}  // namespace brisk::manifold

#include "density/precomputed.hpp"

#include <numeric>
#include <queue>

#include "density/leaf_tree.hpp"

namespace brisk::density {
namespace {

void require_square(const Rows& distances) {
  require_item_count(distances.rows);
  require(distances.rows == distances.cols, "the distances must be a square matrix");
}

double row_cycles(const Rows& distances) { return 20 + 3.0 * distances.entries() / distances.rows; }

// Calls visit(column, distance).
template <class Visit>
void for_entries(const Rows& distances, Index row, Visit visit) {
  if (distances.is_sparse()) {
    distances.sparse().visit([&](auto matrix) {
      const auto [columns, values, count] = matrix.row(row);
      for (Index i = 0; i < count; ++i) visit(Index{columns[i]}, double{values[i]});
    });
  } else {
    distances.dense().visit([&](auto matrix) {
      for (Index j = 0; j < matrix.cols; ++j) visit(j, double{matrix.row(row)[j]});
    });
  }
}

}  // namespace

void dbscan_of_distances(Job& job, const Rows& distances, const Density& density, Index* labels,
                         bool* is_core) {
  require_square(distances);
  const Index n = distances.rows;
  const double cycles = row_cycles(distances);
  job.for_ranges(n, items_per_task(cycles), cycles, [&](Index first, Index last, int) {
    for (Index row = first; row < last; ++row) {
      WideSum sum;
      bool lists_itself = false;
      for_entries(distances, row, [&](Index other, double distance) {
        lists_itself |= other == row;
        if (distance <= density.radius) sum.add(density.weight(other));
      });
      if (!lists_itself) sum.add(density.weight(row));
      is_core[row] = density.is_enough(sum), labels[row] = -1;
    }
    job.advance(last - first);
  });
  const Index rows_per_checkpoint = items_per_task(cycles);
  std::vector<Index> waiting;
  for (Index seed = 0, next = 0, n_read = 0; seed < n; ++seed, job.advance(1)) {
    if (!is_core[seed] || labels[seed] >= 0) continue;
    const Index label = labels[seed] = next++;
    for (waiting.push_back(seed); !waiting.empty();) {
      if (++n_read % rows_per_checkpoint == 0) job.checkpoint();
      const Index row = waiting.back();
      waiting.pop_back();
      for_entries(distances, row, [&](Index other, double distance) {
        if (!((distance <= density.radius) & (labels[other] < 0))) return;
        labels[other] = label;
        if (is_core[other]) waiting.push_back(other);
      });
    }
  }
}

void kth_least_entries(Job& job, const Rows& distances, Index k, double* out) {
  require_square(distances);
  require(k >= 1, "k is out of range");
  const double cycles = row_cycles(distances);
  job.for_ranges(distances.rows, items_per_task(cycles), cycles, [&](Index first, Index last, int) {
    for (Index row = first; row < last; ++row) {
      std::priority_queue<double> least;
      double limit = kInfinity;
      for_entries(distances, row, [&](Index, double distance) {
        if (!(distance < limit)) return;
        if (std::ssize(least) == k) least.pop();
        least.push(distance);
        if (std::ssize(least) == k) limit = least.top();
      });
      out[row] = limit;
    }
    job.advance(last - first);
  });
}

std::vector<Edge> prim_edges(Job& job, const Rows& distances, const double* cores, double alpha) {
  require_square(distances);
  const Index n = distances.rows, rows_per_checkpoint = items_per_task(row_cycles(distances));
  // For each row, its lightest edge from the tree. No edge is lighter than that of a row in it.
  constexpr double kTaken = -kInfinity;
  std::vector<double> weights(n, kInfinity);
  std::vector<Index> sources(n, 0);
  // A sparse row changes few weights, so these wait in a heap. A dense one is read in full anyway.
  using Offer = std::pair<double, Index>;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const bool is_sparse = distances.is_sparse();
  std::vector<Edge> edges;
  for (Index row = 0, first_free = 0; std::ssize(edges) < n - 1; job.advance(1)) {
    if (std::ssize(edges) % rows_per_checkpoint == 0) job.checkpoint();
    weights[row] = kTaken;
    while (weights[first_free] == kTaken) ++first_free;
    Offer best = {kInfinity, first_free};
    for_entries(distances, row, [&](Index other, double distance) {
      if (weights[other] == kTaken) return;
      const double scaled = alpha == 1 ? distance : distance / alpha;
      const double weight = std::max({0.0, scaled, cores[row], cores[other]});
      if (weight < weights[other]) {
        weights[other] = weight, sources[other] = row;
        if (is_sparse) offers.emplace(weight, other);
      }
      if (!is_sparse && weights[other] < best.first) best = {weights[other], other};
    });
    while (!offers.empty() && weights[offers.top().second] == kTaken) offers.pop();
    if (!offers.empty()) best = offers.top();
    row = best.second;
    edges.push_back({sources[row], row, best.first});
  }
  return edges;
}

}  // namespace brisk::density

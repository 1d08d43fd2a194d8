#include "density/linkage/chain.hpp"

#include <numeric>

#include "runtime/buffer.hpp"

namespace brisk::density {
namespace {

// A block of distances that stays in the cache until it is copied to its place.
constexpr Index kBlockRows = 64, kBlockCols = 512;
// Each step down a column misses the cache, so the loads are asked for this many steps early.
constexpr Index kLookAhead = 24;

// The pair (i, j), for i < j, is at row_start(i, n) + j.
Index row_start(Index i, Index n) { return i * (2 * n - i - 3) / 2 - 1; }

class Chain {
 public:
  Chain(Index n, double* distances) : n_(n), distances_(distances), active_(n), sizes_(n, 1.0) {
    std::iota(active_.begin(), active_.end(), 0);
  }

  // update(to_a, to_b, between, size_a, size_b, size) is the distance from a third to the union.
  template <class Update>
  Merges run(Job& job, Update update) {
    std::vector<Index> chain;
    while (active_.size() > 1) {
      job.checkpoint();
      if (chain.empty()) chain.push_back(active_[0]);
      const Index tip = chain.back(), before = chain.size() > 1 ? chain.end()[-2] : -1;
      const Index next = nearest(tip, before);
      if (next != before) {
        chain.push_back(next);
        continue;
      }
      merge(std::min(tip, next), std::max(tip, next), update);
      // Rounding can bring a cluster onto the chain twice.
      std::erase_if(chain, [&](Index cluster) { return cluster == tip || cluster == next; });
      chain.erase(std::unique(chain.begin(), chain.end()), chain.end());
      job.advance(1);
    }
    return std::move(merges_);
  }

 private:
  double& at(Index low, Index high) { return distances_[row_start(low, n_) + high]; }
  Index place_of(Index cluster) const {
    return std::ranges::lower_bound(active_, cluster) - active_.begin();
  }

  // The first of equals, unless `favoured` is among them.
  Index nearest(Index cluster, Index favoured) {
    const Index place = place_of(cluster), count = std::ssize(active_);
    Index best = active_[place == 0];
    double least = distance::kInfinity, second = least;
    const auto offer = [&](Index other, double distance) {
      if (!(distance < second)) return;
      second = std::max(least, distance);
      if (distance < least) least = distance, best = other;
    };
    for (Index i = 0; i < place; ++i) {
      if (i + kLookAhead < place) __builtin_prefetch(&at(active_[i + kLookAhead], cluster));
      offer(active_[i], at(active_[i], cluster));
    }
    const Index start = row_start(cluster, n_);
    for (Index i = place + 1; i < count; ++i) offer(active_[i], distances_[start + active_[i]]);
    merges_.has_ties |= are_tied(least, second);
    if (favoured < 0) return best;
    return least < at(std::min(cluster, favoured), std::max(cluster, favoured)) ? best : favoured;
  }

  // The union takes the place of b, which is the later.
  template <class Update>
  void merge(Index a, Index b, Update update) {
    const double between = at(a, b), size_a = sizes_[a], size_b = sizes_[b];
    distance::require_finite_distance(std::abs(between));
    merges_.edges.push_back({a, b, between});
    const Index place_a = place_of(a);
    active_.erase(active_.begin() + place_a);
    const Index place_b = place_of(b), count = std::ssize(active_);
    const auto renew = [&](Index other, double to_a, double& to_b) {
      to_b = update(to_a, to_b, between, size_a, size_b, sizes_[other]);
    };
    for (Index i = 0; i < place_b; ++i) {
      const Index other = active_[i], ahead = i + kLookAhead;
      if (ahead < place_a) __builtin_prefetch(&at(active_[ahead], a));
      if (ahead < place_b) __builtin_prefetch(&at(active_[ahead], b));
      renew(other, i < place_a ? at(other, a) : at(a, other), at(other, b));
    }
    for (Index i = place_b + 1; i < count; ++i) {
      renew(active_[i], at(a, active_[i]), at(b, active_[i]));
    }
    sizes_[b] += size_a;
  }

  const Index n_;
  double* distances_;
  std::vector<Index> active_;  // ascending
  std::vector<double> sizes_;
  Merges merges_;
};

}  // namespace

void condensed_distances(Job& job, distance::Metric metric, const RealMatrix& rows, double* out) {
  const Index n = rows.rows;
  const double cycles = n * distance::Measure(metric, rows.cols).cycles() / 2;
  job.for_ranges(n, kBlockRows, cycles, [&](Index top, Index bottom, int) {
    Buffer<double> block(kBlockRows * kBlockCols);
    for (Index left = top; left < n; left += kBlockCols) {
      const Index right = std::min(n, left + kBlockCols);
      distance::pairwise_distances(job, metric, rows.slice(top, bottom), rows.slice(left, right),
                                   true, block.data());
      for (Index i = top; i < bottom; ++i) {
        const Index first = std::max(left, i + 1);
        std::copy_n(block.data() + (i - top) * (right - left) + (first - left), right - first,
                    out + (row_start(i, n) + first));
      }
    }
    job.advance(bottom - top);
  });
}

void condense(Job& job, const RealMatrix& square, double* out) {
  const Index n = square.rows;
  require(square.cols == n, "expected a square matrix");
  job.for_ranges(n, items_per_task(n), n, [&](Index top, Index bottom, int) {
    square.visit([&](auto matrix) {
      for (Index i = top; i < bottom; ++i) {
        std::copy(matrix.row(i) + i + 1, matrix.row(i) + n, out + (row_start(i, n) + i + 1));
      }
    });
    job.advance(bottom - top);
  });
}

// The order of each formula's steps decides its last bit, and so how ties fall.
Merges chain_merges(Job& job, Linkage linkage, Index n_rows, double* distances) {
  Chain chain(n_rows, distances);
  switch (linkage) {
    case Linkage::single:
      return chain.run(job, [](double a, double b, auto...) { return std::min(a, b); });
    case Linkage::complete:
      return chain.run(job, [](double a, double b, auto...) { return std::max(a, b); });
    case Linkage::average:
      return chain.run(job, [](double a, double b, double, double n_a, double n_b, double) {
        return (n_a * a + n_b * b) / (n_a + n_b);
      });
    default:
      return chain.run(job, [](double a, double b, double ab, double n_a, double n_b, double n) {
        const double part = 1 / (n_a + n_b + n);
        return std::sqrt((n + n_a) * part * a * a + (n + n_b) * part * b * b - n * part * ab * ab);
      });
  }
}

}  // namespace brisk::density

#include "density/scikit_prim.hpp"

#include <numbers>

#include "density/leaf_tree.hpp"

namespace brisk::density {
namespace {

using distance::kExactPanelRows;

// With the unused lanes of its first panel, a leaf fits a mask.
constexpr Index kLeafRows = kMaskBits - kExactPanelRows;

// Rows go by their positions here.
class Prim {
 public:
  Prim(Job& job, const RealMatrix& rows, simd::Metric metric, const double* places, double alpha)
      : job_(job),
        rows_(rows),
        places_(places),
        measure_(metric, rows.cols),
        tree_(job, rows, kLeafRows),
        alpha_(alpha),
        cores_(rows.rows),
        weights_(rows.rows, kInfinity),
        limits_(rows.rows + kMaskBits, kInfinity),
        sources_(rows.rows, 0),
        free_(tree_.choose(job, [](Item) { return true; })),
        summaries_(tree_.n_nodes()) {}

  void measure_cores(Index min_samples, const double* rough) {
    tree_.for_leaves(job_, rows_.rows * measure_.cycles() / 10, [&](Index home) {
      std::vector<double> found;
      for (Item at = tree_.begin(home); at < tree_.end(home); ++at) {
        if ((cores_[at] = rough[tree_.row_at(at)]) == 0) continue;
        job_.checkpoint();
        const double* query = row(tree_.row_at(at));
        double limits[kMaskBits];
        std::fill_n(limits, kMaskBits, limit_for(cores_[at]));
        found.clear();
        const auto descend = [&](const auto& self, Index node) -> void {
          if (sum_to(query, tree_.box(node)) > limits[0]) return;
          if (!tree_.is_leaf(node))
            return self(self, tree_.left(node)), self(self, tree_.right(node));
          for (const int i : Bits{within(query, node, limits)}) {
            found.push_back(distance(at, tree_.begin(node) + i));
          }
        };
        descend(descend, 0);
        require(std::ssize(found) >= min_samples, "the cores are not those of these rows");
        std::nth_element(found.begin(), found.begin() + min_samples - 1, found.end());
        cores_[at] = found[min_samples - 1];
      }
    });
  }

  std::vector<Edge> grow() {
    for (Index node = tree_.n_nodes() - 1; node >= 0; --node) summarize(node);
    std::vector<Edge> edges;
    for (Item at = summaries_[0].next; std::ssize(edges) < rows_.rows - 1;) {
      job_.checkpoint();
      Index node = tree_.leaf_at(at);
      free_[node] ^= bit(at - tree_.begin(node));
      for (summarize(node); node > 0;) summarize(node = (node - 1) / 2);
      offer(at, row(tree_.row_at(at)), 0);
      at = summaries_[0].next;
      edges.push_back({tree_.row_at(sources_[at]), tree_.row_at(at), weights_[at]});
    }
    return edges;
  }

 private:
  // Of a node's rows that are not yet in the tree.
  struct Summary {
    Item next = kNoItem;  // the first row of the least weight
    double limit = -1;    // the greatest
  };

  double limit_for(double reach) const {
    // Points on the sphere are rounded by an amount that does not shrink with their distance.
    if (places_) reach = 2 * std::sin(std::min(reach, std::numbers::pi) / 2) + 1e-13;
    return measure_.sum_limit(reach * (1 + kSumRounding));
  }

  double sum_to(const double* query, simd::Box box) const {
    return measure_.with_norm([&](auto norm) {
      double sum = 0;
      for (Index j = 0; j < rows_.cols; ++j) {
        const double nearest = std::min(std::max(query[j], box.low[j]), box.high[j]);
        const double term = norm.term(query[j] - nearest, measure_.metric().p);
        sum = norm.kTakesLargest ? std::max(sum, term) : sum + term;
      }
      return sum;
    });
  }

  double distance(Item from, Item to) const {
    const Index i = tree_.row_at(from), j = tree_.row_at(to);
    if (places_) {
      const double *a = places_ + 2 * i, *b = places_ + 2 * j;
      const double north = std::sin(0.5 * (a[0] - b[0])), east = std::sin(0.5 * (a[1] - b[1]));
      const double haversine = north * north + std::cos(a[0]) * std::cos(b[0]) * east * east;
      return 2 * std::asin(std::sqrt(std::clamp(haversine, 0.0, 1.0)));
    }
    return measure_.root(sum_to(row(i), {row(j), row(j)}));
  }

  const double* row(Index i) const { return static_cast<const double*>(rows_.row(i)); }
  static Index lane_of(Item at) { return at % kExactPanelRows; }

  // The leaf's free rows within their limits, which start at its first panel.
  Mask within(const double* query, Index leaf, const double* limits) const {
    const Index skipped = lane_of(tree_.begin(leaf));
    const simd::LimitedPoints points{tree_.panel_from(tree_.begin(leaf) - skipped), limits,
                                     rows_.cols};
    return touch_box_(measure_.metric(), points, free_[leaf] << skipped, {query, query}) >> skipped;
  }

  // Offers the edges from a row that has joined the tree. Returns whether a weight fell.
  bool offer(Item from, const double* query, Index node) {
    const double limit = summaries_[node].limit;
    if (limit < 0 || sum_to(query, tree_.box(node)) > limit) return false;
    bool has_fallen = false;
    if (tree_.is_leaf(node)) {
      const Item begin = tree_.begin(node);
      for (const int i : Bits{within(query, node, &limits_[begin - lane_of(begin)])}) {
        const Item at = begin + i;
        const double least = std::max(cores_[from], cores_[at]);
        if (least >= weights_[at]) continue;
        const double weight = std::max(least, distance(from, at) / alpha_);
        if (!(weight < weights_[at])) continue;
        weights_[at] = weight, sources_[at] = from, has_fallen = true;
        limits_[at] = weight > cores_[at] ? limit_for(weight * alpha_) : -1;
      }
    } else {
      has_fallen = offer(from, query, tree_.left(node));
      has_fallen |= offer(from, query, tree_.right(node));
    }
    if (has_fallen) summarize(node);
    return has_fallen;
  }

  void summarize(Index node) {
    Summary all;
    const auto add = [&](Summary part) {
      if (part.next == kNoItem) return;
      const auto key = [&](Item at) { return std::pair(weights_[at], tree_.row_at(at)); };
      if (all.next == kNoItem || key(part.next) < key(all.next)) all.next = part.next;
      all.limit = std::max(all.limit, part.limit);
    };
    if (tree_.is_leaf(node)) {
      const Item begin = tree_.begin(node);
      for (const int i : Bits{free_[node]}) add({begin + i, limits_[begin + i]});
    } else {
      add(summaries_[tree_.left(node)]), add(summaries_[tree_.right(node)]);
    }
    summaries_[node] = all;
  }

  Job& job_;
  const RealMatrix rows_;
  const double* places_;
  const distance::Measure measure_;
  const LeafTree tree_;
  const double alpha_;
  const simd::BoxTest touch_box_ = simd::kernels().density->touch_box;
  Buffer<double> cores_;
  // Each row's lightest edge from the tree, and the greatest sum that might make a lighter one.
  Buffer<double> weights_, limits_;
  Buffer<Item> sources_;
  std::vector<Mask> free_;
  std::vector<Summary> summaries_;
};

}  // namespace

std::vector<Edge> scikit_prim_edges(Job& job, const RealMatrix& rows, simd::Metric metric,
                                    const double* places, Index min_samples, const double* cores,
                                    double alpha) {
  require(rows.is_double && rows.cols > 0 && min_samples >= 1, "expected float64 rows");
  Prim prim(job, rows, metric, places, alpha);
  prim.measure_cores(min_samples, cores);
  return prim.grow();
}

}  // namespace brisk::density

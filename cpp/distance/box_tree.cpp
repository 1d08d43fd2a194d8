#include "distance/box_tree.hpp"

#include "distance/kd_tree.hpp"
#include "runtime/random.hpp"

namespace brisk::distance {
namespace {

// Sums that were added in different orders are within this share of each other.
constexpr double kRounding = 1e-11;

class Builder {
 public:
  Builder(Job& job, Matrix<const double> rows, Index* row_at, Matrix<Index> spans,
          Matrix<double> lows, Matrix<double> highs, LeafOrder order)
      : job_(job),
        order_(order),
        rows_(rows),
        row_at_(row_at),
        spans_(spans),
        lows_(lows),
        highs_(highs),
        keys_(rows.rows) {}

  void build() {
    std::iota(row_at_, row_at_ + rows_.rows, 0);
    const double level_cycles = rows_.rows * (40.0 + rows_.cols);
    std::vector<Span> level = {{0, 0, rows_.rows}};
    while (std::ssize(level) < 4 * job_.threads() && !is_leaf(level[0])) {
      job_.for_each(std::ssize(level), level_cycles, [&](Index i, int) { fill(level[i]); });
      std::vector<Span> next;
      for (const Span& span : level) next.insert(next.end(), {span.left(), span.right()});
      level = std::move(next);
    }
    job_.for_each(std::ssize(level), 8 * level_cycles, [&](Index i, int) { grow(level[i]); });
  }

 private:
  struct Key {
    double value;
    Index row;

    bool operator<(const Key& other) const {
      return (value < other.value) | ((value == other.value) & (row < other.row));
    }
  };

  bool is_leaf(const Span& span) const { return span.left().node >= spans_.rows; }

  void grow(const Span& span) {
    fill(span);
    if (is_leaf(span)) return;
    grow(span.left());
    grow(span.right());
  }

  void fill(const Span& span) {
    if (span.end - span.begin > 4096) job_.checkpoint();
    spans_.row(span.node)[0] = span.begin;
    spans_.row(span.node)[1] = span.end;
    const Index column = enclose(span);
    if (is_leaf(span)) return;
    for (Index at = span.begin; at < span.end; ++at) {
      keys_[at] = {rows_.row(row_at_[at])[column], row_at_[at]};
      require(!std::isnan(keys_[at].value), "the rows hold NaN");
    }
    Key* keys = keys_.data();
    if (order_ == LeafOrder::any) {
      halve(span);
    } else {
      std::nth_element(keys + span.begin, keys + span.middle(), keys + span.end);
    }
    for (Index at = span.begin; at < span.end; ++at) row_at_[at] = keys[at].row;
  }

  // Moves the lesser half of the keys to the front, with no branch on a key.
  void halve(const Span& span) {
    Key *low = &keys_[span.begin], *high = &keys_[span.end];
    const Key* const middle = &keys_[span.middle()];
    const auto move_to_front = [&](auto is_chosen) {
      Key* front = low;
      for (Key* at = low; at < high; ++at) {
        const Key key = *at;
        *at = *front;
        *front = key;
        front += is_chosen(key.value);
      }
      return front;
    };
    Random random(span.begin, span.end);
    while (low < middle && middle < high) {
      constexpr Index kMostSampled = 63;
      const Index count = high - low, n_sampled = count > 2000 ? kMostSampled : count > 200 ? 9 : 1;
      double sample[kMostSampled];
      for (Index i = 0; i < n_sampled; ++i) sample[i] = low[random.below(count)].value;
      double* const pick = sample + (middle - low) * n_sampled / count;
      if (n_sampled > 1) std::nth_element(sample, pick, sample + n_sampled);
      const double pivot = *pick;
      Key* cut = move_to_front([=](double value) { return value < pivot; });
      if (cut == low) {
        cut = move_to_front([=](double value) { return value == pivot; });
        if (cut >= middle) return;
      }
      (cut <= middle ? low : high) = cut;
    }
  }

  // Sets the node's box, and returns the first of its widest columns.
  Index enclose(const Span& span) {
    const Index cols = rows_.cols;
    double* __restrict low = lows_.row(span.node);
    double* __restrict high = highs_.row(span.node);
    std::fill_n(low, cols, kInfinity);
    std::fill_n(high, cols, -kInfinity);
    // Four rows at a time wait for memory together, and store a quarter as often.
    for (Index at = span.begin; at < span.end; at += 4) {
      const auto row = [&](Index i) { return rows_.row(row_at_[std::min(at + i, span.end - 1)]); };
      const double *a = row(0), *b = row(1), *c = row(2), *d = row(3);
      for (Index j = 0; j < cols; ++j) {
        low[j] = std::min(low[j], std::min(std::min(a[j], b[j]), std::min(c[j], d[j])));
        high[j] = std::max(high[j], std::max(std::max(a[j], b[j]), std::max(c[j], d[j])));
      }
    }
    Index widest = 0;
    for (Index j = 1; j < cols; ++j) {
      if (high[j] - low[j] > high[widest] - low[widest]) widest = j;
    }
    return widest;
  }

  Job& job_;
  LeafOrder order_;
  Matrix<const double> rows_;
  Index* row_at_;
  Matrix<Index> spans_;
  Matrix<double> lows_, highs_;
  Buffer<Key> keys_;
};

}  // namespace

void build_box_tree(Job& job, Matrix<const double> rows, Index* row_at, Matrix<Index> spans,
                    Matrix<double> lows, Matrix<double> highs, LeafOrder order) {
  Builder(job, rows, row_at, spans, lows, highs, order).build();
}

void SumHeap::replace_greatest(double sum, Index row) {
  Index hole = 0;
  for (Index child = 1; child < size; child = 2 * hole + 1) {
    child += child + 1 < size && sums[child + 1] > sums[child];
    if (sums[child] <= sum) break;
    sums[hole] = sums[child];
    rows[hole] = rows[child];
    hole = child;
  }
  sums[hole] = sum;
  rows[hole] = row;
}

// One query's way through the tree.
template <class Norm>
class BoxTree::Walk {
 public:
  Walk(const BoxTree& tree, const double* query)
      : tree_(tree), metric_(tree.measure_.metric()), query_(query) {}

  Index nearest(const Span& span, SumHeap& heap) const {
    if (is_leaf(span)) {
      const auto offer = [&](Index row, double sum) {
        if (sum < heap.limit()) heap.replace_greatest(sum, row);
      };
      if (tree_.panels_.size() == 0) {
        scan_rows(span, offer);
      } else {
        scan_panels(span, heap.limit(), [&](Index row, double sum) {
          if (sum * (1 - kRounding) < heap.limit()) offer(row, sum_to(row));
        });
      }
      return span.end - span.begin;
    }
    const Span sides[] = {span.left(), span.right()};
    const double sums[] = {least_sum(sides[0]), least_sum(sides[1])};
    const bool first = sums[1] < sums[0];
    Index n_read = 0;
    for (const bool side : {first, !first}) {
      if (sums[side] < heap.limit()) n_read += nearest(sides[side], heap);
    }
    return n_read;
  }

  void within(const Span& span, double radius, bool wants_distances,
              std::vector<Neighbor>& found) const {
    if (root(least_sum(span)) > radius) return;
    const bool is_enclosed = root(greatest_sum(span)) <= radius;
    if (is_enclosed && !wants_distances) {
      const Index before = std::ssize(found) - span.begin;
      found.resize(before + span.end);
      for (Index at = span.begin; at < span.end; ++at) found[before + at].index = tree_.row_at(at);
    } else if (is_enclosed || is_leaf(span)) {
      read(span, is_enclosed ? kInfinity : term_of(radius), wants_distances, found);
    } else {
      within(span.left(), radius, wants_distances, found);
      within(span.right(), radius, wants_distances, found);
    }
  }

 private:
  bool is_leaf(const Span& span) const { return span.right().node >= tree_.lows_.rows; }
  double root(double sum) const { return Norm::root(sum, metric_.p, 0); }

  // The kernels multiply out whole powers, which is several times faster than pow().
  double term_of(double difference) const {
    if constexpr (Norm::kHasHighPowers) {
      using Pair [[gnu::vector_size(16)]] = double;
      return Norm::term(Pair{difference, 0}, metric_.p)[0];
    }
    return Norm::term(difference, metric_.p);
  }

  // Rounded data has many ties, and many rows on a radius. Added column by column, they fall as in
  // scikit-learn.
  template <class Difference>
  double sum_in_order(Difference difference) const {
    double sum = 0;
    for (Index j = 0; j < tree_.rows_.cols; ++j) {
      const double term = term_of(difference(j));
      sum = Norm::kTakesLargest ? std::max(sum, term) : sum + term;
    }
    return sum;
  }

  double sum_to(Index row) const {
    const double* values = static_cast<const double*>(tree_.rows_.data) + row * tree_.rows_.cols;
    return sum_in_order([&](Index j) { return query_[j] - values[j]; });
  }

  double least_sum(const Span& span) const {
    const double *low = tree_.lows_.row(span.node), *high = tree_.highs_.row(span.node);
    return sum_in_order(
        [&](Index j) { return query_[j] - std::min(std::max(query_[j], low[j]), high[j]); });
  }

  double greatest_sum(const Span& span) const {
    const double *low = tree_.lows_.row(span.node), *high = tree_.highs_.row(span.node);
    return sum_in_order([&](Index j) { return std::max(query_[j] - low[j], high[j] - query_[j]); });
  }

  void read(const Span& span, double limit, bool wants_distances,
            std::vector<Neighbor>& found) const {
    const auto offer = [&](Index row, double sum) {
      if (sum <= limit) found.push_back({wants_distances ? root(sum) : 0, row});
    };
    if (tree_.panels_.size() == 0) return scan_rows(span, offer);
    scan_panels(span, limit, [&](Index row, double sum) {
      offer(row, wants_distances || sum > limit * (1 - kRounding) ? sum_to(row) : sum);
    });
  }

  template <class Visit>
  void scan_rows(const Span& span, Visit visit) const {
    for (Index at = span.begin; at < span.end; ++at) {
      __builtin_prefetch(tree_.rows_.row(tree_.row_at(at)));
    }
    for (Index at = span.begin; at < span.end; ++at) {
      const Index row = tree_.row_at(at);
      visit(row, sum_to(row));
    }
  }

  // Visits the rows that may be within the limit, with sums that were added in another order.
  template <class Visit>
  void scan_panels(const Span& span, double limit, Visit visit) const {
    const double outer = limit * (1 + kRounding);
    const Index cols = tree_.rows_.cols;
    for (Index start = span.begin - span.begin % kExactPanelRows; start < span.end;
         start += kMostPanelRows) {
      const Index count = std::min(kMostPanelRows, span.end - start);
      double sums[kMostPanelRows];
      std::uint64_t near =
          simd::kernels().exact.panel_sums(metric_, query_, &tree_.panels_[start * cols],
                                           ceil_div(count, kExactPanelRows), cols, outer, sums);
      near &= ~std::uint64_t{0} >> (64 - count);
      near &= ~std::uint64_t{0} << std::max<Index>(0, span.begin - start);
      for (; near != 0; near &= near - 1) {
        const int i = __builtin_ctzll(near);
        visit(tree_.row_at(start + i), sums[i]);
      }
    }
  }

  const BoxTree& tree_;
  const Metric metric_;
  const double* query_;
};

BoxTree::BoxTree(Matrix<const double> rows, const Index* row_at, Matrix<const double> lows,
                 Matrix<const double> highs, Metric metric)
    : rows_(RealMatrix::of(rows.data, rows.rows, rows.cols)),
      row_at_(row_at),
      lows_(lows),
      highs_(highs),
      measure_(metric, rows.cols) {
  require(rows.rows > 0 && rows.cols > 0, "there are no rows to search");
  require(
      lows.rows > 0 && lows.rows == highs.rows && lows.cols == rows.cols && highs.cols == rows.cols,
      "the boxes have the wrong shape");
  require(measure_.with_norm([](auto norm) { return norm.kSuitsTrees; }),
          "this metric does not suit a k-d tree");
}

Index BoxTree::row_at(Index position) const {
  const Index row = row_at_[position];
  if (row < 0 || row >= rows_.rows) [[unlikely]]
    require(false, "the tree names a missing row");
  return row;
}

double BoxTree::cycles_per_query(Index n_neighbors) const {
  return 4 * KdTree::isotropic_cycles(rows_, measure_, n_neighbors);
}

Index BoxTree::find_nearest(const double* query, SumHeap heap) const {
  std::fill_n(heap.sums, heap.size, kInfinity);
  std::fill_n(heap.rows, heap.size, 0);
  return measure_.with_norm(
      [&]<class Norm>(Norm) { return Walk<Norm>(*this, query).nearest({0, 0, rows_.rows}, heap); });
}

void BoxTree::find_within(const double* query, double radius, bool wants_distances,
                          std::vector<Neighbor>& found) const {
  measure_.with_norm([&]<class Norm>(Norm) {
    Walk<Norm>(*this, query).within({0, 0, rows_.rows}, radius, wants_distances, found);
  });
}

void BoxTree::pack(Job& job) {
  Buffer<double> panels(round_up(rows_.rows, kExactPanelRows) * rows_.cols);
  job.for_ranges(rows_.rows, 4096, 20.0 + rows_.cols, [&](Index begin, Index end, int) {
    pack_exact_panels(
        rows_, end - begin, [&](Index i) { return row_at(begin + i); },
        &panels[begin * rows_.cols]);
  });
  panels_ = std::move(panels);
}

}  // namespace brisk::distance

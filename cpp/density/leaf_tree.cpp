#include "density/leaf_tree.hpp"

#include "density/halving.hpp"
#include "distance/box_tree.hpp"

namespace brisk::density {
namespace {

// A table of so many rows is cut into 2^kTopLevels subtrees, each of which one thread then grows.
constexpr Index kRowsWorthSubtrees = 32'768;
constexpr int kTopLevels = 6;

}  // namespace

LeafTree::LeafTree(Job& job, const RealMatrix& guide, Index most_leaf_rows) : cols_(guide.cols) {
  const Index n = guide.rows;
  require_item_count(n);
  n_nodes_ = 2 * std::bit_ceil<std::uint64_t>(ceil_div(n, most_leaf_rows)) - 1;
  row_at_ = Buffer<Index>(n), spans_ = Buffer<Index>(2 * n_nodes_);
  if (cols_ == 0) {
    std::iota(row_at_.data(), row_at_.data() + n, 0);
    set_spans(first_leaf());
    return;
  }

  lows_ = Buffer<double>(n_nodes_ * cols_), highs_ = Buffer<double>(n_nodes_ * cols_);
  cut_columns_ = Buffer<Index>(n_nodes_);
  panels_ = Buffer<double>(round_up(n, distance::kExactPanelRows) * cols_);
  const int depth = n >= kRowsWorthSubtrees ? kTopLevels : 0;
  const Index n_top = (Index{1} << depth) - 1;
  const Buffer<Item> order = halve_top_levels(job, guide, depth, cut_columns_.data());
  set_spans(n_top);
  job.for_each(n_top + 1, n * (300.0 + 8 * cols_), [&](Index i, int) {
    grow_subtree(job, guide, n_top + i, &order[begin(n_top + i)]);
  });
  for (Index node = n_top - 1; node >= 0; --node) {
    const simd::Box a = box(left(node)), b = box(right(node));
    for (Index j = 0; j < cols_; ++j) {
      lows_[node * cols_ + j] = std::min(a.low[j], b.low[j]);
      highs_[node * cols_ + j] = std::max(a.high[j], b.high[j]);
    }
  }
  job.for_ranges(n, 4096, 20.0 + cols_, [&](Index first, Index last, int) {
    distance::pack_exact_panels(
        guide, last - first, [&](Index i) { return row_at_[first + i]; }, &panels_[first * cols_]);
  });
}

void LeafTree::set_spans(Index n_parents) {
  spans_[0] = 0, spans_[1] = n_rows();
  for (Index node = 0; node < n_parents; ++node) {
    const distance::Span span{node, begin(node), end(node)};
    for (const distance::Span& half : {span.left(), span.right()}) {
      spans_[2 * half.node] = half.begin, spans_[2 * half.node + 1] = half.end;
    }
  }
}

// Its rows are read once for each level, so they are gathered, in the room that the panels will
// take.
void LeafTree::grow_subtree(Job& job, const RealMatrix& guide, Index root, const Item* order) {
  const Index first = begin(root), count = size(root);
  double* rows = &panels_[first * cols_];
  job.for_ranges(count, items_per_task(10.0 + cols_), 10.0 + cols_, [&](Index i, Index last, int) {
    for (; i < last; ++i) guide.copy_row(order[i], rows + i * cols_);
  });
  const Index n_own = (n_nodes_ + 1) / std::bit_floor<std::uint64_t>(root + 1) - 1;
  Buffer<Index> spans(2 * n_own);
  Buffer<double> lows(n_own * cols_), highs(n_own * cols_);
  distance::build_box_tree(job, {rows, count, cols_}, &row_at_[first], {spans.data(), n_own, 2},
                           {lows.data(), n_own, cols_}, {highs.data(), n_own, cols_},
                           distance::LeafOrder::any);
  for (Index at = first; at < first + count; ++at) row_at_[at] = order[row_at_[at]];
  for (Index own = 0; own < n_own; ++own) {
    const Index node = own + root * std::bit_floor<std::uint64_t>(own + 1);
    spans_[2 * node] = first + spans[2 * own], spans_[2 * node + 1] = first + spans[2 * own + 1];
    std::copy_n(&lows[own * cols_], cols_, &lows_[node * cols_]);
    std::copy_n(&highs[own * cols_], cols_, &highs_[node * cols_]);
    const auto width = [&](Index j) { return highs[own * cols_ + j] - lows[own * cols_ + j]; };
    cut_columns_[node] = 0;
    for (Index j = 1; j < cols_; ++j) {
      if (width(j) > width(cut_columns_[node])) cut_columns_[node] = j;
    }
  }
}

Index LeafTree::leaf_at(Index position) const {
  Index node = 0;
  while (!is_leaf(node)) node = left(node) + (position >= end(left(node)));
  return node;
}

void LeafTree::for_leaves(Job& job, double cycles_per_row, Callback<Index> visit) const {
  const double cycles = cycles_per_row * size(first_leaf());
  job.for_ranges(first_leaf() + 1, items_per_task(cycles), cycles,
                 [&](Index first, Index last, int) {
                   for (Index i = first; i < last; ++i) visit(first_leaf() + i);
                 });
}

}  // namespace brisk::density

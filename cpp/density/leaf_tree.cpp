#include "density/leaf_tree.hpp"

#include "distance/box_tree.hpp"

namespace brisk::density {

LeafTree::LeafTree(Job& job, const RealMatrix& guide, Index most_leaf_rows) : cols_(guide.cols) {
  const Index n = guide.rows;
  require_item_count(n);
  n_nodes_ = 2 * std::bit_ceil<std::uint64_t>(ceil_div(n, most_leaf_rows)) - 1;
  row_at_ = Buffer<Index>(n), spans_ = Buffer<Index>(2 * n_nodes_);
  if (cols_ == 0) {
    std::iota(row_at_.data(), row_at_.data() + n, 0);
    spans_[0] = 0, spans_[1] = n;
    for (Index node = 0; node < first_leaf(); ++node) {
      const distance::Span span{node, begin(node), end(node)};
      for (const distance::Span& half : {span.left(), span.right()}) {
        spans_[2 * half.node] = half.begin, spans_[2 * half.node + 1] = half.end;
      }
    }
    return;
  }

  Buffer<double> widened(guide.is_double ? 0 : n * cols_);
  if (!guide.is_double) {
    job.for_ranges(n, items_per_task(cols_), cols_, [&](Index first, Index last, int) {
      std::copy_n(static_cast<const float*>(guide.row(first)), (last - first) * cols_,
                  &widened[first * cols_]);
    });
  }
  const double* values = guide.is_double ? static_cast<const double*>(guide.data) : widened.data();
  lows_ = Buffer<double>(n_nodes_ * cols_), highs_ = Buffer<double>(n_nodes_ * cols_);
  distance::build_box_tree(job, {values, n, cols_}, row_at_.data(), {spans_.data(), n_nodes_, 2},
                           {lows_.data(), n_nodes_, cols_}, {highs_.data(), n_nodes_, cols_},
                           distance::LeafOrder::any);
  widened = {};

  cut_columns_ = Buffer<Index>(n_nodes_, 0);
  for (Index node = 0; node < first_leaf(); ++node) {
    const auto width = [&](Index j) { return box(node).high[j] - box(node).low[j]; };
    for (Index j = 1; j < cols_; ++j) {
      if (width(j) > width(cut_columns_[node])) cut_columns_[node] = j;
    }
  }
  panels_ = Buffer<double>(round_up(n, distance::kExactPanelRows) * cols_);
  job.for_ranges(n, 4096, 20.0 + cols_, [&](Index first, Index last, int) {
    distance::pack_exact_panels(
        guide, last - first, [&](Index i) { return row_at_[first + i]; }, &panels_[first * cols_]);
  });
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

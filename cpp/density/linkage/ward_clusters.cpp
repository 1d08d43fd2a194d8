#include "density/linkage/ward_clusters.hpp"

#include "distance/exact.hpp"
#include "distance/grid.hpp"

namespace brisk::density {
namespace {

// The widest gap is scaled to about this power of two. No cost can then overflow, and a gap must be
// 1e270 times smaller for its square to underflow.
constexpr int kWidestExponent = 400;
constexpr Index kRowsForOrigin = 64;

}  // namespace

// Only a merge of two single rows takes a new place.
WardClusters::WardClusters(Job& job, const RealMatrix& rows)
    : rows_(rows),
      origin_(rows.cols),
      sizes_(rows.rows, 1),
      holders_(rows.rows, kNoItem),
      places_(rows.rows, 0),
      offsets_((rows.rows / 2 + 1) * rows.cols) {
  require_item_count(rows.rows);
  require(rows.cols > 0, "the rows have no columns");
  std::fill_n(offsets_.data(), rows.cols, 0.0);
  std::vector<double> widest(job.threads());
  const double cycles = 4.0 * rows.cols;
  job.for_ranges(rows.rows, items_per_task(8 * cycles), cycles,
                 [&](Index i, Index end, int worker) {
                   double most = widest[worker], probe = 0;
                   for (; i < end; ++i) {
                     for (Index j = 0; j < rows.cols; ++j) {
                       const double gap = std::abs(rows.at(i, j) - rows.at(0, j));
                       most = std::max(most, gap), probe += 0 * gap;
                     }
                   }
                   distance::require_finite_distance(2 * most + probe);
                   widest[worker] = most;
                 });
  widest_ = std::ranges::max(widest);
  if (widest_ > 0) scale_ = std::ldexp(1.0, std::min(1000, kWidestExponent - std::ilogb(widest_)));

  // From the value nearest 0, a position is about as sharp as the row itself. From a median, all
  // values that are far smaller would look alike.
  const Index n_sampled = std::min(rows.rows, kRowsForOrigin);
  for (Index i = 0; i < n_sampled; ++i) {
    const Index row = distance::sample_row(i, n_sampled, rows.rows);
    for (Index j = 0; j < rows.cols; ++j) {
      if (i == 0 || std::abs(rows.at(row, j)) < std::abs(origin_[j])) origin_[j] = rows.at(row, j);
    }
  }
}

double WardClusters::height(double cost) const {
  const double result = std::sqrt(2 * cost) / scale_;
  distance::require_finite_distance(result);
  return result;
}

Item WardClusters::merge(Item a, Item b) {
  if (sizes_[a] < sizes_[b]) std::swap(a, b);
  const double *own = mean(a).offset, *other = mean(b).offset;
  if (places_[a] == 0) places_[a] = n_places_++;
  double* out = &offsets_[places_[a] * rows_.cols];
  sizes_[a] += sizes_[b];
  holders_[b] = a;
  const double share = size(b) / size(a);
  rows_.visit([&](auto matrix) {
    for (Index j = 0; j < matrix.cols; ++j) {
      const double between = (double{matrix.row(b)[j]} - matrix.row(a)[j]) * scale_;
      out[j] = own[j] + share * (between + (other[j] - own[j]));
    }
  });
  return a;
}

void WardClusters::write_position(Item cluster, double* out) const {
  const double* offset = mean(cluster).offset;
  rows_.visit([&](auto matrix) {
    for (Index j = 0; j < matrix.cols; ++j) {
      out[j] = (matrix.row(cluster)[j] - origin_[j]) * scale_ + offset[j];
    }
  });
}

}  // namespace brisk::density

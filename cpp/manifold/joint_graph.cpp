#include "manifold/joint_graph.hpp"

#include <bit>
#include <numeric>

#include "simd/dispatch.hpp"

namespace brisk::manifold {
namespace {

// Calls visit(column, sum) for the columns of either row, which both ascend, except `own`.
template <class T, class Visit>
void merge(Entries<T> a, Entries<T> b, Index own, Visit visit) {
  constexpr std::int32_t kEnd = INT32_MAX;
  for (Index i = 0, j = 0; i < a.count || j < b.count;) {
    const std::int32_t left = i < a.count ? a.columns[i] : kEnd;
    const std::int32_t right = j < b.count ? b.columns[j] : kEnd;
    const std::int32_t column = std::min(left, right);
    const T sum = (left == column ? a.values[i++] : 0) + (right == column ? b.values[j++] : 0);
    if (column != own && sum > 0) visit(column, sum);
  }
}

template <class Body>
void each_row(Job& job, Index n_rows, double cycles_per_row, Body body) {
  job.for_ranges(n_rows, items_per_task(cycles_per_row), cycles_per_row,
                 [&](Index begin, Index end, int) {
                   for (Index i = begin; i < end; ++i) body(i);
                 });
}

}  // namespace

void JointGraph::Edges::make_room() {
  const auto fit = [&](auto& buffer) {
    std::fill_n(buffer.ensure(starts.back() + simd::kEdgesAhead) + starts.back(), simd::kEdgesAhead,
                0);
  };
  is_narrow() ? fit(narrow_others) : fit(wide_others);
  fit(codes);
}

JointGraph::JointGraph(Job& job, const SparseMatrix& affinities) {
  const Index n = affinities.rows, lanes = simd::kernels().manifold->lanes;
  const double cycles = 50 + 30.0 * affinities.entries() / n;
  const SparseColumns transpose(job, affinities);
  std::vector<Index>& starts = edges_.starts;
  starts.resize(n + 1);
  std::vector<double> sums(n);
  affinities.visit([&]<class T>(CompressedMatrix<T> rows) {
    const SparseMatrix& view = transpose.view();
    const CompressedMatrix<T> columns{view.starts, view.columns,
                                      static_cast<const T*>(view.values.data), n, n};
    each_row(job, n, cycles, [&](Index i) {
      Index count = 0;
      double sum = 0;
      merge(rows.row(i), columns.row(i), i,
            [&](std::int32_t, T weight) { ++count, sum += weight; });
      starts[i + 1] = round_up(count, lanes);
      sums[i] = sum;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    edges_.make_room();
    const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
    if (total == 0) return;
    require(std::isfinite(total), "the affinities must be finite");
    // No probability exceeds the largest sum of a row, which gets the largest code.
    const float largest = *std::max_element(sums.begin(), sums.end()) / total;
    least_bits_ = std::bit_cast<std::int32_t>(largest) - (0xffff << simd::kCodeShift);
    each_row(job, n, cycles, [&](Index i) {
      Index at = starts[i];
      const auto add = [&](Index other, std::int32_t code) {
        if (edges_.is_narrow()) {
          edges_.narrow_others[at] = other;
        } else {
          edges_.wide_others[at] = other;
        }
        edges_.codes[at++] = code;
      };
      double sum = 0;
      merge(rows.row(i), columns.row(i), i, [&](std::int32_t other, T weight) {
        const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(weight / total));
        const std::int32_t rounded = bits - least_bits_ + (1 << (simd::kCodeShift - 1));
        const std::int32_t code = std::max(rounded, 0) >> simd::kCodeShift;
        const float p = std::bit_cast<float>(least_bits_ + (code << simd::kCodeShift));
        sum += double{p} * std::log(p);
        add(other, code);
      });
      while (at < starts[i + 1]) add(i, 0);
      sums[i] = sum;
    });
  });
  negative_entropy_ = std::accumulate(sums.begin(), sums.end(), 0.0);
}

simd::MapEdges JointGraph::edges() const {
  const void* narrow = edges_.narrow_others.data();
  return {edges_.starts.data(), edges_.is_narrow() ? narrow : edges_.wide_others.data(),
          edges_.is_narrow(), edges_.codes.data(), least_bits_};
}

void JointGraph::renumber(Job& job, std::span<const std::int32_t> former) {
  const Index n = std::ssize(former);
  const std::vector<Index>& starts = edges_.starts;
  spare_.starts.resize(n + 1);
  for (Index i = 0; i < n; ++i) {
    spare_.starts[i + 1] = spare_.starts[i] + starts[former[i] + 1] - starts[former[i]];
  }
  spare_.make_room();
  const auto move = [&]<class Number>(const Buffer<Number>& from, Buffer<Number>& to) {
    Buffer<Number> numbers(n);
    for (Index i = 0; i < n; ++i) numbers[former[i]] = i;
    each_row(job, n, 50 + 2.0 * n_edges() / n, [&](Index i) {
      const Index begin = starts[former[i]], end = starts[former[i] + 1], at = spare_.starts[i];
      std::transform(&from[begin], &from[end], &to[at], [&](Number j) { return numbers[j]; });
      std::copy(&edges_.codes[begin], &edges_.codes[end], &spare_.codes[at]);
    });
  };
  edges_.is_narrow() ? move(edges_.narrow_others, spare_.narrow_others)
                     : move(edges_.wide_others, spare_.wide_others);
  std::swap(edges_, spare_);
}

}  // namespace brisk::manifold

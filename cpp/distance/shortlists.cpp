#include "distance/shortlists.hpp"

#include <bit>
#include <utility>

namespace brisk::distance {
namespace {

constexpr std::int32_t kNoneYet = std::numeric_limits<std::int32_t>::max();
// Rows are asked for this long before they are measured.
constexpr Index kAhead = 8;

}  // namespace

Shortlists::Shortlists(const Grid& grid, const RealMatrix& rows, const QueryBlock& block)
    : grid_(grid),
      rows_(rows),
      block_(block),
      k_(block.sets[0].capacity() <= rows.rows ? block.sets[0].capacity() : 0),
      room_(2 * k_ + 32),
      heap_size_(std::bit_ceil(static_cast<std::uint64_t>(std::max<Index>(k_, 1) + 1))),
      lists_(block.queries.rows),
      entries_(block.queries.rows * room_),
      heaps_(block.queries.rows * heap_size_, -1) {
  for (Index q = 0; q < block.queries.rows; ++q) {
    std::fill_n(&heaps_[q * heap_size_ + 1], k_, kNoneYet);
    shorten(q, grid.reach(block.sets[q].reach()));
  }
}

void Shortlists::shorten(Index q, double reach) {
  List& list = lists_[q];
  list.reach = std::min(list.reach, reach);
  list.limit = squared_reach(list.reach);
}

// It always goes down to a leaf, so that no branch depends on the values.
void Shortlists::replace_farthest(Index q, std::int32_t squared) {
  std::int32_t* heap = &heaps_[q * heap_size_];
  Index at = 1;
  for (const Index size = heap_size_; 2 * at < size;) {
    const std::int32_t left = heap[2 * at], right = heap[2 * at + 1];
    const std::int32_t child = std::max(left, right);
    heap[at] = std::max(child, squared);
    squared = std::min(child, squared);
    at = 2 * at + (right > left);
  }
  heap[at] = squared;
  // One slack leads from the grid to the true distance, and another back.
  if (heap[1] != kNoneYet) shorten(q, std::sqrt(static_cast<double>(heap[1])) + 2 * grid_.slack());
}

void Shortlists::drop_far(Index q) {
  Entry* entries = &entries_[q * room_];
  const auto [reach, limit, count] = lists_[q];
  Index kept = 0;
  for (Index i = 0; i < count; ++i) {
    const Entry entry = entries[i];
    entries[kept] = entry;
    kept += entry.squared <= limit;
  }
  lists_[q].count = kept;
}

void Shortlists::make_room(Index q) {
  drop_far(q);
  if (4 * lists_[q].count <= 3 * room_) return;
  measure(q);
  block_.sets[q].settle();
  shorten(q, grid_.reach(block_.sets[q].reach()));
}

void Shortlists::measure(Index q) {
  const Entry* entries = &entries_[q * room_];
  const Index count = std::exchange(lists_[q].count, 0);
  const double* query = block_.queries.row(q);
  NeighborSet& set = block_.sets[q];
  set.gather_within(set.reach());
  for (Index i = 0; i < count; ++i) {
    if (i + kAhead < count) rows_.prefetch_row(entries[i + kAhead].row);
    const Index row = entries[i].row;
    if (set.is_closed_to(row)) continue;
    set.offer_sum(squared_distance(query, rows_, row), query, rows_, row);
  }
}

void Shortlists::finish(Job& job) {
  const Index n_queries = block_.queries.rows;
  for (Index q = 0; q <= n_queries; ++q) {
    if (q < n_queries) {
      drop_far(q);
      const Index count = std::min(kAhead, lists_[q].count);
      for (Index i = 0; i < count; ++i) rows_.prefetch_row(entries_[q * room_ + i].row);
    }
    if (room_ * rows_.cols > 10000) job.checkpoint();
    if (q > 0) measure(q - 1);
  }
}

}  // namespace brisk::distance

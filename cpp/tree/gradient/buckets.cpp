#include "tree/gradient/buckets.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace brisk::tree::gradient {

Index Buckets::count_for(Index n_rows) {
  return static_cast<Index>(std::clamp(1.5 * std::sqrt(n_rows), 16.0, double{kMost}));
}

Buckets::Buckets(Job& job, std::span<const Column> columns, Index n_rows)
    : n_rows_(n_rows),
      codes_(ceil_div(std::ssize(columns), kGroup)),
      buckets_(codes_.size() * kGroup),
      sorted_rows_(columns.size()),
      first_cells_{0} {
  // A few rows move a score most where one side is small, so buckets narrow toward both ends.
  std::vector<double> ends(count_for(n_rows));
  for (Index b = 0; b < std::ssize(ends); ++b) {
    ends[b] = n_rows * (1 - std::cos(std::numbers::pi * (b + 1) / ends.size())) / 2;
  }
  ends.back() = HUGE_VAL;
  job.for_each(n_groups(), 10.0 * n_rows * columns.size(), [&](Index group, int) {
    codes_[group] = Buffer<std::uint8_t>(n_rows * kGroup, 0);
    for (Index j = group * kGroup; j < std::min<Index>((group + 1) * kGroup, std::ssize(columns));
         ++j) {
      if (n_rows > 100'000) job.checkpoint();
      add_column(columns[j], j, ends);
    }
  });
  for (const auto& column : buckets_) {
    first_cells_.push_back(first_cells_.back() + std::ssize(column) + 1);
  }
}

void Buckets::add_column(const Column& column, Index j, std::span<const double> ends) {
  std::vector<std::uint32_t> places(column.n_values + 1);
  column.visit([&](const auto* ranks) {
    for (Index i = 0; i < n_rows_; ++i) ++places[ranks[i]];
  });

  std::vector<Bucket>& buckets = buckets_[j];
  std::vector<std::uint8_t> code_of(places.size());
  const bool has_few_values = column.n_values <= ends.size() || column.is_categorical;
  const double* end = ends.data();
  std::uint32_t place = 0;
  for (Rank rank = 0; rank < column.n_values; ++rank) {
    const std::uint32_t count = std::exchange(places[rank], place);
    // Placed by its middle, a frequent value gets a bucket to itself.
    const double middle = place + count / 2.0;
    if (rank == 0 || has_few_values || middle > *end) {
      while (middle > *end) ++end;
      buckets.push_back({place, place + count, rank, false});
    } else {
      buckets.back() = {buckets.back().begin, place + count, rank, true};
    }
    code_of[rank] = static_cast<std::uint8_t>(buckets.size() - 1);
    place += count;
  }
  places.back() = place;
  code_of.back() = static_cast<std::uint8_t>(buckets.size());

  column.visit([&](const auto* ranks) {
    std::uint8_t* codes = codes_[j / kGroup].data() + j % kGroup;
    for (Index i = 0, n = n_rows_; i < n; ++i) codes[i * kGroup] = code_of[ranks[i]];
    if (has_few_values) return;
    std::uint32_t* sorted = sorted_rows_[j].ensure(n_rows_);
    for (std::uint32_t i = 0; i < n_rows_; ++i) sorted[places[ranks[i]]++] = i;
  });
}

}  // namespace brisk::tree::gradient

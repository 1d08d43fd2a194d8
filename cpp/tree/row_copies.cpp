#include "tree/row_copies.hpp"

#include <cstring>

#include "simd/tables/lanes.hpp"

namespace brisk::tree {
namespace {

// A larger copy must leave all forms of the table within so many times the size of the input.
constexpr double kFreeBytes = 5e7, kMostTimesInput = 2.25;
// A copy costs about as much as so many levels that read every column by columns would save.
constexpr double kLevelsToRepay = 6;

// Calls copy(j, ranks, begin, end) for each column of each block of rows.
template <class Copy>
void transpose(Job& job, const RankedTable& table, Copy copy) {
  constexpr Index kBlockRows = 64;
  const double cycles = 2.0 * table.n_columns();
  const Index step = round_up(items_per_task(cycles), kBlockRows);
  job.for_ranges(table.n_rows(), step, cycles, [&](Index begin, Index end, int) {
    for (Index first = begin; first < end; first += kBlockRows) {
      const Index last = std::min(first + kBlockRows, end);
      for (Index j = 0; j < table.n_columns(); ++j) {
        table.columns()[j].visit([&](const auto* ranks) {
          __builtin_prefetch(ranks + last);
          copy(j, ranks, first, last);
        });
      }
    }
  });
}

}  // namespace

RanksByRow::RanksByRow(Job& job, const RankedTable& table) {
  for (const Column& column : table.columns()) {
    offsets_.push_back(stride_);
    stride_ += column.rank_bytes;
  }
  bytes_per_column_ = static_cast<double>(table.n_rows()) * stride_ / table.n_columns();
  // A row then straddles no more cache lines than it must, if that wastes little.
  const Index padded = round_up(stride_, stride_ > 32 ? tuning::kCacheLineBytes : 32);
  if (8 * padded <= 9 * stride_) stride_ = padded;
  char* bytes = bytes_.ensure(table.n_rows() * stride_ + simd::kRankPadding);
  transpose(job, table, [&](Index j, const auto* ranks, Index begin, Index end) {
    char* out = bytes + offsets_[j];
    for (Index i = begin, stride = stride_; i < end; ++i)
      std::memcpy(out + i * stride, ranks + i, sizeof *ranks);
  });
}

ValuesByRow::ValuesByRow(Job& job, const RankedTable& table)
    : matrix_{nullptr, table.n_rows(), table.n_columns(), table.columns()[0].values.is_double} {
  constexpr Index kPadding = simd::kColumnLanes * sizeof(double);
  const Index size = matrix_.rows * matrix_.row_bytes();
  matrix_.data = bytes_.ensure(size + kPadding);
  std::memset(bytes_.data() + size, 0, kPadding);
  transpose(job, table, [&](Index j, const auto* ranks, Index begin, Index end) {
    table.columns()[j].values.visit([&]<class T>(Matrix<const T> values) {
      T* out = reinterpret_cast<T*>(bytes_.data()) + j;
      for (Index i = begin; i < end; ++i) out[i * matrix_.cols] = values.data[ranks[i]];
    });
  });
}

RowCopies::RowCopies(Job& job, const RankedTable& table, const Objective& objective,
                     const Growth& growth, Index n_trees) {
  const bool has_plain_sums =
      is_of_classes(objective.impurity) ||
      (objective.impurity == Impurity::squared_error && objective.width == 1);
  if (table.sparse() || !has_plain_sums) return;
  const auto rows = static_cast<double>(table.n_rows());
  double rank_bytes = 0, distinct_bytes = 0, input_bytes = 0;
  bool has_gaps = false;
  for (const Column& column : table.columns()) {
    rank_bytes += rows * column.rank_bytes;
    distinct_bytes += column.values.row_bytes();
    input_bytes += rows * (column.values.is_double ? 8 : 4);
    has_gaps |= column.has_gaps;
  }
  const auto has_room = [&](double bytes) {
    return bytes <= kFreeBytes ||
           bytes + rank_bytes + distinct_bytes <= kMostTimesInput * input_bytes;
  };
  // The cache lines of a row, for each column that a node draws.
  const auto lines = [&](double bytes) {
    return bytes / rows / tuning::kCacheLineBytes / growth.max_features;
  };
  const double levels =
      std::min<double>(growth.max_depth, std::log2(growth.max_leaves ? growth.max_leaves : rows));
  // Fewer trees share their large nodes among threads, and copy each branch's columns instead.
  if (n_trees < 4 || n_trees * levels * growth.max_features < kLevelsToRepay * table.n_columns())
    return;
  // Few distinct values are quickly looked up, and their narrow ranks spare the cache.
  const bool suits_values = lines(input_bytes) < 0.5 || 4 * distinct_bytes > input_bytes;
  if (growth.is_random && !has_gaps && suits_values && has_room(input_bytes)) {
    values.emplace(job, table);
  } else if (rank_bytes > tuning::cache_percent(50) && lines(rank_bytes) < 1 &&
             has_room(rank_bytes)) {
    ranks.emplace(job, table);
  }
}

}  // namespace brisk::tree

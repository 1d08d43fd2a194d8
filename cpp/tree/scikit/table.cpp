#include "tree/scikit/table.hpp"

#include <cmath>
#include <numeric>

namespace brisk::tree::scikit {
namespace {

constexpr Index kBlockRows = 256;

bool has_finite_values(const Column& column) {
  return !column.has_gaps && std::isfinite(column.value(column.n_values - 1) - column.value(0));
}

}  // namespace

RowMajor::RowMajor(Job& job, Index rows, std::span<const Column> columns,
                   std::vector<Index> features)
    : features_(std::move(features)),
      stride_(round_up(std::ssize(features_), simd::kBandColumns)),
      values_(rows * stride_) {
  job.for_ranges(rows, kBlockRows, 3.0 * stride_, [&](Index begin, Index end, int) {
    const Index stride = stride_;
    float* out = values_.data();
    std::fill(out + begin * stride, out + end * stride, 0.0f);
    for (const Index feature : features_) {
      const Column& column = columns[feature];
      column.visit([&](const auto* ranks) {
        for (Index i = begin; i < end; ++i) out[i * stride] = column.value(ranks[i]);
      });
      ++out;
    }
  });
}

Flags::Flags(Job& job, Index rows, std::span<const Column> columns, std::span<const Index> features)
    : starts_(rows + 1) {
  const Index count = std::ssize(features);
  const auto ranks_of = [&](Index k) {
    return static_cast<const std::uint8_t*>(columns[features[k]].ranks);
  };
  std::vector<std::uint8_t> rarer(count);
  job.for_each(count, 0.2 * rows * count, [&](Index k, int) {
    rarer[k] = 2 * std::accumulate(ranks_of(k), ranks_of(k) + rows, Index{0}) <= rows;
  });
  const auto for_blocks = [&](auto body) {
    job.for_ranges(rows, kBlockRows, 1.0 * count, [&](Index begin, Index end, int) {
      std::uint32_t found[kBlockRows] = {};
      for (Index k = 0; k < count; ++k) {
        const std::uint8_t *ranks = ranks_of(k) + begin, rare = rarer[k];
        for (Index i = 0; i < end - begin; ++i) {
          if (ranks[i] == rare) body(begin + i, found[i]++, k);
        }
      }
    });
  };
  for_blocks([&](Index row, Index place, Index) { starts_[row + 1] = place + 1; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  features_.ensure(starts_.back());
  for_blocks([&](Index row, Index place, Index k) {
    features_[starts_[row] + place] = static_cast<std::uint32_t>(features[k]);
  });
}

Table::Table(Job& job, const Rows& X)
    : rows_(X.rows), ranked_(job, X), close_spans_(columns().size()) {
  job.for_each(std::ssize(columns()), 4.0 * X.rows * columns().size(), [&](Index j, int) {
    const Column& column = columns()[j];
    Rank span = 0;
    for (Rank high = 1; high < column.n_values; ++high) {
      if (are_close(column.value(high - span - 1), column.value(high))) ++span;
    }
    close_spans_[j] = span;
  });
}

bool Table::is_finite() const { return std::ranges::all_of(columns(), has_finite_values); }

const RowMajor& Table::row_major(Job& job) {
  if (row_major_) return *row_major_;
  std::vector<Index> all(columns().size());
  std::iota(all.begin(), all.end(), 0);
  return row_major_.emplace(job, rows_, columns(), std::move(all));
}

const ColumnsByKind& Table::by_kind(Job& job) {
  if (by_kind_) return *by_kind_;
  std::vector<Index> flags, numbers, not_finite;
  for (Index j = 0; j < std::ssize(columns()); ++j) {
    const Column& column = columns()[j];
    if (!has_finite_values(column)) {
      not_finite.push_back(j);
    } else if (column.n_values > 1) {
      (column.n_values == 2 && close_span(j) == 0 ? flags : numbers).push_back(j);
    }
  }
  return by_kind_.emplace(ColumnsByKind{{job, rows_, columns(), flags},
                                        {job, rows_, columns(), std::move(numbers)},
                                        std::move(not_finite)});
}

}  // namespace brisk::tree::scikit

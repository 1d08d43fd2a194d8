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
    : rarer_(columns.size()), starts_(rows + 1) {
  const Index count = std::ssize(features);
  const auto ranks_of = [&](Index k) {
    return static_cast<const std::uint8_t*>(columns[features[k]].ranks);
  };
  job.for_each(count, 0.2 * rows * count, [&](Index k, int) {
    rarer_[features[k]] = 2 * std::accumulate(ranks_of(k), ranks_of(k) + rows, Index{0}) <= rows;
  });
  const auto for_blocks = [&](auto body) {
    job.for_ranges(rows, kBlockRows, 1.0 * count, [&](Index begin, Index end, int) {
      std::uint32_t found[kBlockRows] = {};
      for (Index k = 0; k < count; ++k) {
        const std::uint8_t *ranks = ranks_of(k) + begin, rare = rarer_[features[k]];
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

bool SortedColumns::is_counted(const Table& table, Index feature) {
  const Column& column = table.columns()[feature];
  return column.rank_bytes == 1 && table.close_span(feature) == 0;
}

SortedColumns::SortedColumns(Job& job, const Table& table, const Kinds& kinds)
    : rows_(table.rows()),
      has_flags_(!kinds.flags.empty()),
      flags_(job, rows_, table.columns(), kinds.flags),
      numbers_(kinds.numbers),
      places_(table.n_columns(), -1) {
  const auto has_list = [&](Index feature) { return !is_counted(table, feature); };
  n_lists_ = std::ranges::stable_partition(numbers_, has_list).begin() - numbers_.begin();
  for (Index k = 0; k < std::ssize(numbers_); ++k) places_[numbers_[k]] = k;
  const Index rows = rows_;
  entries_.ensure(rows * n_lists_);
  job.for_each(n_lists_, 8.0 * entries_.size(), [&](Index k, int) {
    const Column& column = table.columns()[numbers_[k]];
    std::vector<std::uint32_t> places(column.n_values + 1);
    column.visit([&](const auto* ranks) {
      for (Index i = 0; i < rows; ++i) ++places[ranks[i] + 1];
      std::partial_sum(places.begin(), places.end(), places.begin());
      for (std::uint32_t i = 0; i < rows; ++i) {
        entries_[k * rows + places[ranks[i]]++] = {i, static_cast<float>(column.value(ranks[i]))};
      }
    });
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

Kinds Table::kinds() const {
  std::vector<Index> flags, numbers, not_finite;
  for (Index j = 0; j < std::ssize(columns()); ++j) {
    const Column& column = columns()[j];
    if (!has_finite_values(column)) {
      not_finite.push_back(j);
    } else if (column.n_values > 1) {
      (column.n_values == 2 && close_span(j) == 0 ? flags : numbers).push_back(j);
    }
  }
  return {std::move(flags), std::move(numbers), std::move(not_finite)};
}

const SortedColumns& Table::sorted(Job& job) {
  return sorted_ ? *sorted_ : sorted_.emplace(job, *this, kinds());
}

const ColumnsByKind& Table::by_kind(Job& job) {
  if (by_kind_) return *by_kind_;
  auto [flags, numbers, not_finite] = kinds();
  return by_kind_.emplace(ColumnsByKind{{job, rows_, columns(), flags},
                                        {job, rows_, columns(), std::move(numbers)},
                                        std::move(not_finite)});
}

}  // namespace brisk::tree::scikit

// Tries a node's columns one by one. The random stream fixes the order of the nodes, so this is all
// that threads can share within a tree.
#include <utility>

#include "runtime/tuning.hpp"
#include "tree/partition.hpp"
#include "tree/scikit/search.hpp"
#include "tree/scikit/survey.hpp"

namespace brisk::tree::scikit {
namespace {

class ColumnSearch final : public Search {
 public:
  ColumnSearch(Job& job, const Task& task, LeafLimits limits, ColumnDraw& draw,
               std::span<Example> examples)
      : job_(job),
        task_(task),
        columns_(task.table.columns()),
        growth_(task.growth),
        limits_(limits),
        criterion_(make_criterion(task.objective)),
        splitters_(job.threads()),
        draw_(draw) {
    if (task.by_kind) survey_.emplace(*task.by_kind, std::ssize(columns_));
    if (const SparseTable* table = task.table.sparse()) {
      sparse_.emplace(*table, task.objective, examples, growth_.max_features);
    }
  }

  NodeSummary load(std::span<const Example> examples, double* value) override {
    const NodeSummary summary =
        sparse_ ? sparse_->load(*criterion_, examples, value) : criterion_->load(examples, value);
    weight_ = summary.weight;
    return summary;
  }

  Parting divide(std::span<Example> examples, Index inherited, Bounds bounds) override {
    limits_.bounds = bounds;
    prepare(examples);
    const Index constants = draw_turns(examples, inherited);
    if (survey_) survey_->shortlist(shortlist_ = turns_);
    // The best of all cuts seldom parts close values, so only then is the slower search needed.
    for (bool keeps_close_values = false;; keeps_close_values = true) {
      const auto& features = survey_ && !keeps_close_values ? shortlist_ : turns_;
      const Split& split = find_split(examples, features, keeps_close_values);
      if (!split.is_found()) return {};
      const Division division = carry_out(split, examples);
      if (keeps_close_values || !division.parts_close_values) {
        const auto gaps_left = split.has_gaps ? std::optional(split.gaps_left) : std::nullopt;
        return {split.feature, division.threshold, division.n_left, gaps_left,
                constants,     split.trend,        split.middle};
      }
      std::vector<double> unused(task_.objective.width);
      load(examples, unused.data());
      prepare(examples);
    }
  }

  // A copy pays if the ranks outgrow the cache, and a branch, over its levels, reads most columns.
  std::pair<Index, Index> rows_worth_copying(Index rows) const override {
    if (sparse_) return Search::rows_worth_copying(rows);
    constexpr Index kCachedRanks = tuning::cache_percent(80) / sizeof(Rank);
    const Index n_columns = std::ssize(columns_), tried = growth_.max_features;
    const Index least = survey_ ? 2 * Survey::kMostSmallRows : tuning::kLeastBranchRows;
    const Index read = survey_ ? std::ssize(task_.by_kind->numbers.features()) +
                                     std::ssize(task_.by_kind->not_finite)
                               : n_columns;
    if (rows * read <= kCachedRanks || 12 * tried < n_columns || 2 * read < n_columns) {
      return {least, 0};
    }
    if (4 * tried >= n_columns) return {least, rows / 16};
    return {least, std::min(rows / 4, tuning::kMostCopiedRanks / n_columns)};
  }

  void with_copied_columns(std::span<Example> examples, Index constants, Callback<> grow) override {
    const CompactColumns compact(job_, columns_, draw_.others(constants), examples);
    const auto outer = std::exchange(columns_, compact.columns());
    grow();
    columns_ = outer;
  }

 private:
  void prepare(std::span<const Example> examples) {
    if (!sparse_) return criterion_->prepare(examples, limits_);
    if (examples.size() > 1000 || growth_.max_features > 10'000) job_.checkpoint();
    sparse_->prepare(*criterion_, examples, limits_);
  }

  Division carry_out(const Split& split, std::span<Example> examples) {
    if (!sparse_) return divide_rows(columns_[split.feature], split, examples, spare_);
    const SparseDivision division = sparse_->plan(split);
    sparse_->divide(division, examples);
    return division;
  }

  Index draw_turns(std::span<const Example> examples, Index inherited) {
    if (survey_) {
      const MassScale scale{task_.objective.has_whole_weights, weight_};
      survey_->take(
          examples,
          {criterion_->masses_and_amounts(), limits_.rows, scale.at_least(limits_.weight)},
          draw_.others(inherited), [&](Index j) { return varies(j, examples); });
      const auto is_varied = [flags = survey_->varies()](Index j) { return flags[j]; };
      return draw_.draw(growth_.max_features, inherited, is_varied, turns_);
    }
    turns_.clear();
    dice_.clear();
    if (sparse_) {
      return draw_.draw(growth_.max_features, inherited, [&](Index feature) {
        return sparse_->may_have_entries(feature) && take_if_varied(feature, std::ssize(examples));
      });
    }
    return draw_.draw(growth_.max_features, inherited, [&](Index feature) {
      if (!varies(feature, examples)) return false;
      take(feature, growth_.is_random && has_gaps(columns_[feature], examples));
      return true;
    });
  }

  void take(Index feature, bool throws_for_gaps) {
    turns_.push_back(feature);
    if (growth_.is_random) dice_.push_back({draw_.next(), throws_for_gaps && draw_.next() % 2});
  }

  // For a column of a sparse table.
  bool take_if_varied(Index feature, Index rows) {
    Rank low = ~Rank{0}, high = 0;
    for (const Rank rank : splitters_[0].list_ranks(*sparse_, feature, rows)) {
      low = std::min(low, rank), high = std::max(high, rank);
    }
    if (low == high) return false;
    const Column column = sparse_->table().column(feature);
    const bool is_gapped = high == column.n_values;
    if (!is_gapped && are_close(column.value(low), column.value(high))) return false;
    take(feature, is_gapped);
    return true;
  }

  // Usually the first few rows tell. They are read together, to wait for memory only once.
  bool varies(Index feature, std::span<const Example> examples) const {
    const Column& column = columns_[feature];
    const Rank close_span = task_.table.close_span(feature);
    return column.visit([&](const auto* ranks) {
      Rank low = ranks[examples[0].row], high = low;
      for (Index first = 0, last = std::ssize(examples) - 1; first <= last; first += 8) {
#pragma GCC unroll 8
        for (Index i = 0; i < 8; ++i) {
          const Rank rank = ranks[examples[std::min(first + i, last)].row];
          low = std::min(low, rank);
          high = std::max(high, rank);
        }
        if (high - low > close_span) return true;
      }
      if (low == high) return false;
      return high == column.n_values || !are_close(column.value(low), column.value(high));
    });
  }

  static bool has_gaps(const Column& column, std::span<const Example> examples) {
    return column.has_gaps && column.visit([&](const auto* ranks) {
      return std::ranges::any_of(
          examples, [&](const Example& example) { return ranks[example.row] == column.n_values; });
    });
  }

  const Split& find_split(std::span<const Example> examples, std::span<const Index> features,
                          bool keeps_close_values) {
    const SplitRequest request{*criterion_,         examples, false,
                               growth_.is_random,   0,        keeps_close_values,
                               growth_.any_trends()};
    for (Splitter& splitter : splitters_) splitter.best = {};
    const Index count = std::ssize(features);
    const auto dice_of = [&](Index turn) { return growth_.is_random ? &dice_[turn] : nullptr; };
    if (sparse_) {
      const double cycles = sparse_->cycles_per_column();
      job_.for_ranges(count, items_per_task(cycles), cycles,
                      [&](Index turn, Index end, int worker) {
                        for (; turn < end; ++turn) {
                          splitters_[worker].try_entries(request, *sparse_, features[turn], turn,
                                                         dice_of(turn));
                        }
                      });
    } else {
      job_.for_each(count, count * (8.0 * examples.size() + 50), [&](Index turn, int worker) {
        splitters_[worker].try_column(request, columns_[features[turn]], features[turn], turn,
                                      dice_of(turn));
      });
    }
    const Split* best = &splitters_[0].best;
    for (const Splitter& splitter : splitters_) {
      if (splitter.best.beats(*best)) best = &splitter.best;
    }
    return *best;
  }

  Job& job_;
  const Task& task_;
  std::span<const Column> columns_;  // the table's, or a copy for the present branch
  const Growth& growth_;
  LeafLimits limits_;
  const std::unique_ptr<Criterion> criterion_;
  double weight_ = 0;  // of the loaded node
  std::vector<Splitter> splitters_;
  std::optional<Survey> survey_;
  std::optional<SparseNodes> sparse_;  // in place of the columns
  ColumnDraw& draw_;
  std::vector<Index> turns_, shortlist_;
  std::vector<Dice> dice_;
  Buffer<Example> spare_;
};

}  // namespace

std::unique_ptr<Search> make_column_search(Job& job, const Task& task, LeafLimits limits,
                                           ColumnDraw& draw, std::span<Example> examples) {
  return std::make_unique<ColumnSearch>(job, task, limits, draw, examples);
}

}  // namespace brisk::tree::scikit

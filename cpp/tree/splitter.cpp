#include "tree/splitter.hpp"

#include "tree/trial.hpp"

namespace brisk::tree {

void Splitter::try_column(const SplitRequest& request, const Column& column, Index feature,
                          Index turn, const Dice* dice) {
  const Index rows = std::ssize(request.examples);
  const Example* examples = request.examples.data();
  Key* keys = keys_.ensure(rows);
  Rank low = ~Rank{0}, high = 0;
  column.visit([&](const auto* ranks) {
    Rank least = low, most = high;
#pragma GCC unroll 4
    for (Index i = 0; i < rows; ++i) {
      const Rank rank = keys[i] = ranks[examples[i].row];
      least = std::min(least, rank);
      most = std::max(most, rank);
    }
    low = least, high = most;
  });
  if (low == high) return;
  Trial trial{request, column, feature, turn, rows, low, high};
  try_ranks(trial, dice);
}

std::span<const Rank> Splitter::list_ranks(const SparseNodes& nodes, Index feature, Index rows) {
  Key* keys = keys_.ensure(rows + 1);
  n_listed_ = nodes.list(feature, keys, listed_.ensure(rows + 1));
  keys[n_listed_] = nodes.table().zero_rank(feature);
  return {keys, keys + std::min(n_listed_ + 1, rows)};
}

void Splitter::try_entries(const SplitRequest& request, const SparseNodes& nodes, Index feature,
                           Index turn, const Dice* dice) {
  const auto ranks = list_ranks(nodes, feature, std::ssize(request.examples));
  if (ranks.size() == 1) return;
  Rank low = ~Rank{0}, high = 0;
  for (const Rank rank : ranks) low = std::min(low, rank), high = std::max(high, rank);
  if (low == high) return;
  const Column column = nodes.table().column(feature);
  Trial trial{request, column, feature, turn, std::ssize(ranks), low, high};
  trial.listed = std::span(listed_.data(), n_listed_);
  try_ranks(trial, dice);
}

// So far the trial's `high` may be a gap.
void Splitter::try_ranks(Trial& trial, const Dice* dice) {
  const SplitRequest& request = trial.request;
  const Rank gap = trial.gap();
  trial.has_gaps = trial.high == gap;
  if (trial.has_gaps) {
    Rank high = 0;
    for (const Key key : std::span(keys_.data(), trial.rows))
      high = std::max(high, key == gap ? 0 : key);
    trial.high = high;
  }
  if (trial.column.is_categorical) {
    const bool is_doubted = request.doubts_categories && has_many_categories(trial.column);
    is_doubted ? try_many_categories(trial) : try_categories(trial);
  } else if (dice) {
    try_thrown_threshold(trial, *dice);
  } else if (request.keeps_close_values) {
    try_between_runs(trial);
  } else if (request.is_random) {
    try_random_threshold(trial);
  } else {
    try_thresholds(trial);
  }
}

Cut Splitter::accept(const Trial& trial, Cut cut) {
  if (!cut.is_found) return cut;
  best.score = cut.score;
  best.turn = trial.turn;
  best.feature = trial.feature;
  best.has_gaps = trial.has_gaps;
  best.gaps_left = false;
  best.drawn_threshold = NAN;
  best.trend = 0;
  best.left_ranks.clear();
  return cut;
}

Cut Splitter::cut(const Trial& trial, Keys&& keys, bool keeps_trend) {
  keys.listed = trial.listed;
  keys.trend = keeps_trend ? trial.trend() : 0;
  const Cut found = accept(trial, trial.request.criterion.best_cut(keys, best.score, scratch_));
  if (found.is_found) best.trend = keys.trend, best.middle = scratch_.middle;
  return found;
}

void Splitter::try_thresholds(const Trial& trial) {
  const Rank low = trial.low, high = trial.high, gap = trial.gap();
  if (trial.has_gaps && trial.trend() && trial.request.frees_gaps) {
    Keys gaps_apart = rekeyed(trial.rows, 0, 1, [=](Rank rank) { return rank == gap; });
    if (cut(trial, std::move(gaps_apart), false).is_found) best.first_right = high + 1;
  }
  Keys gaps_last = trial.has_gaps ? rekeyed(trial.rows, low, high + 1,
                                            [=](Rank rank) { return std::min(rank, high + 1); })
                                  : Keys{keys_.data(), low, high};
  if (const Cut found = cut(trial, std::move(gaps_last)); found.is_found)
    best.first_right = found.key + 1;
  if (!trial.has_gaps || low == high) return;

  // Under a trend, gaps alone on the left would be no repeat of gaps alone on the right.
  const Key first = low + (trial.trend() != 0);
  Keys gaps_first = rekeyed(trial.rows, first, high + 1,
                            [=](Rank rank) { return rank == gap ? first : rank + 1; });
  if (const Cut found = cut(trial, std::move(gaps_first)); found.is_found) {
    best.first_right = found.key;
    best.gaps_left = true;
  }
}

void Splitter::try_random_threshold(const Trial& trial) {
  if (trial.low == trial.high) return try_thresholds(trial);
  const Column& column = trial.column;
  const double threshold = random_threshold(column.value(trial.low), column.value(trial.high),
                                            trial.request.seed, trial.feature);
  const Rank first_right = trial.first_above(threshold, keys_.data());

  // Gaps get the key in between, so that both of their sides are tried.
  const Rank gap = trial.gap();
  const Key right = trial.has_gaps ? 2 : 1;
  const auto side = [=](Rank rank) { return (rank >= first_right) * right - (rank == gap); };
  if (const Cut found = cut(trial, rekeyed(trial.rows, 0, right, side)); found.is_found) {
    best.first_right = first_right;
    best.drawn_threshold = threshold;
    best.gaps_left = found.key == 1;
  }
}

void Splitter::try_thrown_threshold(const Trial& trial, Dice dice) {
  const double least = trial.column.value(trial.low), most = trial.column.value(trial.high);
  const double threshold = thrown_threshold(least, most, dice.place);
  const Rank first_right = trial.first_above(threshold, keys_.data());
  const Rank left_gap = dice.gaps_left ? trial.gap() : ~Rank{0};
  const auto side = [=](Rank rank) { return (rank >= first_right) & (rank != left_gap); };
  if (cut(trial, rekeyed(trial.rows, 0, 1, side)).is_found) {
    best.first_right = first_right;
    best.drawn_threshold = threshold;
    best.gaps_left = dice.gaps_left;
  }
}

// Gives each run of close values the rank of its last, so that no cut falls within it.
void Splitter::try_between_runs(Trial trial) {
  Key* keys = keys_.data();
  std::vector<Rank> ranks(keys, keys + trial.rows), run_ends;
  std::erase(ranks, trial.gap());
  std::ranges::sort(ranks);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const bool goes_on = i + 1 < ranks.size() &&
                         are_close(trial.column.value(ranks[i]), trial.column.value(ranks[i + 1]));
    if (!goes_on) run_ends.push_back(ranks[i]);
  }
  run_ends.push_back(trial.gap());
  for (Index i = 0; i < trial.rows; ++i) keys[i] = *std::ranges::lower_bound(run_ends, keys[i]);
  trial.low = run_ends.front();
  try_thresholds(trial);
  if (best.feature != trial.feature || best.first_right <= trial.low) return;
  best.first_right = std::ranges::lower_bound(run_ends, best.first_right)[-1] + 1;
}

}  // namespace brisk::tree

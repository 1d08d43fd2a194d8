#include "tree/splitter.hpp"

#include <numeric>

namespace brisk::tree {

// One column in one node. `keys_` holds its ranks, which apart from gaps lie in [low, high].
// There are `rows` of them; in a sparse column, all the rows that are not listed count as one.
struct Splitter::Trial {
  const SplitRequest& request;
  const Column& column;
  Index feature;
  Index turn;
  Index rows;
  Rank low;
  Rank high;
  bool has_gaps = false;
  std::span<const std::uint32_t> listed = {};

  Rank gap() const { return column.n_values; }

  // A rank that divides the rows as a threshold does, which is at least their lowest value.
  Rank first_above(double threshold, const Key* keys) const {
    // A search in a long column waits for memory at each step; a few rows' values come together.
    constexpr Index kFewRows = 100, kFewValues = 256;
    return column.values.visit([&](auto values) {
      if (rows <= kFewRows && high - low > kFewValues) {
        Rank first = high + 1;
        for (Index i = 0; i < rows; ++i) {
          const Rank rank = std::min(keys[i], high);
          first = std::min(first, rank | -Rank{values.data[rank] <= threshold});
        }
        return first;
      }
      Rank last = low;
      for (Rank count = high - low + 1; count > 1; count -= count / 2) {
        last += values.data[last + count / 2] <= threshold ? count / 2 : 0;
      }
      return last + 1;
    });
  }
};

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
    try_categories(trial);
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
  best.left_ranks.clear();
  return cut;
}

Cut Splitter::cut(const Trial& trial, Keys keys) {
  keys.listed = trial.listed;
  return accept(trial, trial.request.criterion.best_cut(keys, best.score, scratch_));
}

void Splitter::try_thresholds(const Trial& trial) {
  const Rank low = trial.low, high = trial.high, gap = trial.gap();
  const Keys gaps_last =
      trial.has_gaps
          ? rekeyed(trial.rows, low, high + 1, [=](Rank rank) { return std::min(rank, high + 1); })
          : Keys{keys_.data(), low, high};
  if (const Cut found = cut(trial, gaps_last); found.is_found) best.first_right = found.key + 1;
  if (!trial.has_gaps || low == high) return;

  const Keys gaps_first =
      rekeyed(trial.rows, low, high + 1, [=](Rank rank) { return rank == gap ? low : rank + 1; });
  if (const Cut found = cut(trial, gaps_first); found.is_found) {
    best.first_right = found.key;
    best.gaps_left = true;
  }
}

void Splitter::try_random_threshold(const Trial& trial) {
  if (trial.low == trial.high) return try_thresholds(trial);
  const Column& column = trial.column;
  Random random(trial.request.seed, trial.feature);
  const double least = column.value(trial.low), most = column.value(trial.high);
  const double share = random.uniform();
  double threshold = least * (1 - share) + most * share;
  if (!(least <= threshold && threshold < most)) threshold = least;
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

// Lists the node's ranks in `categories_`, and makes the keys positions in that list. The cost
// depends on the node alone, however many categories the column has.
Index Splitter::number_categories(const Trial& trial) {
  constexpr Key kUnseen = ~Key{0};
  if (numbers_.size() <= trial.gap()) numbers_ = Buffer<Key>(trial.gap() + Index{1}, kUnseen);
  Key* keys = keys_.data();
  Key* numbers = numbers_.data();
  categories_.clear();
  for (Index i = 0; i < trial.rows; ++i) {
    if (numbers[keys[i]] != kUnseen) continue;
    numbers[keys[i]] = 0;
    categories_.push_back(keys[i]);
  }
  std::ranges::sort(categories_);
  for (Key number = 0; number < categories_.size(); ++number) numbers[categories_[number]] = number;
  for (Index i = 0; i < trial.rows; ++i) keys[i] = numbers[keys[i]];
  for (const Rank rank : categories_) numbers[rank] = kUnseen;
  return std::ssize(categories_);
}

void Splitter::try_categories(const Trial& trial) {
  const SplitRequest& request = trial.request;
  const Criterion& criterion = request.criterion;
  const Index count = number_categories(trial);
  const Keys keys{keys_.data(), 0, static_cast<Key>(count - 1)};
  const auto send_left = [&](auto goes_left) {
    for (Key key = 0; key < count; ++key) {
      if (goes_left(key)) best.left_ranks.push_back(categories_[key]);
    }
    best.gaps_left = best.left_ranks.back() == trial.gap();
  };

  const Index orderings = criterion.count_orderings();
  const bool is_order_enough = orderings == 1 && !request.has_leaf_limits;
  if (!request.is_random && !is_order_enough && count <= kMostExhaustiveCategories) {
    const Cut found = accept(trial, criterion.best_subset(keys, best.score, scratch_));
    if (found.is_found) send_left([&](Key key) { return found.key >> key & 1; });
    return;
  }

  order_.resize(count);
  places_.resize(count);
  means_.resize(count);
  for (Index ordering = 0; ordering < (request.is_random ? 1 : orderings); ++ordering) {
    std::iota(order_.begin(), order_.end(), 0);
    Key last_place = keys.high;
    if (request.is_random) {
      Random random(request.seed, trial.feature);
      random.shuffle(order_.data(), count);
      const Index last_left = random.below(count - 1);
      for (Index place = 0; place < count; ++place) places_[order_[place]] = place > last_left;
      last_place = 1;
    } else {
      criterion.ordering_means(keys, ordering, scratch_, means_.data());
      std::ranges::sort(order_, {}, [&](Key key) { return std::pair(means_[key], key); });
      for (Key place = 0; place < count; ++place) places_[order_[place]] = place;
    }
    const Cut found =
        cut(trial, rekeyed(trial.rows, 0, last_place, [&](Key key) { return places_[key]; }));
    if (found.is_found) send_left([&](Key key) { return places_[key] <= found.key; });
  }
}

}  // namespace brisk::tree

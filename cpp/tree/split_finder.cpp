#include "tree/split_finder.hpp"

#include <numeric>
#include <utility>

namespace brisk::tree {
namespace {

// Trying a column of a small sparse node takes about as long as this many draws.
constexpr Index kDrawsPerTrial = 16;

}  // namespace

SplitFinder::SplitFinder(Job& job, const Objective& objective, std::span<const Column> columns,
                         const RowCopies& copies, const SparseNodes* sparse, Index max_features)
    : job_(job),
      columns_(columns),
      sparse_(sparse),
      max_features_(max_features),
      splitters_(job.threads()),
      lane_finder_(job, objective, columns, copies, splitters_),
      may_have_categories_(objective.may_have_categories),
      order_(sparse ? sparse->table().n_columns() : columns.size()),
      sources_(n_columns()),
      leaders_(sparse ? job.threads() : 0) {
  std::iota(order_.begin(), order_.end(), 0);
}

// Draws up to so many turns in all. Returns true if it stopped at a column that is wanted.
template <class Test>
bool SplitFinder::draw_until(Index last_turn, Random& random, Test is_wanted) {
  // As copies, these stay in registers.
  Random stream = random;
  std::uint32_t *order = order_.data(), *sources = sources_.data();
  Index turn = turns_;
  bool is_found = false;
  for (const Index size = n_columns(); turn < last_turn && !is_found; ++turn) {
    const Index source = turn + stream.below(size - turn);
    sources[turn] = static_cast<std::uint32_t>(source);
    std::swap(order[turn], order[source]);
    is_found = is_wanted(order[turn]);
  }
  random = stream, turns_ = turn;
  return is_found;
}

void SplitFinder::try_column(const SplitRequest& request, Index feature, Index turn, int worker) {
  if (sparse_) return splitters_[worker].try_entries(request, *sparse_, feature, turn);
  splitters_[worker].try_column(request, columns_[feature], feature, turn);
}

// Leaves the best split with the first splitter.
void SplitFinder::try_drawn(const SplitRequest& request, Index first_turn) {
  const auto try_turn = [&](Index turn, int worker) {
    try_column(request, order_[turn], turn, worker);
  };
  if (sparse_) {
    std::uint32_t* useful = useful_turns_.ensure(turns_);
    Index count = 0;
    for (auto turn = static_cast<std::uint32_t>(first_turn); turn < turns_; ++turn) {
      useful[count] = turn;
      count += sparse_->may_have_entries(order_[turn]);
    }
    const double cycles = sparse_->cycles_per_column();
    job_.for_ranges(count, items_per_task(cycles), cycles, [&](Index begin, Index end, int worker) {
      for (Index i = begin; i < end; ++i) try_turn(useful[i], worker);
    });
  } else if (uses_lanes_) {
    try_in_lanes(request, first_turn);
  } else {
    const Index count = turns_ - first_turn;
    job_.for_each(count, count * (8.0 * request.examples.size() + 50),
                  [&](Index i, int worker) { try_turn(first_turn + i, worker); });
  }
  Split& best = splitters_[0].best;
  for (Splitter& splitter : splitters_) {
    if (splitter.best.beats(best)) std::swap(best, splitter.best);
  }
}

// Columns of categories, or with a trend, are tried one by one.
void SplitFinder::try_in_lanes(const SplitRequest& request, Index first_turn) {
  std::uint32_t* singles = useful_turns_.ensure(turns_);
  lanes_.resize(turns_ - first_turn);
  Index n_singles = 0, n_lanes = 0;
  for (auto turn = static_cast<std::uint32_t>(first_turn); turn < turns_; ++turn) {
    const std::uint32_t feature = order_[turn];
    if (columns_[feature].is_categorical || (request.trends && request.trends[feature])) {
      singles[n_singles++] = turn;
    } else {
      lanes_[n_lanes++] = {feature, turn};
    }
  }
  if (n_singles > 0) {
    job_.for_each(
        n_singles, n_singles * (8.0 * request.examples.size() + 50),
        [&](Index i, int worker) { try_column(request, order_[singles[i]], singles[i], worker); });
  }
  if (n_lanes > 0) lane_finder_.search(request, std::span(lanes_).first(n_lanes));
}

Index SplitFinder::take_dismissed() {
  Index count = 0;
  for (Splitter& splitter : splitters_) count += std::exchange(splitter.n_dismissed, 0);
  return count;
}

// Whether one of the next columns, up to so many turns in all, gives a split.
bool SplitFinder::draw_on(const SplitRequest& request, Index last_turn, Random& random) {
  const auto may_vary = [&](Index feature) {
    return !sparse_ || sparse_->may_have_entries(feature);
  };
  while (!splitters_[0].best.is_found() && draw_until(last_turn, random, may_vary)) {
    if (request.examples.size() > 1000) job_.checkpoint();
    try_column(request, order_[turns_ - 1], turns_ - 1, 0);
  }
  return splitters_[0].best.is_found();
}

// Of all columns of a linked node, those that share the best score. It leaves no split found.
std::span<const std::uint32_t> SplitFinder::best_columns(const SplitRequest& request) {
  for (Leaders& own : leaders_) own.score = own.just_below = -HUGE_VAL, own.features.clear();
  const auto present = sparse_->present();
  const double cycles = sparse_->cycles_per_column();
  const auto try_range = [&](Index begin, Index end, int worker) {
    Leaders& own = leaders_[worker];
    Split& found = splitters_[worker].best;
    for (const std::uint32_t feature : present.subspan(begin, end - begin)) {
      found.feature = -1, found.score = own.just_below;
      try_column(request, feature, 0, worker);
      if (!found.is_found()) continue;
      if (found.score > own.score) {
        own.score = found.score, own.just_below = std::nextafter(found.score, -HUGE_VAL);
        own.features.clear();
      }
      own.features.push_back(feature);
    }
    found = {};
  };
  job_.for_ranges(std::ssize(present), items_per_task(cycles), cycles, try_range);
  Leaders& best = *std::ranges::max_element(leaders_, {}, &Leaders::score);
  for (const Leaders& other : leaders_) {
    if (&other == &best || other.score < best.score) continue;
    best.features.insert(best.features.end(), other.features.begin(), other.features.end());
  }
  return best.features;
}

Index SplitFinder::first_drawn(std::span<const std::uint32_t> features, Random& random) {
  if (features.size() == 1) return features[0];
  is_leader_.resize(n_columns());
  for (const std::uint32_t feature : features) is_leader_[feature] = true;
  draw_until(n_columns(), random, [&](Index feature) -> bool { return is_leader_[feature]; });
  for (const std::uint32_t feature : features) is_leader_[feature] = false;
  return order_[turns_ - 1];
}

Split& SplitFinder::find(const SplitRequest& request, std::uint64_t seed) {
  Random random(seed, 2);
  for (Splitter& splitter : splitters_) splitter.best = {}, splitter.n_dismissed = 0;
  uses_lanes_ = !sparse_ && lane_finder_.load(request, max_features_);
  // All cuts of two rows tie, so the first column that has one wins.
  const bool all_tie =
      uses_lanes_ && request.examples.size() == 2 && !request.trends && !may_have_categories_;
  if (sparse_ && max_features_ == n_columns()) {
    // The draw only settles ties here, so it goes no further than it must.
    const auto tied = best_columns(request);
    if (!tied.empty()) try_column(request, first_drawn(tied, random), 0, 0);
  } else if (uses_lanes_ && !all_tie && max_features_ == n_columns() &&
             lane_finder_.takes_adjacent_columns(request)) {
    const auto tied = lane_finder_.best_columns(request);
    if (!tied.empty())
      lane_finder_.split_of(static_cast<std::uint32_t>(first_drawn(tied, random)))
          .improve(splitters_[0].best);
  } else {
    for (Index wanted = all_tie ? 1 : max_features_; wanted > 0 && turns_ < n_columns();
         wanted = take_dismissed()) {
      const Index first_turn = turns_;
      draw_until(std::min(turns_ + wanted, n_columns()), random, [](Index) { return false; });
      try_drawn(request, first_turn);
    }
    // A node that no column can split would draw them all, so a long wait is worth a check.
    const Index patience = sparse_ && sparse_->is_linked()
                               ? kDrawsPerTrial * std::ssize(sparse_->present())
                               : n_columns();
    const bool is_found = draw_on(request, std::min(turns_ + patience, n_columns()), random);
    if (!is_found && turns_ < n_columns() && !best_columns(request).empty()) {
      draw_on(request, n_columns(), random);
    }
  }
  // The next node starts from the same order, whichever node that is.
  for (const std::uint32_t source : std::span(sources_.data(), turns_)) order_[source] = source;
  std::iota(order_.begin(), order_.begin() + turns_, 0);
  turns_ = 0;
  return splitters_[0].best;
}

}  // namespace brisk::tree

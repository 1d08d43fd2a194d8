// The part of Splitter that divides categories.
#include <numeric>

#include "tree/trial.hpp"

namespace brisk::tree {

// Lists the node's ranks in `categories_`, and makes the keys positions in that list. The cost
// depends on the node alone, however many categories the column has.
Index Splitter::number_categories(const Trial& trial, bool in_order) {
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
  if (in_order) std::ranges::sort(categories_);
  for (Key number = 0; number < categories_.size(); ++number) numbers[categories_[number]] = number;
  for (Index i = 0; i < trial.rows; ++i) keys[i] = numbers[keys[i]];
  for (const Rank rank : categories_) numbers[rank] = kUnseen;
  return std::ssize(categories_);
}

void Splitter::try_categories(const Trial& trial) {
  const SplitRequest& request = trial.request;
  const Criterion& criterion = request.criterion;
  const Index count = number_categories(trial, true);
  const Keys keys{keys_.data(), 0, static_cast<Key>(count - 1)};
  const auto send_left = [&](auto goes_left) {
    for (Key key = 0; key < count; ++key) {
      if (goes_left(key)) best.left_ranks.push_back(categories_[key]);
    }
    best.gaps_left = best.left_ranks.back() == trial.gap();
  };

  const Index orderings = criterion.count_orderings();
  const bool is_order_enough = criterion.has_exact_ordering() && !request.has_leaf_limits;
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

void Splitter::try_many_categories(const Trial& trial) {
  const Criterion& criterion = trial.request.criterion;
  const Index count = number_categories(trial, false);
  const Keys keys{keys_.data(), 0, static_cast<Key>(count - 1)};
  const double unsplit = criterion.unsplit_score();
  Random random(trial.request.seed, trial.feature);
  const Index orderings = count < trial.rows ? criterion.count_orderings() : 0;
  bool tells = false;
  for (Index ordering = 0; ordering < orderings; ++ordering) {
    auto options = category_cuts_.find(criterion, ordering, keys, trial.rows);
    if (trial.request.is_random && !options.empty()) {
      options = options.subspan(random.below(std::ssize(options)));
    }
    // The first that the limits on leaves allow.
    for (const CategoryCuts::Option& option : options) {
      const auto goes_right = [&](Key key) {
        return category_cuts_.bin_of(key) > option.last_left;
      };
      Cut found = criterion.best_cut(rekeyed(trial.rows, 0, 1, goes_right), -HUGE_VAL, scratch_);
      if (!found.is_found) continue;
      tells = true;
      found.score = unsplit + option.kept_share * (found.score - unsplit);
      if (found.score > best.score) {
        accept(trial, found);
        for (Key key = 0; key < count; ++key) {
          if (goes_right(key)) continue;
          best.left_ranks.push_back(categories_[key]);
          best.gaps_left |= categories_[key] == trial.gap();
        }
      }
      break;
    }
  }
  n_dismissed += !tells;
}

Index count_dismissed(Job& job, std::span<const Column> columns, const Objective& objective,
                      std::span<const Example> examples) {
  if (std::ranges::none_of(columns, has_many_categories)) return 0;
  const auto criterion = make_criterion(objective);
  std::vector<double> value(objective.width);
  if (criterion->load(examples, value.data()).is_pure) return 0;
  criterion->prepare(examples, {});
  SplitRequest request{*criterion, examples, false, false, 0};
  request.doubts_categories = true;
  Splitter splitter;
  for (Index j = 0; j < std::ssize(columns); ++j) {
    if (!has_many_categories(columns[j])) continue;
    job.checkpoint();
    splitter.try_column(request, columns[j], j, j);
  }
  return splitter.n_dismissed;
}

}  // namespace brisk::tree

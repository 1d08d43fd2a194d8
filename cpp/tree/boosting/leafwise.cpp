#include "tree/boosting/leafwise.hpp"

#include <atomic>
#include <cmath>
#include <queue>
#include <ranges>
#include <utility>

namespace brisk::tree::boosting {
namespace {

constexpr Index kMostFactorLevels = 16;
constexpr Index kCoarse = 1 << 12;  // of a mean row, in fixed point
// Where no split gains because the design is balanced, nearly any column has a neutral one.
constexpr Index kMostNeutralTries = 8;

}  // namespace

LeafwiseGrower::LeafwiseGrower(const Stripes& stripes, const Constraints& constraints,
                               const Limits& limits, int threads)
    : stripes_(stripes),
      constraints_(constraints),
      limits_(limits),
      search_(stripes, constraints, threads),
      divider_(stripes.bins().n_rows()),
      terms_(stripes.bins().n_rows()) {
  const auto is_doubtful = [&](Index at) { return has_many_categories(stripes.column(at)); };
  limits_.doubts_categories &=
      std::ranges::any_of(std::views::iota(Index{0}, stripes.n_slots()), is_doubtful);
}

// Returns their total.
Sums LeafwiseGrower::write_terms(Job& job, RowList rows, const Scales& scales) {
  std::atomic<std::int64_t> totals[2] = {};
  job.for_ranges(std::ssize(rows), 1 << 12, 4, [&](Index begin, Index end, int) {
    const Scales own = scales;
    const Derivatives* derivatives = lesson_->derivatives;
    Cell *terms = terms_.data(), sum = {};
    for (const RowIndex row : rows.subspan(begin, end - begin)) {
      sum += terms[row] = own.term_of(derivatives[row]);
    }
    totals[0] += sum[0], totals[1] += sum[1];
  });
  return scales.unpack(Cell{totals[0], totals[1]});
}

// Rows beside a far heavier one, or a far target, have few digits in their parent's scales.
bool LeafwiseGrower::refine_scales(Job& job, Index node) {
  Place& place = places_[node];
  const auto is_coarse = [&](Index sum) { return std::abs(sum) / kCoarse < place.total.count; };
  if (!is_coarse(place.total.hessian) && !is_coarse(place.total.gradient)) return false;
  Masses masses;
  for (const RowIndex row : rows_of(node)) {
    masses.gradient += std::abs(lesson_->derivatives[row].gradient);
    masses.hessian += lesson_->derivatives[row].hessian;
  }
  const Scales finer(masses, place.total.count);
  if (finer.gradient < kCoarse * place.scales.gradient &&
      !(is_coarse(place.total.hessian) && finer.hessian >= 16 * place.scales.hessian)) {
    return false;
  }
  place.scales = finer;
  place.total = write_terms(job, rows_of(node), finer);
  return true;
}

void LeafwiseGrower::divide_moments(Index node, Index smaller, Index larger) {
  const Moments& all = places_[node].moments;
  places_[smaller].moments = Moments::of(lesson_->derivatives, rows_of(smaller));
  Moments& rest = places_[larger].moments = all - places_[smaller].moments;
  const bool has_digits =
      rest.gradients > 1e-6 * all.gradients && rest.hessians > 1e-6 * all.hessians;
  if (!has_digits) rest = Moments::of(lesson_->derivatives, rows_of(larger));
}

SplitRules LeafwiseGrower::rules_of(Index node) const {
  const Place& place = places_[node];
  const Scales& scales = place.scales;
  const double step_scale = scales.gradient / scales.hessian;
  return {scales,
          place.total,
          limits_.min_samples_leaf,
          limits_.lightest_event / 2 * scales.gradient,
          limits_.lightest_event / 1000 * scales.hessian,
          std::min(1e100, (limits_.l2 + lesson_->rarity.l2) * scales.hessian),
          place.lowest * step_scale,
          place.highest * step_scale,
          place.has_unlike_rows,
          place.moments.dispersion(place.total, scales)};
}

double LeafwiseGrower::value_of(Index node) const {
  const SplitRules rules = rules_of(node);
  const double curvature =
      std::max(rules.total.hessian + rules.l2, lesson_->least_curvature * rules.scales.hessian);
  const double step = rules.is_settled(rules.total) ? 0 : -rules.total.gradient / curvature;
  return std::clamp(step * (rules.scales.hessian / rules.scales.gradient), places_[node].lowest,
                    places_[node].highest);
}

bool LeafwiseGrower::may_split(Index node) const {
  const Place& place = places_[node];
  const Sums lesser_side{place.total.gradient, place.total.hessian / 2, place.total.count / 2};
  return (place.has_unlike_rows || limits_.splits_alike_rows) && place.depth < limits_.max_depth &&
         lesser_side.count >= limits_.min_samples_leaf && stripes_.n_slots() > 0 &&
         !rules_of(node).is_settled(lesser_side);
}

Query LeafwiseGrower::query_of(Index node, std::vector<char>& is_drawn) {
  Place& place = places_[node];
  const bool wants_split = may_split(node);
  if (wants_split) {
    std::vector<Index> path;
    for (Index at = place.parent; constraints_.limits_paths() && at >= 0; at = places_[at].parent) {
      const Index slot = places_[at].split.slot;
      if (std::ranges::count(path, slot) == 0) path.push_back(slot);
    }
    constraints_.draw(path, limits_.max_features, Random(lesson_->seed, node), is_drawn);
  }
  const double evidence = is_a_guess_ ? 0 : lesson_->rarity.evidence;
  const double gain_scale = place.scales.gradient * place.scales.gradient / place.scales.hessian;
  return {rules_of(node),
          rows_of(node),
          wants_split,
          is_drawn,
          place.histogram,
          place.split,
          rows_of(node, kEvents),
          evidence,
          evidence * lesson_->rarity.event_weight * gain_scale};
}

// The `larger` sibling, if one is named, holds the parent's histogram.
void LeafwiseGrower::find_splits(Job& job, Index node, Index larger) {
  const Query query = query_of(node, is_drawn_[0]);
  if (larger < 0) {
    if (query.wants_split) search_.find(job, query, nullptr);
  } else {
    const Query other = query_of(larger, is_drawn_[1]);
    search_.find(job, query, &other);
    settle_split(larger, other);
  }
  if (query.wants_split) settle_split(node, query);
}

void LeafwiseGrower::settle_split(Index node, const Query& query) {
  const Scales& scales = query.rules.scales;
  Split& best = query.best;
  best.gain *= scales.hessian / (scales.gradient * scales.gradient);
  if (best.gain == 0 && query.evidence == 0) best = find_neutral_split(node, query);
  if (best.gain == 0) search_.release(query.histogram);
}

bool LeafwiseGrower::has_unlike_rows(Index node) const {
  const auto rows = rows_of(node);
  const Derivatives* derivatives = lesson_->derivatives;
  const Derivatives first = derivatives[rows[0]];
  return std::ranges::any_of(rows, [&](RowIndex row) {
    return differ(1.0 * derivatives[row].gradient * first.hessian,
                  1.0 * first.gradient * derivatives[row].hessian);
  });
}

// In a balanced interaction no split gains until another has been made. Which one is unknown, so
// each node of each round tries another column. But rows whose gradients have become the same sign
// most likely still differ along the column that brought them together, unless it is a factor.
Split LeafwiseGrower::find_neutral_split(Index node, const Query& query) const {
  std::vector<Index> slots;
  for (Index at = 0; at < stripes_.n_slots(); ++at) {
    if (query.is_drawn[at]) slots.push_back(at);
  }
  Random(lesson_->round, node).shuffle(slots.data(), std::ssize(slots));
  slots.resize(std::min<Index>(std::ssize(slots), kMostNeutralTries));
  const Index last = places_[node].gaining_slot;
  if (last >= 0 && query.is_drawn[last] && stripes_.slot(last).n_bins > kMostFactorLevels &&
      !places_[node].has_unlike_rows) {
    slots.insert(slots.begin(), last);
  }
  for (const Index slot : slots) {
    const Split split = search_.find_neutral(slot, query.rules, query.rows);
    if (split.gain > 0) return split;
  }
  return {};
}

void LeafwiseGrower::record_split(Index at) {
  const Split& split = places_[at].split;
  const BinnedColumn& column = stripes_.column(split.slot);
  Node& node = tree_.nodes[at];
  node.feature = stripes_.slot(split.slot).column;
  node.left = tree_.size(), node.right = tree_.size() + 1;
  node.gaps_left = split.goes_left[column.gap_bin()];
  node.threshold = column.is_categorical ? NAN : column.limits[split.last_left];
  node.categories_begin = std::ssize(tree_.categories);
  for (Index bin = 0; column.is_categorical && bin < column.gap_bin(); ++bin) {
    if (split.goes_left[bin] == node.gaps_left) continue;
    tree_.categories.push_back(static_cast<std::int32_t>(column.limits[bin]));
  }
  node.categories_end = std::ssize(tree_.categories);
}

void LeafwiseGrower::add_children(Job& job, Index node) {
  const Place parent = places_[node];
  const Split& split = parent.split;
  Place left{parent.scales, split.left, {}, node, parent.depth + 1, parent.lowest, parent.highest};
  left.gaining_slot = split.gain == kNeutralGain ? parent.gaining_slot : split.slot;
  Place right = left;
  right.total = parent.total - split.left;
  for (int kind = 0; kind < kRowKinds; ++kind) {
    const auto rows = parent.rows[kind];
    const Index n_left = divider_.divide(job, stripes_.column(split.slot), split.goes_left, rows);
    left.rows[kind] = rows.first(n_left), right.rows[kind] = rows.subspan(n_left);
  }
  places_.push_back(left), places_.push_back(right);
  const Index first = tree_.add_node(), second = tree_.add_node();
  if (split.trend == 0) return;
  const double middle = value_of(first) / 2 + value_of(second) / 2;
  places_[split.trend > 0 ? first : second].highest = middle;
  places_[split.trend > 0 ? second : first].lowest = middle;
}

void LeafwiseGrower::split(Job& job, Index node, bool is_last) {
  record_split(node);
  add_children(job, node);
  Index smaller = tree_.nodes[node].left, larger = tree_.nodes[node].right;
  if (rows_of(smaller).size() > rows_of(larger).size()) std::swap(smaller, larger);
  Cell*& histogram = places_[node].histogram;
  for (const Index child : {smaller, larger}) {
    places_[child].has_unlike_rows = has_unlike_rows(child);
    if (refine_scales(job, child)) search_.release(histogram);
  }
  if (is_last) return;
  if (limits_.doubts_categories) divide_moments(node, smaller, larger);
  if (histogram && may_split(larger)) {
    std::swap(places_[larger].histogram, histogram);
    return find_splits(job, smaller, larger);
  }
  search_.release(histogram);
  find_splits(job, smaller);
  find_splits(job, larger);
}

// Where no split has the evidence, takes the best without. For rare events the tree ends there.
// Categories may act only together, which their children will show.
bool LeafwiseGrower::split_root_on_trial(Job& job) {
  is_a_guess_ = lesson_->rarity.evidence > 0;
  if (!is_a_guess_ && !limits_.doubts_categories) return false;
  const Moments moments = std::exchange(places_[0].moments, {});
  find_splits(job, 0);
  places_[0].moments = moments;
  return true;
}

Tree LeafwiseGrower::grow(Job& job, const Lesson& lesson) {
  lesson_ = &lesson, is_a_guess_ = false;
  tree_ = {};
  Place root{Scales(lesson.masses, std::ssize(lesson.rows[kDrawn]))};
  RowIndex* next = order_.ensure(stripes_.bins().n_rows() + std::ssize(lesson.rows[kEvents]));
  for (int kind = 0; kind < kRowKinds; ++kind) {
    const RowList rows = lesson.rows[kind];
    job.for_ranges(std::ssize(rows), 1 << 14, 1, [&](Index begin, Index end, int) {
      std::copy(rows.data() + begin, rows.data() + end, next + begin);
    });
    root.rows[kind] = {next, rows.size()};
    next += rows.size();
  }
  root.total = write_terms(job, root.rows[kDrawn], root.scales);
  places_.assign(1, root);
  tree_.add_node();
  places_[0].has_unlike_rows = has_unlike_rows(0);
  if (limits_.doubts_categories) places_[0].moments = Moments::of(lesson.derivatives, rows_of(0));
  refine_scales(job, 0);
  search_.start_tree(terms_.data(), rows_of(0), places_[0].scales);
  find_splits(job, 0);
  const bool is_on_trial = places_[0].split.gain == 0 && split_root_on_trial(job);

  // Of equal gains, the older node goes first.
  std::priority_queue<std::pair<double, Index>> leaves;
  leaves.emplace(places_[0].split.gain, 0);
  const Index most_leaves = is_a_guess_ ? 2 : limits_.max_leaf_nodes;
  for (Index n_leaves = 1; n_leaves < most_leaves && leaves.top().first > 0; ++n_leaves) {
    job.checkpoint();
    const Index node = -leaves.top().second;
    leaves.pop();
    split(job, node, n_leaves + 1 == most_leaves);
    for (const Index child : {tree_.nodes[node].left, tree_.nodes[node].right}) {
      leaves.emplace(places_[child].split.gain, -child);
    }
  }
  is_a_guess_ |= is_on_trial && tree_.size() == 3;
  for (Index node = 0; node < tree_.size(); ++node) {
    tree_.nodes[node].n_rows = places_[node].total.count;
    *tree_.value(node) = value_of(node);
  }
  return std::move(tree_);
}

}  // namespace brisk::tree::boosting

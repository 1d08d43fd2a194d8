#include "tree/boosting/booster.hpp"

#include <numeric>

#include "runtime/random.hpp"

namespace brisk::tree::boosting {
namespace {

// The share of its step that a guess takes. A hundred rounds at the default rate then rank the rows
// by the likeliest columns, and cost next to nothing if those are noise.
constexpr double kTrustInAGuess = 0.02;
// Of a round. A helper is woken for each, and each ends by waiting for it.
constexpr double kCyclesWorthAHelper = 3e5;

// A class's rows lose their curvature as they are fitted, so Newton's steps stay long however
// little is left to gain, and small tables end up overconfident. So a leaf counts as having at
// least this share of the curvature that the smallest leaf has in the first round.
constexpr double kLeastCurvature = 0.5;

std::vector<double> find_least_curvatures(const Objective& objective, const Limits& limits) {
  std::vector<double> least(objective.n_scores);
  if (!objective.has_classes()) return least;
  const std::vector<double> weights = objective.class_weights();
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (Index k = 0; k < objective.n_scores; ++k) {
    const double share = weights[k] / total;
    least[k] =
        kLeastCurvature * limits.min_samples_leaf * limits.lightest_event * share * (1 - share);
  }
  return least;
}

}  // namespace

Booster::Booster(Job& job, const Bins& bins, const Objective& objective, const Settings& settings,
                 double* scores)
    : limits_(settings.limits),
      threads_(job.threads()),
      tracks_loss_(settings.tracks_loss || objective.is_outer_quantile()),
      stripes_(job, bins, limits_.min_samples_leaf),
      constraints_(stripes_, settings.trends, settings.groups, settings.most_combined),
      rarities_(find_rarities(objective, stripes_)),
      objective_(with_rare_classes(objective, rarities_, settings.baseline)),
      least_curvatures_(find_least_curvatures(objective, limits_)),
      scores_(scores),
      derivatives_(objective.n_scores * objective.n_rows),
      masses_(objective.n_scores),
      growers_(threads_) {
  require(limits_.min_samples_leaf >= 1 && limits_.max_features > 0 && limits_.l2 >= 0 &&
              settings.subsample > 0 && settings.subsample <= 1,
          "a limit of the trees is out of range");
  drawn_.resize(std::max<Index>(1, std::llround(settings.subsample * objective.n_rows)));
  left_out_.resize(objective.n_rows - drawn_.size());
  std::iota(drawn_.begin(), drawn_.end(), 0);
  differentiate(job);
}

// Each row is in about three of a tree's histograms, and each cell is passed some fifty times.
double Booster::tree_cycles() const {
  return drawn_.size() * (3 * stripes_.row_cycles() + 30) + 50.0 * stripes_.n_cells();
}

int Booster::threads_worth_having() const {
  const Index row_parts = objective_.n_rows / tuning::kRowsWorthAHistogram;
  const Index tasks = std::max({objective_.n_scores, stripes_.size(), row_parts});
  const double worth = objective_.n_scores * tree_cycles() / kCyclesWorthAHelper;
  return static_cast<int>(std::clamp<double>(std::min<double>(tasks, worth), 1, threads_));
}

void Booster::differentiate(Job& job) {
  loss_ = objective_.differentiate(job, scores_, derivatives_.data(), masses_.data(), tracks_loss_);
}

// Takes each row with the chance that leaves the right number, and so keeps their order.
void Booster::draw_rows(std::uint64_t seed) {
  if (left_out_.empty()) return;
  Random random(seed, objective_.n_scores);
  RowIndex *drawn = drawn_.data(), *left_out = left_out_.data();
  const RowIndex *drawn_end = drawn + drawn_.size(), *left_out_end = left_out + left_out_.size();
  RowIndex row = 0;
  for (; drawn < drawn_end && left_out < left_out_end; ++row) {
    const Index is_drawn = random.below(objective_.n_rows - row) < drawn_end - drawn;
    *drawn = *left_out = row;
    drawn += is_drawn, left_out += 1 - is_drawn;
  }
  RowIndex* rest = drawn < drawn_end ? drawn : left_out;
  std::iota(rest, rest + (objective_.n_rows - row), row);
}

Tree Booster::grow(Job& job, LeafwiseGrower& grower, Index k, std::uint64_t seed, Index round) {
  const Rarity& rarity = rarities_[k];
  std::vector<RowIndex> events;
  if (rarity.evidence > 0) {
    std::ranges::copy_if(drawn_, std::back_inserter(events),
                         [&](RowIndex row) { return rarity.is_event(objective_.targets[row]); });
  }
  const Derivatives* derivatives = &derivatives_[k * objective_.n_rows];
  return grower.grow(job, {derivatives,
                           masses_[k],
                           {drawn_, left_out_, events},
                           rarity,
                           least_curvatures_[k],
                           Random::derive(seed, k),
                           round});
}

// A leaf takes the quantile of its residuals, which knows nothing of the trends that the tree was
// grown to keep. So each split with a trend sets a new bound between its sides, from theirs.
void Booster::renew_values(Job& job, Tree& tree, const LeafwiseGrower& grower,
                           const double* scores) const {
  std::vector<char> is_wanted(tree.size());
  for (Index at = 0; at < tree.size(); ++at) {
    const Node& node = tree.nodes[at];
    if (node.left < 0) {
      is_wanted[at] = true;
    } else if (grower.trend_of(at) != 0) {
      is_wanted[at] = is_wanted[node.left] = is_wanted[node.right] = true;
    }
  }
  job.for_each(tree.size(), 30.0 * drawn_.size(), [&](Index at, int) {
    if (is_wanted[at]) *tree.value(at) = objective_.residual_quantile(grower.rows_of(at), scores);
  });
  if (!constraints_.has_trends()) return;
  std::vector<double> lowest(tree.size(), -HUGE_VAL), highest(tree.size(), HUGE_VAL);
  for (Index at = 0; at < tree.size(); ++at) {
    const auto bounded = [&](Index of) {
      return std::clamp(*tree.value(of), lowest[at], highest[at]);
    };
    *tree.value(at) = bounded(at);
    Index low = tree.nodes[at].left, high = tree.nodes[at].right;
    if (low < 0) continue;
    lowest[low] = lowest[high] = lowest[at], highest[low] = highest[high] = highest[at];
    if (grower.trend_of(at) == 0) continue;
    if (grower.trend_of(at) < 0) std::swap(low, high);
    const bool is_in_order = bounded(low) < bounded(high);
    highest[low] = lowest[high] = is_in_order ? bounded(low) / 2 + bounded(high) / 2 : bounded(at);
  }
}

// Gives the grower's last tree its values and weights, and adds it to a line of scores.
Tree Booster::add_tree(Job& job, Tree tree, const LeafwiseGrower& grower, double rate,
                       double* scores) {
  if (objective_.is_kinked()) renew_values(job, tree, grower, scores);
  if (grower.is_a_guess()) rate *= kTrustInAGuess;
  for (double& value : tree.values) value = objective_.shrunk(value, rate);
  add_to_scores(job, tree, grower, scores);
  for (Index at = tree.size() - 1; at >= 0; --at) {
    Node& node = tree.nodes[at];
    if (!objective_.weights) {
      node.weight = static_cast<double>(node.n_rows);
    } else if (node.left >= 0) {
      node.weight = tree.nodes[node.left].weight + tree.nodes[node.right].weight;
    }
  }
  return tree.in_preorder();
}

// Leaves interleave their rows, so threads take runs of rows, and keep those in cache. The same
// pass weighs the leaves, since one of its own would cost as much again.
void Booster::add_to_scores(Job& job, Tree& tree, const LeafwiseGrower& grower,
                            double* scores) const {
  std::vector<Index> leaves;
  for (Index node = 0; node < tree.size(); ++node) {
    if (tree.nodes[node].left < 0) leaves.push_back(node);
  }
  const Index n_rows = objective_.n_rows, n_leaves = std::ssize(leaves);
  const Index run = std::max<Index>(1 << 13, 64 * n_leaves);
  const double* weights = objective_.weights;
  std::vector<double> weights_by_run(ceil_div(n_rows, run) * n_leaves);
  job.for_ranges(n_rows, run, 3, [&](Index begin, Index end, int) {
    for (Index i = 0; i < n_leaves; ++i) {
      const auto in_run = [&](RowKind kind) {
        const RowList rows = grower.rows_of(leaves[i], kind);
        if (n_rows <= run) return rows;
        return RowList(std::ranges::lower_bound(rows, begin), std::ranges::lower_bound(rows, end));
      };
      const double value = *tree.value(leaves[i]);
      double weight = 0;
      for (const RowIndex row : in_run(kDrawn)) {
        scores[row] += value;
        if (weights) weight += weights[row];
      }
      for (const RowIndex row : in_run(kLeftOut)) scores[row] += value;
      weights_by_run[begin / run * n_leaves + i] = weight;
    }
  });
  for (Index k = 0; k < std::ssize(weights_by_run); ++k) {
    tree.nodes[leaves[k % n_leaves]].weight += weights_by_run[k];
  }
}

// Nearly all rows lie on one side of an outer quantile, where they have the same gradient however
// far they are, and a tree cannot tell them apart. So a second is grown on the side of the median
// residual that each row is on, from the `scores` before the round, and may take its place.
void Booster::try_central_tree(Job& job, std::vector<double> scores, Tree& kept, double rate,
                               std::uint64_t seed, Index round) {
  const Index n_rows = std::ssize(drawn_);
  if (!central_grower_) {
    // Each leaf should expect three rows beyond the quantile, while that allows several leaves.
    const double enough = 3 / std::min(objective_.quantile, 1 - objective_.quantile);
    const double most = 4.0 * n_rows / std::max<Index>(limits_.max_leaf_nodes, 16);
    const auto wanted = static_cast<Index>(std::min(enough, most));
    Limits limits = limits_;
    limits.min_samples_leaf = std::max(limits.min_samples_leaf, wanted);
    limits.splits_alike_rows = true;
    central_grower_.emplace(stripes_, constraints_, limits, threads_);
  }
  Objective central = objective_;
  central.quantile = 0.5;
  const double median = central.residual_quantile(drawn_, scores.data());
  std::vector<double> centred = scores;
  for (double& score : centred) score += median;
  central.differentiate(job, centred.data(), derivatives_.data(), masses_.data(), false);
  // Only small leaves follow a steep trend, so every other round allows them, on stronger evidence.
  const bool is_fine = round % 2 == 1;
  LeafwiseGrower& grower = is_fine ? *growers_[0] : *central_grower_;
  Tree tree = add_tree(job, grow(job, grower, 0, seed, round), grower, rate, scores.data());
  const auto gain = [&](const double* after) { return loss_ - objective_.loss_of(job, after); };
  // Choosing between close gains would only fit noise.
  if (gain(scores.data()) > (is_fine ? 6 : 2) * std::max(0.0, gain(scores_))) {
    kept = std::move(tree);
    std::ranges::copy(scores, scores_);
  }
}

std::vector<Tree> Booster::add_round(Job& job, double rate, std::uint64_t seed, Index round) {
  const Index n_trees = objective_.n_scores, threads = job.threads();
  std::vector<Tree> trees(n_trees);
  draw_rows(seed);
  std::vector<double> before;
  if (objective_.is_outer_quantile()) before.assign(scores_, scores_ + objective_.n_rows);
  const auto add = [&](Index k, int worker) {
    if (!growers_[worker]) growers_[worker].emplace(stripes_, constraints_, limits_, threads_);
    LeafwiseGrower& grower = *growers_[worker];
    trees[k] = add_tree(job, grow(job, grower, k, seed, round), grower, rate,
                        scores_ + k * objective_.n_rows);
  };
  // Whole trees keep threads busier than the steps of one tree do, if there are enough of them.
  const bool is_small = tree_cycles() < 3e6;
  if (n_trees > 1 && (is_small || 5 * n_trees >= 4 * round_up(n_trees, threads))) {
    job.for_each(n_trees, n_trees * tree_cycles(), add);
  } else {
    for (Index k = 0; k < n_trees; ++k) add(k, 0);
  }
  if (!before.empty()) try_central_tree(job, std::move(before), trees[0], rate, seed, round);
  differentiate(job);
  return trees;
}

}  // namespace brisk::tree::boosting

#include "tree/shap/plans.hpp"

#include <cmath>

namespace brisk::tree::shap {
namespace {

constexpr const char* kDamaged = "a fitted tree is damaged: its nodes do not form a tree";
constexpr double kCyclesPerNode = 100;
constexpr std::int32_t kNoCategory = 0;

void check_starts(const Index* starts, Index size, Index total) {
  require(!starts || (starts[0] >= 0 && starts[size] <= total &&
                      std::is_sorted(starts, starts + size + 1)),
          "a fitted tree is damaged: its lists are out of order");
}

// Gives each column or player its place among those in use, which are returned.
std::vector<Index> number_used(std::vector<std::int32_t>& places) {
  std::vector<Index> used;
  for (Index i = 0; i < std::ssize(places); ++i) {
    if (places[i] < 0) continue;
    places[i] = static_cast<std::int32_t>(used.size());
    used.push_back(i);
  }
  return used;
}

class Planner {
 public:
  Planner(std::span<const std::int32_t> columns, std::span<const std::int32_t> players,
          Index n_players, double scale)
      : columns_(columns), players_(players), scale_(scale), latest_(n_players) {}

  std::vector<Plan> plan(Job& job, const Source& source) {
    read(source);
    std::vector<Plan> plans;
    for (Index k = 0; k < source.width; ++k) {
      if (leaves_[k].empty()) continue;
      job.checkpoint();
      plans.push_back(plan_output(source, static_cast<std::int32_t>(k)));
    }
    return plans;
  }

 private:
  struct NodeState {
    Index parent = -1;
    double chance = 1;         // of getting here
    std::int32_t output = -1;  // the latest that has a leaf at or below this node
  };
  struct Leaf {
    Index node;
    double value;
  };
  // A player's nearest split above, and the product of its shares down into the current branch.
  struct Latest {
    std::int32_t level = -1;
    double reach = 1;
  };
  struct Frame {
    Index place, second_node;
  };

  static double left_share(const Source& source, Index node) {
    const double left = source.covers[source.arrays.left[node]];
    const double share = left / (left + source.covers[source.arrays.right[node]]);
    return share >= 0 && share <= 1 ? share : 0.5;
  }

  void read(const Source& source) {
    const TreeArrays& tree = source.arrays;
    check_starts(tree.category_starts, tree.size, std::ssize(tree.categories));
    check_starts(tree.share_starts, tree.size, std::ssize(tree.share_classes));
    nodes_.assign(tree.size, {});
    values_.resize(tree.size);
    leaves_.resize(std::max<Index>(std::ssize(leaves_), source.width));
    for (auto& leaves : leaves_) leaves.clear();
    for (Index node = 0; node < tree.size; ++node) {
      require(node == 0 || nodes_[node].parent >= 0, kDamaged);
      if (tree.left[node] < 0) {
        read_leaf(source, node);
        continue;
      }
      for (const Index child : {tree.left[node], tree.right[node]}) {
        require(child > node && child < tree.size && nodes_[child].parent < 0, kDamaged);
        nodes_[child].parent = node;
      }
      const double share = left_share(source, node);
      nodes_[tree.left[node]].chance = nodes_[node].chance * share;
      nodes_[tree.right[node]].chance = nodes_[node].chance * (1 - share);
    }
  }

  void read_leaf(const Source& source, Index node) {
    const TreeArrays& tree = source.arrays;
    const Index* starts = tree.share_starts;
    const Index begin = starts ? starts[node] : node * source.width;
    const Index end = starts ? starts[node + 1] : begin + source.width;
    for (Index at = begin; at < end; ++at) {
      const Index k = starts ? tree.share_classes[at] : at - begin;
      require(k >= 0 && k < source.width, "a fitted tree is damaged: a leaf has an unknown class");
      if (tree.values[at] != 0) leaves_[k].push_back({node, tree.values[at] * scale_});
    }
  }

  Plan plan_output(const Source& source, std::int32_t k) {
    Plan plan{.splits = {}, .output = source.first_output + k};
    Index n_splits = 0;
    for (const auto [leaf, value] : leaves_[k]) {
      values_[leaf] = value;
      plan.mean += nodes_[leaf].chance * value;
      for (Index node = leaf; node >= 0 && nodes_[node].output != k; node = nodes_[node].parent) {
        nodes_[node].output = k;
        n_splits += node != leaf;
      }
    }
    plan.splits.reserve(n_splits);
    if (n_splits > 0) lay_out(source, k, plan);
    return plan;
  }

  void lay_out(const Source& source, std::int32_t k, Plan& plan) {
    const TreeArrays& tree = source.arrays;
    const auto is_split = [&](Index at) { return tree.left[at] >= 0 && nodes_[at].output == k; };
    const auto value_of = [&](Index at) {
      return (tree.left[at] < 0 && nodes_[at].output == k ? values_[at] : 0) - plan.mean;
    };
    Index n_on_path = 0;
    for (Index node = 0; node >= 0;) {
      Index first = tree.left[node], second = tree.right[node];
      Split& split = plan.splits.emplace_back(test_at(source, node));
      if (!is_split(first) && is_split(second)) {
        std::swap(first, second);
        split.share = 1 - split.share, split.is_right_first = true;
      }
      split.first_value = value_of(first), split.second_value = value_of(second);
      split.is_twig = !is_split(first);
      Latest& latest = latest_[split.player];
      split.previous = latest.level, split.reach = latest.reach;
      latest = {static_cast<std::int32_t>(path_.size()), split.reach * split.share};
      path_.push_back({std::ssize(plan.splits) - 1, is_split(second) ? second : -1});
      n_on_path += split.previous < 0;
      plan.depth = std::max<Index>(plan.depth, std::ssize(path_));
      plan.most_players = std::max(plan.most_players, n_on_path);

      node = split.is_twig ? -1 : first;
      while (node < 0 && !path_.empty()) {
        Frame& frame = path_.back();
        Split& above = plan.splits[frame.place];
        if (frame.second_node >= 0) {
          std::swap(node, frame.second_node);
          above.second = static_cast<std::int32_t>(std::ssize(plan.splits) - frame.place);
          latest_[above.player].reach = above.reach * (1 - above.share);
        } else {
          latest_[above.player] = {above.previous, above.reach};
          n_on_path -= above.previous < 0;
          path_.pop_back();
        }
      }
    }
  }

  Split test_at(const Source& source, Index node) const {
    const TreeArrays& tree = source.arrays;
    Split split{};
    split.threshold = tree.threshold[node];
    split.share = left_share(source, node);
    split.column = columns_[tree.feature[node]];
    split.player = players_[tree.feature[node]];
    split.gaps_left = tree.gaps_left[node] != 0;
    if (std::isnan(split.threshold)) {
      const Index* starts = tree.category_starts;
      split.n_categories = starts ? static_cast<std::int32_t>(starts[node + 1] - starts[node]) : 0;
      split.categories = split.n_categories ? tree.categories.data() + starts[node] : &kNoCategory;
    }
    return split;
  }

  std::span<const std::int32_t> columns_, players_;
  double scale_;
  std::vector<Latest> latest_;
  std::vector<NodeState> nodes_;
  std::vector<double> values_;
  std::vector<std::vector<Leaf>> leaves_;  // by output, those that are not 0
  std::vector<Frame> path_;
};

}  // namespace

Plans::Plans(Job& job, std::span<const Source> sources, std::span<const Index> players,
             Index n_players, Index n_outputs, double scale)
    : by_output(n_outputs),
      means(n_outputs),
      n_all_players(n_players),
      column_places_(players.size(), -1) {
  std::vector<std::int32_t> player_places(n_players, -1);
  double n_nodes = 0;
  for (const auto& [tree, covers, width, first_output] : sources) {
    require(tree.size >= 1 && tree.size < INT32_MAX, kDamaged);
    require(first_output >= 0 && first_output <= n_outputs - width,
            "a fitted tree is damaged: it has too many values");
    n_nodes += static_cast<double>(tree.size);
    for (Index node = 0; node < tree.size; ++node) {
      if (tree.left[node] < 0) continue;
      const Index column = tree.feature[node];
      require(column >= 0 && column < std::ssize(players) && players[column] >= 0 &&
                  players[column] < n_players,
              "a fitted tree is damaged: it tests an unknown column");
      column_places_[column] = player_places[players[column]] = 0;
    }
  }
  used_columns = number_used(column_places_);
  used_players = number_used(player_places);
  std::vector<std::int32_t> player_of(players.size());
  for (const Index column : used_columns) player_of[column] = player_places[players[column]];

  std::vector<Planner> planners(job.threads(),
                                {column_places_, player_of, std::ssize(used_players), scale});
  std::vector<std::vector<Plan>> by_tree(sources.size());
  job.for_each(std::ssize(sources), n_nodes * kCyclesPerNode,
               [&](Index t, int worker) { by_tree[t] = planners[worker].plan(job, sources[t]); });
  for (auto& plans : by_tree) {
    for (Plan& plan : plans) {
      means[plan.output] += plan.mean;
      n_splits += std::ssize(plan.splits);
      if (!plan.splits.empty()) by_output[plan.output].push_back(std::move(plan));
    }
  }
}

void Plans::gather(const Rows& X, Index i, double* cells, Index stride) const {
  const Index count = std::ssize(used_columns);
  if (!X.is_sparse()) {
    for (Index j = 0; j < count; ++j) cells[j * stride] = X.dense().at(i, used_columns[j]);
    return;
  }
  for (Index j = 0; j < count; ++j) cells[j * stride] = 0;
  const SparseMatrix& sparse = X.sparse();
  for (Index at = sparse.starts[i]; at < sparse.starts[i + 1]; ++at) {
    const Index place = column_places_[sparse.columns[at]];
    if (place >= 0) cells[place * stride] = sparse.values.at(0, at);
  }
}

}  // namespace brisk::tree::shap

#include "tree/prediction/flat_trees.hpp"

#include <limits>

namespace brisk::tree {
namespace {

// In a tree that is deeper on average, few rows go as deep as most leaves lie.
constexpr Index kMostUsualDepth = 24;

Index count_nodes(std::span<const TreeArrays> trees) {
  Index total = 0;
  for (const TreeArrays& tree : trees) total += tree.size;
  require(total < 1 << 30, "the trees have 2^30 nodes or more, which is past the limit");
  return total;
}

// The largest float that is at most `value`: a float exceeds the one just if it exceeds the other.
float round_down(double value) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (value > kLargest) return std::isinf(value) ? HUGE_VALF : kLargest;
  if (value < -kLargest) return -HUGE_VALF;
  const auto nearest = static_cast<float>(value);
  return nearest > value ? std::nextafter(nearest, -HUGE_VALF) : nearest;
}

bool fits_narrow(const WideStep& step) {
  if (step.is_leaf()) return step.leaf_number() <= NarrowStep::kLastLeafNumber;
  return std::max(step.feature, step.jump) <= std::numeric_limits<std::uint16_t>::max();
}

NarrowStep narrowed(const WideStep& step) {
  if (step.is_leaf()) return NarrowStep::leaf(step.leaf_number());
  return {key_of<NarrowStep::Key>(round_down(value_of(step.threshold))),
          static_cast<std::uint16_t>(step.feature), static_cast<std::uint16_t>(step.jump)};
}

}  // namespace

FlatTrees::FlatTrees(Job& job, std::span<const TreeArrays> trees, Index n_features, Index width)
    : n_features_(n_features),
      leaf_values_(width, !trees.empty() && trees[0].share_starts,
                   (count_nodes(trees) + std::ssize(trees)) / 2) {
  steps_.reserve(count_nodes(trees));
  details_.reserve(steps_.capacity());
  for (const TreeArrays& tree : trees) {
    job.checkpoint();
    add_tree(tree);
  }
}

void FlatTrees::add_tree(const TreeArrays& tree) {
  require(tree.size >= 1, "a fitted tree is damaged: it has no nodes");
  std::vector<bool> is_reached(tree.size);
  std::vector<Index> queue{0};  // the nodes in the order of their places
  Index depth = 0, level_end = 1, summed_leaf_depths = 0;
  for (Index at = 0; at < std::ssize(queue); ++at) {
    if (at == level_end) ++depth, level_end = std::ssize(queue);
    const Index node = queue[at];
    if (tree.left[node] == -1 && tree.right[node] == -1) {
      add_leaf(tree, node);
      summed_leaf_depths += depth;
      continue;
    }
    add_split(tree, node, static_cast<std::uint32_t>(queue.size() - at));
    for (const Index child : {tree.left[node], tree.right[node]}) {
      require(child >= 0 && child < tree.size, "a fitted tree is damaged: a child is out of range");
      require(child > node && !is_reached[child],
              "a fitted tree is damaged: it has a cycle, or a node with two parents");
      is_reached[child] = true;
      queue.push_back(child);
    }
  }
  roots_.push_back(static_cast<Place>(steps_.size()));
  first_leaves_.push_back(static_cast<Leaf>(leaf_nodes_.size()));
  const Index mean_depth = summed_leaf_depths / ((std::ssize(queue) + 1) / 2);
  usual_depths_.push_back(static_cast<int>(std::clamp<Index>(mean_depth, 1, kMostUsualDepth)));
}

void FlatTrees::add_leaf(const TreeArrays& tree, Index node) {
  steps_.push_back(WideStep::leaf(static_cast<Leaf>(leaf_nodes_.size()) - first_leaves_.back()));
  // Gaps go left, which is to say that they stay.
  details_.push_back({.subset = 0, .is_categorical = false, .gaps_left = true});
  leaf_nodes_.push_back(static_cast<std::uint32_t>(node));
  leaf_values_.append(tree, node);
}

void FlatTrees::add_split(const TreeArrays& tree, Index node, std::uint32_t jump) {
  require(tree.feature[node] >= 0 && tree.feature[node] < n_features_,
          "a fitted tree is damaged: a column index is out of range");
  const bool is_categorical = std::isnan(tree.threshold[node]);
  // Adding zero makes a negative zero positive, so that neither zero exceeds it.
  const double threshold = is_categorical ? 0 : tree.threshold[node] + 0.0;
  steps_.push_back(
      {key_of<WideStep::Key>(threshold), static_cast<std::uint32_t>(tree.feature[node]), jump});
  details_.push_back({.subset = static_cast<std::uint32_t>(subsets_.size()),
                      .is_categorical = is_categorical,
                      .gaps_left = tree.gaps_left[node] != 0});
  if (is_categorical) add_subset(tree, node);
}

void FlatTrees::add_subset(const TreeArrays& tree, Index node) {
  constexpr char kDamaged[] = "a fitted tree is damaged: a split has no valid list of categories";
  require(tree.category_starts, kDamaged);
  const Index begin = tree.category_starts[node], end = tree.category_starts[node + 1];
  require(0 <= begin && begin < end && end <= std::ssize(tree.categories), kDamaged);
  Subset subset{0, std::ssize(large_codes_), 0};
  std::int32_t previous = -1;
  for (const std::int32_t code : tree.categories.subspan(begin, end - begin)) {
    require(code > previous, kDamaged);
    previous = code;
    if (code < 64) {
      subset.small_codes |= std::uint64_t{1} << code;
    } else {
      large_codes_.push_back(code);
    }
  }
  subset.end = std::ssize(large_codes_);
  subsets_.push_back(subset);
}

const NarrowStep* FlatTrees::narrow_steps() const {
  std::call_once(has_tried_narrow_, [&] {
    if (!std::ranges::all_of(steps_, fits_narrow)) return;
    narrow_steps_.reserve(steps_.size());
    for (const WideStep& step : steps_) narrow_steps_.push_back(narrowed(step));
  });
  return narrow_steps_.empty() ? nullptr : narrow_steps_.data();
}

const ZeroPaths& FlatTrees::zero_paths() const {
  std::call_once(has_zero_paths_, [&] { zero_paths_.emplace(*this); });
  return *zero_paths_;
}

const ByteTrees* FlatTrees::byte_trees(double share_repaid) const {
  // An update that another thread overwrites only delays the layout.
  const double total = share_repaid_ + share_repaid;
  share_repaid_ = total;
  if (total < 1) return nullptr;
  std::call_once(has_byte_trees_, [&] { byte_trees_.emplace(*this); });
  return byte_trees_->is_usable() ? &*byte_trees_ : nullptr;
}

std::vector<std::int32_t> FlatTrees::listed_codes(Place place) const {
  const Subset& subset = subsets_[details_[place].subset];
  std::vector<std::int32_t> codes;
  for (auto bits = subset.small_codes; bits; bits &= bits - 1) {
    codes.push_back(std::countr_zero(bits));
  }
  codes.insert(codes.end(), large_codes_.begin() + subset.begin, large_codes_.begin() + subset.end);
  return codes;
}

}  // namespace brisk::tree

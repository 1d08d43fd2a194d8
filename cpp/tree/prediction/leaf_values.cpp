#include "tree/prediction/leaf_values.hpp"

namespace brisk::tree {

LeafValues::LeafValues(Index width, bool are_listed, Index n_leaves)
    : width_(width), are_listed_(are_listed) {
  values_.reserve(n_leaves * (are_listed ? 1 : width));
}

void LeafValues::append(const TreeArrays& tree, Index node) {
  constexpr char kDamaged[] = "a fitted tree is damaged: a leaf has no valid list of classes";
  require(are_listed_ == (tree.share_starts != nullptr), kDamaged);
  if (!are_listed_) {
    const double* values = tree.values + node * width_;
    values_.insert(values_.end(), values, values + width_);
    return;
  }
  const Index begin = tree.share_starts[node], end = tree.share_starts[node + 1];
  require(0 <= begin && begin < end && end <= std::ssize(tree.share_classes), kDamaged);
  std::int32_t previous = -1;
  for (Index at = begin; at < end; ++at) {
    const std::int32_t label = tree.share_classes[at];
    require(label > previous && label < width_, kDamaged);
    classes_.push_back(previous = label);
    values_.push_back(tree.values[at]);
  }
  starts_.push_back(std::ssize(values_));
}

}  // namespace brisk::tree

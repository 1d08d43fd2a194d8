#include "tree/prediction/zero_paths.hpp"

#include "tree/prediction/flat_trees.hpp"

namespace brisk::tree {

ZeroPaths::ZeroPaths(const FlatTrees& trees) : words_(ceil_div(trees.n_features(), kWordBits)) {
  const std::span flat(trees.wide_steps(), trees.root(trees.n_trees()));
  for (const WideStep& step : flat) {
    words_[step.feature / kWordBits].bits |= step.is_leaf() ? 0 : bit(step.feature);
  }
  for (Word& word : words_) {
    word.first_number = n_tested_ + 1;
    if (word.bits) n_tested_ += std::popcount(word.bits);
  }
  steps_.reserve(flat.size());
  flat_places_.reserve(flat.size());
  for (Index tree = 0; tree < trees.n_trees(); ++tree) add_tree(trees, tree);
}

void ZeroPaths::add_tree(const FlatTrees& trees, Index tree) {
  const WideStep* flat = trees.wide_steps();
  struct Path {
    std::size_t start;   // a flat place
    std::size_t parent;  // a place here
  };
  // Taken in the order of their finding, the paths that most rows meet lie together.
  std::vector<Path> paths{{trees.root(tree), 0}};
  for (std::size_t at = 0; at < paths.size(); ++at) {
    auto [place, parent] = paths[at];
    if (at > 0) steps_[parent].jump = static_cast<std::uint32_t>(steps_.size() - parent);
    for (;;) {
      flat_places_.push_back(static_cast<Place>(place));
      WideStep& step = steps_.emplace_back(flat[place]);
      if (step.is_leaf()) break;
      step.feature = number_of(step.feature);
      const std::size_t left = place + step.jump;
      place = trees.step_carefully(flat, place, 0.0);
      paths.push_back({place == left ? left + 1 : left, steps_.size() - 1});
    }
  }
}

}  // namespace brisk::tree

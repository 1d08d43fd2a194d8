#include "tree/predictor.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"
#include "tree/walks.hpp"

namespace brisk::tree {
namespace {

// The largest float that is at most `value`: a float exceeds the one just if it exceeds the other.
float round_down(double value) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (std::abs(value) > kLargest) return value > 0 ? HUGE_VALF : -HUGE_VALF;
  const auto nearest = static_cast<float>(value);
  return nearest > value ? std::nextafter(nearest, -HUGE_VALF) : nearest;
}

template <class T>
bool has_gap(const T* row, Index count) {
  int found = 0;
  for (Index j = 0; j < count; ++j) found |= row[j] != row[j];
  return found;
}

// A leaf above the last level stands for its whole branch, since nothing exceeds its threshold.
template <class Step>
auto crown_of(const Step* table, std::uint32_t root, int levels) {
  simd::Crown<KeyOf<Step>> crown;
  std::uint32_t nodes[128] = {0, root};
  for (int n = 1; n < 1 << levels; ++n) {
    const Step& step = table[nodes[n]];
    crown.thresholds[n] = step.threshold;
    crown.offsets[n] = step.feature * simd::kGroupRows;
    nodes[2 * n] = nodes[n] + step.jump;
    nodes[2 * n + 1] = nodes[2 * n] + (step.jump != 0);
  }
  std::copy_n(nodes + (1 << levels), 1 << levels, crown.exits);
  return crown;
}

}  // namespace

Predictor::Predictor(Job& job, std::span<const TreeArrays> trees, Index n_features, Index width,
                     Index groups)
    : n_features_(n_features),
      width_(width),
      groups_(groups),
      is_sparse_(!trees.empty() && trees[0].share_starts) {
  require(n_features >= 1 && n_features < 1 << 28 && width >= 1 && groups >= 1 && groups < 1 << 28,
          "the fitted trees are damaged: their sizes are out of range");
  Index total = 0;
  for (const TreeArrays& tree : trees) total += tree.size;
  require(total < 1 << 30, "the trees have 2^30 nodes or more, which is past the limit");
  steps_.reserve(total);
  details_.reserve(total);
  leaf_values_.reserve((total + std::ssize(trees)) / 2 * (is_sparse_ ? 1 : width));
  for (const TreeArrays& tree : trees) {
    job.checkpoint();
    add_tree(tree);
  }
}

// Lays the nodes out level by level, with siblings side by side.
void Predictor::add_tree(const TreeArrays& tree) {
  require(tree.size >= 1, "a fitted tree is damaged: it has no nodes");
  std::vector<bool> is_reached(tree.size);
  std::vector<Index> queue{0};
  Index depth = 0, level_end = 1, summed_depths = 0;
  for (std::uint32_t place = 0; place < queue.size(); ++place) {
    if (place == level_end) ++depth, level_end = std::ssize(queue);
    const Index node = queue[place];
    if (tree.left[node] == -1 && tree.right[node] == -1) {
      summed_depths += depth;
      steps_.push_back(
          {kFirstLeaf<std::uint64_t> + leaf_numbers_.size() - first_leaves_.back(), 0, 0});
      details_.push_back({0, false, true});
      leaf_numbers_.push_back(static_cast<std::uint32_t>(node));
      add_leaf_values(tree, node);
      continue;
    }
    require(tree.feature[node] >= 0 && tree.feature[node] < n_features_,
            "a fitted tree is damaged: a column index is out of range");
    const bool is_categorical = std::isnan(tree.threshold[node]);
    // Adding zero makes a negative zero positive, so that neither zero exceeds it.
    steps_.push_back({key_of<std::uint64_t>(is_categorical ? 0 : tree.threshold[node] + 0.0),
                      static_cast<std::uint32_t>(tree.feature[node]),
                      static_cast<std::uint32_t>(queue.size()) - place});
    details_.push_back(
        {static_cast<std::uint32_t>(subsets_.size()), is_categorical, tree.gaps_left[node] != 0});
    if (is_categorical) subsets_.push_back(add_subset(tree, node));
    for (const Index child : {tree.left[node], tree.right[node]}) {
      require(child >= 0 && child < tree.size, "a fitted tree is damaged: a child is out of range");
      require(child > node && !is_reached[child],
              "a fitted tree is damaged: it has a cycle, or a node with two parents");
      is_reached[child] = true;
      queue.push_back(child);
    }
  }
  roots_.push_back(static_cast<std::uint32_t>(steps_.size()));
  first_leaves_.push_back(static_cast<std::uint32_t>(leaf_numbers_.size()));
  const Index n_leaves = (std::ssize(queue) + 1) / 2;
  usual_depths_.push_back(
      static_cast<int>(std::min<Index>(24, std::max<Index>(1, summed_depths / n_leaves))));
}

void Predictor::add_leaf_values(const TreeArrays& tree, Index node) {
  constexpr char kDamaged[] = "a fitted tree is damaged: a leaf has no valid list of classes";
  require(is_sparse_ == (tree.share_starts != nullptr), kDamaged);
  if (!is_sparse_) {
    const double* values = tree.values + node * width_;
    leaf_values_.insert(leaf_values_.end(), values, values + width_);
    return;
  }
  const Index begin = tree.share_starts[node], end = tree.share_starts[node + 1];
  require(0 <= begin && begin < end && end <= std::ssize(tree.share_classes), kDamaged);
  std::int32_t previous = -1;
  for (Index at = begin; at < end; ++at) {
    const std::int32_t label = tree.share_classes[at];
    require(label > previous && label < width_, kDamaged);
    leaf_classes_.push_back(previous = label);
    leaf_values_.push_back(tree.values[at]);
  }
  leaf_starts_.push_back(std::ssize(leaf_values_));
}

Predictor::Subset Predictor::add_subset(const TreeArrays& tree, Index node) {
  constexpr char kDamaged[] = "a fitted tree is damaged: a split has no valid list of categories";
  require(tree.category_starts, kDamaged);
  const Index begin = tree.category_starts[node], end = tree.category_starts[node + 1];
  require(0 <= begin && begin < end && end <= std::ssize(tree.categories), kDamaged);
  Subset subset{0, std::ssize(codes_), 0};
  std::int32_t previous = -1;
  for (const std::int32_t code : tree.categories.subspan(begin, end - begin)) {
    require(code > previous, kDamaged);
    previous = code;
    if (code < 64) {
      subset.small_codes |= std::uint64_t{1} << code;
    } else {
      codes_.push_back(code);
    }
  }
  subset.end = std::ssize(codes_);
  return subset;
}

bool Predictor::is_listed(const Subset& subset, double code) const {
  if (code >= 0 && code < 64) return subset.small_codes >> static_cast<int>(code) & 1;
  return code >= 64 &&
         std::binary_search(codes_.data() + subset.begin, codes_.data() + subset.end, code);
}

const Predictor::NarrowStep* Predictor::narrow_steps() const {
  std::call_once(has_tried_narrow_, [&] {
    constexpr std::uint64_t kWideLeaf = kFirstLeaf<std::uint64_t>;
    constexpr std::uint32_t kNarrowLeaf = kFirstLeaf<std::uint32_t>;
    const auto fits = [](const WideStep& step) {
      return (step.feature | step.jump) < 1 << 16 && step.threshold <= kWideLeaf + ~kNarrowLeaf;
    };
    if (!std::ranges::all_of(steps_, fits)) return;
    narrow_steps_.reserve(steps_.size());
    for (const auto [threshold, feature, jump] : steps_) {
      const auto narrow = jump == 0
                              ? kNarrowLeaf + static_cast<std::uint32_t>(threshold - kWideLeaf)
                              : key_of<std::uint32_t>(round_down(value_of(threshold)));
      narrow_steps_.push_back(
          {narrow, static_cast<std::uint16_t>(feature), static_cast<std::uint16_t>(jump)});
    }
  });
  return narrow_steps_.empty() ? nullptr : narrow_steps_.data();
}

// Replaces each node, a leaf, by its number among the leaves of all trees.
template <class AnyStep>
void Predictor::number_leaves(const AnyStep* table, Index tree, std::uint32_t* nodes,
                              Index count) const {
  const auto shift = first_leaves_[tree] - kFirstLeaf<KeyOf<AnyStep>>;
  for (Index i = 0; i < count; ++i) {
    nodes[i] = static_cast<std::uint32_t>(table[nodes[i]].threshold + shift);
  }
}

template <class AnyStep, class T, class Use>
void Predictor::walk_rows(Job& job, const AnyStep* table, std::span<const T*> rows, bool is_plain,
                          Use use) const {
  using Key = KeyOf<AnyStep>;
  const auto plain_step = [table](std::size_t node, const T* row) {
    return step_on(table, node, key_of<Key>(row[table[node].feature]));
  };
  const auto any_step = [&](std::size_t node, const T* row) -> std::size_t {
    const AnyStep& step = table[node];
    const T value = row[step.feature];
    const Detail detail = details_[node];
    if (detail.is_categorical) {
      return node + step.jump + (is_listed(subsets_[detail.subset], value) == detail.gaps_left);
    }
    const bool is_gap = value != value, is_above = key_of<Key>(value) > step.threshold;
    return node + step.jump + ((is_above & !is_gap) | (is_gap & !detail.gaps_left));
  };
  const Index n_rows = std::ssize(rows), run = std::min(kWalks, n_rows), together = kWalks / run;
  const T* pointers[kWalks];
  std::uint32_t nodes[kWalks];
  std::uint16_t walking[kWalks];
  for (Index tree = 0; tree < n_trees(); tree += together) {
    const Index trees = std::min(together, n_trees() - tree);
    if (n_rows >= kAbreast) job.checkpoint();
    for (Index first = 0; first < n_rows; first += run) {
      const Index count = std::min(run, n_rows - first), walks = trees * count;
      for (Index t = 0; t < trees; ++t) {
        std::fill_n(nodes + t * count, count, roots_[tree + t]);
        for (Index i = 0; i < count; ++i) pointers[t * count + i] = rows[first + i];
      }
      std::iota(walking, walking + walks, 0);
      if (is_plain) {
        finish_walks(table, pointers, nodes, walking, walks, usual_depths_[tree], plain_step);
      } else {
        finish_walks(table, pointers, nodes, walking, walks, usual_depths_[tree], any_step);
      }
      for (Index t = 0; t < trees; ++t) {
        number_leaves(table, tree + t, nodes + t * count, count);
        use(tree + t, first, count, nodes + t * count);
      }
    }
  }
}

// Fetches a share of a tree, unless a group of rows would read too little of that. It must be
// inlined, or GCC drops the call as having no effect.
template <class AnyStep>
[[gnu::always_inline]] inline void Predictor::prefetch(const AnyStep* table, Index tree,
                                                       double from, double to) const {
  const std::span<const std::byte> parts[] = {
      std::as_bytes(std::span(table + roots_[tree], table + roots_[tree + 1])),
      std::as_bytes(std::span(leaf_values_.data() + first_value(first_leaves_[tree]),
                              leaf_values_.data() + first_value(first_leaves_[tree + 1])))};
  for (const auto bytes : parts) {
    if ((to - from) * bytes.size() > 2 * 64 * simd::kGroupRows) continue;
    const auto end = static_cast<Index>(to * bytes.size());
    for (auto at = static_cast<Index>(from * bytes.size()); at < end; at += 64) {
      __builtin_prefetch(&bytes[at], 0, 2);
    }
  }
}

// For rows with no gaps, in trees with no categories.
template <class AnyStep, class T, class Use>
void Predictor::walk_groups(Job& job, const AnyStep* table, std::span<const T*> rows,
                            Use use) const {
  using Key = KeyOf<AnyStep>;
  using simd::kGroupRows;
  const auto& kernel = simd::crown_kernel<Key>();
  const Index n_rows = std::ssize(rows);
  Buffer<Key> groups(round_up(n_rows, kGroupRows) * n_features_, 0);
  Buffer<const Key*> lanes(n_rows);
  for (Index i = 0; i < n_rows; ++i) {
    Key* lane = &groups[(i - i % kGroupRows) * n_features_ + i % kGroupRows];
    for (Index j = 0; j < n_features_; ++j) lane[j * kGroupRows] = key_of<Key>(rows[i][j]);
    lanes[i] = lane;
  }
  const auto step = [table](std::size_t node, const Key* lane) {
    return step_on(table, node, lane[table[node].feature * kGroupRows]);
  };
  std::uint32_t nodes[kWalks];
  std::uint16_t walking[kWalks];
  const double share = 1.0 / n_rows;
  for (Index tree = 0; tree < n_trees(); ++tree) {
    job.checkpoint();
    const simd::Crown<Key> crown = crown_of(table, roots_[tree], kernel.levels);
    for (Index first = 0; first < n_rows; first += kWalks) {
      const Index count = std::min(kWalks, n_rows - first);
      for (Index i = 0; i < count; i += kGroupRows) {
        const Index end = std::min(n_rows, first + i + kGroupRows);
        if (tree + 1 < n_trees()) prefetch(table, tree + 1, (first + i) * share, end * share);
        kernel.descend(crown, lanes[first + i], nodes + i);
        step_group(lanes[first + i], nodes + i, usual_depths_[tree] - kernel.levels, step);
      }
      finish_walks(table, &lanes[first], nodes, walking,
                   list_unfinished(table, nodes, count, walking), kLaterSteps, step);
      number_leaves(table, tree, nodes, count);
      use(tree, first, count, nodes);
    }
  }
}

// Calls use(tree, first_row, count, leaves) with the leaves of runs of rows; for any one row, in
// the order of the trees.
template <class Use>
void Predictor::visit_leaves(Job& job, Rows rows, Use use) const {
  require(rows.X.cols == n_features_, "the rows have the wrong number of columns");
  for (Index i = 0; rows.chosen && i < rows.count; ++i) {
    require(rows.chosen[i] >= 0 && rows.chosen[i] < rows.X.rows, "a row is out of range");
  }
  // A block of rows stays in the second-level cache while each tree in turn passes through it.
  const Index cached = std::clamp<Index>(250'000 / rows.X.row_bytes() / kWalks, 1, 8) * kWalks;
  const Index block = std::min(cached, ceil_div(rows.count + 1, job.threads()));
  const double cycles = 60.0 * n_trees() + n_features_;
  rows.X.visit([&]<class T>(Matrix<const T> X) {
    job.for_ranges(rows.count, block, cycles, [&](Index begin, Index end, int) {
      std::vector<const T*> pointers(end - begin);
      bool is_plain = subsets_.empty();
      for (Index i = begin; i < end; ++i) {
        pointers[i - begin] = X.row(rows.chosen ? rows.chosen[i] : i);
        is_plain = is_plain && !has_gap(pointers[i - begin], X.cols);
      }
      const auto use_here = [&](Index tree, Index first, Index count, const std::uint32_t* nodes) {
        use(tree, begin + first, count, nodes);
      };
      const auto walk_on = [&](const auto* table) {
        // Turning the rows round costs about a cycle for each column.
        if (is_plain && end - begin >= 2 * simd::kGroupRows && n_features_ < 5 * n_trees()) {
          return walk_groups(job, table, std::span(pointers), use_here);
        }
        walk_rows(job, table, std::span(pointers), is_plain, use_here);
      };
      if constexpr (sizeof(T) == 4) {
        if (const NarrowStep* narrow = narrow_steps()) return walk_on(narrow);
      }
      walk_on(steps_.data());
    });
  });
}

void Predictor::add_values(Job& job, Rows rows, double* outputs) const {
  const Index width = width_, stride = n_outputs();
  visit_leaves(job, rows, [&](Index tree, Index first, Index count, const std::uint32_t* leaves) {
    double* const start = outputs + first * stride + (groups_ > 1 ? tree % groups_ * width : 0);
    if (is_sparse_) {
      for (Index i = 0; i < count; ++i) {
        for (Index at = leaf_starts_[leaves[i]]; at < leaf_starts_[leaves[i] + 1]; ++at) {
          start[i * stride + leaf_classes_[at]] += leaf_values_[at];
        }
      }
      return;
    }
    const auto add = [&](auto fixed_width) {
      double* out = start;
      for (Index i = 0; i < count; ++i, out += stride) {
        const double* values = leaf_values_.data() + leaves[i] * Index{fixed_width};
#pragma omp simd
        for (Index k = 0; k < fixed_width; ++k) out[k] += values[k];
      }
    };
    if (width == 1) return add(std::integral_constant<Index, 1>{});
    if (width == 2) return add(std::integral_constant<Index, 2>{});
    add(width);
  });
}

void Predictor::find_leaves(Job& job, Rows rows, Index* leaves) const {
  visit_leaves(job, rows, [&](Index tree, Index first, Index count, const std::uint32_t* found) {
    for (Index i = 0; i < count; ++i) {
      leaves[(first + i) * n_trees() + tree] = leaf_numbers_[found[i]];
    }
  });
}

}  // namespace brisk::tree

#include "tree/predictor.hpp"

#include <cmath>
#include <limits>

namespace brisk::tree {
namespace {

constexpr Index kWalks = 256;  // under way at once
constexpr Index kAbreast = 8;  // of those, held in registers
constexpr int kStepsPerRound = 4;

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

}  // namespace

Predictor::Predictor(Job& job, std::span<const TreeArrays> trees, Index n_features, Index width,
                     Index groups)
    : n_features_(n_features), width_(width), groups_(groups) {
  require(n_features >= 1 && n_features < 1 << 28 && width >= 1 && groups >= 1 && groups < 1 << 28,
          "the fitted trees are damaged: their sizes are out of range");
  Index total = 0;
  for (const TreeArrays& tree : trees) total += tree.size;
  require(total < 1 << 30, "the trees have 2^30 nodes or more, which is past the limit");
  steps64_.reserve(total);
  details_.reserve(total);
  leaf_values_.reserve((total + std::ssize(trees)) / 2 * width);
  for (const TreeArrays& tree : trees) {
    job.checkpoint();
    add_tree(tree);
  }
}

// Lays the nodes out level by level, with siblings side by side.
void Predictor::add_tree(const TreeArrays& tree) {
  require(tree.size >= 1, "a fitted tree is damaged: it has no nodes");
  const auto root = static_cast<std::uint32_t>(steps64_.size());
  roots_.push_back(root);
  std::vector<bool> is_reached(tree.size);
  std::vector<Index> queue{0};
  for (std::uint32_t place = 0; place < queue.size(); ++place) {
    const Index node = queue[place];
    if (tree.left[node] == -1 && tree.right[node] == -1) {
      steps64_.push_back({HUGE_VAL, 0, root + place});
      details_.push_back({static_cast<std::uint32_t>(leaf_numbers_.size()), false, true});
      leaf_numbers_.push_back(static_cast<std::uint32_t>(node));
      const double* values = tree.values + node * width_;
      leaf_values_.insert(leaf_values_.end(), values, values + width_);
      continue;
    }
    require(tree.feature[node] >= 0 && tree.feature[node] < n_features_,
            "a fitted tree is damaged: a column index is out of range");
    steps64_.push_back({tree.threshold[node], static_cast<std::uint32_t>(tree.feature[node]),
                        root + static_cast<std::uint32_t>(queue.size())});
    const bool is_categorical = std::isnan(tree.threshold[node]);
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

const Predictor::Step<float>* Predictor::steps(float) const {
  std::call_once(has_steps32_, [&] {
    steps32_.reserve(steps64_.size());
    for (const Step<double>& step : steps64_) {
      steps32_.push_back({round_down(step.threshold), step.feature, step.child});
    }
  });
  return steps32_.data();
}

// Takes walk i from nodes[i] to its leaf. `kIsPlain` promises no gaps and no categories.
template <class T, bool kIsPlain>
void Predictor::walk(const T* const* rows, std::uint32_t* nodes, Index count) const {
  const Step<T>* table = steps(T{});
  const auto next = [&](std::uint32_t node, const T* row) -> std::uint32_t {
    const Step<T>& step = table[node];
    const T value = row[step.feature];
    if constexpr (kIsPlain) return step.child + (value > step.threshold);
    const Detail detail = details_[node];
    if (detail.is_categorical) {
      return step.child + (is_listed(subsets_[detail.index], value) == detail.gaps_left);
    }
    return step.child + ((value > step.threshold) | ((value != value) & !detail.gaps_left));
  };

  std::uint16_t walking[kWalks];
  for (Index i = 0; i < count; ++i) walking[i] = static_cast<std::uint16_t>(i);
  while (count > 0) {
    Index remaining = 0, i = 0;
    for (; i + kAbreast <= count; i += kAbreast) {
      std::uint32_t at[kAbreast];
      const T* row[kAbreast];
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) {
        at[k] = nodes[walking[i + k]];
        row[k] = rows[walking[i + k]];
      }
#pragma GCC unroll 16
      for (int round = 0; round < kStepsPerRound; ++round) {
#pragma GCC unroll 16
        for (Index k = 0; k < kAbreast; ++k) at[k] = next(at[k], row[k]);
      }
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) {
        const std::uint16_t walk = walking[remaining] = walking[i + k];
        nodes[walk] = at[k];
        remaining += table[at[k]].child != at[k];
      }
    }
    for (; i < count; ++i) {
      const std::uint16_t walk = walking[remaining] = walking[i];
      const std::uint32_t at = nodes[walk] = next(next(nodes[walk], rows[walk]), rows[walk]);
      remaining += table[at].child != at;
    }
    count = remaining;
  }
}

// Calls use(tree, first_row, count, nodes) with the leaves of runs of rows; for any one row, in the
// order of the trees.
template <class Use>
void Predictor::visit_leaves(Job& job, Rows rows, Use use) const {
  require(rows.X.cols == n_features_, "the rows have the wrong number of columns");
  for (Index i = 0; rows.chosen && i < rows.count; ++i) {
    require(rows.chosen[i] >= 0 && rows.chosen[i] < rows.X.rows, "a row is out of range");
  }
  // A block of rows stays in the second-level cache while each tree in turn passes through it.
  const Index cached = std::clamp<Index>(250'000 / rows.X.row_bytes() / kWalks, 1, 16) * kWalks;
  const Index block = std::min(cached, round_up(ceil_div(rows.count + 1, job.threads()), kAbreast));
  const double cycles = 60.0 * n_trees() + n_features_;
  rows.X.visit([&]<class T>(Matrix<const T> X) {
    const auto row_at = [&](Index i) { return X.row(rows.chosen ? rows.chosen[i] : i); };
    job.for_ranges(rows.count, block, cycles, [&](Index begin, Index end, int) {
      bool is_plain = subsets_.empty();
      for (Index i = begin; is_plain && i < end; ++i) is_plain = !has_gap(row_at(i), X.cols);
      const Index run = std::min(kWalks, end - begin), together = kWalks / run;
      const T* pointers[kWalks];
      std::uint32_t nodes[kWalks];
      for (Index tree = 0; tree < n_trees(); tree += together) {
        const Index trees = std::min(together, n_trees() - tree);
        if (end - begin >= kAbreast) job.checkpoint();
        for (Index first = begin; first < end; first += run) {
          const Index count = std::min(run, end - first);
          for (Index t = 0; t < trees; ++t) {
            std::fill_n(nodes + t * count, count, roots_[tree + t]);
            for (Index i = 0; i < count; ++i) pointers[t * count + i] = row_at(first + i);
          }
          if (is_plain) {
            walk<T, true>(pointers, nodes, trees * count);
          } else {
            walk<T, false>(pointers, nodes, trees * count);
          }
          for (Index t = 0; t < trees; ++t) use(tree + t, first, count, nodes + t * count);
        }
      }
    });
  });
}

void Predictor::add_values(Job& job, Rows rows, double* outputs) const {
  const Index width = width_, stride = n_outputs();
  visit_leaves(job, rows, [&](Index tree, Index first, Index count, const std::uint32_t* nodes) {
    const auto add = [&](auto fixed_width) {
      double* out = outputs + first * stride + (groups_ > 1 ? tree % groups_ * width : 0);
      for (Index i = 0; i < count; ++i, out += stride) {
        const double* values = leaf_values_.data() + details_[nodes[i]].index * Index{fixed_width};
        for (Index k = 0; k < fixed_width; ++k) out[k] += values[k];
      }
    };
    if (width == 1) return add(std::integral_constant<Index, 1>{});
    if (width == 2) return add(std::integral_constant<Index, 2>{});
    add(width);
  });
}

void Predictor::find_leaves(Job& job, Rows rows, Index* leaves) const {
  visit_leaves(job, rows, [&](Index tree, Index first, Index count, const std::uint32_t* nodes) {
    for (Index i = 0; i < count; ++i) {
      leaves[(first + i) * n_trees() + tree] = leaf_numbers_[details_[nodes[i]].index];
    }
  });
}

}  // namespace brisk::tree

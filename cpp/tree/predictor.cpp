#include "tree/predictor.hpp"

#include <cmath>
#include <limits>

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"

namespace brisk::tree {
namespace {

constexpr Index kWalks = 256;   // under way at once
constexpr Index kAbreast = 12;  // of those, stepped together
constexpr int kLaterSteps = 4;  // between looks at which walks have ended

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
template <class T, class Step>
simd::Crown<T> crown_of(const Step* table, std::uint32_t root, int levels) {
  simd::Crown<T> crown;
  std::uint32_t nodes[128] = {0, root};
  for (int n = 1; n < 1 << levels; ++n) {
    const Step& step = table[nodes[n]];
    crown.thresholds[n] =
        sizeof(T) < sizeof(step.threshold) ? round_down(step.threshold) : step.threshold;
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
    : n_features_(n_features), width_(width), groups_(groups) {
  require(n_features >= 1 && n_features < 1 << 28 && width >= 1 && groups >= 1 && groups < 1 << 28,
          "the fitted trees are damaged: their sizes are out of range");
  Index total = 0;
  for (const TreeArrays& tree : trees) total += tree.size;
  require(total < 1 << 30, "the trees have 2^30 nodes or more, which is past the limit");
  steps_.reserve(total);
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
  roots_.push_back(static_cast<std::uint32_t>(steps_.size()));
  std::vector<bool> is_reached(tree.size);
  std::vector<Index> queue{0};
  Index depth = 0, level_end = 1, summed_depths = 0;
  for (std::uint32_t place = 0; place < queue.size(); ++place) {
    if (place == level_end) ++depth, level_end = std::ssize(queue);
    const Index node = queue[place];
    if (tree.left[node] == -1 && tree.right[node] == -1) {
      summed_depths += depth;
      steps_.push_back({HUGE_VAL, 0, 0});
      details_.push_back({static_cast<std::uint32_t>(leaf_numbers_.size()), false, true});
      leaf_numbers_.push_back(static_cast<std::uint32_t>(node));
      const double* values = tree.values + node * width_;
      leaf_values_.insert(leaf_values_.end(), values, values + width_);
      continue;
    }
    require(tree.feature[node] >= 0 && tree.feature[node] < n_features_,
            "a fitted tree is damaged: a column index is out of range");
    steps_.push_back({tree.threshold[node], static_cast<std::uint32_t>(tree.feature[node]),
                      static_cast<std::uint32_t>(queue.size()) - place});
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
  const Index n_leaves = (std::ssize(queue) + 1) / 2;
  usual_depths_.push_back(
      static_cast<int>(std::min<Index>(24, 1 + summed_depths * 4 / 5 / n_leaves)));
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
    const auto fits = [](const WideStep& step) { return (step.feature | step.jump) < 1 << 16; };
    if (!std::ranges::all_of(steps_, fits)) return;
    narrow_steps_.reserve(steps_.size());
    for (const WideStep& step : steps_) {
      narrow_steps_.push_back({round_down(step.threshold), static_cast<std::uint16_t>(step.feature),
                               static_cast<std::uint16_t>(step.jump)});
    }
  });
  return narrow_steps_.empty() ? nullptr : narrow_steps_.data();
}

// Takes walk i from nodes[i] to its leaf. `kIsPlain` promises no gaps and no categories, and a
// row's columns are `kStride` apart.
template <bool kIsPlain, Index kStride, class AnyStep, class T>
void Predictor::walk(const AnyStep* table, const T* const* rows, std::uint32_t* nodes, Index count,
                     int first_steps) const {
  const auto next = [&](std::size_t node, const T* row) -> std::size_t {
    if constexpr (kIsPlain) {
      // The empty statements keep the compiler from spending an instruction on the node's address,
      // and in this form the comparison's result is the carry of the addition.
      const T value = row[table[node].feature * kStride];
      asm("" : "+r"(node));
      const auto threshold = table[node].threshold;
      asm("" : "+r"(node));
      return node + table[node].jump + !(threshold >= value);
    }
    const AnyStep& step = table[node];
    const T value = row[step.feature * kStride];
    const Detail detail = details_[node];
    if (detail.is_categorical) {
      return node + step.jump + (is_listed(subsets_[detail.index], value) == detail.gaps_left);
    }
    return node + step.jump + ((value > step.threshold) | ((value != value) & !detail.gaps_left));
  };

  std::uint16_t walking[kWalks];
  for (Index i = 0; i < count; ++i) walking[i] = static_cast<std::uint16_t>(i);
  for (int steps = first_steps; count > 0; steps = kLaterSteps) {
    Index remaining = 0, i = 0;
    for (; i + kAbreast <= count; i += kAbreast) {
      std::size_t at[kAbreast];
      const T* row[kAbreast];
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) {
        at[k] = nodes[walking[i + k]];
        row[k] = rows[walking[i + k]];
      }
      for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 16
        for (Index k = 0; k < kAbreast; ++k) at[k] = next(at[k], row[k]);
      }
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) {
        const std::uint16_t walk = walking[remaining] = walking[i + k];
        nodes[walk] = static_cast<std::uint32_t>(at[k]);
        remaining += table[at[k]].jump != 0;
      }
    }
    for (; i < count; ++i) {
      const std::uint16_t walk = walking[remaining] = walking[i];
      nodes[walk] = static_cast<std::uint32_t>(next(next(nodes[walk], rows[walk]), rows[walk]));
      remaining += table[nodes[walk]].jump != 0;
    }
    count = remaining;
  }
}

template <class AnyStep, class T, class Use>
void Predictor::walk_rows(Job& job, const AnyStep* table, std::span<const T*> rows, bool is_plain,
                          Use use) const {
  const Index n_rows = std::ssize(rows), run = std::min(kWalks, n_rows), together = kWalks / run;
  const T* pointers[kWalks];
  std::uint32_t nodes[kWalks];
  for (Index tree = 0; tree < n_trees(); tree += together) {
    const Index trees = std::min(together, n_trees() - tree);
    if (n_rows >= kAbreast) job.checkpoint();
    for (Index first = 0; first < n_rows; first += run) {
      const Index count = std::min(run, n_rows - first);
      for (Index t = 0; t < trees; ++t) {
        std::fill_n(nodes + t * count, count, roots_[tree + t]);
        for (Index i = 0; i < count; ++i) pointers[t * count + i] = rows[first + i];
      }
      if (is_plain) {
        walk<true, 1>(table, pointers, nodes, trees * count, usual_depths_[tree]);
      } else {
        walk<false, 1>(table, pointers, nodes, trees * count, usual_depths_[tree]);
      }
      for (Index t = 0; t < trees; ++t) use(tree + t, first, count, nodes + t * count);
    }
  }
}

// For rows with no gaps, in trees with no categories.
template <class AnyStep, class T, class Use>
void Predictor::walk_groups(Job& job, const AnyStep* table, std::span<const T*> rows,
                            Use use) const {
  using simd::kGroupRows;
  const auto& kernel = simd::crown_kernel<T>();
  const Index n_rows = std::ssize(rows);
  Buffer<T> groups(round_up(n_rows, kGroupRows) * n_features_, 0);
  for (Index i = 0; i < n_rows; ++i) {
    T* lane = &groups[(i - i % kGroupRows) * n_features_ + i % kGroupRows];
    for (Index j = 0; j < n_features_; ++j) lane[j * kGroupRows] = rows[i][j];
    rows[i] = lane;
  }
  std::uint32_t nodes[kWalks];
  for (Index tree = 0; tree < n_trees(); ++tree) {
    job.checkpoint();
    const simd::Crown<T> crown = crown_of<T>(table, roots_[tree], kernel.levels);
    for (Index first = 0; first < n_rows; first += kWalks) {
      const Index count = std::min(kWalks, n_rows - first);
      for (Index i = 0; i < count; i += kGroupRows)
        kernel.descend(crown, rows[first + i], nodes + i);
      walk<true, kGroupRows>(table, &rows[first], nodes, count,
                             usual_depths_[tree] - kernel.levels);
      use(tree, first, count, nodes);
    }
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

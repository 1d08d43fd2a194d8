#include "tree/scikit/walker.hpp"

#include <cmath>
#include <memory>

#include "runtime/buffer.hpp"
#include "tree/predictor.hpp"

namespace brisk::tree::scikit {
namespace {

constexpr Index kWalks = 256;  // in a batch
// This many take a step in turn, so that none waits for memory or on a guessed branch.
constexpr Index kLanes = 16;
constexpr Index kMostSpreadCells = 1 << 22;  // 16 MB for each thread
// For sparse rows, leaves with more values than this are read where they are.
constexpr Index kMostCopiedValues = 4;

struct Walk {
  const Node* nodes;
  const double* values;
  const float* row;
  Index size;
  Index node;
};

// Starts to fetch the values of each leaf, of which there are `width`.
void finish(std::span<Walk> walks, const Features X, Index width) {
  struct Lane : Walk {
    Index* leaf;
  };
  const Index fetched = std::min<Index>(width, 64);
  Lane lanes[kLanes];
  Lane* end = lanes;
  auto next = walks.begin();
  const auto take = [&] {
    Walk& walk = *next++;
    return Lane{walk, &walk.node};
  };
  while (end < lanes + kLanes && next != walks.end()) *end++ = take();
  while (end > lanes) {
    for (Lane* lane = lanes; lane < end; ++lane) {
      const Index at = lane->node;
      const Node& node = lane->nodes[at];
      const Index left = node.left, feature = node.feature;
      if (left == -1) [[unlikely]] {
        *lane->leaf = at;
        for (Index k = 0; k < fetched; k += 8) __builtin_prefetch(lane->values + at * width + k);
        *lane = next != walks.end() ? take() : *--end;
        continue;
      }
      if (static_cast<std::uint64_t>(feature) >= static_cast<std::uint64_t>(X.cols))
        throw IrregularTree();
      const float value = lane->row[feature * X.col_step];
      bool is_left = value <= node.threshold;
      if (std::isnan(value)) [[unlikely]]
        is_left = node.gaps_left;
      const Index child = left ^ ((left ^ node.right) & (Index{is_left} - 1));
      if (child <= at || child >= lane->size) throw IrregularTree();
      lane->node = child;
      __builtin_prefetch(lane->nodes + child);
    }
  }
}

// Calls use(tree, row, leaf); for any one row, in the order of the trees.
template <class Use>
void walk_block(Job& job, std::span<const TreeView> trees, Features X, Index width, Use use) {
  Walk walks[kWalks];
  const Index n_trees = std::ssize(trees), rows = std::min(kWalks, X.rows);
  for (Index first_tree = 0; first_tree < n_trees; first_tree += kWalks / rows) {
    if (rows >= kLanes) job.checkpoint();
    const Index last_tree = std::min(n_trees, first_tree + kWalks / rows);
    for (Index first = 0; first < X.rows; first += rows) {
      const Index last = std::min(X.rows, first + rows);
      Walk* walk = walks;
      for (Index t = first_tree; t < last_tree; ++t) {
        const Index size = std::ssize(trees[t].nodes);
        for (Index i = first; i < last; ++i)
          *walk++ = {trees[t].nodes.data(), trees[t].values, X.data + i * X.row_step, size, 0};
      }
      finish({walks, walk}, X, width);
      walk = walks;
      for (Index t = first_tree; t < last_tree; ++t) {
        for (Index i = first; i < last; ++i) use(t, i, walk++->node);
      }
    }
  }
}

// Sparse rows are spread side by side, as many as are worth the clearing of their cells.
Index rows_per_block(const Job& job, Index n_trees, Features X) {
  const Index share = ceil_div(X.rows + 1, job.threads());
  if (X.sparse) {
    const Index cells = std::min(kMostSpreadCells, 200 * share * n_trees);
    return std::clamp<Index>(std::min(share, cells / X.cols), 1, kWalks);
  }
  // A tree's nodes are fetched once for each block, so blocks are as large as the cache allows.
  return std::min(std::max(kWalks, tuning::cache_percent(50) / (4 * X.cols)), share);
}

template <class Use>
void walk_in_place(Job& job, std::span<const TreeView> trees, Features X, Index width, Use use) {
  const Index block = rows_per_block(job, std::ssize(trees), X);
  std::vector<std::vector<float>> cells_of(X.sparse ? job.threads() : 0);  // zero between blocks
  job.for_ranges(X.rows, block, 100.0 * trees.size(), [&](Index begin, Index end, int worker) {
    const auto walk = [&](const float* data, Index row_step, Index col_step) {
      walk_block(job, trees, {data, end - begin, X.cols, row_step, col_step}, width,
                 [=](Index tree, Index row, Index leaf) { use(tree, begin + row, leaf); });
    };
    if (!X.sparse) return walk(X.data + begin * X.row_step, X.row_step, X.col_step);
    std::vector<float>& cells = cells_of[worker];
    cells.resize(block * X.cols);
    const auto write = [&, &rows = *X.sparse](auto value_at) {
      for (Index i = begin; i < end; ++i) {
        for (Index at = rows.starts[i]; at < rows.starts[i + 1]; ++at) {
          cells[rows.columns[at] * block + i - begin] = value_at(at);
        }
      }
    };
    write([&](Index at) { return X.data[at]; });
    walk(cells.data(), 1, block);
    write([](Index) { return 0.0f; });
  });
}

// Compiling a node costs about half of what a row's walk down a tree then saves, and uses one
// thread. Many values in a leaf add to that.
bool is_worth_compiling(const Job& job, std::span<const TreeView> trees, Features X, Index width) {
  Index nodes = 0;
  for (const TreeView& tree : trees) nodes += std::ssize(tree.nodes) + kWalks;
  if (!X.sparse && (X.col_step != 1 || X.row_step != X.cols)) return false;
  // Trees on sparse rows are several times deeper, so a walk saves that much more.
  return (X.sparse ? 16 : 2) * X.rows * std::ssize(trees) > nodes * job.threads() * (1 + width / 8);
}

// Null for trees that are not as they were grown, which may still be fit to walk. With a width of
// 0 its values mean nothing.
std::unique_ptr<Predictor> compile(Job& job, std::span<const TreeView> trees, Index cols,
                                   Index width) {
  Index total = 0;
  for (const TreeView& tree : trees) total += std::ssize(tree.nodes);
  Buffer<Index> left(total), right(total), feature(total);
  Buffer<double> threshold(total);
  Buffer<std::uint8_t> gaps_left(total);
  std::vector<TreeArrays> arrays;
  std::vector<Index> firsts;
  Index i = 0;
  for (const TreeView& tree : trees) {
    arrays.push_back({std::ssize(tree.nodes),
                      &left[i],
                      &right[i],
                      &feature[i],
                      &threshold[i],
                      &gaps_left[i],
                      width ? tree.values : &threshold[i],
                      nullptr,
                      {},
                      nullptr,
                      {}});
    firsts.push_back(i);
    i += std::ssize(tree.nodes);
  }
  job.for_each(std::ssize(trees), 10.0 * total, [&](Index t, int) {
    for (Index at = firsts[t]; const Node& node : trees[t].nodes) {
      left[at] = node.left, right[at] = node.right, feature[at] = node.feature;
      threshold[at] = node.threshold, gaps_left[at++] = node.gaps_left;
    }
  });
  try {
    return std::make_unique<Predictor>(job, arrays, Planes(cols), std::max<Index>(width, 1), 1);
  } catch (const std::invalid_argument&) {
    return nullptr;
  }
}

// Here the values stay where they are: on sparse rows it is the long paths that take the time.
template <class Use>
void walk_all(Job& job, std::span<const TreeView> trees, Features X, Index width, Use use) {
  const bool compiles = X.sparse && is_worth_compiling(job, trees, X, 0);
  const auto predictor = compiles ? compile(job, trees, X.cols, 0) : nullptr;
  if (!predictor) return walk_in_place(job, trees, X, width, use);
  const Index n_trees = std::ssize(trees), fetched = std::min<Index>(width, 128);
  job.for_ranges(X.rows, 2 * kWalks, 200.0 * n_trees, [&](Index begin, Index end, int) {
    const Index rows = end - begin;
    Buffer<Index> leaves(rows * n_trees);
    predictor->find_leaves(job, {X.sparse->slice(begin, end), nullptr, rows}, leaves.data());
    for (Index t = 0; t < n_trees; ++t) {
      for (Index i = 0; i < rows; ++i) {
        const Index later = leaves[std::min(i + 4, rows - 1) * n_trees + t];
        for (Index k = 0; k < fetched; k += 8)
          __builtin_prefetch(trees[t].values + later * width + k);
        use(t, begin + i, leaves[i * n_trees + t]);
      }
    }
  });
}

}  // namespace

void add_values(Job& job, std::span<const TreeView> trees, Features X, Index width,
                const double* votes, double* sums) {
  if (votes) {
    return walk_all(job, trees, X, width, [=](Index tree, Index row, Index leaf) {
      const double* values = trees[tree].values + leaf * width;
      Index best = 0;
      for (Index k = 1; k < width; ++k) best = values[k] > values[best] ? k : best;
      for (Index k = 0; k < width; ++k) sums[row * width + k] += votes[2 * tree + (k != best)];
    });
  }
  if ((!X.sparse || width <= kMostCopiedValues) && is_worth_compiling(job, trees, X, width)) {
    if (const auto predictor = compile(job, trees, X.cols, width)) {
      if (X.sparse) return predictor->add_values(job, {*X.sparse, nullptr, X.rows}, sums);
      const RealMatrix rows{X.data, X.rows, X.cols, false};
      return predictor->add_values(job, {rows, nullptr, X.rows}, sums);
    }
  }
  if (width == 1) {
    return walk_all(job, trees, X, width, [=](Index tree, Index row, Index leaf) {
      sums[row] += trees[tree].values[leaf];
    });
  }
  walk_all(job, trees, X, width, [=](Index tree, Index row, Index leaf) {
    const double* __restrict values = trees[tree].values + leaf * width;
    double* __restrict sum = sums + row * width;
    for (Index k = 0; k < width; ++k) sum[k] += values[k];
  });
}

void find_leaves(Job& job, std::span<const TreeView> trees, Features X, Index* leaves) {
  walk_all(job, trees, X, 0,
           [=](Index tree, Index row, Index leaf) { leaves[tree * X.rows + row] = leaf; });
}

}  // namespace brisk::tree::scikit

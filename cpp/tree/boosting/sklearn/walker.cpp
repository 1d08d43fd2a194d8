#include "tree/boosting/sklearn/walker.hpp"

#include <cmath>
#include <utility>

#include "simd/dispatch.hpp"

namespace brisk::tree::boosting::sklearn {
namespace {

using simd::kBinTileRows;

constexpr Index kMostLeaves = 256;  // which a byte can number

// Children come after their parent, so every walk ends.
bool is_sound_split(const TreeView& tree, Index at, const Binning& binning) {
  const Record& node = tree.nodes[at];
  const Index size = std::ssize(tree.nodes);
  return node.left > at && node.left < size && node.right > at && node.right < size &&
         node.column >= 0 && node.column < std::ssize(binning.columns) &&
         (!node.is_categorical ||
          (node.subset < tree.subsets.size() && binning.columns[node.column].is_categorical));
}

bool value_goes_left(const TreeView& tree, const Record& node, const WalkedRows& rows, Index i) {
  const double value = rows.values(i, node.column);
  if (!node.is_categorical)
    return (value <= node.threshold) | (std::isnan(value) & !!node.gaps_left);
  const bool is_known = value >= 0 && value < rows.binning.columns[node.column].n_bins();
  return is_known ? tree.subsets[node.subset].has(static_cast<Index>(value)) : node.gaps_left;
}

bool bin_goes_left(const TreeView& tree, const Record& node, const WalkedRows& rows, Index i) {
  const Bin bin = rows.bins[node.column * rows.count + i];
  if (bin == rows.binning.gap_bin) return node.gaps_left;
  return node.is_categorical ? tree.subsets[node.subset].has(bin) : bin <= node.last_left_bin;
}

// The rows that are not yet at a leaf take a step each in turn, so none waits for its own loads.
template <auto goes_left>
bool walk_by_levels(const TreeView tree, const WalkedRows rows, Index begin, Index count) {
  std::uint32_t places[kBinTileRows];
  std::uint8_t walking[kBinTileRows];
  for (Index i = 0; i < count; ++i) places[i] = 0, walking[i] = static_cast<std::uint8_t>(i);
  for (Index n_walking = tree.nodes[0].is_leaf ? 0 : count; n_walking > 0;) {
    for (const Index i : std::span(walking, std::exchange(n_walking, 0))) {
      if (!is_sound_split(tree, places[i], rows.binning)) return false;
      const Record& node = tree.nodes[places[i]];
      const std::uint32_t left_mask = -std::uint32_t{goes_left(tree, node, rows, begin + i)};
      places[i] = node.right ^ ((node.left ^ node.right) & left_mask);
      walking[n_walking] = static_cast<std::uint8_t>(i);
      n_walking += !tree.nodes[places[i]].is_leaf;
    }
  }
  for (Index i = 0; i < count; ++i) tree.scores[begin + i] += tree.nodes[places[i]].value;
  return true;
}

// A small tree as tests of bins, all of which a whole tile of rows takes.
class TileTree {
 public:
  TileTree() = default;
  TileTree(const TreeView& tree, const WalkedRows& rows) {
    if (std::ssize(tree.nodes) >= 2 * kMostLeaves) return;
    tests_.reserve(tree.nodes.size() / 2), values_.reserve(tree.nodes.size() / 2 + 1);
    if (!add_branch(tree, 0, rows)) values_.clear();
  }

  bool is_usable() const { return !values_.empty(); }

  void add_values(const Bin* tile, Index stride, Index count, double* scores) const {
    alignas(64) std::uint8_t leaves[kBinTileRows];
    simd::kernels().bins.find_leaves(tests_.data(), std::ssize(tests_), tile, stride, leaves);
    const double* values = values_.data();
#pragma omp simd
    for (Index i = 0; i < count; ++i) scores[i] += values[leaves[i]];
  }

 private:
  static bool bins_decide(const Record& node, const WalkedRows& rows) {
    const Binning::Column& column = rows.binning.columns[node.column];
    if (node.is_categorical) return true;
    if (node.last_left_bin >= rows.binning.gap_bin) return false;
    if (!rows.values.data) return true;
    const bool is_last = node.last_left_bin >= column.limits.size();
    return !column.is_categorical &&
           node.threshold == (is_last ? HUGE_VAL : column.limits[node.last_left_bin]);
  }

  bool add_branch(const TreeView& tree, Index at, const WalkedRows& rows) {
    const Record& node = tree.nodes[at];
    if (std::ssize(values_) == kMostLeaves) return false;
    if (node.is_leaf) return values_.push_back(double{node.value}), true;
    if (!is_sound_split(tree, at, rows.binning) || !bins_decide(node, rows)) return false;
    const Index place = std::ssize(tests_), gap_bin = rows.binning.gap_bin;
    simd::BinTest& test = tests_.emplace_back();
    test.column = node.column, test.is_categorical = node.is_categorical;
    test.first_leaf = values_.size();
    test.first_right_bin = node.last_left_bin + 1;
    test.n_right_bins = gap_bin - node.last_left_bin - (node.gaps_left != 0);
    if (node.is_categorical) {
      Subset left = tree.subsets[node.subset];
      left.set(gap_bin, node.gaps_left);
      for (int byte = 0; byte < 32; ++byte) {
        test.right_bins[byte] = ~left.words[byte / 4] >> 8 * (byte % 4);
      }
    }
    if (!add_branch(tree, node.left, rows)) return false;
    tests_[place].first_right_leaf = values_.size();
    return add_branch(tree, node.right, rows);
  }

  std::vector<simd::BinTest> tests_;
  std::vector<double> values_;
};

// The last rows, if they do not fill a tile, in one that may be read to its end.
std::vector<Bin> last_tile_of(const WalkedRows& rows) {
  const Index n_cols = std::ssize(rows.binning.columns), count = rows.count % kBinTileRows;
  if (!rows.bins || count == 0) return {};
  std::vector<Bin> tile(n_cols * kBinTileRows);
  for (Index j = 0; j < n_cols; ++j) {
    std::copy_n(rows.bins + (j + 1) * rows.count - count, count, &tile[j * kBinTileRows]);
  }
  return tile;
}

}  // namespace

bool add_leaf_values(Job& job, std::span<const TreeView> trees, const WalkedRows& rows) {
  const Index n_trees = std::ssize(trees);
  if (std::ranges::any_of(trees, [](const TreeView& tree) { return tree.nodes.empty(); })) {
    return false;
  }
  std::vector<TileTree> tiled(n_trees);
  if (rows.bins) {
    job.for_ranges(n_trees, 64, 1500, [&](Index begin, Index end, int) {
      for (Index t = begin; t < end; ++t) tiled[t] = TileTree(trees[t], rows);
    });
  }
  const Index n_tiled = std::ranges::count_if(tiled, &TileTree::is_usable);
  const double cycles = 3.0 * n_tiled + 80.0 * (n_trees - n_tiled);
  const std::vector<Bin> last_tile = last_tile_of(rows);
  const Index share = std::min<Index>(ceil_div(rows.count + 1, job.threads()), 4 * kBinTileRows);
  std::atomic<bool> are_sound = true;
  const auto walk =
      rows.values.data ? walk_by_levels<value_goes_left> : walk_by_levels<bin_goes_left>;
  const Index run = round_up(share, kBinTileRows);
  job.for_ranges(rows.count, run, cycles, [&](Index begin, Index end, int) {
    for (Index t = 0; t < n_trees; ++t) {
      if (t % 256 == 255) job.checkpoint();
      for (Index i = begin; i < end; i += kBinTileRows) {
        const Index count = std::min(kBinTileRows, end - i);
        if (!tiled[t].is_usable()) {
          if (!walk(trees[t], rows, i, count)) are_sound = false;
        } else if (count == kBinTileRows) {
          tiled[t].add_values(rows.bins + i, rows.count, count, trees[t].scores + i);
        } else {
          tiled[t].add_values(last_tile.data(), kBinTileRows, count, trees[t].scores + i);
        }
      }
    }
  });
  return are_sound;
}

}  // namespace brisk::tree::boosting::sklearn

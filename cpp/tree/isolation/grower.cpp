#include "tree/isolation/grower.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <optional>

namespace brisk::tree::isolation {
namespace {

constexpr std::uint64_t kStream = 1;
// Among fewer rows, every category is rare.
constexpr Index kFewestRowsToSieve = 8;
constexpr Index kFewestIdentifiers = 20;
constexpr Index kValuesPerCheckpoint = 1 << 16;

// The mean depth of a leaf in a random binary tree over so many rows.
double mean_depth(Index rows) {
  if (rows <= 2) return rows == 2;
  return 2 * (std::log(rows - 1.0) + std::numbers::egamma) - 2 * (rows - 1.0) / rows;
}

// From `low` to below `high`, unless they are equal.
double between(double low, double high, double share) {
  const double range = high - low;
  const double point =
      std::isfinite(range) ? low + share * range : low * (1 - share) + high * share;
  return point >= low && point < high ? point : low;
}

class Grower {
 public:
  Grower(Job& job, Table table, std::vector<Index> rows, Index max_depth, Lot lot)
      : job_(job),
        table_(table),
        columns_(lot.columns),
        max_depth_(max_depth),
        random_(lot.seed, kStream),
        rows_(std::move(rows)),
        spare_(std::ssize(rows_)),
        values_(std::ssize(rows_)),
        candidates_(table.X.is_sparse() ? features_with_entries() : features_not_all_zero()) {}

  Tree grow() && {
    grow_branch({rows_, 0, 0});
    return std::move(tree_);
  }

 private:
  struct Branch {
    std::span<Index> rows;
    Index depth;
    Index n_constant;  // the first so many candidates cannot split it
  };

  struct Category {
    std::int32_t code;
    Index count;
  };

  Index column_of(Index feature) const { return columns_.empty() ? feature : columns_[feature]; }

  // Splits on such a column would tell nothing, and bring all scores closer to that of an outlier.
  bool holds_identifiers(Index column) {
    const Index n_single =
        std::ranges::count(count_categories(read(rows_, column)), 1, &Category::count);
    return n_single >= kFewestIdentifiers && 2 * n_single > std::ssize(rows_);
  }

  // These two give the same list, so that dense and sparse rows grow the same tree.
  std::vector<Index> features_not_all_zero() {
    std::vector<Index> features;
    for (Index j = 0; j < (columns_.empty() ? table_.X.cols : std::ssize(columns_)); ++j) {
      const Index column = column_of(j);
      const auto has_entry = [&](Index row) { return table_.X.at(row, column) != 0; };
      if (j % 64 == 63) job_.checkpoint();
      if (table_.is_categorical[column] ? !holds_identifiers(column)
                                        : std::ranges::any_of(rows_, has_entry)) {
        features.push_back(j);
      }
    }
    return features;
  }

  std::vector<Index> features_with_entries() const {
    const SparseMatrix& X = table_.X.sparse();
    std::vector<std::uint64_t> is_held(ceil_div(X.cols, 64));
    for (const Index row : rows_) {
      for (Index at = X.starts[row]; at < X.starts[row + 1]; ++at) {
        is_held[X.columns[at] / 64] |= std::uint64_t{X.values.at(0, at) != 0} << X.columns[at] % 64;
      }
    }
    std::vector<Index> features;
    for (Index j = 0; j < std::ssize(columns_); ++j) {
      if (is_held[columns_[j] / 64] >> columns_[j] % 64 & 1) features.push_back(j);
    }
    for (Index word = 0; columns_.empty() && word < std::ssize(is_held); ++word) {
      for (auto bits = is_held[word]; bits; bits &= bits - 1) {
        features.push_back(64 * word + std::countr_zero(bits));
      }
    }
    return features;
  }

  Index add_node(std::span<const Index> rows, Index depth) {
    const Index node = tree_.add_node(), draws = std::ssize(rows);
    Node& record = tree_.nodes[node];
    for (Index i = 0; i < draws; ++i) record.n_rows += i == 0 || rows[i] != rows[i - 1];
    record.weight = static_cast<double>(draws);
    record.categories_begin = record.categories_end = std::ssize(tree_.categories);
    *tree_.value(node) = static_cast<double>(depth) + mean_depth(draws);
    return node;
  }

  // A sieve that holds back none of the rows costs them no step, so it is a turn of this loop.
  void grow_branch(Branch branch) {
    const std::size_t n_sieved = sieved_.size();
    for (;;) {
      const Index node = add_node(branch.rows, branch.depth);
      if (branch.depth >= max_depth_ || branch.rows.size() < 2) break;
      const std::optional<Index> n_left = split(tree_.nodes[node], branch);
      if (!n_left) break;
      tree_.nodes[node].left = node + 1;
      if (*n_left == 0) {
        add_node({}, branch.depth + 1);
      } else {
        grow_branch({branch.rows.first(*n_left), ++branch.depth, branch.n_constant});
        branch.rows = branch.rows.subspan(*n_left);
      }
      tree_.nodes[node].right = tree_.size();
    }
    sieved_.resize(n_sieved);
  }

  // Draws columns until one can split the rows. Returns how many go left, which then come first.
  std::optional<Index> split(Node& node, Branch& branch) {
    for (Index& first = branch.n_constant; first < std::ssize(candidates_); ++first) {
      Index& drawn = candidates_[first + random_.below(std::ssize(candidates_) - first)];
      const Index column = column_of(drawn);
      const std::span values = read(branch.rows, column);
      const std::optional<Index> n_left = table_.is_categorical[column]
                                              ? split_categories(node, branch.rows, values, column)
                                              : split_numbers(node, branch.rows, values);
      if (n_left) return node.feature = drawn, n_left;
      std::swap(drawn, candidates_[first]);
    }
    return std::nullopt;
  }

  std::span<const double> read(std::span<const Index> rows, Index column) {
    if ((unchecked_ += std::ssize(rows)) >= kValuesPerCheckpoint) unchecked_ = 0, job_.checkpoint();
    double* values = values_.data();
    if (table_.X.is_sparse()) {
      for (const Index row : rows) *values++ = table_.X.sparse().at(row, column);
    } else {
      table_.X.dense().visit([&](auto X) {
        for (const Index row : rows) *values++ = X.row(row)[column];
      });
    }
    return {values_.data(), values};
  }

  // Each side keeps its order, so repeats of a row stay side by side.
  template <class Test>
  Index partition(std::span<Index> rows, Test goes_left) {
    Index n_left = 0, n_right = 0;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const bool is_left = goes_left(values_[i]);
      rows[n_left] = spare_[n_right] = rows[i];
      n_left += is_left, n_right += !is_left;
    }
    std::copy_n(spare_.data(), n_right, rows.begin() + n_left);
    return n_left;
  }

  std::optional<Index> split_numbers(Node& node, std::span<Index> rows,
                                     std::span<const double> values) {
    double low = HUGE_VAL, high = -HUGE_VAL;
    bool has_gaps = false;
    for (const double value : values) {
      low = std::min(low, value), high = std::max(high, value);
      has_gaps |= value != value;
    }
    if (!(low < high || (low == high && has_gaps))) return std::nullopt;
    const double threshold = node.threshold = between(low, high, random_.uniform());
    const bool gaps_left = has_gaps && low < high && random_.below(2);
    const Index n_left = partition(rows, [=](double value) -> bool {
      return (value <= threshold) | (gaps_left & (value != value));
    });
    node.gaps_left = has_gaps ? gaps_left : 2 * n_left > std::ssize(rows);
    return n_left;
  }

  static std::vector<Category> count_categories(std::span<const double> values) {
    std::vector<std::int32_t> codes;
    for (const double value : values) {
      if (value >= 0 && value < 0x1p31) codes.push_back(static_cast<std::int32_t>(value));
    }
    std::ranges::sort(codes);
    std::vector<Category> categories;
    for (const std::int32_t code : codes) {
      if (categories.empty() || categories.back().code != code) categories.push_back({code, 0});
      ++categories.back().count;
    }
    return categories;
  }

  static Index count_rows(std::span<const Category> categories) {
    Index total = 0;
    for (const Category& category : categories) total += category.count;
    return total;
  }

  // The categories with more rows than a random number, whose logarithm is uniform. None unless
  // they hold most rows: in a column of identifiers, to be rare is normal.
  std::vector<Category> common_ones(std::vector<Category> categories, Index n_rows) {
    const Index most = std::ranges::max(categories, {}, &Category::count).count;
    const double bar = std::pow(static_cast<double>(most), random_.uniform());
    std::erase_if(categories, [=](const Category& category) { return category.count <= bar; });
    if (2 * count_rows(categories) <= n_rows) categories.clear();
    return categories;
  }

  // The heavier side of a random split of two or more categories.
  std::vector<Category> heavier_part(const std::vector<Category>& categories) {
    for (;;) {
      std::vector<Category> sides[2];
      for (const Category& category : categories) sides[random_.below(2)].push_back(category);
      if (sides[0].empty() || sides[1].empty()) continue;
      return sides[count_rows(sides[1]) > count_rows(sides[0])];
    }
  }

  // A column's first split on a path is a sieve, which sets the rare categories apart. Those that
  // the node lacks always go left, with the fewer rows or with none.
  std::optional<Index> split_categories(Node& node, std::span<Index> rows,
                                        std::span<const double> values, Index column) {
    const std::vector<Category> categories = count_categories(values);
    if (categories.empty()) return std::nullopt;
    std::vector<Category> right;
    if (std::ssize(rows) >= kFewestRowsToSieve && !std::ranges::count(sieved_, column)) {
      right = common_ones(categories, std::ssize(rows));
      if (!right.empty()) sieved_.push_back(column);
    }
    if (right.empty() && categories.size() < 2) return std::nullopt;
    if (right.empty()) right = heavier_part(categories);
    for (const Category& category : right) tree_.categories.push_back(category.code);
    node.categories_end = std::ssize(tree_.categories);
    node.threshold = NAN;
    node.gaps_left = true;
    const std::span listed = std::span(tree_.categories).last(right.size());
    return partition(rows, [=](double code) {
      return code != code || !std::binary_search(listed.begin(), listed.end(), code);
    });
  }

  Job& job_;
  const Table table_;
  const std::span<const Index> columns_;
  const Index max_depth_;
  Random random_;
  std::vector<Index> rows_;
  Buffer<Index> spare_;
  Buffer<double> values_;  // of the column that was last read
  Index unchecked_ = 0;
  std::vector<Index> candidates_;
  std::vector<Index> sieved_;  // the columns, on the way to the node at hand
  Tree tree_;
};

}  // namespace

std::vector<Tree> grow_forest(Job& job, Table table, const Sampler& sampler, Index max_depth,
                              std::span<const Lot> lots) {
  require(sampler.rows() == table.X.rows, "the rows are not those of the sampler");
  require(max_depth >= 1 && max_depth <= 64, "the depth is out of range");
  for (const Lot& lot : lots) {
    const auto is_column = [&](Index j) { return j >= 0 && j < table.X.cols; };
    require(std::ranges::all_of(lot.columns, is_column), "a column is out of range");
  }
  std::vector<Tree> trees(lots.size());
  const double cycles = 50.0 * sampler.draws() * max_depth * lots.size();
  job.for_each(std::ssize(lots), cycles, [&](Index tree, int) {
    const Lot& lot = lots[tree];
    trees[tree] = Grower(job, table, sampler.draw(job, lot.seed), max_depth, lot).grow();
    job.advance(1);
  });
  return trees;
}

}  // namespace brisk::tree::isolation

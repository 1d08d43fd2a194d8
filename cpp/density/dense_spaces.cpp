#include <optional>

#include "density/lanes.hpp"
#include "density/space.hpp"
#include "distance/projection.hpp"

namespace brisk::density {
namespace {

using namespace distance;

// With fewer columns, an exact sum costs no more than the grid's filter and its hits.
constexpr Index kLeastGridCols = 8;
// Boxes around more columns than this are drawn around summaries, if the rows repay finding them.
constexpr Index kMostBoxCols = 48, kLeastSummarizedRows = 1500;

// The greatest sum whose distance is within the radius, or nothing near the ends of float64.
std::optional<double> last_sum_within(const Measure& measure, double radius) {
  const double limit = measure.sum_limit(radius);
  if (!(limit > 1e-280 && limit < 1e280)) return std::nullopt;
  std::int64_t inside = 0, outside = std::bit_cast<std::int64_t>(limit) + 1;
  while (outside - inside > 1) {
    const std::int64_t middle = inside + (outside - inside) / 2;
    (measure.root(std::bit_cast<double>(middle)) <= radius ? inside : outside) = middle;
  }
  return std::bit_cast<double>(inside);
}

class DenseProbe : public Probe {
 public:
  DenseProbe(Job& job, const LeafTree& tree, const RealMatrix& rows, const Measure& measure)
      : Probe(job, tree, measure.metric()),
        rows_(rows),
        measure_(measure),
        queries_(kMaskBits * rows.cols) {
    if (measure.cycles() > 100) leaves_per_checkpoint_ = 1;
  }

  double distance(int q, Item position) override {
    const Index row = tree_.row_at(position);
    const double sum =
        kernels_.pair_sum(measure_.metric(), query(q), rows_.row(row), rows_.is_double, rows_.cols);
    return measure_.distance(sum, query(q), rows_, row);
  }

  bool set_radius(double radius) override {
    if (radius != radius_) radius_ = radius, last_sum_ = last_sum_within(measure_, radius);
    return Probe::set_radius(radius);
  }

  Mask covering(Index node, Mask queries) override {
    return last_sum_ && tree_.cols() == rows_.cols ? covering_box(node, queries, *last_sum_) : 0;
  }

 protected:
  void load(std::span<const Item> positions) override {
    const Index cols = rows_.cols;
    for (Index q = 0; q < std::ssize(positions); ++q) {
      if (tree_.cols() == cols) {
        for (Index j = 0; j < cols; ++j) queries_[q * cols + j] = tree_.value(positions[q], j);
      } else {
        rows_.copy_row(tree_.row_at(positions[q]), &queries_[q * cols]);
      }
    }
  }

  const double* query(int q) const { return &queries_[q * rows_.cols]; }

  const RealMatrix rows_;
  const Measure measure_;
  const simd::ExactKernels& kernels_ = simd::kernels().exact;
  std::optional<double> last_sum_;

 private:
  Buffer<double> queries_;
  double radius_ = -1;
};

// Measures a leaf's rows directly.
class DirectSpace : public Space {
 public:
  DirectSpace(Job& job, const RealMatrix& rows, const Measure& measure)
      : rows_(rows), measure_(measure), tree_(job, rows, kLeafRows) {}

  const LeafTree& tree() const override { return tree_; }
  Index batch_size() const override { return kLeafRows; }
  std::unique_ptr<Probe> probe(Job& job) const override {
    return std::make_unique<DirectProbe>(job, tree_, rows_, measure_);
  }

 private:
  // With the unused lanes of its first and last panels, a leaf fits one kernel call.
  static constexpr Index kLeafRows = 48;

  class DirectProbe : public DenseProbe {
   public:
    using DenseProbe::DenseProbe;

    void set_reach(int q, double reach) override {
      set_box_limit(q, limits_[q] = measure_.sum_limit(reach));
    }

    bool set_radius(double radius) override {
      DenseProbe::set_radius(radius);
      if (last_sum_) std::fill_n(limits_, kMaskBits, *last_sum_);
      return last_sum_.has_value();
    }

    Mask meet(Index leaf, Mask queries, Mask* hits) override {
      const Index skipped = tree_.begin(leaf) % kExactPanelRows;
      const double* panels = tree_.panel_from(tree_.begin(leaf) - skipped);
      const Index n_panels = ceil_div(skipped + tree_.size(leaf), kExactPanelRows);
      const Mask real_rows = first_bits(tree_.size(leaf));
      Mask met = 0;
      first_summed_ = tree_.begin(leaf) - skipped;
      for (const int q : Bits{queries}) {
        const Mask near = kernels_.panel_sums(measure_.metric(), query(q), panels, n_panels,
                                              rows_.cols, limits_[q], sums_[q]);
        hits[q] = near >> skipped & real_rows;
        met |= Mask{hits[q] != 0} << q;
      }
      return met;
    }

    double distance(int q, Item position) override {
      const double sum = sums_[q][position - first_summed_];
      return measure_.is_in_range(sum) ? measure_.root(sum) : DenseProbe::distance(q, position);
    }

   private:
    double limits_[kMaskBits];
    double sums_[kLeafRows][kMostPanelRows];  // of the last meeting
    Index first_summed_ = 0;
  };

  RealMatrix rows_;
  Measure measure_;
  LeafTree tree_;
};

// Filters a leaf's rows on the grid, and wide ones by their summaries first.
class GridSpace : public Space {
 public:
  GridSpace(Job& job, const RealMatrix& rows) : rows_(rows), grid_(rows) {
    const GridRows rounded = grid_.quantize(job, rows);
    if (rows.cols <= kMostBoxCols) {
      tree_.emplace(job, rows, kMaskBits);
    } else if (rows.rows < kLeastSummarizedRows) {
      tree_.emplace(job, RealMatrix::of(nullptr, rows.rows, 0), kMaskBits);
    } else {
      summarize(job, rounded, rows.cols >= 320 ? 64 : rows.cols >= 96 ? 32 : 16);
    }
    full_.emplace(job, rounded, *tree_);
  }

  const LeafTree& tree() const override { return *tree_; }
  Index batch_size() const override { return kMaskBits; }
  std::unique_ptr<Probe> probe(Job& job) const override {
    return std::make_unique<GridProbe>(job, *this);
  }

  // Whether most leaves lie within the grid's rounding, as beside one column of far wider range.
  // Their pairs would all pass the filter, and then be measured one at a time.
  bool is_blunt() const {
    const Index n_leaves = tree_->first_leaf() + 1;
    Index n_blurred = 0;
    for (Index leaf = tree_->first_leaf(); leaf < tree_->n_nodes(); ++leaf) {
      const std::int32_t span =
          full_->rows.squared_distance(tree_->begin(leaf), full_->rows, tree_->end(leaf) - 1);
      n_blurred += span <= squared_reach(grid_.slack());
    }
    return 2 * n_blurred > n_leaves;
  }

 private:
  void summarize(Job& job, const GridRows& rounded, Index cols) {
    const Projection projection(principal_directions(job, rounded, cols - 1), cols);
    const GridRows summaries = projection.summarize(job, rounded);
    const std::vector<double> guide(summaries.row(0), summaries.row(rows_.rows));
    tree_.emplace(job, RealMatrix::of(guide.data(), rows_.rows, cols), kMaskBits);
    summaries_.emplace(job, summaries, *tree_);
    summary_slack_ = projection.slack();
  }

  class GridProbe : public DenseProbe {
   public:
    GridProbe(Job& job, const GridSpace& space)
        : DenseProbe(job, *space.tree_, space.rows_, Measure({}, space.rows_.cols)),
          space_(space),
          full_(*space.full_) {
      if (space.summaries_) summaries_.emplace(*space.summaries_);
    }

    void set_reach(int q, double reach) override {
      const double on_grid = space_.grid_.reach(reach);
      full_.set_reach(q, on_grid);
      if (!summaries_) return set_box_limit(q, measure_.sum_limit(reach));
      summaries_->set_reach(q, on_grid + space_.summary_slack_);
      set_box_limit(q, squared_reach(on_grid + space_.summary_slack_));
      limits_[q] = squared_reach(on_grid);
    }

    Mask meet(Index leaf, Mask queries, Mask* hits) override {
      const Item begin = tree_.begin(leaf);
      const Index count = tree_.size(leaf);
      Index n_hits = 0;
      if (summaries_ && --leaves_unscreened_ < 0) {
        const Mask met = summaries_->meet(begin, count, queries, hits, n_hits);
        // One pair alone costs about as much as six in a panel.
        if (6 * n_hits < count * std::popcount(queries)) return survivors(begin, met, hits);
        leaves_unscreened_ = std::min(next_pause_, kLongestPause);
        next_pause_ = 2 * leaves_unscreened_ + 1;
      }
      return full_.meet(begin, count, queries, hits, n_hits);
    }

   private:
    // Where summaries let too much through, they are tried ever more rarely.
    static constexpr Index kLongestPause = 31;

    void load(std::span<const Item> positions) override {
      DenseProbe::load(positions);
      full_.load(positions);
      if (summaries_) summaries_->load(positions);
    }

    Mask survivors(Item begin, Mask met, Mask* hits) {
      next_pause_ = 0;
      const GridRows& rows = space_.full_->rows;
      for (const int q : Bits{met}) {
        for (const int i : Bits{hits[q]}) {
          if (rows.squared_distance(position(q), rows, begin + i) > limits_[q]) hits[q] ^= bit(i);
        }
        if (hits[q] == 0) met ^= bit(q);
      }
      return met;
    }

    const GridSpace& space_;
    Lanes full_;
    std::optional<Lanes> summaries_;
    std::int32_t limits_[kMaskBits];  // on squared distances between full grid rows
    Index leaves_unscreened_ = 0, next_pause_ = 0;
  };

  RealMatrix rows_;
  Grid grid_;
  std::optional<LeafTree> tree_;
  std::optional<Screen> full_, summaries_;
  double summary_slack_ = 0;
};

}  // namespace

std::unique_ptr<Space> dense_space(Job& job, const RealMatrix& rows, Metric metric) {
  const Measure measure(metric, rows.cols);
  if (measure.is_euclidean() && rows.cols >= kLeastGridCols && rows.cols <= kMostGridCols) {
    auto on_grid = std::make_unique<GridSpace>(job, rows);
    if (rows.cols > kMostBoxCols || !on_grid->is_blunt()) return on_grid;
  }
  return std::make_unique<DirectSpace>(job, rows, measure);
}

}  // namespace brisk::density

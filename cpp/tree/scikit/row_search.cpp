// Random splits by Gini impurity, for whole weights and no gaps. Two passes over a node's rows, one
// for the ranges and one for the classes on the left, serve all columns at once. Large nodes are
// left to the search by columns, which reads less.
#include <bit>
#include <numeric>

#include "simd/dispatch.hpp"
#include "tree/scikit/search.hpp"
#include "tree/splitter.hpp"

namespace brisk::tree::scikit {
namespace {

// Rounded as scikit-learn's is, since that decides among equally good splits.
double gini(Mass squares, double mass) { return 1 - squares / (mass * mass); }

// The largest float that is not above `x`.
float rounded_down(double x) {
  const auto nearest = static_cast<float>(x);
  const auto bits = std::bit_cast<std::int32_t>(nearest);
  return std::bit_cast<float>(bits - ((bits >> 31 | 1) & -std::int32_t{nearest > x}));
}

void sort_by_class(std::span<Example> examples, Index n_classes) {
  const std::vector<Example> unsorted(examples.begin(), examples.end());
  std::vector<Index> places(n_classes + 1);
  for (const Example& example : examples) ++places[example.target + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (const Example& example : unsorted) examples[places[example.target]++] = example;
}

class RowSearch final : public Search {
 public:
  RowSearch(Job& job, const Task& task, LeafLimits limits, ColumnDraw& draw,
            std::span<Example> examples)
      : by_columns_(make_column_search(job, task, limits, draw, examples)),
        table_(*task.row_major),
        stride_(table_.stride()),
        wanted_(task.growth.max_features),
        least_rows_(limits.rows),
        least_mass_(MassScale{true, 0}.at_least(limits.weight)),
        draw_(draw),
        spare_(std::min<Index>(std::ssize(examples), kMostRowMajorCells / stride_)),
        rows_(spare_.size()),
        weights_(spare_.size()),
        runs_(spare_.size()),
        ends_(task.objective.width),
        left_weights_(std::min(task.objective.width, spare_.size()) * stride_),
        left_rows_(stride_),
        lows_(stride_),
        highs_(stride_),
        thresholds_(stride_, 0),
        turns_(stride_) {
    sort_by_class(examples, task.objective.width);
  }

  NodeSummary load(std::span<const Example> examples, double* value) override {
    if (is_large(examples)) return by_columns_->load(examples, value);
    std::uint32_t *rows = rows_.data(), *weights = weights_.data(), *runs = runs_.data();
    RunEnd* ends = ends_.data();
    std::uint32_t run = 0, mass = 0, label = examples[0].target;
    for (const Example& example : examples) {
      *runs++ = run += example.target != label;
      *rows++ = example.row;
      mass += * weights++ = static_cast<std::uint32_t>(example.weight);
      ends[run] = {label = example.target, mass};
    }
    n_runs_ = run + 1;
    Mass squares = 0;
    for (Index k = 0, before = 0; k < n_runs_; before = ends[k++].mass) {
      const Mass of_class = ends[k].mass - before;
      squares += of_class * of_class;
      value[ends[k].label] = of_class / static_cast<double>(mass);
    }
    return {static_cast<double>(mass), gini(squares, mass), run == 0};
  }

  Parting divide(std::span<Example> examples, Index constants, Bounds bounds) override {
    if (is_large(examples)) return by_columns_->divide(examples, constants, bounds);
    const simd::NodeRows node = table_.chosen(rows_.data(), std::ssize(examples));
    kernels_.ranges(node, lows_.data(), highs_.data());
    Turn* last = turns_.data();
    Parting parting;
    parting.constants = draw_.draw(wanted_, constants, [&](Index feature) {
      const double low = lows_[feature], high = highs_[feature];
      if (are_close(low, high)) return false;
      const double threshold = thrown_threshold(low, high, draw_.next());
      thresholds_[feature] = rounded_down(threshold);
      *last++ = {feature, threshold};
      return true;
    });
    kernels_.weigh_left(node, weights_.data(), runs_.data(), thresholds_.data(),
                        left_weights_.data(), left_rows_.data());
    const Turn* best = nullptr;
    double best_score = -HUGE_VAL;
    for (const Turn* turn = turns_.data(); turn < last; ++turn) {
      const double score = score_of(turn->feature, node.count);
      best = score > best_score ? turn : best;
      best_score = std::max(best_score, score);
    }
    if (!best) return parting;
    parting.feature = best->feature;
    parting.threshold = best->threshold;
    parting.n_left = left_rows_[best->feature];
    partition(examples, node.values + best->feature, thresholds_[best->feature]);
    return parting;
  }

 private:
  // A class's last row, with the weight up to there.
  struct RunEnd {
    std::uint32_t label, mass;
  };
  struct Turn {
    Index feature;
    double threshold;
  };

  bool is_large(std::span<const Example> examples) const {
    return std::ssize(examples) > spare_.size();
  }

  double score_of(Index feature, Index rows) const {
    const Index n_left = left_rows_[feature];
    if (std::min(n_left, rows - n_left) < least_rows_) return -HUGE_VAL;
    const std::uint32_t* sums = left_weights_.data() + feature;
    Mass left = 0, right = 0, left_squares = 0, right_squares = 0;
    for (Index k = 0; k < n_runs_; ++k) {
      const Mass next_left = sums[k * stride_], next_right = ends_[k].mass - next_left;
      left_squares += (next_left - left) * (next_left - left);
      right_squares += (next_right - right) * (next_right - right);
      left = next_left, right = next_right;
    }
    if (std::min(left, right) < least_mass_) return -HUGE_VAL;
    return -(left * gini(left_squares, left)) - right * gini(right_squares, right);
  }

  void partition(std::span<Example> examples, const float* column, float threshold) {
    const Index stride = stride_;
    Example *left = examples.data(), *right = spare_.data();
    for (const Example& example : examples) {
      const bool is_left = column[example.row * stride] <= threshold;
      *right = example;
      *left = *right;
      left += is_left;
      right += !is_left;
    }
    std::copy(spare_.data(), right, left);
  }

  const std::unique_ptr<Search> by_columns_;
  const simd::SplitKernels& kernels_ = simd::kernels().splits;
  const RowMajor& table_;
  const Index stride_, wanted_, least_rows_;
  const Mass least_mass_;
  ColumnDraw& draw_;
  Buffer<Example> spare_;
  // The loaded node, in which each class is a run of rows.
  Buffer<std::uint32_t> rows_, weights_, runs_;
  Buffer<RunEnd> ends_;
  Index n_runs_ = 0;
  Buffer<std::uint32_t> left_weights_, left_rows_;
  Buffer<float> lows_, highs_, thresholds_;
  Buffer<Turn> turns_;
};

}  // namespace

std::unique_ptr<Search> make_row_search(Job& job, const Task& task, LeafLimits limits,
                                        ColumnDraw& draw, std::span<Example> examples) {
  return std::make_unique<RowSearch>(job, task, limits, draw, examples);
}

}  // namespace brisk::tree::scikit

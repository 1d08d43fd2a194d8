#include "distance/kmeans/sparse_centres.hpp"

#include <numeric>

namespace brisk::distance {
namespace {

// A result counts as precise if it is at least this share of the sums that it came from.
constexpr double kLeastPreciseShare = 1.0 / 64;

// `count` is a multiple of four.
std::pair<double, double> add_and_find_two_least(double* values, const double* addends,
                                                 Index count) {
  constexpr TwoDoubles kNone = {kInfinity, kInfinity};
  TwoDoubles least[2] = {kNone, kNone}, second[2] = {kNone, kNone};
  const auto take = [&](int chain, TwoDoubles two) {
    second[chain] = lesser(second[chain], least[chain] > two ? least[chain] : two);
    least[chain] = lesser(least[chain], two);
  };
  for (Index i = 0; i < count; i += 4) {
    for (int chain = 0; chain < 2; ++chain) {
      const Index at = i + 2 * chain;
      const TwoDoubles two =
          TwoDoubles{values[at], values[at + 1]} + TwoDoubles{addends[at], addends[at + 1]};
      values[at] = two[0], values[at + 1] = two[1];
      take(chain, two);
    }
  }
  take(0, least[1]);
  second[0] = lesser(second[0], second[1]);
  take(0, TwoDoubles{least[0][1], least[0][0]});
  return {double{least[0][0]}, std::min(double{second[0][0]}, double{second[0][1]})};
}

}  // namespace

// The margin is that of sparse/inverted_index.hpp, where no more than all columns have entries.
// What is to spare there also keeps apart the square roots of sums that it has told apart.
SparseCentres::SparseCentres(const SparseMatrix& rows, Index n_centres)
    : rows_(float64_rows(rows)),
      matrix_(rows),
      measure_({}, rows.cols),
      stride_(round_up(n_centres, 4)),
      share_(0x1p-49 * (rows.cols + 4)),
      norms_(n_centres),
      low_norms_(stride_, kInfinity),
      details_(n_centres) {}

void SparseCentres::set_without_products(Matrix<const double> centres) {
  centres_ = centres;
  for (auto& made : details_) made = std::make_unique<Detail>();
}

void SparseCentres::prepare_rows(Job& job) {
  // Leaving out the unused columns takes two passes over the entries, on one thread.
  if (matrix_.entries() < 2 * rows_.cols + rows_.cols * stride_ / 4) compact_.emplace(matrix_);
  table_ = Buffer<double>(table_rows() * stride_ + simd::kSparsePadding, 0.0);
  row_norms_ = Buffer<double>(rows_.rows);
  const double cycles = 20 + 3.0 * matrix_.entries() / (rows_.rows + 1);
  job.for_ranges(rows_.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      const SparseRow x = rows_.row(row);
      row_norms_[row] = std::inner_product(x.values, x.values + x.count, x.values, 0.0);
    }
  });
}

void SparseCentres::set(Job& job, Matrix<const double> centres, std::span<const double> steps) {
  require(centres.cols == rows_.cols && centres.rows == std::ssize(norms_) && centres.rows > 0,
          "the centres have the wrong shape");
  if (table_.size() == 0) prepare_rows(job);
  centres_ = centres;
  std::vector<Index> moved;
  for (Index c = 0; c < centres.rows; ++c) {
    if (steps.empty() || steps[c] != 0) moved.push_back(c);
  }
  const std::vector<double> origin(centres.cols, 0.0);
  const RealMatrix real = RealMatrix::of(centres.data, centres.rows, centres.cols);
  job.for_each(std::ssize(moved), moved.size() * pair_cycles(centres.cols), [&](Index i, int) {
    norms_[moved[i]] = squared_distance(origin.data(), real, moved[i]);
    low_norms_[moved[i]] = (1 - share_) * norms_[moved[i]];
    details_[moved[i]] = std::make_unique<Detail>();
  });
  largest_norm_ = 0;
  for (const double norm : norms_) {
    largest_norm_ = norm < kInfinity ? std::max(largest_norm_, norm) : kInfinity;
  }

  // A few centres at a time, so that both they and the table are read in whole cache lines.
  job.for_ranges(table_rows(), 512, 3.0 * moved.size(), [&](Index begin, Index end, int) {
    for (Index first = 0; first < std::ssize(moved); first += 8) {
      const Index last = std::min<Index>(first + 8, std::ssize(moved));
      for (Index place = begin; place < end; ++place) {
        const Index column = compact_ ? compact_->used()[place] : place;
        for (Index i = first; i < last; ++i) {
          table_[place * stride_ + moved[i]] = -2 * centres.row(moved[i])[column];
        }
      }
    }
  });
}

double SparseCentres::cycles_per_row() const {
  const double entries = static_cast<double>(rows_.starts[rows_.rows]) / (rows_.rows + 1);
  return 60 + 2 * stride_ + entries * (3 + 0.3 * stride_);
}

void SparseCentres::LongSum::add(double term) { spill += std::abs(WideSum::add(term)); }

const SparseCentres::Detail& SparseCentres::detail(Label centre) const {
  Detail& made = *details_[centre];
  std::call_once(made.is_made, [&] {
    const double* values = centres_.row(centre);
    for (Index j = 0; j < centres_.cols; ++j) {
      if (values[j] == 0) continue;
      made.columns.push_back(static_cast<std::int32_t>(j));
      made.values.push_back(values[j]);
      made.squares.add(values[j] * values[j]);
    }
  });
  return made;
}

SparseCentres::Estimate SparseCentres::estimate(Index row, Label centre) const {
  const SparseRow x = rows_.row(row);
  LongSum outside = detail(centre).squares;
  double inside = 0;
  for (Index at = 0; at < x.count; ++at) {
    const double value = centres_.row(centre)[x.columns[at]], difference = x.values[at] - value;
    inside += difference * difference;
    outside.add(-(value * value));
  }
  const double squared = inside + (outside.high + outside.low);
  return {squared, share_ * (std::abs(squared) + outside.spill) + kUnderflow,
          squared >= kLeastPreciseShare * outside.spill && measure_.is_in_range(squared)};
}

double SparseCentres::direct_squared(Index row, Label centre) const {
  return pair_sum(measure_, rows_.row(row), detail(centre).row());
}

double SparseCentres::direct_distance(Index row, Label centre) const {
  return distance_from_sum(measure_, direct_squared(row, centre), rows_.row(row),
                           detail(centre).row());
}

void SparseCentres::write_products(Index row, double* scores) const {
  const SparseRow x = rows_.row(row);
  const std::int32_t* places = compact_ ? compact_->view().columns + rows_.starts[row] : x.columns;
  simd::kernels().gather_rows({places, x.values, x.count}, table_.data(), stride_, scores);
}

// A centre's score is a lower bound on its squared distance, but for a part that all share.
Label SparseCentres::nearest(Index row, Label guess, double* scores, Bounds& bounds) const {
  bounds = {};
  const Index k = centres_.rows;
  if (!can_filter(row)) {
    std::fill_n(scores, k, 0.0);
    return nearest_within(row, 0, scores);
  }
  write_products(row, scores);
  const auto [least, second] = add_and_find_two_least(scores, low_norms_.data(), stride_);
  if (scores[guess] != least)
    guess = static_cast<Label>(std::find(scores, scores + k, least) - scores);
  const double limit =
      scores[guess] + 2 * (share_ * (norms_[guess] + row_norms_[row]) + kUnderflow);
  if (second <= limit) return nearest_within(row, limit, scores);
  const double shared = (1 - share_) * row_norms_[row] - kUnderflow;
  bounds = {std::sqrt(limit + shared), std::sqrt(std::max(0.0, second + shared))};
  return guess;
}

// Among the centres whose scores are at most `limit`.
Label SparseCentres::nearest_within(Index row, double limit, double* scores) const {
  const Label k = static_cast<Label>(centres_.rows);
  double reach = kInfinity;
  for (Label c = 0; c < k; ++c) {
    if (scores[c] > limit) {
      scores[c] = kInfinity;
      continue;
    }
    scores[c] = -kInfinity;
    // Beside a short centre, an estimate would save little.
    if (!can_filter(row) || entries(c) < 3 * rows_.row(row).count) continue;
    const Estimate close = estimate(row, c);
    scores[c] = close.squared - close.margin;
    reach = std::min(reach, close.squared + close.margin);
  }
  const auto is_left = [=](double score) { return score <= reach && score < kInfinity; };
  const Label first = static_cast<Label>(std::find_if(scores, scores + k, is_left) - scores);
  if (std::count_if(scores, scores + k, is_left) == 1) return first;
  std::pair best(direct_distance(row, first), first);
  for (Label c = first + 1; c < k; ++c) {
    if (is_left(scores[c])) best = std::min(best, {direct_distance(row, c), c});
  }
  return best.second;
}

void SparseCentres::distances(Index row, double* scores, double* out) const {
  write_products(row, scores);
  for (Label c = 0; c < centres_.rows; ++c) {
    const double norms = row_norms_[row] + norms_[c], squared = norms + scores[c];
    if (squared >= kLeastPreciseShare * norms && measure_.is_in_range(squared)) {
      out[c] = std::sqrt(squared);
      continue;
    }
    const Estimate close = estimate(row, c);
    out[c] = close.is_precise ? std::sqrt(close.squared) : direct_distance(row, c);
    require_finite_distance(out[c]);
  }
}

void centre_distances(Job& job, const SparseMatrix& rows, Matrix<const double> centres,
                      double* out) {
  SparseCentres measured(rows, centres.rows);
  measured.set(job, centres);
  const double cycles = measured.cycles_per_row() + 8.0 * centres.rows;
  job.for_ranges(rows.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    Buffer<double> scores(measured.n_scores());
    for (Index row = begin; row < end; ++row) {
      if (row % 64 == 0) job.checkpoint();
      measured.distances(row, scores.data(), out + row * centres.rows);
    }
  });
}

}  // namespace brisk::distance

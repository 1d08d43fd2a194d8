// Adding the same to every class's score changes no probability, and the classes' gradients add up
// to zero. So one class is the reference, and needs no products.
#include "linear/logistic.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "linear/blocks.hpp"

namespace brisk::linear {
namespace {

// Sums of more rows than this pass from the type of the products into float64.
constexpr Index kRowsPerSum = 1024;

// The heaviest class. Its gradient is the others' sum, whose rounding would drown a rare class's.
Index reference_class(const Design& design, const std::int32_t* labels, Index n_scores) {
  if (n_scores == 1) return 0;
  std::vector<double> totals(n_scores);
  for (Index i = 0; i < design.X.rows; ++i) totals[labels[i]] += design.weight(i);
  return std::ranges::max_element(totals) - totals.begin();
}

// Where no column lies far from zero for its spread, centring and scaling can move from the rows
// to the parameters at the cost of two bits, which spares copying the rows.
template <class T>
bool can_fold(const Design& design) {
  bool folds = design.X.is_double == (sizeof(T) == 8);
  for (Index j = 0; j < design.X.cols; ++j) {
    folds &= std::abs(design.centre[j]) * std::max(design.scale[j], 1e-20) <= 4;
  }
  return folds;
}

// A block and the next one stay in the second-level cache. But where rows are long, a block must
// still outweigh the coefficients and the sums, which are read once for each.
Index block_rows_for(Index row_bytes, Index n_lines) {
  const Index most = tuning::cache_percent(24) / row_bytes;
  if (most >= 16) return std::min<Index>(most / 16 * 16, 256);
  return round_up(std::clamp<Index>(2 * n_lines, most, 16), 4);
}

template <class T>
class DenseLoss {
 public:
  DenseLoss(Job& job, const Design& design, const std::int32_t* labels, Index n_scores)
      : job_(job),
        design_(design),
        labels_(labels),
        n_scores_(n_scores),
        n_lines_(std::max<Index>(n_scores - 1, 1)),
        reference_(reference_class(design, labels, n_scores)),
        cols_(design.X.cols),
        stride_(simd::padded<T>(cols_)),
        folds_(can_fold<T>(design)),
        zeros_(cols_, 0),
        ones_(cols_, 1),
        blocks_(folds_ ? Design{design.X, zeros_.data(), ones_.data(), nullptr, true} : design,
                job.threads()),
        block_rows_(
            block_rows_for(std::max(stride_ * (2 - folds_), n_lines_) * sizeof(T), n_lines_)),
        parts_(design.X.rows, cols_ / 4.0 + n_lines_ * (15 + cols_ / 8.0), 5 * n_lines_ * cols_),
        coefficients_(n_lines_ * stride_, 0),
        intercepts_(n_lines_),
        sums_(parts_.count * n_lines_ * (cols_ + 1)),
        scratch_(job.threads()) {}

  double operator()(const double* parameters, double* gradient) {
    read_parameters({parameters, cols_ + 1, n_scores_});
    std::vector<double> losses(parts_.count);
    job_.for_each(parts_.count, parts_.cycles,
                  [&](Index part, int worker) { losses[part] = add_part(part, worker); });
    write_gradient({gradient, cols_ + 1, n_scores_});
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

 private:
  Index score_of(Index line) const { return line + (n_scores_ > 1 && line >= reference_); }
  double* sums_of(Index part, Index line) { return &sums_[(part * n_lines_ + line) * (cols_ + 1)]; }

  void read_parameters(Matrix<const double> parameters) {
    job_.for_each(n_lines_, 4.0 * n_lines_ * cols_, [&](Index line, int) {
      const Index score = score_of(line);
      const auto relative = [&](Index j) {
        return parameters.row(j)[score] - (n_scores_ > 1 ? parameters.row(j)[reference_] : 0);
      };
      double intercept = relative(cols_);
      for (Index j = 0; j < cols_; ++j) {
        const double coefficient = relative(j) * (folds_ ? design_.scale[j] : 1);
        if (folds_) intercept -= design_.centre[j] * coefficient;
        coefficients_[line * stride_ + j] = static_cast<T>(coefficient);
      }
      intercepts_[line] = static_cast<T>(intercept);
    });
  }

  // Writes the part's sums, and returns its loss.
  double add_part(Index part, int worker) {
    const auto& kernels = block_kernels<T>();
    // Lines that are a power of two apart would share a few sets of the cache.
    const Index lanes = simd::dense_kernels<T>().lanes,
                length = simd::padded<T>(block_rows_) + lanes;
    const Index n_recent = n_lines_ * (stride_ + lanes), n_values = (n_lines_ + 2) * length;
    if (scratch_[worker].size() == 0) scratch_[worker] = Buffer<T>(n_recent + n_values, 0);
    T *recent = scratch_[worker].data(), *totals = recent + n_lines_ * stride_;
    T *labels = recent + n_recent, *weights = labels + length, *lines = weights + length;
    double loss = 0;
    bool has_sums = false;
    const Index end = parts_.end(part);
    for (Index row = parts_.begin(part), pending = 0; row < end; row += block_rows_) {
      const Index count = std::min(block_rows_, end - row);
      const simd::Block<T> Z = blocks_.read(row, count, worker);
      simd::NextBlock next = blocks_.from(row + count, 2);
      kernels.score(Z, {coefficients_.data(), stride_, n_lines_, cols_}, &next, lines, length);
      read_targets(row, count, labels, weights);
      for (Index k = 0; count % lanes && k < n_lines_; ++k) {
        std::fill_n(lines + k * length + count, lanes, 0);
      }
      loss += kernels.cross_entropy(
          {lines, length, n_lines_, count, intercepts_.data(), labels, weights}, totals);
      kernels.combine(Z, {lines, length, n_lines_, count}, &next, recent, stride_);
      if ((pending += count) < kRowsPerSum && row + count < end) continue;
      for (Index k = 0; k < n_lines_; ++k) {
        double* sums = sums_of(part, k);
        const T* from = recent + k * stride_;
        if (!has_sums) std::fill_n(sums, cols_ + 1, 0);
        for (Index j = 0; j < cols_; ++j) sums[j] += from[j];
        sums[cols_] = std::accumulate(totals + k * lanes, totals + (k + 1) * lanes, sums[cols_]);
      }
      std::fill_n(recent, n_recent, 0);
      pending = 0, has_sums = true;
      job_.checkpoint();
    }
    return loss;
  }

  void read_targets(Index first, Index count, T* lines, T* weights) const {
    const std::int32_t *labels = labels_ + first, reference = static_cast<std::int32_t>(reference_);
    for (Index i = 0; i < count; ++i) {
      lines[i] = static_cast<T>((labels[i] - (labels[i] > reference)) | -(labels[i] == reference));
    }
    if (design_.weights) {
      std::copy_n(design_.weights + first, count, weights);
    } else {
      std::fill_n(weights, count, 1);
    }
    std::fill(weights + count, weights + simd::padded<T>(count), 0);
  }

  void write_gradient(Matrix<double> gradient) {
    std::vector<double> totals(n_lines_);
    double* of_intercepts = gradient.row(cols_);
    for (Index k = 0; k < n_lines_; ++k) {
      for (Index part = 0; part < parts_.count; ++part) totals[k] += sums_of(part, k)[cols_];
      of_intercepts[score_of(k)] = totals[k];
    }
    if (n_scores_ > 1)
      of_intercepts[reference_] = -std::accumulate(totals.begin(), totals.end(), 0.0);
    constexpr Index kRun = 48;
    job_.for_ranges(cols_, kRun, n_lines_ * (3.0 + parts_.count), [&](Index begin, Index end, int) {
      double others[kRun] = {};
      for (Index k = 0; k < n_lines_; ++k) {
        double sums[kRun] = {};
        for (Index part = 0; part < parts_.count; ++part) {
          const double* from = sums_of(part, k);
          for (Index j = begin; j < end; ++j) sums[j - begin] += from[j];
        }
        for (Index j = begin; j < end; ++j) {
          double slope = sums[j - begin];
          if (folds_) slope = (slope - design_.centre[j] * totals[k]) * design_.scale[j];
          gradient.row(j)[score_of(k)] = slope, others[j - begin] += slope;
        }
      }
      for (Index j = begin; n_scores_ > 1 && j < end; ++j) {
        gradient.row(j)[reference_] = -others[j - begin];
      }
    });
  }

  Job& job_;
  Design design_;
  const std::int32_t* labels_;
  Index n_scores_, n_lines_, reference_, cols_, stride_;
  bool folds_;
  std::vector<double> zeros_, ones_;
  Blocks<T> blocks_;
  Index block_rows_;
  Parts parts_;
  Buffer<T> coefficients_, intercepts_;
  Buffer<double> sums_;
  std::vector<Buffer<T>> scratch_;
};

}  // namespace

void check_labels(const std::int32_t* labels, Index rows, Index n_scores) {
  require(n_scores > 0, "there are no classes");
  std::uint32_t largest = 0;
  for (Index i = 0; i < rows; ++i) largest = std::max<std::uint32_t>(largest, labels[i]);
  require(largest < std::max<Index>(n_scores, 2), "a label is out of range");
}

Objective dense_loss(Job& job, const Design& design, const std::int32_t* labels, Index n_scores) {
  check_labels(labels, design.X.rows, n_scores);
  // A worker then gets consecutive parts, so what it fetches ahead is its own.
  job.expect_short_loops();
  return design.with_precision([&]<class T>(T) -> Objective {
    return
        [loss = std::make_shared<DenseLoss<T>>(job, design, labels, n_scores)](
            const double* parameters, double* gradient) { return (*loss)(parameters, gradient); };
  });
}

double logistic_loss(Job& job, const Design& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient) {
  const Index n_scores = parameters.rows, width = parameters.cols;
  const auto transpose = simd::dense_kernels<double>().transpose;
  const Objective loss = dense_loss(job, design, labels, n_scores);
  Buffer<double> by_column(width * n_scores), sums(width * n_scores);
  transpose(parameters.data, width, n_scores, width, by_column.data(), n_scores);
  const double total = loss(by_column.data(), sums.data());
  transpose(sums.data(), n_scores, width, n_scores, gradient.data, width);
  return total;
}

}  // namespace brisk::linear

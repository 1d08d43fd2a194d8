#include "linear/logistic.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "loss/losses.hpp"

namespace brisk::linear {
namespace {

// The scores of a block of rows, class by class; for two classes, only the second's.
template <class T>
class Scores {
 public:
  Scores(Index n_scores, Index block_rows)
      : n_scores_(n_scores), stride_(block_rows), values_(n_scores * block_rows, 0) {}

  T* row(Index score) { return &values_[score * stride_]; }

  // Turns the scores into the weighted loss's derivatives by them, and returns that loss.
  double differentiate(Index count, const std::int32_t* labels, const double* weights) {
    T losses[loss::kBlockRows];
    const loss::Terms<T> out{losses, row(0)};
    if (n_scores_ == 1) {
      T targets[loss::kBlockRows];
      std::copy_n(labels, count, targets);
      loss::differentiate<T>(loss::Loss::sigmoid_entropy, row(0), targets, count, out);
    } else {
      loss::softmax_entropy<T>({row(0), n_scores_, count, stride_}, labels, out, stride_);
    }
    if (!weights) return std::accumulate(losses, losses + count, 0.0);
    for (Index k = 0; k < n_scores_; ++k) {
      for (Index i = 0; i < count; ++i) row(k)[i] *= static_cast<T>(weights[i]);
    }
    return std::inner_product(losses, losses + count, weights, 0.0);
  }

 private:
  Index n_scores_, stride_;
  Buffer<T> values_;
};

// Runs add_part(part, sums), which returns its loss, and adds the parts up in order.
template <class AddPart>
double add_up(Job& job, const Parts& parts, Matrix<double> out, AddPart add_part) {
  const Index size = out.rows * out.cols;
  std::vector<Buffer<double>> sums(parts.count - 1);
  std::vector<double> losses(parts.count);
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    double* own = part ? sums[part - 1].ensure(size) : out.data;
    std::fill_n(own, size, 0);
    losses[part] = add_part(part, Matrix<double>{own, out.rows, out.cols});
  });
  job.for_ranges(size, 4096, parts.count - 1, [&](Index begin, Index end, int) {
    for (const Buffer<double>& sum : sums) {
      for (Index at = begin; at < end; ++at) out.data[at] += sum[at];
    }
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

// With `is_identity`, Z is X, which is then read in place.
template <class T>
double dense_loss(Job& job, const Design& design, bool is_identity, const std::int32_t* labels,
                  Matrix<const double> parameters, Matrix<double> gradient) {
  // Sums of more rows than this pass from the type of the products into float64.
  constexpr Index kRowsPerSum = 1024;
  const auto& kernels = simd::dense_kernels<T>();
  const Index n_scores = parameters.rows, cols = design.X.cols, stride = simd::padded<T>(cols);
  Buffer<T> coefficients(n_scores * stride, 0);
  for (Index k = 0; k < n_scores; ++k) {
    std::copy_n(parameters.row(k), cols, &coefficients[k * stride]);
  }
  const Standardizer<T> standardizer(design);
  const Index block_rows =
      std::min(loss::kBlockRows, rows_per_block(stride * sizeof(T) / (1 + is_identity)));
  const Parts parts(design.X.rows, cols / 4.0 + n_scores * (15 + cols / 8.0), n_scores * cols);

  return add_up(job, parts, gradient, [&](Index part, Matrix<double> sums) {
    Buffer<T> block, recent(n_scores * stride);
    Buffer<T> intercept_sums(n_scores * block_rows, 0);
    Scores<T> scores(n_scores, block_rows);
    double loss = 0;
    const Index end = parts.end(part);
    for (Index row = parts.begin(part), pending = 0; row < end; row += block_rows) {
      const Index count = std::min(block_rows, end - row);
      // Kernels read past the end of a row, where the coefficients are zero.
      const bool is_in_place = is_identity && (design.X.rows - row - count) * cols >= kernels.lanes;
      if (!is_in_place && block.size() == 0) block = Buffer<T>(block_rows * stride, 0);
      if (!is_in_place) standardizer.write_rows(row, {block.data(), count, stride});
      const Matrix<const T> Z{is_in_place ? static_cast<const T*>(design.X.row(row)) : block.data(),
                              count, is_in_place ? cols : stride};
      simd::Lookahead next = standardizer.lookahead(row + count, block_rows);
      kernels.dots({coefficients.data(), stride, n_scores, Z.data, Z.cols, count, cols, &next},
                   scores.row(0), block_rows);
      for (Index k = 0; k < n_scores; ++k) {
        const T intercept = static_cast<T>(parameters.row(k)[cols]);
        for (Index i = 0; i < count; ++i) scores.row(k)[i] += intercept;
      }
      const double* weights = design.weights ? design.weights + row : nullptr;
      loss += scores.differentiate(count, labels + row, weights);
      for (Index k = 0; k < n_scores; ++k) {
        T* recent_sums = &intercept_sums[k * block_rows];
        for (Index i = 0; i < count; ++i) recent_sums[i] += scores.row(k)[i];
      }
      simd::multiply<T>({scores.row(0), block_rows, 1}, Z, {recent.data(), n_scores, stride},
                        pending > 0, &next);
      pending += count;
      if (pending < kRowsPerSum && row + count < end) continue;
      for (Index k = 0; k < n_scores; ++k) {
        for (Index j = 0; j < cols; ++j) sums.row(k)[j] += recent[k * stride + j];
        for (Index i = 0; i < block_rows; ++i) {
          sums.row(k)[cols] += std::exchange(intercept_sums[k * block_rows + i], 0);
        }
      }
      pending = 0;
      job.checkpoint();
    }
    return loss;
  });
}

// Where no column lies far from zero for its spread, centring and scaling can move from the rows
// to the parameters at the cost of two bits, which spares copying the rows.
template <class T>
double folded_or_dense_loss(Job& job, const Design& design, const std::int32_t* labels,
                            Matrix<const double> parameters, Matrix<double> gradient) {
  const Index cols = design.X.cols;
  bool folds = design.X.is_double == (sizeof(T) == 8);
  for (Index j = 0; j < cols; ++j) {
    folds &= std::abs(design.centre[j]) * std::max(design.scale[j], 1e-20) <= 4;
  }
  if (!folds) return dense_loss<T>(job, design, false, labels, parameters, gradient);

  std::vector<double> folded(parameters.data, parameters.row(parameters.rows));
  for (Index k = 0; k < parameters.rows; ++k) {
    double* own = &folded[k * parameters.cols];
    for (Index j = 0; j < cols; ++j) own[cols] -= design.centre[j] * (own[j] *= design.scale[j]);
  }
  const std::vector<double> zeros(cols, 0), ones(cols, 1);
  const double loss =
      dense_loss<T>(job, {design.X, zeros.data(), ones.data(), design.weights, true}, true, labels,
                    {folded.data(), parameters.rows, parameters.cols}, gradient);
  for (Index k = 0; k < parameters.rows; ++k) {
    double* own = gradient.row(k);
    for (Index j = 0; j < cols; ++j)
      own[j] = (own[j] - design.centre[j] * own[cols]) * design.scale[j];
  }
  return loss;
}

// A block of sparse rows against one score's parameters, which lie side by side.
double add_binary_block(const SparseDesign& design, Index first, Index count,
                        const std::int32_t* labels, const double* parameters,
                        Scores<double>& scores, double* sums) {
  double* own = scores.row(0);
  for (Index i = 0; i < count; ++i) {
    own[i] = dot(design.row(first + i), parameters) + parameters[design.cols];
  }
  const double* weights = design.weights ? design.weights + first : nullptr;
  const double loss = scores.differentiate(count, labels + first, weights);
  for (Index i = 0; i < count; ++i) {
    const simd::SparseRow row = design.row(first + i);
    const double error = own[i];
#pragma GCC unroll 4
    for (Index at = 0; at < row.count; ++at) sums[row.columns[at]] += row.values[at] * error;
  }
  sums[design.cols] += std::accumulate(own, own + count, 0.0);
  return loss;
}

// The same for several classes, all of which an entry meets at once.
double add_softmax_block(const SparseDesign& design, Index first, Index count,
                         const std::int32_t* labels, Matrix<const double> parameters,
                         Scores<double>& scores, Matrix<double> sums) {
  const auto& kernels = simd::kernels();
  const Index n_scores = parameters.cols;
  const double* intercepts = parameters.row(design.cols);
  std::vector<double> own(n_scores + simd::kSparsePadding);
  for (Index i = 0; i < count; ++i) {
    kernels.gather_rows(design.row(first + i), parameters.data, n_scores, own.data());
    for (Index k = 0; k < n_scores; ++k) scores.row(k)[i] = own[k] + intercepts[k];
  }
  const double* weights = design.weights ? design.weights + first : nullptr;
  const double loss = scores.differentiate(count, labels + first, weights);
  for (Index i = 0; i < count; ++i) {
    for (Index k = 0; k < n_scores; ++k) sums.row(design.cols)[k] += own[k] = scores.row(k)[i];
    kernels.scatter_rows(design.row(first + i), own.data(), n_scores, sums.data);
  }
  return loss;
}

}  // namespace

void check_labels(const std::int32_t* labels, Index rows, Index n_scores) {
  require(n_scores > 0, "there are no classes");
  std::uint32_t largest = 0;
  for (Index i = 0; i < rows; ++i) largest = std::max<std::uint32_t>(largest, labels[i]);
  require(largest < std::max<Index>(n_scores, 2), "a label is out of range");
}

double logistic_loss_by_column(Job& job, const SparseDesign& design, const std::int32_t* labels,
                               Matrix<const double> parameters, Matrix<double> gradient) {
  // No power of two, or a row's scores would all share a few sets of the cache.
  constexpr Index kBlockRows = 48;
  const Index n_scores = parameters.cols;
  const Parts parts(design.rows, 15 * n_scores + 2 * design.cycles_per_row(n_scores),
                    design.cols * n_scores / 2);
  return add_up(job, parts, gradient, [&](Index part, Matrix<double> sums) {
    Scores<double> scores(n_scores, kBlockRows);
    double loss = 0;
    for (Index row = parts.begin(part), blocks = 0; row < parts.end(part); row += kBlockRows) {
      if (++blocks % 16 == 0) job.checkpoint();
      const Index count = std::min(kBlockRows, parts.end(part) - row);
      loss += n_scores == 1
                  ? add_binary_block(design, row, count, labels, parameters.data, scores, sums.data)
                  : add_softmax_block(design, row, count, labels, parameters, scores, sums);
    }
    return loss;
  });
}

double logistic_loss(Job& job, const Design& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient) {
  check_labels(labels, design.X.rows, parameters.rows);
  return design.with_precision([&]<class T>(T) {
    return folded_or_dense_loss<T>(job, design, labels, parameters, gradient);
  });
}

double logistic_loss(Job& job, const SparseDesign& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient) {
  check_labels(labels, design.rows, parameters.rows);
  const Index n_scores = parameters.rows, cols = design.cols;
  // In the units of X.
  std::vector<double> by_column((cols + 1) * n_scores + simd::kSparsePadding);
  double* intercepts = &by_column[cols * n_scores];
  for (Index k = 0; k < n_scores; ++k) intercepts[k] = parameters.row(k)[cols];
  for (Index j = 0; j < cols; ++j) {
    for (Index k = 0; k < n_scores; ++k) {
      by_column[j * n_scores + k] = parameters.row(k)[j] * design.scale[j];
      intercepts[k] -= by_column[j * n_scores + k] * design.centre[j];
    }
  }
  Buffer<double> sums(std::ssize(by_column));
  const Matrix<double> raw{sums.data(), cols + 1, n_scores};
  const double total =
      logistic_loss_by_column(job, design, labels, {by_column.data(), cols + 1, n_scores}, raw);
  for (Index k = 0; k < n_scores; ++k) {
    const double residual = gradient.row(k)[cols] = raw.row(cols)[k];
    for (Index j = 0; j < cols; ++j) {
      gradient.row(k)[j] = (raw.row(j)[k] - design.centre[j] * residual) * design.scale[j];
    }
  }
  return total;
}

}  // namespace brisk::linear

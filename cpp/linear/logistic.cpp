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
  std::vector<Buffer<double>> sums(parts.count);
  std::vector<double> losses(parts.count);
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    sums[part] = Buffer<double>(size, 0);
    losses[part] = add_part(part, Matrix<double>{sums[part].data(), out.rows, out.cols});
  });
  job.for_ranges(size, 4096, parts.count, [&](Index begin, Index end, int) {
    std::fill(out.data + begin, out.data + end, 0);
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

void check_labels(const std::int32_t* labels, Index rows, Index n_scores) {
  require(n_scores > 0, "there are no classes");
  std::uint32_t largest = 0;
  for (Index i = 0; i < rows; ++i) largest = std::max<std::uint32_t>(largest, labels[i]);
  require(largest < std::max<Index>(n_scores, 2), "a label is out of range");
}

}  // namespace

void SparseDesign::check(Index n_values) const {
  require(starts[0] == 0 && starts[rows] <= n_values && std::is_sorted(starts, starts + rows + 1),
          "the sparse matrix is damaged: its indptr is out of order");
  require(std::all_of(columns, columns + starts[rows], [&](Index j) { return j >= 0 && j < cols; }),
          "the sparse matrix is damaged: a column index is out of range");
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
  constexpr Index kBlockRows = 64;
  check_labels(labels, design.rows, parameters.rows);
  const Index n_scores = parameters.rows, cols = design.cols;
  // In the units of X, and column by column, so that an entry meets all its classes at once.
  std::vector<double> by_column((cols + 1) * n_scores);
  double* intercepts = &by_column[cols * n_scores];
  for (Index k = 0; k < n_scores; ++k) intercepts[k] = parameters.row(k)[cols];
  for (Index j = 0; j < cols; ++j) {
    for (Index k = 0; k < n_scores; ++k) {
      by_column[j * n_scores + k] = parameters.row(k)[j] * design.scale[j];
      intercepts[k] -= by_column[j * n_scores + k] * design.centre[j];
    }
  }
  const double entries = static_cast<double>(design.starts[design.rows]) / design.rows;
  const Parts parts(design.rows, 15 * n_scores + entries * (16 + 2 * n_scores),
                    cols * n_scores / 8);
  const Matrix<double> raw{by_column.data(), cols + 1, n_scores};

  const double total = add_up(job, parts, raw, [&](Index part, Matrix<double> sums) {
    Scores<double> scores(n_scores, kBlockRows);
    std::vector<double> own(n_scores);
    double loss = 0;
    for (Index row = parts.begin(part); row < parts.end(part); row += kBlockRows) {
      job.checkpoint();
      const Index count = std::min(kBlockRows, parts.end(part) - row);
      for (Index i = 0; i < count; ++i) {
        std::copy_n(intercepts, n_scores, own.data());
        for (Index at = design.starts[row + i]; at < design.starts[row + i + 1]; ++at) {
          const double value = design.values[at], *factors = raw.row(design.columns[at]);
          for (Index k = 0; k < n_scores; ++k) own[k] += value * factors[k];
        }
        for (Index k = 0; k < n_scores; ++k) scores.row(k)[i] = own[k];
      }
      const double* weights = design.weights ? design.weights + row : nullptr;
      loss += scores.differentiate(count, labels + row, weights);
      for (Index i = 0; i < count; ++i) {
        for (Index k = 0; k < n_scores; ++k) sums.row(cols)[k] += own[k] = scores.row(k)[i];
        for (Index at = design.starts[row + i]; at < design.starts[row + i + 1]; ++at) {
          const double value = design.values[at];
          double* sum = sums.row(design.columns[at]);
          for (Index k = 0; k < n_scores; ++k) sum[k] += value * own[k];
        }
      }
    }
    return loss;
  });
  for (Index k = 0; k < n_scores; ++k) {
    const double residual = gradient.row(k)[cols] = raw.row(cols)[k];
    for (Index j = 0; j < cols; ++j) {
      gradient.row(k)[j] = (raw.row(j)[k] - design.centre[j] * residual) * design.scale[j];
    }
  }
  return total;
}

}  // namespace brisk::linear

#include "linear/bayes/scores.hpp"

#include <cmath>

#include "linear/design.hpp"
#include "simd/tables/bayes.hpp"

namespace brisk::bayes {
namespace {

// The kernel's exponential stops falling here, at about the least normal number.
constexpr double kLeastExponent = -708;
// A multiple of the rows in each kernel's tile.
constexpr Index kTileRows = 24;

// One thread's space for the scores of a block of rows.
class BlockScores {
 public:
  BlockScores(const Rows& X, const Model& model)
      : X_(X), model_(model), width_(simd::padded<double>(model.n_classes)) {}

  // Without the biases, in rows of whole vectors.
  Matrix<double> of(Index begin, Index end) {
    const Matrix<double> out{sums_.ensure((end - begin) * width_), end - begin, width_};
    if (model_.centres) {
      const simd::Bells bells{model_.centres, model_.factors, X_.cols, model_.n_classes};
      kernels_.log_bells(dense_rows(begin, end), out.rows, bells, out.data, width_);
    } else if (X_.is_sparse()) {
      gather(X_.sparse().slice(begin, end), out);
    } else {
      simd::multiply<double>({dense_rows(begin, end), X_.cols, 1},
                             {model_.factors, X_.cols, model_.n_classes}, out);
    }
    return out;
  }

 private:
  const double* read(const RealMatrix& matrix, Index first, Index count) {
    const char* values = static_cast<const char*>(matrix.data) + first * (matrix.is_double ? 8 : 4);
    if (matrix.is_double && std::isnan(model_.threshold)) {
      return reinterpret_cast<const double*>(values);
    }
    kernels_.read_values(values, matrix.is_double, count, model_.threshold, values_.ensure(count));
    return values_.data();
  }

  const double* dense_rows(Index begin, Index end) {
    const Index cols = X_.cols, count = (end - begin) * cols;
    if (!X_.is_sparse()) return read(X_.dense(), begin * cols, count);
    double* cells = values_.ensure(count);
    for (Index i = begin; i < end; ++i) X_.copy_row(i, cells + (i - begin) * cols);
    return cells;
  }

  void gather(const SparseMatrix& rows, Matrix<double> out) {
    const auto gather_rows = simd::kernels().gather_rows;
    const double* values = read(rows.values, rows.starts[0], rows.entries());
    if (model_.n_classes == 2) {
      const simd::SparseRun run{rows.starts, rows.rows, rows.columns + rows.starts[0], values,
                                true};
      return kernels_.times_pairs(run, model_.factors, out.data, out.cols);
    }
    for (Index i = 0; i < rows.rows; values += rows.entries(i++)) {
      gather_rows({rows.columns + rows.starts[i], values, rows.entries(i)}, model_.factors,
                  model_.n_classes, out.row(i));
    }
  }

  const simd::BayesKernels& kernels_ = *simd::kernels().bayes;
  const Rows& X_;
  const Model& model_;
  Index width_;
  Buffer<double> values_, sums_;
};

// Calls take(row, scores, best class) for each row, and then finish(begin, end) for its block.
template <class Take, class Finish>
Index for_scores(Job& job, const Rows& X, const Model& model, Take take, Finish finish) {
  const Index n_classes = model.n_classes;
  const Index read = model.centres ? X.cols : X.entries() / std::max<Index>(X.rows, 1);
  const double cycles = 15.0 * n_classes + read * (1 + n_classes / (X.is_sparse() ? 3.0 : 6.0));
  const Index fitting = linear::rows_per_block(8 * (1 + read + n_classes));
  const Index block = fitting < kTileRows ? fitting : fitting / kTileRows * kTileRows;
  const Index step = round_up(items_per_task(cycles), block);
  const simd::BayesKernels& kernels = *simd::kernels().bayes;
  std::vector<Index> first_bad(job.threads(), X.rows);
  job.for_ranges(X.rows, step, cycles, [&](Index first, Index last, int worker) {
    BlockScores scratch(X, model);
    for (Index begin = first; begin < last; begin += block) {
      const Index end = std::min(begin + block, last);
      const Matrix<double> sums = scratch.of(begin, end);
      for (Index i = begin; i < end; ++i) {
        double* scores = sums.row(i - begin);
        const Index best = kernels.add_and_choose(scores, model.biases, n_classes);
        if (best < 0) first_bad[worker] = std::min(first_bad[worker], i);
        take(i, scores, std::max<Index>(best, 0));
      }
      finish(begin, end);
    }
  });
  return *std::min_element(first_bad.begin(), first_bad.end());
}

// The rows hold each score less the best.
void normalise(Matrix<double> rows, Answer kind) {
  const Index size = rows.rows * rows.cols;
  std::vector<double> powers(simd::padded<double>(size));
  // Far below the limit, the kernel would work on denormals.
  for (Index at = 0; at < size; ++at) powers[at] = std::max(rows.data[at], kLeastExponent);
  simd::dense_kernels<double>().exponentiate(powers.data(), size);
  for (Index at = 0; at < size; ++at) powers[at] *= rows.data[at] > kLeastExponent;
  for (Index i = 0; i < rows.rows; ++i) {
    const double* own = &powers[i * rows.cols];
    double* row = rows.row(i);
    // Summed apart from the best's 1, the rest keeps its digits for the logarithm.
    double rest = 0, ties = -1;
    for (Index k = 0; k < rows.cols; ++k) rest += own[k] * (row[k] < 0), ties += row[k] == 0;
    if (kind == Answer::probability) {
      const double inverse = 1 / (1 + ties + rest);
      for (Index k = 0; k < rows.cols; ++k) row[k] = own[k] * inverse;
    } else {
      const double log_total = std::log1p(ties + rest);
      for (Index k = 0; k < rows.cols; ++k) row[k] -= log_total;
    }
  }
}

}  // namespace

Index answer(Job& job, const Rows& X, const Model& model, Answer kind, Matrix<double> out) {
  const auto take = [&](Index i, const double* scores, Index best) {
    const double origin = kind == Answer::joint ? 0 : scores[best];
    for (Index k = 0; k < out.cols; ++k) out.row(i)[k] = scores[k] - origin;
  };
  return for_scores(job, X, model, take, [&](Index begin, Index end) {
    if (kind != Answer::joint) normalise({out.row(begin), end - begin, out.cols}, kind);
  });
}

Index best_classes(Job& job, const Rows& X, const Model& model, Index* out) {
  const auto take = [&](Index i, const double*, Index best) { out[i] = best; };
  return for_scores(job, X, model, take, [](Index, Index) {});
}

}  // namespace brisk::bayes

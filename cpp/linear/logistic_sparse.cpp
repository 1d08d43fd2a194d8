#include "linear/logistic.hpp"
#include "linear/scores.hpp"

namespace brisk::linear {
namespace {

// No power of two, or a row's scores would all share a few sets of the cache.
constexpr Index kBlockRows = 48;
// Gathering by columns keeps an error for each row and class, and spares each thread a gradient of
// its own. That pays up to this many rows for each column.
constexpr Index kMostRowsPerColumn = 8;

}  // namespace

SparseLoss::SparseLoss(Job& job, const SparseDesign& design, const std::int32_t* labels,
                       Index n_scores)
    : job_(job), design_(design), labels_(labels), n_scores_(n_scores) {
  check_labels(labels, design.X.rows, n_scores);
  if (n_scores > 1 && design.X.rows <= kMostRowsPerColumn * design.X.cols) {
    columns_.emplace(job, as_matrix(design.scaled));
    errors_ = Buffer<double>(design.X.rows * n_scores + simd::kSparsePadding, 0);
  }
}

double SparseLoss::operator()(const double* parameters, double* gradient) {
  const Index cols = design_.X.cols, n_summed = columns_ ? 0 : cols;
  const std::vector<double> intercepts = intercepts_on_scaled(parameters);
  const Parts parts(design_.X.rows, 15 * n_scores_ + 2 * cycles_per_row(design_.scaled, n_scores_),
                    n_summed * n_scores_ / 2);
  const Matrix<double> out{gradient + (cols - n_summed) * n_scores_, n_summed + 1, n_scores_};
  const double loss = add_up(job_, parts, out, [&](Index part, Matrix<double> sums) {
    return add_rows(parts.begin(part), parts.end(part), parameters, intercepts.data(), sums.data,
                    sums.row(n_summed));
  });
  if (columns_ || design_.offsets) finish_columns(gradient);
  return loss;
}

std::vector<double> SparseLoss::intercepts_on_scaled(const double* parameters) {
  const Matrix<const double> given{parameters, design_.X.cols + 1, n_scores_};
  std::vector<double> intercepts(n_scores_);
  if (design_.offsets) {
    const Parts parts(design_.X.cols, 2 + n_scores_, n_scores_);
    add_up(job_, parts, {intercepts.data(), 1, n_scores_}, [&](Index part, Matrix<double> sums) {
      std::vector<double> own(given.cols);
      for (Index j = parts.begin(part), end = parts.end(part); j < end; ++j) {
        const double offset = design_.offsets[j];
        for (Index k = 0; k < given.cols; ++k) own[k] -= offset * given.row(j)[k];
      }
      std::ranges::copy(own, sums.data);
      return 0.0;
    });
  }
  for (Index k = 0; k < n_scores_; ++k) intercepts[k] += given.row(design_.X.cols)[k];
  return intercepts;
}

// Returns the rows' loss, and adds their errors to `totals`, and to `sums` or `errors_`.
double SparseLoss::add_rows(Index begin, Index end, const double* parameters,
                            const double* intercepts, double* sums, double* totals) {
  const auto& kernels = simd::kernels();
  const SparseRows X = design_.scaled;
  const Index n_scores = n_scores_;
  Scores<double> scores(n_scores, kBlockRows);
  std::vector<double> own(n_scores + simd::kSparsePadding), own_totals(n_scores);
  double loss = 0;
  for (Index first = begin, blocks = 0; first < end; first += kBlockRows) {
    if (++blocks % 16 == 0) job_.checkpoint();
    const Index count = std::min(kBlockRows, end - first);
    for (Index i = 0; i < count; ++i) {
      if (n_scores == 1) {
        scores.row(0)[i] = dot(X.row(first + i), parameters) + intercepts[0];
        continue;
      }
      kernels.gather_rows(kernel_row(X, first + i), parameters, n_scores, own.data());
      for (Index k = 0; k < n_scores; ++k) scores.row(k)[i] = own[k] + intercepts[k];
    }
    const double* weights = design_.weights ? design_.weights + first : nullptr;
    loss += scores.differentiate(count, labels_ + first, weights);
    if (n_scores == 1) {
      for (Index i = 0; i < count; ++i) add_multiple(X.row(first + i), scores.row(0)[i], sums);
      own_totals[0] += std::accumulate(scores.row(0), scores.row(0) + count, 0.0);
      continue;
    }
    for (Index i = 0; i < count; ++i) {
      double* errors = columns_ ? &errors_[(first + i) * n_scores] : own.data();
      for (Index k = 0; k < n_scores; ++k) own_totals[k] += errors[k] = scores.row(k)[i];
      if (!columns_) kernels.scatter_rows(kernel_row(X, first + i), errors, n_scores, sums);
    }
  }
  std::ranges::copy(own_totals, totals);
  return loss;
}

void SparseLoss::finish_columns(double* gradient) {
  const Matrix<double> out{gradient, design_.X.cols + 1, n_scores_};
  const double* totals = out.row(design_.X.cols);
  const SparseRows columns = columns_ ? as_rows(columns_->view()) : SparseRows{};
  const double cycles = 2 + out.cols + (columns_ ? cycles_per_row(columns, out.cols) : 0);
  const auto gather_rows = simd::kernels().gather_rows;
  job_.for_ranges(out.rows - 1, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    std::vector<double> own(out.cols + simd::kSparsePadding);
    for (Index j = begin; j < end; ++j) {
      if (columns_) gather_rows(kernel_row(columns, j), errors_.data(), out.cols, own.data());
      const double *sums = columns_ ? own.data() : out.row(j), offset = design_.offset(j);
      for (Index k = 0; k < out.cols; ++k) out.row(j)[k] = sums[k] - offset * totals[k];
    }
  });
}

double logistic_loss(Job& job, const SparseDesign& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient) {
  const Index n_scores = parameters.rows, width = parameters.cols;
  const auto transpose = simd::dense_kernels<double>().transpose;
  SparseLoss loss(job, design, labels, n_scores);
  Buffer<double> by_column(width * n_scores + simd::kSparsePadding, 0), sums(width * n_scores);
  transpose(parameters.data, width, n_scores, width, by_column.data(), n_scores);
  const double total = loss(by_column.data(), sums.data());
  transpose(sums.data(), n_scores, width, n_scores, gradient.data, width);
  return total;
}

}  // namespace brisk::linear

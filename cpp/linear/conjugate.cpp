#include <array>

#include "linear/ridge.hpp"
#include "linear/sorted_rows.hpp"

namespace brisk::linear {
namespace {

// So many targets go through the rows together, and fill one cache line for each column.
constexpr Index kGroup = 8;
// From this many groups on, threads share the groups and not the rows. Orders sums.
constexpr Index kGroupsToShare = 4;

// The searches of `Width` targets, whose values for one column lie side by side.
template <int Width>
class Searches {
 public:
  using Numbers = std::array<double, Width>;

  Searches(Job& job, const NormalEquations& equations, const SortedRows& sorted, bool shares_rows)
      : job_(job),
        equations_(equations),
        sorted_(sorted),
        cols_(sorted.rows.cols),
        parts_(sorted.rows.rows, shares_rows * 2 * cycles_per_row(sorted.rows, Width),
               cols_ * Width / 8),
        solution_(cols_ * Width, 0),
        residual_(cols_ * Width, 0),
        direction_(cols_ * Width + simd::kSparsePadding, 0),
        image_((cols_ + 1) * Width) {}

  // `first` is the number of the first target, to which the other arguments already point.
  void run(const Convergence& convergence, Index first, Matrix<double> vectors, Index* steps,
           bool* has_converged) {
    const Index count = vectors.rows;
    const auto transpose = simd::dense_kernels<double>().transpose;
    transpose(vectors.data, cols_, count, cols_, residual_.data(), Width);
    std::copy_n(residual_.data(), cols_ * Width, direction_.data());
    Numbers squares = sum([&](Index, Index at) { return residual_[at] * residual_[at]; });
    std::array<bool, Width> is_open{};
    std::fill_n(is_open.begin(), count, true);
    for (Index step = 0;; ++step, job_.checkpoint()) {
      for (Index test = 0; test < convergence.allowances.rows; ++test) {
        const Numbers excess = excess_in(convergence, test);
        for (Index k = 0; k < count; ++k) {
          if (!is_open[k]) continue;
          has_converged[k] = excess[k] <= convergence.allowances.row(test)[first + k];
          steps[k] = step, is_open[k] = !has_converged[k];
        }
      }
      if (step >= convergence.most_steps || std::ranges::count(is_open, true) == 0) break;
      const Numbers bends = multiply();
      Numbers lengths{}, turns{};
      for (Index k = 0; k < count; ++k) {
        is_open[k] &= bends[k] > 0;
        if (is_open[k]) lengths[k] = squares[k] / bends[k];
      }
      const Numbers next = sum([&, lengths](Index, Index at) {
        solution_[at] += lengths[at % Width] * direction_[at];
        const double rest = residual_[at] -= lengths[at % Width] * image_[at];
        return rest * rest;
      });
      for (Index k = 0; k < count; ++k) turns[k] = is_open[k] ? next[k] / squares[k] : 0;
      for (Index at = 0; at < cols_ * Width; at += Width) {
        for (int k = 0; k < Width; ++k) {
          direction_[at + k] = residual_[at + k] + turns[k] * direction_[at + k];
        }
      }
      squares = next;
    }
    transpose(solution_.data(), Width, cols_, count, vectors.data, cols_);
  }

 private:
  // For each target, the sum of term(column, place) over the columns.
  template <class Term>
  Numbers sum(Term term) const {
    constexpr int kColumns = kGroup / Width;
    double sums[kGroup] = {};
    Index j = 0;
    for (; j + kColumns <= cols_; j += kColumns) {
#pragma omp simd
      for (int lane = 0; lane < kGroup; ++lane) {
        sums[lane] += term(j + lane / Width, j * Width + lane);
      }
    }
    for (Index at = j * Width; at < cols_ * Width; ++at) sums[at % Width] += term(at / Width, at);
    Numbers totals{};
    for (int lane = 0; lane < kGroup; ++lane) totals[lane % Width] += sums[lane];
    return totals;
  }

  Numbers excess_in(const Convergence& convergence, Index test) const {
    const double* of_residual = convergence.residual_factors.row(test);
    const double* of_solution = convergence.solution_factors.row(test);
    return sum([&](Index j, Index at) {
      const double r = of_residual[j] * residual_[at], x = of_solution[j] * solution_[at];
      return r * r - x * x;
    });
  }

  // Writes the direction's image, and returns its product with the direction.
  Numbers multiply() {
    const double *offsets = equations_.design.offsets, *ridge = equations_.ridge;
    Numbers shifts{}, totals;
    if (offsets) shifts = sum([&](Index j, Index at) { return offsets[j] * direction_[at]; });
    add_up(job_, parts_, {image_.data(), cols_ + 1, Width}, [&](Index part, Matrix<double> sums) {
      add_rows(sorted_.begin(part, parts_.count), sorted_.begin(part + 1, parts_.count), shifts,
               sums);
      return 0.0;
    });
    std::copy_n(&image_[cols_ * Width], Width, totals.begin());
    return sum([&, totals](Index j, Index at) {
      const double shift = offsets ? offsets[j] * totals[at % Width] : 0;
      return direction_[at] * (image_[at] += ridge[j] * direction_[at] - shift);
    });
  }

  void add_rows(Index begin, Index end, Numbers shifts, Matrix<double> sums) {
    // A whole block's scores come first, so that no sum waits for one.
    constexpr Index kBlockRows = 32;
    const auto& kernels = simd::kernels();
    const SparseRows X = sorted_.rows;
    double scores[kBlockRows * Width + simd::kSparsePadding];
    Numbers totals{};
    for (Index first = begin, blocks = 0; first < end; first += kBlockRows) {
      if (++blocks % 64 == 0) job_.checkpoint();
      const Index count = std::min(kBlockRows, end - first);
      for (Index i = 0; i < count; ++i) {
        double* own = scores + i * Width;
        if constexpr (Width == 1) {
          own[0] = dot(X.row(first + i), direction_.data());
        } else {
          kernels.gather_rows(kernel_row(X, first + i), direction_.data(), Width, own);
        }
        const double share = sorted_.shares[first + i];
        for (int k = 0; k < Width; ++k) totals[k] += share * (own[k] -= share * shifts[k]);
      }
      for (Index i = 0; i < count; ++i) {
        if constexpr (Width == 1) {
          add_multiple(X.row(first + i), scores[i], sums.data);
        } else {
          kernels.scatter_rows(kernel_row(X, first + i), scores + i * Width, Width, sums.data);
        }
      }
    }
    std::ranges::copy(totals, sums.row(cols_));
  }

  Job& job_;
  const NormalEquations& equations_;
  const SortedRows& sorted_;
  Index cols_;
  Parts parts_;
  Buffer<double> solution_, residual_, direction_, image_;
};

}  // namespace

void conjugate_gradients(Job& job, const NormalEquations& equations, const Convergence& convergence,
                         Matrix<double> vectors, Index* steps, bool* has_converged) {
  job.expect_short_loops();
  const SortedRows sorted(job, equations.design, equations.shares);
  const Index n_groups = ceil_div(vectors.rows, kGroup);
  const bool shares_rows = n_groups < kGroupsToShare;
  const auto solve = [&]<int Width>(Index first, Index count) {
    Searches<Width>(job, equations, sorted, shares_rows)
        .run(convergence, first, {vectors.row(first), count, vectors.cols}, steps + first,
             has_converged + first);
  };
  // Dozens of steps follow.
  const double cycles = 50.0 * n_groups * sorted.rows.rows * cycles_per_row(sorted.rows, kGroup);
  job.for_each(n_groups, shares_rows ? 0 : cycles, [&](Index group, int) {
    const Index first = group * kGroup, count = std::min(kGroup, vectors.rows - first);
    // A group costs as much as four single targets.
    if (count > 3) return solve.template operator()<kGroup>(first, count);
    for (Index k = 0; k < count; ++k) solve.template operator()<1>(first + k, 1);
  });
}

}  // namespace brisk::linear

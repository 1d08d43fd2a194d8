#include "table/dense_terms.hpp"

#include <cmath>
#include <limits>

#include "runtime/buffer.hpp"

namespace brisk::table {

DenseTerms::DenseTerms(Index cols, std::vector<int> degrees, bool repeats)
    : cols_(cols), degrees_(std::move(degrees)), first_factors_{0}, starts_{0, 1} {
  require(!degrees_.empty() && std::ranges::is_sorted(degrees_) && degrees_.front() >= 0,
          "expected ascending degrees");
  for (int degree = 1; degree <= degrees_.back(); ++degree) {
    Index end = starts_[degree];
    for (Index parent = starts_[degree - 1]; parent < starts_[degree]; ++parent) {
      const Index first = first_factors_[parent];
      end += cols - first;
      for (Index j = first; degree < degrees_.back() && j < cols; ++j) {
        first_factors_.push_back(j + !repeats);
      }
    }
    starts_.push_back(end);
  }
  for (int degree : degrees_) n_columns_ += starts_[degree + 1] - starts_[degree];
}

template <class T>
bool DenseTerms::expand(const T* row, T* terms) const {
  T least = 1, most = 1;
  for (Index j = 0; j < cols_; ++j) {
    const T size = row[j] == 0 ? 1 : std::abs(row[j]);
    least = std::min(least, size), most = std::max(most, size);
  }
  const int highest = degrees_.back();
  if (highest * (std::ilogb(most) + 1) >= std::numeric_limits<T>::max_exponent ||
      highest * std::ilogb(least) < std::numeric_limits<T>::min_exponent) {
    return false;
  }
  T* next = terms;
  *next++ = 1;
  for (Index parent = 0; parent < starts_[highest]; ++parent) {
    const T product = terms[parent];
    const Index first = first_factors_[parent];
#pragma omp simd
    for (Index j = first; j < cols_; ++j) next[j - first] = product * row[j];
    next += cols_ - first;
  }
  return true;
}

void DenseTerms::write(Job& job, RealMatrix X, void* out, bool by_columns, bool* is_skipped) const {
  require(X.cols == cols_, "X has the wrong number of columns");
  const double cycles = 30 + 3.0 * starts_.back();
  const bool wants_all = n_columns_ == starts_.back();
  // Threads that write by columns then seldom share a cache line.
  const Index step = round_up(items_per_task(cycles), by_columns ? 16 : 1);
  job.for_ranges(X.rows, step, cycles, [&](Index begin, Index end, int) {
    X.visit([&]<class T>(Matrix<const T> rows) {
      Buffer<T> terms(starts_.back());
      for (Index i = begin; i < end; ++i) {
        T* next = static_cast<T*>(out) + (by_columns ? i : i * n_columns_);
        const bool is_in_place = wants_all && !by_columns;
        is_skipped[i] = !expand(rows.row(i), is_in_place ? next : terms.data());
        if (is_in_place || is_skipped[i]) continue;
        const Index stride = by_columns ? X.rows : 1;
        Index written = 0;
        for (int degree : degrees_) {
          for (Index k = starts_[degree]; k < starts_[degree + 1]; ++k) {
            next[stride * written++] = terms[k];
          }
        }
      }
    });
  });
}

}  // namespace brisk::table

// A term's column follows from how many terms of its degree come after it: for each of its
// factors, those that agree up to there and take all further factors from later columns.
#include "table/polynomial.hpp"

#include <cmath>
#include <limits>

namespace brisk::table {
namespace {

constexpr int kHighestDegree = 1000;
constexpr Index kTermsPerCheckpoint = 1 << 20;

Index narrowed(__int128 count) {
  require(count <= std::numeric_limits<Index>::max(), "there are too many terms to number");
  return static_cast<Index>(count);
}

// How many terms of a degree `n` columns give, from how many of the degree below.
Index next_count(Index below, Index n, int degree, bool repeats) {
  const Index choices = repeats ? n + degree - 1 : n - degree + 1;
  return narrowed(static_cast<__int128>(below) * choices / degree);
}

Index count_terms(Index n, int degree, bool repeats) {
  Index count = 1;
  for (int d = 1; d <= degree; ++d) count = next_count(count, n, d, repeats);
  return count;
}

}  // namespace

SparseTerms::SparseTerms(const SparseMatrix& X, std::vector<int> degrees, bool repeats)
    : X_(X), degrees_(std::move(degrees)), repeats_(repeats), starts_(X.rows + 1, 0) {
  require(!degrees_.empty() && std::ranges::is_sorted(degrees_) && degrees_.front() >= 0 &&
              degrees_.back() <= kHighestDegree,
          "expected ascending degrees from 0 to 1000");
  __int128 end = 0;
  for (int degree : degrees_)
    ends_.push_back(narrowed(end += count_terms(X.cols, degree, repeats)));
  for (Index i = 0; i < X.rows; ++i) {
    end = starts_[i];
    for (int degree : degrees_) end += count_terms(X.entries(i), degree, repeats);
    starts_[i + 1] = narrowed(end);
  }
}

template <class T, class Column>
class SparseTerms::Writer {
 public:
  Writer(Job& job, const SparseTerms& terms, T* values, Column* columns)
      : job_(job), terms_(terms), values_(values), columns_(columns) {}

  void write_row(Entries<T> row) {
    row_ = row;
    const int highest = terms_.degrees_.back();
    later_.assign((highest + 1) * row.count, 1);
    for (Index at = row.count; at < std::ssize(later_); ++at) {
      const Index beyond = terms_.X_.cols - 1 - row.columns[at % row.count];
      later_[at] = next_count(later_[at - row.count], beyond, at / row.count, terms_.repeats_);
    }
    for (std::size_t k = 0; k < terms_.degrees_.size(); ++k) {
      degree_ = terms_.degrees_[k];
      if (degree_ == 0) {
        *values_++ = 1, *columns_++ = static_cast<Column>(terms_.ends_[k] - 1);
      } else {
        extend(degree_, 0, 1, terms_.ends_[k] - 1);
      }
    }
  }

 private:
  // Writes all ways to choose `left` more factors among the entries from `first` on.
  void extend(int left, Index first, T product, Index column) {
    const Index* later = later_.data() + left * row_.count;
    const Index end = row_.count - (terms_.repeats_ ? 0 : left - 1);
    for (Index at = first; at < end; ++at) {
      factors_[left - 1] = row_.values[at];
      const T longer = product * row_.values[at];
      if (left > 1) {
        // Zero marks a product that has left the range, where the whole term may be within it.
        extend(left - 1, at + !terms_.repeats_, std::isnormal(longer) ? longer : 0,
               column - later[at]);
      } else {
        *values_++ = std::isnormal(longer) ? longer : product_in_parts();
        *columns_++ = static_cast<Column>(column - later[at]);
      }
    }
    if ((unchecked_ += 1 + row_.count) > kTermsPerCheckpoint) job_.checkpoint(), unchecked_ = 0;
  }

  T product_in_parts() const {
    double fraction = 1;
    int exponent = 0;
    for (int k = degree_ - 1, part; k >= 0; --k) {
      fraction *= std::frexp(factors_[k], &part);
      exponent += part;
    }
    return static_cast<T>(std::ldexp(fraction, exponent));
  }

  Job& job_;
  const SparseTerms& terms_;
  T* values_;
  Column* columns_;
  Entries<T> row_{};
  std::vector<Index> later_;  // by degree and entry: the terms of the columns after the entry's
  double factors_[kHighestDegree];
  int degree_ = 0;
  Index unchecked_ = 0;
};

void SparseTerms::write(Job& job, void* values, void* columns, bool is_wide) const {
  const double cycles = 50 + 4.0 * starts_.back() / std::max<Index>(X_.rows, 1);
  job.for_ranges(X_.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    const auto write_rows = [&]<class T, class Column>(CompressedMatrix<T> matrix, Column* all) {
      const Index start = starts_[begin];
      Writer<T, Column> writer(job, *this, static_cast<T*>(values) + start, all + start);
      for (Index i = begin; i < end; ++i) writer.write_row(matrix.row(i));
    };
    X_.visit([&](auto matrix) {
      is_wide ? write_rows(matrix, static_cast<Index*>(columns))
              : write_rows(matrix, static_cast<std::int32_t*>(columns));
    });
  });
}

}  // namespace brisk::table

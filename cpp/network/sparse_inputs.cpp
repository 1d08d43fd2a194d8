#include "network/sparse_inputs.hpp"

#include <numeric>
#include <utility>

namespace brisk::network {

template <class T>
SparseInputs<T>::SparseInputs(const SparseMatrix& X, Index most_rows)
    : source_(X), by_row_(most_rows), by_column_(X.cols), cursors_(X.cols) {
  std::vector<Index> counts(X.rows);
  for (Index row = 0; row < X.rows; ++row) counts[row] = X.entries(row);
  const auto longest = counts.end() - std::min(most_rows, X.rows);
  std::nth_element(counts.begin(), longest, counts.end());
  places_.resize(std::accumulate(longest, counts.end(), Index{0}));
  values_.resize(places_.size());
}

template <class T>
simd::SparseLine<T> SparseInputs<T>::line(Index row) const {
  const Index start = source_.starts[row];
  return {source_.columns + start, static_cast<const T*>(source_.values.data) + start,
          source_.entries(row)};
}

// A counting sort, in which each thread takes a range of columns.
template <class T>
void SparseInputs<T>::gather(int rank, int n_threads, const Index* rows, Index count) {
  const auto cut = [=](Index items, int part) { return items * part / n_threads; };
  for (Index i = cut(count, rank); i < cut(count, rank + 1); ++i) by_row_[i] = line(rows[i]);
  const Index first = cut(std::ssize(cursors_), rank), last = cut(std::ssize(cursors_), rank + 1);
  const auto own_part = [&](const simd::SparseLine<T>& row) {
    const auto place_of = [&](Index column) {
      return std::lower_bound(row.places, row.places + row.count, column) - row.places;
    };
    return n_threads == 1 ? std::pair<Index, Index>(0, row.count)
                          : std::pair<Index, Index>(place_of(first), place_of(last));
  };
  Index* const cursors = cursors_.data();
  std::fill(cursors + first, cursors + last, 0);
  Index start = 0;
  for (Index i = 0; i < count; ++i) {
    const auto row = line(rows[i]);
    const auto [begin, end] = own_part(row);
    for (Index k = begin; k < end; k += 64 / sizeof(T)) __builtin_prefetch(row.values + k);
    for (Index k = begin; k < end; ++k) ++cursors[row.places[k]];
    start += begin;
  }
  for (Index column = first; column < last; ++column) {
    const Index length = std::exchange(cursors[column], start);
    require(start + length <= std::ssize(places_), "a row is listed twice");
    by_column_[column] = {places_.data() + start, values_.data() + start, length};
    start += length;
  }
  for (Index i = 0; i < count; ++i) {
    const auto row = line(rows[i]);
    const auto [begin, end] = own_part(row);
    for (Index k = begin; k < end; ++k) {
      const Index at = cursors[row.places[k]]++;
      places_[at] = static_cast<std::int32_t>(i), values_[at] = row.values[k];
    }
  }
}

template class SparseInputs<float>;
template class SparseInputs<double>;

}  // namespace brisk::network

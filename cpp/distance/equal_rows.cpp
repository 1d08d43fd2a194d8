#include "distance/equal_rows.hpp"

#include <bit>

#include "runtime/random.hpp"

namespace brisk::distance {
namespace {

// Adding zero turns -0 into 0.
std::uint64_t hash_of(double value, Index column) {
  return Random::derive(std::bit_cast<std::uint64_t>(value + 0.0), column);
}

template <class T>
std::uint64_t hash_of_row(Matrix<const T> rows, Index i) {
  std::uint64_t hash = 0;
  for (Index j = 0; j < rows.cols; ++j) hash += hash_of(rows.row(i)[j], j);
  return hash;
}

template <class T>
std::uint64_t hash_of_row(const CompressedMatrix<T>& rows, Index i) {
  const Entries<T> row = rows.row(i);
  std::uint64_t hash = 0;
  for (Index j = 0; j < row.count; ++j) hash += hash_of(row.values[j], row.columns[j]);
  return hash;
}

template <class T>
bool are_equal(Matrix<const T> rows, Index i, Index j) {
  return std::equal(rows.row(i), rows.row(i + 1), rows.row(j));
}

template <class T>
bool are_equal(const CompressedMatrix<T>& rows, Index i, Index j) {
  const Entries<T> a = rows.row(i), b = rows.row(j);
  return std::equal(a.columns, a.columns + a.count, b.columns, b.columns + b.count) &&
         std::equal(a.values, a.values + a.count, b.values);
}

}  // namespace

void first_equal_rows(Job& job, const Rows& rows, Index* firsts) {
  const double cycles = 50 + 6.0 * rows.entries() / std::max<Index>(rows.rows, 1);
  const Index step = items_per_task(cycles);
  const auto find = [&](auto matrix) {
    Buffer<std::uint64_t> hashes(rows.rows);
    job.for_ranges(rows.rows, step, cycles, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) hashes[i] = hash_of_row(matrix, i);
    });
    const std::uint64_t mask = std::bit_ceil<std::uint64_t>(2 * rows.rows) - 1;
    Buffer<Index> table(mask + 1, -1);
    for (Index i = 0; i < rows.rows; ++i) {
      if (i % step == 0) job.checkpoint();
      std::uint64_t slot = hashes[i] & mask;
      for (Index seen; (seen = table[slot]) >= 0; slot = (slot + 1) & mask) {
        if (hashes[seen] == hashes[i] && are_equal(matrix, seen, i)) break;
      }
      if (table[slot] < 0) table[slot] = i;
      firsts[i] = table[slot];
    }
  };
  rows.is_sparse() ? rows.sparse().visit(find) : rows.dense().visit(find);
}

}  // namespace brisk::distance

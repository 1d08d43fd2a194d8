#include "linear/l1/factor.hpp"

#include "linear/l1/vectors.hpp"

namespace brisk::linear::l1 {

// Four rows at a time are taken from the later values, which spares most of the stores.
void Factor::solve_transposed(double* values) const {
  constexpr Index kGroup = 4, kRows[kGroup] = {0, 1, 2, 3};
  for (Index first = 0; first < size_; first += kGroup) {
    const Index end = std::min(first + kGroup, size_);
    double factors[kGroup];
    for (Index i = first; i < end; ++i) {
      factors[i - first] = -(values[i] /= row(i)[i]);
      for (Index j = i + 1; j < end; ++j) values[j] -= values[i] * row(i)[j];
    }
    if (end == size_) break;
    simd::kernels().margins->combine(
        {row(first) + end, true, stride_, size_ - end, nullptr, kRows, kGroup}, factors,
        values + end);
  }
}

void Factor::solve(double* values) const {
  solve_transposed(values);
  for (Index i = size_ - 1; i >= 0; --i) {
    values[i] = (values[i] - inner(row(i) + i + 1, values + i + 1, size_ - i - 1)) / row(i)[i];
  }
}

bool Factor::append(double* products, double square, double least) {
  solve_transposed(products);
  const double own = square - inner(products, products, size_);
  if (!(own > least)) return false;
  if (size_ == stride_) {
    // An odd number of cache lines keeps a column from crowding a few sets of the cache.
    const Index stride = round_up(size_ * 3 / 2 + 16, 16) + 8;
    Buffer<double> larger(stride * stride);
    for (Index i = 0; i < size_; ++i)
      std::copy(row(i) + i, row(i) + size_, &larger[i * stride + i]);
    values_ = std::move(larger), stride_ = stride;
  }
  for (Index i = 0; i < size_; ++i) row(i)[size_] = products[i];
  row(size_)[size_] = std::sqrt(own);
  ++size_;
  return true;
}

// The variable's row is rotated into each later one, which moves up and to the left.
void Factor::remove(Index place) {
  for (Index i = 0; i < place; ++i) std::copy(row(i) + place + 1, row(i) + size_, row(i) + place);
  loose_.assign(row(place) + place + 1, row(place) + size_);
  --size_;
  for (Index i = place; i < size_; ++i) {
    const double* __restrict from = row(i + 1) + i + 1;
    double* __restrict to = row(i) + i;
    double* __restrict loose = loose_.data() + (i - place);
    const double length = std::sqrt(from[0] * from[0] + loose[0] * loose[0]);
    const double cosine = from[0] / length, sine = loose[0] / length;
    for (Index j = 0, count = size_ - i; j < count; ++j) {
      to[j] = cosine * from[j] + sine * loose[j];
      loose[j] = cosine * loose[j] - sine * from[j];
    }
  }
}

}  // namespace brisk::linear::l1

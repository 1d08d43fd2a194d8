#include "loss/links.hpp"

#include <cmath>

#include "simd/dispatch.hpp"

namespace brisk::loss {
namespace {

// Whatever the stack held there could be denormal, and slow the whole vector down.
template <class T>
void pad(T* values, Index count) {
  std::fill(values + count, values + with_padding(count), T{1});
}

}  // namespace

template <class T>
Sigmoid<T>::Sigmoid(const T* scores, Index n_rows) {
  const auto& kernels = simd::dense_kernels<T>();
  alignas(64) T odds[kBlockRows];  // of the rarer class, so they cannot overflow
  for (Index i = 0; i < n_rows; ++i) odds[i] = -std::abs(scores[i]);
  pad(odds, n_rows);
  kernels.exponentiate(odds, n_rows);
  for (Index i = 0; i < n_rows; ++i) {
    likelier[i] = 1 / (1 + odds[i]);
    rarer[i] = odds[i] * likelier[i];
    surprise[i] = 1 + odds[i];
  }
  pad(surprise, n_rows);
  kernels.take_logarithms(surprise, n_rows);
}

template <class T>
Softmax<T>::Softmax(Lines<const T> block_scores) : scores(block_scores) {
  std::copy_n(scores.line(0), scores.n_rows, top);
  for (Index k = 1; k < scores.n_lines; ++k) {
    const T* line = scores.line(k);
#pragma omp simd
    for (Index i = 0; i < scores.n_rows; ++i) top[i] = line[i] > top[i] ? line[i] : T{top[i]};
  }
}

template <class T>
void Softmax<T>::write_shares(Lines<T> shares) {
  const auto& kernels = simd::dense_kernels<T>();
  const Index n_rows = scores.n_rows, n_classes = scores.n_lines;
  for (Index k = 0; k < n_classes; ++k) {
    const T* from = scores.line(k);
    T* line = shares.line(k);
#pragma omp simd
    for (Index i = 0; i < n_rows; ++i) line[i] = from[i] - top[i];
  }
  kernels.exponentiate(shares.data, shares.extent());

  alignas(64) T total[kBlockRows];
  std::copy_n(shares.line(0), n_rows, total);
  for (Index k = 1; k < n_classes; ++k) {
    const T* line = shares.line(k);
    for (Index i = 0; i < n_rows; ++i) total[i] += line[i];
  }
  for (Index k = 0; k < n_classes; ++k) {
    T* line = shares.line(k);
    for (Index i = 0; i < n_rows; ++i) line[i] /= total[i];
  }
  std::copy_n(total, n_rows, log_total);
  pad(log_total, n_rows);
  kernels.take_logarithms(log_total, n_rows);
}

template struct Sigmoid<float>;
template struct Sigmoid<double>;
template struct Softmax<float>;
template struct Softmax<double>;

}  // namespace brisk::loss

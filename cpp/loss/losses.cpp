#include "loss/losses.hpp"

#include <cmath>

namespace brisk::loss {
namespace {

template <class T>
struct Term {
  T loss, gradient, hessian;
};

// Writes term_at(i) for each i below `count`.
template <class T, class TermAt>
void write_terms(Index count, Terms<T> out, TermAt term_at) {
  T unwanted[kBlockRows];
  T* hessians = out.hessians ? out.hessians : unwanted;
  // The gradients may be the scores, but no turn reads what another writes.
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const Term<T> term = term_at(i);
    out.losses[i] = term.loss, out.gradients[i] = term.gradient, hessians[i] = term.hessian;
  }
}

// The second class's probability less the target, without forming that probability.
template <class T>
T sigmoid_error(T score, T rarer, T target) {
  const T side = std::copysign(T{0.5}, score);
  return (T{0.5} + side - target) - 2 * side * rarer;
}

// The formulas, for scores f and targets y.
template <class T>
void differentiate_block(Loss loss, const T* f, const T* y, Index count, Terms<T> out, T quantile) {
  const auto pinball = [=](T level, T factor) {
    write_terms(count, out, [=](Index i) {
      const T slope = factor * ((f[i] > y[i] ? 1 - level : 0) - (f[i] < y[i] ? level : 0));
      return Term<T>{slope * (f[i] - y[i]), slope, 1};
    });
  };
  switch (loss) {
    case Loss::squared_error:
      return write_terms(count, out, [=](Index i) {
        const T error = f[i] - y[i];
        return Term<T>{error * error / 2, error, 1};
      });
    case Loss::absolute_error:
      return pinball(0.5, 2);
    case Loss::quantile:
      return pinball(quantile, 1);
    case Loss::poisson:
      return write_terms(count, out, [=](Index i) {
        const T mean = std::exp(f[i]), error = mean - y[i];
        return Term<T>{error + (y[i] > 0 ? y[i] * (std::log(y[i]) - f[i]) : 0), error, mean};
      });
    case Loss::gamma:
      return write_terms(count, out, [=](Index i) {
        const T ratio = y[i] * std::exp(-f[i]);
        return Term<T>{ratio - 1 - std::log(ratio), 1 - ratio, ratio};
      });
    case Loss::sigmoid_entropy: {
      const Sigmoid<T> p(f, count);
      return write_terms(count, out, [&p, f, y](Index i) {
        const T positive_part = (f[i] + std::abs(f[i])) / 2;
        return Term<T>{p.surprise[i] + (positive_part - y[i] * f[i]),
                       sigmoid_error(f[i], p.rarer[i], y[i]), p.likelier[i] * p.rarer[i]};
      });
    }
    case Loss::sigmoid_squares: {
      const Sigmoid<T> p(f, count);
      return write_terms(count, out, [&p, f, y](Index i) {
        const T error = sigmoid_error(f[i], p.rarer[i], y[i]), slope = p.likelier[i] * p.rarer[i];
        return Term<T>{error * error / 2, error * slope, slope * slope};
      });
    }
    case Loss::softmax_entropy:
      throw std::invalid_argument("softmax needs a class for each row");
  }
}

}  // namespace

template <class T>
void differentiate(Loss loss, const T* scores, const T* targets, Index count, Terms<T> out,
                   double quantile) {
  for (Index at = 0; at < count; at += kBlockRows) {
    const Terms<T> part{out.losses + at, out.gradients + at,
                        out.hessians ? out.hessians + at : nullptr};
    differentiate_block(loss, scores + at, targets + at, std::min(kBlockRows, count - at), part,
                        static_cast<T>(quantile));
  }
}

template <class T>
void softmax_entropy(Lines<const T> scores, const std::int32_t* labels, Terms<T> out,
                     Index stride) {
  const Index n_rows = scores.n_rows;
  Softmax<T> softmax(scores);
  for (Index i = 0; i < n_rows; ++i) out.losses[i] = softmax.top[i] - scores.line(labels[i])[i];
  // The gradient is a class's share, less 1 for the row's own class.
  const Lines<T> shares{out.gradients, scores.n_lines, n_rows, stride};
  softmax.write_shares(shares);
  for (Index k = 0; out.hessians && k < scores.n_lines; ++k) {
    const T* share = shares.line(k);
    for (Index i = 0; i < n_rows; ++i) out.hessians[k * stride + i] = share[i] * (1 - share[i]);
  }
  for (Index i = 0; i < n_rows; ++i) shares.line(labels[i])[i] -= 1;
  for (Index i = 0; i < n_rows; ++i) out.losses[i] += softmax.log_total[i];
}

template void differentiate(Loss, const float*, const float*, Index, Terms<float>, double);
template void differentiate(Loss, const double*, const double*, Index, Terms<double>, double);
template void softmax_entropy(Lines<const float>, const std::int32_t*, Terms<float>, Index);
template void softmax_entropy(Lines<const double>, const std::int32_t*, Terms<double>, Index);

}  // namespace brisk::loss

#include "network/outputs.hpp"

namespace brisk::network {
namespace {

// The loss's arrays, packed without padding between rows, so that even one output fills vectors.
template <class T>
struct Packed {
  T *scores, *targets, *losses;
};

// A row has one loss, and the block is laid out class by class.
template <class T>
double differentiate_jointly(const Examples& examples, const Index* rows, Index outputs,
                             Matrix<const T> scores, double factor, double ceiling, T* deltas,
                             Packed<T> packed) {
  const loss::Lines<T> lines{packed.scores, outputs, scores.rows, scores.rows};
  std::int32_t labels[kLossRows] = {};
  for (Index i = 0; i < scores.rows; ++i) {
    labels[i] = examples.labels[rows[i]];
    for (Index k = 0; k < outputs; ++k) lines.line(k)[i] = scores.row(i)[k];
  }
  loss::softmax_entropy<T>(lines, labels, {packed.losses, lines.data}, lines.stride);
  double total = 0;
  for (Index i = 0; i < scores.rows; ++i) {
    const double weight = examples.weight(rows[i]);
    const T scale = static_cast<T>(weight * factor);
    for (Index k = 0; k < outputs; ++k) deltas[i * scores.cols + k] = scale * lines.line(k)[i];
    total += weight * std::min<double>(packed.losses[i], ceiling);
  }
  return total;
}

// Each output has a loss of its own, and the block is laid out row by row. Adds to `total`.
template <class T>
double differentiate_apart(Loss loss, const Examples& examples, const Index* rows, Index outputs,
                           Matrix<const T> scores, double factor, double ceiling, T* deltas,
                           Packed<T> packed, double total) {
  for (Index i = 0; i < scores.rows; ++i) {
    T* targets = packed.targets + i * outputs;
    for (Index k = 0; k < outputs; ++k) packed.scores[i * outputs + k] = scores.row(i)[k];
    if (examples.labels) {
      const Index hot = examples.labels[rows[i]] - (outputs == 1);
      for (Index k = 0; k < outputs; ++k) targets[k] = k == hot;
    } else {
      examples.targets.copy_row(rows[i], targets);
    }
  }
  T* gradients = packed.scores;
  loss::differentiate<T>(loss, packed.scores, packed.targets, scores.rows * outputs,
                         {packed.losses, gradients});
  for (Index i = 0; i < scores.rows; ++i) {
    const double weight = examples.weight(rows[i]);
    const T scale = static_cast<T>(weight * factor);
    double own = 0;
    for (Index k = 0; k < outputs; ++k) {
      deltas[i * scores.cols + k] = scale * gradients[i * outputs + k];
      own += std::min<double>(packed.losses[i * outputs + k], ceiling);
    }
    total += weight * own;
  }
  return total;
}

}  // namespace

template <class T>
double differentiate(Loss loss, const Examples& examples, const Index* rows, Index outputs,
                     Matrix<const T> scores, double factor, double ceiling, T* deltas, T* scratch) {
  const Index room = loss_scratch(loss, outputs) / 3;
  const Packed<T> packed{scratch, scratch + room, scratch + 2 * room};
  if (loss == Loss::softmax_entropy) {
    return differentiate_jointly(examples, rows, outputs, scores, factor, ceiling, deltas, packed);
  }
  double total = 0;
  for (Index i = 0, step = rows_at_once(loss, outputs); i < scores.rows; i += step) {
    const Matrix<const T> some{scores.row(i), std::min(step, scores.rows - i), scores.cols};
    total = differentiate_apart(loss, examples, rows + i, outputs, some, factor, ceiling,
                                deltas + i * scores.cols, packed, total);
  }
  return total;
}

template double differentiate(Loss, const Examples&, const Index*, Index, Matrix<const float>,
                              double, double, float*, float*);
template double differentiate(Loss, const Examples&, const Index*, Index, Matrix<const double>,
                              double, double, double*, double*);

}  // namespace brisk::network

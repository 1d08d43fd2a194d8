#include "network/losses.hpp"

#include <cmath>

#include "simd/dispatch.hpp"

namespace brisk::network {
namespace {

// Scores and targets with no padding between rows, so that even one output fills the vectors. Each
// loss leaves its derivatives in `scores` and its terms in `terms`.
template <class T>
struct Block {
  T *scores, *targets, *terms, *spare;
  Index rows, outputs;

  Index size() const { return rows * outputs; }
};

template <class T>
void softmax_entropy(const Block<T>& block) {
  const auto [scores, targets, terms, totals, rows, outputs] = block;
  for (T* row = scores; row < scores + block.size(); row += outputs) {
    const T top = *std::max_element(row, row + outputs);
    for (Index k = 0; k < outputs; ++k) row[k] -= top;
  }
  for (Index at = 0; at < block.size(); ++at) terms[at] = -targets[at] * scores[at];
  simd::dense_kernels<T>().exponentiate(scores, block.size());
  for (Index i = 0; i < rows; ++i) {
    T total = 0;
    for (Index at = i * outputs; at < (i + 1) * outputs; ++at) total += scores[at];
    totals[i] = total;
    for (Index at = i * outputs; at < (i + 1) * outputs; ++at) {
      scores[at] = scores[at] / total - targets[at];
    }
  }
  simd::dense_kernels<T>().take_logarithms(totals, rows);
  for (Index i = 0; i < rows; ++i) terms[i * outputs] += totals[i];
}

template <class T>
void sigmoid_loss(const Block<T>& block, bool is_entropy) {
  const auto [scores, targets, terms, spare, rows, outputs] = block;
  for (Index at = 0; at < block.size(); ++at) spare[at] = -std::abs(scores[at]);
  simd::dense_kernels<T>().exponentiate(spare, block.size());
  for (Index at = 0; at < block.size(); ++at) {
    const T score = scores[at], total = 1 + spare[at];
    const T output = (score > 0 ? 1 : spare[at]) / total, error = output - targets[at];
    terms[at] =
        is_entropy ? (score + std::abs(score)) / 2 - targets[at] * score : error * error / 2;
    scores[at] = is_entropy ? error : error * spare[at] / (total * total);
    spare[at] = total;
  }
  if (!is_entropy) return;
  simd::dense_kernels<T>().take_logarithms(spare, block.size());
  for (Index at = 0; at < block.size(); ++at) terms[at] += spare[at];
}

template <class T>
void squares(const Block<T>& block) {
  for (Index at = 0; at < block.size(); ++at) {
    const T error = block.scores[at] -= block.targets[at];
    block.terms[at] = error * error / 2;
  }
}

// Half the deviance, which is zero for a perfect prediction.
template <class T>
void poisson(const Block<T>& block) {
  for (Index at = 0; at < block.size(); ++at) {
    const T score = block.scores[at], target = block.targets[at];
    block.scores[at] = std::exp(score) - target;
    block.terms[at] = block.scores[at] + (target > 0 ? target * (std::log(target) - score) : 0);
  }
}

}  // namespace

template <class T>
double differentiate(Loss loss, const Examples& examples, const Index* rows, Index outputs,
                     Matrix<const T> scores, double factor, T* deltas, T* scratch) {
  const Index room = loss_scratch(outputs) / 4;
  const Block<T> block{scratch,     scratch + room, scratch + 2 * room, scratch + 3 * room,
                       scores.rows, outputs};
  for (Index i = 0; i < block.rows; ++i) {
    T* targets = block.targets + i * outputs;
    const Index hot = examples.labels ? examples.labels[rows[i]] - (outputs == 1) : 0;
    for (Index k = 0; k < outputs; ++k) {
      block.scores[i * outputs + k] = scores.row(i)[k];
      targets[k] = examples.labels ? k == hot : static_cast<T>(examples.targets.at(rows[i], k));
    }
  }
  if (loss == Loss::softmax_entropy) {
    softmax_entropy(block);
  } else if (loss == Loss::squares) {
    squares(block);
  } else if (loss == Loss::poisson) {
    poisson(block);
  } else {
    sigmoid_loss(block, loss == Loss::sigmoid_entropy);
  }
  double total = 0;
  for (Index i = 0; i < block.rows; ++i) {
    const double weight = examples.weight(rows[i]);
    const T scale = static_cast<T>(weight * factor);
    double own = 0;
    for (Index k = 0; k < outputs; ++k) {
      deltas[i * scores.cols + k] = scale * block.scores[i * outputs + k];
      own += block.terms[i * outputs + k];
    }
    total += weight * own;
  }
  return total;
}

template double differentiate(Loss, const Examples&, const Index*, Index, Matrix<const float>,
                              double, float*, float*);
template double differentiate(Loss, const Examples&, const Index*, Index, Matrix<const double>,
                              double, double*, double*);

}  // namespace brisk::network

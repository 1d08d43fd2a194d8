// The weighted cross-entropy of scores, and its quadratic model as a function of coefficients.
//
// There is one score for two classes, and otherwise one for each. Coefficient k * (cols + 1) + j
// belongs to score k and column j.
#pragma once

#include "linear/l1/columns.hpp"

namespace brisk::linear::l1 {

template <class Columns>
class CrossEntropy : public Quadratic {
 public:
  CrossEntropy(Columns& columns, const std::int32_t* labels, const double* shares, Index n_scores)
      : columns_(columns),
        labels_(labels),
        shares_(shares),
        n_scores_(n_scores),
        rows_(columns.rows()),
        width_(columns.cols() + 1),
        residuals_(n_scores * rows_),
        bends_(n_scores * rows_),
        ties_(is_joint() * n_scores * rows_),
        common_(rows_),
        scratch_(n_scores * rows_),
        squares_(n_scores * width_) {}

  // The loss at these scores, a row of them for each class. The model is then about that point.
  double expand(Job& job, const double* scores) {
    const double cycles = 60.0 * (n_scores_ + 1);
    const Index step = items_per_task(4 * cycles);
    std::vector<double> losses(ceil_div(rows_, step));
    job.for_ranges(rows_, step, cycles, [&](Index begin, Index end, int) {
      double sum = 0;
      for (Index i = begin; i < end; ++i) {
        sum +=
            shares_[i] * (is_joint() ? expand_softmax(i, scores) : expand_logistic(i, scores[i]));
        common_[i] = 0;
      }
      losses[begin / step] = sum;
    });
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  // The pulls on all coefficients, before any move.
  void survey(Job& job, double* pulls) {
    const Index intercept = width_ - 1;
    columns_.load(job, {&intercept, 1});
    for (Index k = 0; k < n_scores_; ++k, pulls += width_) {
      columns_.multiply_all(job, &residuals_[k * rows_], pulls);
      pulls[intercept] = columns_.dot(intercept, &residuals_[k * rows_]);
    }
  }

  // What some coefficients, in ascending order, add to the scores. Their columns must be loaded.
  void write_scores(Job& job, Picks from, const double* values, double* scores) {
    std::fill_n(scores, n_scores_ * rows_, 0);
    by_score(from, [&](Index k, Index first, Picks picked) {
      columns_.combine(job, picked, values + first, scores + k * rows_);
    });
  }

  void load_columns(Job& job, Picks coefficients) {
    picked_.clear();
    for (const Index at : coefficients) picked_.push_back(at % width_);
    columns_.load(job, picked_);
  }

  void load(Job& job, Picks coefficients) override {
    load_columns(job, coefficients);
    double total = 0;
    for (const Index j : picked_) total += columns_.cycles(j);
    const Index count = std::ssize(coefficients);
    job.for_ranges(count, 16, total / (count + 1), [&](Index begin, Index end, int) {
      for (const Index at : coefficients.subspan(begin, end - begin)) {
        const double* bends = &bends_[at / width_ * rows_];
        const double* ties = is_joint() ? &ties_[at / width_ * rows_] : nullptr;
        const auto of_joint = [=](Index i, double z) {
          return z * z * (bends[i] - ties[i] * ties[i]);
        };
        const auto of_single = [=](Index i, double z) { return z * z * bends[i]; };
        squares_[at] =
            ties ? columns_.sum(at % width_, of_joint) : columns_.sum(at % width_, of_single);
      }
    });
  }

  double pull(Index at) override {
    if (!is_joint()) return columns_.dot(at, residuals_.data());
    const Index first = at / width_ * rows_;
    const double *residuals = &residuals_[first], *ties = &ties_[first], *common = common_.data();
    return columns_.sum(
        at % width_, [=](Index i, double z) { return z * (residuals[i] + ties[i] * common[i]); });
  }

  double square(Index at) const override { return squares_[at]; }

  void move(Index at, double change) override {
    const Index first = at / width_ * rows_;
    add_products(at % width_, -change, &bends_[first], &residuals_[first]);
    if (is_joint()) add_products(at % width_, change, &ties_[first], common_.data());
  }

  void times(Job& job, Picks from, const double* values, Picks to, double* out) override {
    write_scores(job, from, values, scratch_.data());
    constexpr Index kBlock = 256;
    job.for_ranges(rows_, kBlock, 2.0 * n_scores_, [&](Index begin, Index end, int) {
      double common[kBlock] = {};
      for (Index first = 0; is_joint() && first < n_scores_ * rows_; first += rows_) {
        for (Index i = begin; i < end; ++i)
          common[i - begin] += ties_[first + i] * scratch_[first + i];
      }
      for (Index first = 0; first < n_scores_ * rows_; first += rows_) {
        for (Index i = begin; i < end; ++i) scratch_[first + i] *= bends_[first + i];
        if (!is_joint()) break;
        for (Index i = begin; i < end; ++i)
          scratch_[first + i] -= ties_[first + i] * common[i - begin];
      }
    });
    by_score(to, [&](Index k, Index first, Picks picked) {
      columns_.multiply(job, picked, &scratch_[k * rows_], out + first);
    });
  }

  double cycles(Index at) const override {
    return columns_.cycles(is_joint() ? at % width_ : at) * (is_joint() ? 3.5 : 1.5);
  }
  double column_cycles(Index, double of_sweep) const override {
    return of_sweep / 3 + 3.0 * n_scores_ * rows_;
  }

 private:
  // A row that is far on the wrong side pulls without bending. This much bend bounds the step.
  static constexpr double kLeastBend = 0.03;
  // This keeps a difference of nearly equal bends above zero.
  static constexpr double kBendRounding = 1e-14;

  bool is_joint() const { return n_scores_ > 1; }

  double expand_logistic(Index i, double score) {
    const double side = labels_[i] ? 1 : -1, margin = side * score;
    const double odds = std::exp(-std::abs(margin)), likelier = 1 / (1 + odds);
    const double wrong = margin > 0 ? odds * likelier : likelier;
    residuals_[i] = shares_[i] * side * wrong;
    bends_[i] = shares_[i] * std::max(odds * likelier * likelier, kLeastBend * wrong);
    return std::log1p(odds) + std::max(-margin, 0.0);
  }

  double expand_softmax(Index i, const double* scores) {
    const Index end = n_scores_ * rows_, own = labels_[i] * rows_ + i;
    Index best = i;
    for (Index at = i; at < end; at += rows_) best = scores[at] > scores[best] ? at : best;
    double rest = 0, wrong = 0;
    for (Index at = i; at < end; at += rows_) {
      ties_[at] = std::exp(scores[at] - scores[best]);
      if (at != best) rest += ties_[at];
    }
    const double share = shares_[i], root = std::sqrt(share), inverse = 1 / (1 + rest);
    for (Index at = i; at < end; at += rows_) {
      const double probability = ties_[at] * inverse;
      if (at != own) wrong += probability;
      residuals_[at] = -share * probability, ties_[at] = root * probability;
      const double lacking = at == own ? 0 : std::max(kLeastBend - (1 - probability), 0.0);
      bends_[at] = share * probability * (1 + kBendRounding + lacking);
    }
    residuals_[own] = share * wrong, bends_[own] = std::max(bends_[own], kLeastBend * share);
    return std::log1p(rest) + (scores[best] - scores[own]);
  }

  void add_products(Index j, double factor, const double* __restrict values,
                    double* __restrict sums) const {
    columns_.visit(j, [=](Index i, double z) { sums[i] += factor * z * values[i]; });
  }

  // Calls visitor(score, first place, columns) for each run of coefficients of one score.
  template <class Visitor>
  void by_score(Picks coefficients, Visitor visitor) {
    for (Index at = 0, count = std::ssize(coefficients); at < count;) {
      const Index first = at, k = coefficients[at] / width_;
      picked_.clear();
      for (; at < count; ++at) {
        const Index j = coefficients[at] - k * width_;
        if (j < 0 || j >= width_) break;
        picked_.push_back(j);
      }
      visitor(k, first, picked_);
    }
  }

  Columns& columns_;
  const std::int32_t* labels_;
  const double* shares_;
  Index n_scores_, rows_, width_;
  // A row's Hessian in its scores is diag(bends) - ties ties'. Moves change `residuals_` by the
  // first term, and gather ties' (the change of the scores) in `common_`.
  Buffer<double> residuals_, bends_, ties_, common_;
  Buffer<double> scratch_, squares_;
  std::vector<Index> picked_;
};

}  // namespace brisk::linear::l1

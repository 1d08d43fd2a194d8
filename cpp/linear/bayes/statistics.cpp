#include "linear/bayes/statistics.hpp"

#include <cfloat>
#include <cmath>

#include "linear/design.hpp"
#include "simd/tables/bayes.hpp"

namespace brisk::bayes {
namespace {

// Squares about a value this many variances from the mean cancel four digits.
constexpr double kFarthestAnchor = 1e4;

// Calls step(i) for each row of a part.
template <class Step>
void for_rows(Job& job, const linear::Parts& parts, Index part, Step step) {
  const Index run = items_per_task(parts.cycles / parts.rows), end = parts.end(part);
  for (Index first = parts.begin(part); first < end; first += run) {
    job.checkpoint();
    for (Index i = first, last = std::min(first + run, end); i < last; ++i) step(i);
  }
}

template <class T>
bool add_entries(Entries<T> row, double weight, double threshold, double* sums) {
  const bool is_counted = std::isnan(threshold);
  bool has_negative = false;
  for (Index at = 0; at < row.count; ++at) {
    const double x = row.values[at];
    has_negative |= x < 0;
    sums[row.columns[at]] += weight * (is_counted ? x : x > threshold);
  }
  return is_counted && has_negative;
}

// The sums of some rows about each class's anchor. They lie where the means and variances will.
class Tallies {
 public:
  Tallies(const Labelled& data, const double* anchors)
      : data_(data),
        anchors_(anchors),
        size_(data.n_classes * data.X.cols),
        values_(kStatistics * size_, 0) {
    std::fill(of(kLowest), of(kHighest), INFINITY);
    std::fill_n(of(kHighest), size_, -INFINITY);
  }

  double* of(Statistic statistic) { return values_.data() + statistic * size_; }

  void add_rows(Job& job, const linear::Parts& parts, Index part) {
    const auto add_to_tally = simd::kernels().bayes->add_to_tally;
    const Rows& X = data_.X;
    Buffer<double> spread(X.is_sparse() ? X.cols : 0);
    for_rows(job, parts, part, [&](Index i) {
      if (data_.weight(i) == 0) return;
      if (X.is_sparse()) X.copy_row(i, spread.data());
      const Index at = data_.codes[i] * X.cols;
      add_to_tally(X.is_sparse() ? spread.data() : X.dense().row(i), X.is_sparse() || X.is_double(),
                   X.cols, data_.weight(i),
                   {anchors_ + at, of(kMean) + at, of(kVariance) + at, of(kLowest) + at,
                    of(kSecondLowest) + at, of(kHighest) + at});
    });
  }

  void absorb(Tallies& other) {
    for (Index at = 0; at < size_; ++at) {
      of(kMean)[at] += other.of(kMean)[at];
      of(kVariance)[at] += other.of(kVariance)[at];
      double &lowest = of(kLowest)[at], &second = of(kSecondLowest)[at];
      const double theirs = other.of(kLowest)[at];
      second = std::min(second, other.of(kSecondLowest)[at]);
      if (theirs != lowest) second = std::min(second, std::max(lowest, theirs));
      lowest = std::min(lowest, theirs);
      of(kHighest)[at] = std::max(of(kHighest)[at], other.of(kHighest)[at]);
    }
  }

 private:
  const Labelled& data_;
  const double* anchors_;
  Index size_;
  Buffer<double> values_;
};

// Returns whether every anchor was near enough to its mean.
bool describe_about(Job& job, const Labelled& data, const double* anchors, const double* totals,
                    double* out) {
  const Index cols = data.X.cols, size = data.n_classes * cols;
  const linear::Parts parts(data.X.rows, 20 + 1.5 * cols, kStatistics * size);
  std::vector<std::unique_ptr<Tallies>> tallies(parts.count);
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    tallies[part] = std::make_unique<Tallies>(data, anchors);
    tallies[part]->add_rows(job, parts, part);
  });
  for (Index part = 1; part < parts.count; ++part) tallies[0]->absorb(*tallies[part]);
  std::copy_n(tallies[0]->of(kMean), kStatistics * size, out);
  bool is_near = true;
  for (Index k = 0; k < data.n_classes; ++k) {
    for (Index at = k * cols; totals[k] > 0 && at < (k + 1) * cols; ++at) {
      double &mean = out[kMean * size + at], &variance = out[kVariance * size + at];
      const double offset = mean / totals[k];
      variance = std::max(variance / totals[k] - offset * offset, 0.0);
      mean = anchors[at] + offset;
      is_near &= offset * offset <= kFarthestAnchor * variance;
    }
  }
  return is_near;
}

}  // namespace

bool count_features(Job& job, const Labelled& data, double threshold, Matrix<double> counts) {
  const Rows& X = data.X;
  const auto add_counts = simd::kernels().bayes->add_counts;
  const double cycles = 20 + (X.is_sparse() ? 3.0 : 0.5) * X.entries() / X.rows;
  const linear::Parts parts(X.rows, cycles, counts.rows * counts.cols / 4);
  return 0 < linear::add_up(job, parts, counts, [&](Index part, Matrix<double> sums) {
           bool has_negative = false;
           for_rows(job, parts, part, [&](Index i) {
             double* own = sums.row(data.codes[i]);
             const double weight = data.weight(i);
             const auto add_sparse = [&](auto rows) {
               return add_entries(rows.row(i), weight, threshold, own);
             };
             has_negative |= X.is_sparse() ? X.sparse().visit(add_sparse)
                                           : add_counts(X.dense().row(i), X.is_double(), X.cols,
                                                        weight, threshold, own);
           });
           return has_negative;
         });
}

void describe_classes(Job& job, const Labelled& data, double* out) {
  const Index cols = data.X.cols, size = data.n_classes * cols;
  Buffer<double> anchors(size, 0), totals(data.n_classes, 0);
  for (Index i = 0; i < data.X.rows; ++i) {
    const Index k = data.codes[i];
    if (totals[k] == 0 && data.weight(i) > 0) data.X.copy_row(i, &anchors[k * cols]);
    totals[k] += data.weight(i);
  }
  if (describe_about(job, data, anchors.data(), totals.data(), out)) return;
  std::copy_n(out + kMean * size, size, anchors.data());
  describe_about(job, data, anchors.data(), totals.data(), out);
}

void log_shares(Job& job, Matrix<const double> counts, const double* alphas, const double* totals,
                Matrix<double> out) {
  constexpr Index kRun = 1024;
  const auto take_logarithms = simd::dense_kernels<double>().take_logarithms;
  job.for_ranges(counts.cols, kRun, 6.0 * counts.rows, [&](Index begin, Index end, int) {
    alignas(64) double shares[kRun];
    const Index count = end - begin;
    for (Index k = 0; k < counts.rows; ++k) {
      const double *given = counts.row(k) + begin, total = totals[k];
      double* logs = out.row(k) + begin;
      for (Index j = 0; j < count; ++j) shares[j] = (given[j] + alphas[begin + j]) / total;
      std::fill(shares + count, shares + round_up(count, 16), 1);
      // The kernel takes only normal numbers.
      if (std::all_of(shares, shares + count, [](double share) { return share >= DBL_MIN; })) {
        take_logarithms(shares, count);
        std::copy_n(shares, count, logs);
      } else {
        for (Index j = 0; j < count; ++j) {
          logs[j] = std::log(given[j] + alphas[begin + j]) - std::log(total);
        }
      }
    }
  });
}

}  // namespace brisk::bayes

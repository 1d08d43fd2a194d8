#include "distance/donors/panels.hpp"

#include <cmath>
#include <limits>

namespace brisk::distance {
namespace {

// The donors are scaled to within 2^this. A billion squares of a query's differences still fit in
// float32, and columns some 1e27 times narrower than the widest are still told apart.
constexpr int kWidestExponent = 40;
constexpr double kFarthestQuery = 0x1p47;
// Its square is far above anything that underflow can change.
constexpr double kLeastDifference = 0x1p-55;
constexpr double kRounding = 0x1p-24;
// The centre needs only lie among the bulk of a column.
constexpr Index kCentreSamples = 31;

}  // namespace

DonorPanels::DonorPanels(Job& job, const RealMatrix& rows)
    : rows_(rows),
      centre_(rows.cols),
      growth_(std::exp((rows.cols + 16) * kRounding)),
      values_(count() * kDonorPanelRows * rows.cols),
      counts_(count() * kDonorPanelRows, 0) {
  require(rows.cols > 0 && rows.cols < (1 << 30), "expected from one to a billion columns");
  find_centre();
  find_scale(job);
  const Index cols = rows.cols, step = round_up(items_per_task(3.0 * cols), kDonorPanelRows);
  if (rows.rows % kDonorPanelRows != 0) {
    std::fill(&values_[place((count() - 1) * kDonorPanelRows, 0)], values_.data() + values_.size(),
              std::numeric_limits<float>::quiet_NaN());
  }
  job.for_ranges(rows.rows, step, 3.0 * cols, [&](Index begin, Index end, int) {
    rows.visit([&](auto matrix) {
      for (Index i = begin; i < end; ++i) {
        float* lane = &values_[place(i, 0)];
        std::int32_t present = 0;
        for (Index j = 0; j < cols; ++j) {
          const double value = matrix.row(i)[j];
          lane[j * kDonorPanelRows] = static_cast<float>((value - centre_[j]) * scale_);
          present += value == value;
        }
        counts_[i] = present;
      }
    });
  });
}

// A median, since the filter is sharp only near the centre, and one wild value would move a mean.
void DonorPanels::find_centre() {
  const Index step = std::max<Index>(1, rows_.rows / kCentreSamples);
  std::vector<double> samples;
  for (Index j = 0; j < rows_.cols; ++j) {
    samples.clear();
    for (Index i = 0; i < rows_.rows; i += step) {
      const Index end = std::min(rows_.rows, i + step);
      Index at = i;
      while (at < end && std::isnan(rows_.at(at, j))) ++at;
      if (at < end) samples.push_back(rows_.at(at, j));
    }
    if (samples.empty()) continue;
    const auto middle = samples.begin() + std::ssize(samples) / 2;
    std::nth_element(samples.begin(), middle, samples.end());
    centre_[j] = *middle;
    require_measurable(std::abs(*middle));
  }
}

void DonorPanels::find_scale(Job& job) {
  std::vector<double> widths(job.threads(), 0.0);
  const double cycles = static_cast<double>(rows_.cols);
  job.for_ranges(
      rows_.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int worker) {
        double widest = widths[worker];
        rows_.visit([&](auto matrix) {
          for (Index i = begin; i < end; ++i) {
            for (Index j = 0; j < matrix.cols; ++j) {
              widest = std::max(widest, std::abs(matrix.row(i)[j] - centre_[j]));  // never NaN
            }
          }
        });
        widths[worker] = widest;
      });
  const double widest = *std::max_element(widths.begin(), widths.end());
  require_measurable(widest / 2);
  if (widest > 0)
    scale_ = std::ldexp(1.0, std::min(kWidestExponent - 1 - std::ilogb(widest), 1000));
}

float DonorPanels::rounded(double value, Index col) const {
  const double scaled = (value - centre_[col]) * scale_;
  return static_cast<float>(std::clamp(scaled, -kFarthestQuery, kFarthestQuery));
}

// With u the rounding, q a query's value and t its true difference from a donor's, rounding both
// moves t by at most u (2 |q| + |t|). So the root of the mean square grows by at most 2 u `largest`
// and a share u. Subtracting, summing and dividing add a share u for each step.
float DonorPanels::limit(double reach, float largest) const {
  const double root = reach * scale_ + 3 * kRounding * largest + kLeastDifference;
  const double square = root * root * growth_;
  return square < 0x1p100 ? static_cast<float>(square) : std::numeric_limits<float>::infinity();
}

}  // namespace brisk::distance

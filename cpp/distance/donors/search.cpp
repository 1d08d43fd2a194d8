#include "distance/donors/search.hpp"

#include <bit>

#include "distance/neighbor_set.hpp"

namespace brisk::distance {
namespace {

// Queries that go through each tile of panels together, so that it is read from memory only once.
constexpr Index kMostQueriesTogether = 32;

// One query's search. It measures in roots of mean squares, which have the order of the distances.
class Search {
 public:
  explicit Search(const DonorPanels& panels)
      : panels_(panels),
        cols_(panels.rows().cols),
        measure_({}, cols_),
        query_(cols_),
        differences_(cols_),
        columns_(cols_),
        values_(cols_),
        limits_(cols_) {}

  void start(const RealMatrix& queries, Index row, Index k) {
    queries.copy_row(row, query_.data());
    Index present = 0;
    largest_ = 0;
    for (Index j = 0; j < cols_; ++j) {
      if (std::isnan(query_[j])) continue;
      require_measurable(std::abs(query_[j]));
      values_[present] = panels_.rounded(query_[j], j);
      largest_ = std::max(largest_, std::abs(values_[present]));
      columns_[present++] = static_cast<std::int32_t>(j);
    }
    Index missing = 0;
    for (Index j = 0; j < cols_; ++j) {
      if (!std::isnan(query_[j])) continue;
      if (std::ssize(found_) == missing) found_.emplace_back(measure_);
      found_[missing].reset({k});
      limits_[missing] = kNoLimit;
      columns_[present + missing++] = static_cast<std::int32_t>(j);
    }
    const float widest = present > 0 && missing > 0 ? kNoLimit : 0;
    receiver_ = {columns_.data(), values_.data(), limits_.data(), widest, present, missing};
  }

  Index n_gaps() const { return receiver_.n_missing; }

  // Panels must come in their order.
  void scan(Index begin, Index end) {
    float means[kDonorPanelRows];
    while (begin < end && receiver_.widest_limit > 0) {
      auto [panel, hits] = simd::kernels().donors->next_hits(receiver_, panels_.values(),
                                                             panels_.counts(), begin, end, means);
      if (hits == 0) return;
      for (; hits != 0; hits &= hits - 1) {
        const int lane = std::countr_zero(hits);
        offer(panel * kDonorPanelRows + lane, means[lane]);
      }
      receiver_.widest_limit = *std::max_element(&limits_[0], &limits_[0] + receiver_.n_missing);
      begin = panel + 1;
    }
  }

  void write(Index k, Index* donors, double* distances) {
    const double to_distance = std::sqrt(static_cast<double>(cols_));
    for (Index gap = 0; gap < receiver_.n_missing; ++gap) {
      const std::vector<Neighbor>& nearest = found_[gap].sorted();
      for (Index i = 0; i < k; ++i) {
        const bool is_found = i < std::ssize(nearest);
        *donors++ = is_found ? nearest[i].index : -1;
        *distances++ = is_found ? nearest[i].distance * to_distance : std::nan("");
      }
    }
  }

 private:
  static constexpr float kNoLimit = std::numeric_limits<float>::infinity();

  void offer(Index row, float mean) {
    const std::int32_t* missing = columns_.data() + receiver_.n_present;
    double root = -1;
    for (Index gap = 0; gap < receiver_.n_missing; ++gap) {
      if (!(mean < limits_[gap]) || !panels_.has(row, missing[gap])) continue;
      if (root < 0) root = measured(row);
      if (!found_[gap].offer({root, row})) continue;
      // Rows come in their order, so none can displace enough exact copies.
      const double reach = found_[gap].reach();
      limits_[gap] = reach == 0 ? 0 : panels_.limit(reach, largest_);
    }
  }

  double measured(Index row) {
    double shared = 0;
    panels_.rows().visit([&](auto matrix) {
      Index count = 0;
      for (Index j = 0; j < cols_; ++j) {
        const double difference = query_[j] - matrix.row(row)[j];
        const bool is_shared = difference == difference;
        differences_[j] =
            std::bit_cast<double>(std::bit_cast<Index>(difference) & -Index{is_shared});
        count += is_shared;
      }
      shared = static_cast<double>(count);
    });
    const RealMatrix origin = RealMatrix::of(zeros_.data(), 1, cols_);
    const double sum = squared_distance(differences_.data(), origin, 0);
    if (measure_.is_in_range(sum)) return std::sqrt(sum / shared);
    return measure_.rescaled_distance(differences_.data(), origin, 0) / std::sqrt(shared);
  }

  const DonorPanels& panels_;
  Index cols_;
  Measure measure_;
  std::vector<double> query_, differences_, zeros_ = std::vector<double>(cols_);
  std::vector<std::int32_t> columns_;
  std::vector<float> values_, limits_;
  std::vector<NeighborSet> found_;
  simd::Receiver receiver_{};
  float largest_ = 0;
};

}  // namespace

std::vector<Index> number_gaps(const RealMatrix& queries) {
  std::vector<Index> starts(queries.rows + 1, 0);
  queries.visit([&](auto matrix) {
    for (Index i = 0; i < matrix.rows; ++i) {
      const auto* row = matrix.row(i);
      starts[i + 1] =
          starts[i] + std::count_if(row, row + matrix.cols, [](auto x) { return x != x; });
    }
  });
  return starts;
}

void find_donors(Job& job, const DonorPanels& panels, const RealMatrix& queries,
                 const std::vector<Index>& gap_starts, Matrix<Index> donors, double* distances) {
  const Index cols = queries.cols, k = donors.cols;
  const Index panel_bytes = kDonorPanelRows * cols * Index{sizeof(float)};
  const Index tile = std::max<Index>(1, tuning::kFirstLevelCacheBytes * 2 / 3 / panel_bytes);
  const double cycles = 2000 + panels.rows().rows * (2.0 + cols) / 8;
  const Index together =
      std::clamp<Index>(queries.rows / (4 * job.threads()), 1, kMostQueriesTogether);
  std::vector<std::vector<Search>> searches(job.threads());

  job.for_ranges(queries.rows, together, cycles, [&](Index begin, Index end, int worker) {
    std::vector<Search>& own = searches[worker];
    const Index count = end - begin;
    while (std::ssize(own) < count) own.emplace_back(panels);
    for (Index i = 0; i < count; ++i) own[i].start(queries, begin + i, k);
    for (Index first = 0; first < panels.count(); first += tile) {
      if (count * cols > 64 || first % (16 * tile) == 0) job.checkpoint();
      for (Index i = 0; i < count; ++i) own[i].scan(first, std::min(panels.count(), first + tile));
    }
    for (Index i = 0; i < count; ++i) {
      const Index gap = gap_starts[begin + i];
      // Another thread of the caller's could have written to the queries meanwhile.
      require(own[i].n_gaps() == gap_starts[begin + i + 1] - gap, "X changed during the search");
      own[i].write(k, donors.row(gap), distances + gap * k);
    }
  });
}

}  // namespace brisk::distance

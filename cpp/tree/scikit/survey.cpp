#include "tree/scikit/survey.hpp"

#include "simd/dispatch.hpp"

namespace brisk::tree::scikit {

static_assert(Survey::kMostSmallRows <= simd::kMostComparedRows);

Survey::Survey(const ColumnsByKind& columns, Index n_columns)
    : columns_(columns),
      is_wanted_(n_columns, 0),
      varies_(n_columns),
      scores_(n_columns),
      cells_(n_columns),
      row_counts_(n_columns),
      mixed_(n_columns),
      lows_(columns.numbers.stride()),
      highs_(lows_.size()),
      best_(lows_.size()) {}

// An example's target is its row in the table, even where the branch has copied its columns.
void Survey::score_flags(std::span<const Example> examples, const simd::SquaredErrors& errors,
                         std::span<const Index> wanted) {
  const Index rows = std::ssize(examples), visit = ++visit_;
  const bool counts_rows = errors.least_rows > 1;
  Cell *cells = cells_.data(), total{};
  std::uint32_t* row_counts = row_counts_.data();
  std::fill_n(cells, cells_.size(), total);
  if (counts_rows) std::fill_n(row_counts, row_counts_.size(), 0);
  for (Index i = 0; i < rows; ++i) {
    const Cell row{errors.rows[2 * i], errors.rows[2 * i + 1]};
    total.mass += row.mass, total.amount += row.amount;
    const auto flags = columns_.flags.of_row(examples[i].target);
    for (const std::uint32_t j : flags) cells[j].mass += row.mass, cells[j].amount += row.amount;
    if (!counts_rows) continue;
    for (const std::uint32_t j : flags) ++row_counts[j];
  }
  Index* is_wanted = is_wanted_.data();
  bool* varies = varies_.data();
  std::uint32_t *mixed = mixed_.data(), *end = mixed;
  for (const Index j : wanted) {
    const bool is_mixed = (cells[j].mass > 0) & (cells[j].mass < total.mass);
    is_wanted[j] = visit;
    varies[j] = is_mixed;
    *end = static_cast<std::uint32_t>(j);
    end += is_mixed;
  }
  for (const std::uint32_t j : std::span(mixed, end)) {
    const Mass mass = cells[j].mass, other_mass = total.mass - mass;
    const double sum = cells[j].amount, other_sum = total.amount - cells[j].amount;
    const bool is_allowed =
        std::min(mass, other_mass) >= errors.least_mass &&
        (!counts_rows || std::min<Index>(row_counts[j], rows - row_counts[j]) >= errors.least_rows);
    scores_[j] = is_allowed ? sum * sum / mass + other_sum * other_sum / other_mass : -HUGE_VAL;
  }
}

void Survey::score_numbers(std::span<const Example> examples, const simd::SquaredErrors& errors) {
  std::uint32_t rows[kMostSmallRows];
  std::ranges::transform(examples, rows, &Example::target);
  const simd::NodeRows node = columns_.numbers.chosen(rows, std::ssize(examples));
  const std::span<const Index> features = columns_.numbers.features();
  const simd::SplitKernels& kernels = simd::kernels().splits;
  kernels.ranges(node, lows_.data(), highs_.data());
  kernels.best_scores(node, std::ssize(features), errors, best_.data());
  for (Index k = 0; k < std::ssize(features); ++k) {
    varies_[features[k]] = !are_close(lows_[k], highs_[k]);
    scores_[features[k]] = best_[k];
  }
}

void Survey::shortlist(std::vector<Index>& features) const {
  const double* scores = scores_.data();
  Index best = -1;
  double best_score = -HUGE_VAL;
  for (const Index j : features) {
    if (scores[j] > best_score && scores[j] < HUGE_VAL) best = j, best_score = scores[j];
  }
  std::erase_if(features, [=](Index j) { return j != best && scores[j] < HUGE_VAL; });
}

}  // namespace brisk::tree::scikit
